"""Fit a one-step model to trajectories."""

import copy
import math
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from .checkpoints import History, resume_run, save_run
from .data import Trajectories, require_same_dt
from .limits import require_choice, require_integer, require_positive
from .norms import relative_error
from .progress import progress_bar
from .storage import PathLike

# The learning rate's factor, from the fraction of the run that is done.
SCHEDULES = {
    "cosine": lambda done: min(1, 0.01 + 50 * done) * (1 + math.cos(math.pi * done)) / 2,
    "halving": lambda done: 0.5 ** int(4 * done),
}
LOSSES = ("relative", "mse")
# What each model was before an interrupted run changed it, so that the same call can resume.
_unfinished: WeakKeyDictionary[nn.Module, list[str]] = WeakKeyDictionary()


def train(
    model: nn.Module,
    data: Trajectories,
    steps: int,
    *,
    validation: Trajectories | None = None,
    batch_size: int = 16,
    lr: float = 3e-3,
    schedule: str = "cosine",
    loss: str = "relative",
    rotate: bool = True,
    rounds: int = 20,
    seed: int = 0,
    checkpoint: PathLike | None = None,
) -> History:
    """Train `model` in place, with Adam, to map each snapshot of `data` to the next.

    The model is any module with ``forward(psi, torus)`` and an attribute `dt`. It is moved to the
    device of the data.

    Parameters
    ----------
    steps
        The number of updates, each on `batch_size` pairs drawn at random.
    validation
        If given, the model ends with the weights of the round that did best on these data.
    schedule
        ``"cosine"`` warms up briefly and decays to zero. ``"halving"`` halves `lr` after each
        quarter of the run.
    loss
        ``"relative"`` is the mean relative L² error. ``"mse"`` is the mean squared error of the
        standardised real and imaginary parts.
    rotate
        Multiply each pair by a random phase, which is a symmetry of the equation.
    rounds
        How many times to record the errors and write the checkpoint.
    checkpoint
        A file from which the same call resumes after an interruption.

    Returns
    -------
    dict
        For each round, the ``"step"`` reached and the mean one-step relative error in
        ``"training"`` and, if asked, ``"validation"``.
    """
    steps, batch_size = require_integer("steps", steps), require_integer("batch_size", batch_size)
    rounds, lr = min(require_integer("rounds", rounds), steps), require_positive("lr", lr)
    require_choice("schedule", schedule, SCHEDULES)
    require_choice("loss", loss, LOSSES)
    for trajectories in [data] if validation is None else [data, validation]:
        if not isinstance(trajectories, Trajectories):
            raise TypeError("wrap the snapshots as Trajectories(psi, torus, dt)")
        require_same_dt(model, trajectories.dt)

    device, (mean, std) = data.psi.device, data.moments()
    model.to(device)
    if callable(standardise := getattr(model, "standardise", None)):
        standardise(mean, std)
    if validation:
        one_step_error(model.eval(), validation, most=1)  # fail now, not after a round
    best = copy.deepcopy(model)
    adam = adam_for(model, lr)
    history: History = {"step": [], "training": []} | ({"validation": []} if validation else {})
    parts = nn.ModuleList([model, best])
    run = {
        "settings": [steps, batch_size, lr, schedule, loss, rotate, rounds, int(seed)],
        "model": _unfinished.setdefault(model, _identity(model)),
        "data": [_fingerprint(data), validation and _fingerprint(validation)],
    }
    if checkpoint:
        resume_run(checkpoint, run, history, parts, adam)

    with progress_bar("training", steps) as bar:
        for index in range(len(history["step"]), rounds):
            first, last = index * steps // rounds, (index + 1) * steps // rounds
            rng = np.random.default_rng([seed, index])  # so a resumed run draws the same batches
            picks = torch.from_numpy(rng.integers(len(data), size=(last - first, batch_size)))
            phases = torch.from_numpy(np.exp(2j * np.pi * rotate * rng.random(picks.shape)))
            picks, phases = picks.to(device), phases.to(data.psi)
            model.train()
            total = torch.zeros((), device=device)
            for step, pick, phase in zip(range(first, last), picks, phases, strict=True):
                before, after, torus = data.pairs(pick)
                phase = phase.view(-1, *[1] * torus.ndim)
                prediction, target = model(phase * before, torus), phase * after
                error = relative_error(prediction, target, ndim=torus.ndim).mean()
                adam.param_groups[0]["lr"] = lr * SCHEDULES[schedule](step / steps)
                adam.zero_grad()
                (error if loss == "relative" else scaled_mse(prediction, target, std)).backward()
                adam.step()
                total += error.detach()
                bar.update(step + 1 - bar.n)

            if not (total.isfinite() and all(w.isfinite().all() for w in model.parameters())):
                model.load_state_dict(best.state_dict())
                raise FloatingPointError(
                    f"training diverged between steps {first} and {last}. The model keeps its "
                    "best earlier weights. Try a smaller lr."
                )
            history["step"].append(last)
            history["training"].append(total.item() / (last - first))
            if validation:
                history["validation"].append(one_step_error(model.eval(), validation))
            if not validation or history["validation"][-1] == min(history["validation"]):
                best.load_state_dict(model.state_dict())
            if checkpoint:
                save_run(checkpoint, run, history, parts, adam)
            bar.set_postfix_str(f"error {history['training'][-1]:.2e}", refresh=False)
    model.load_state_dict(best.state_dict())
    model.eval().zero_grad()
    del _unfinished[model]
    return history


def adam_for(model: nn.Module, lr: float) -> torch.optim.Adam:
    # The fused update is several times faster, but takes real weights only.
    fused = all(weight.is_floating_point() for weight in model.parameters())
    return torch.optim.Adam(model.parameters(), lr=lr, fused=fused)


def scaled_mse(prediction: Tensor, target: Tensor, std: Tensor) -> Tensor:
    return (torch.view_as_real(prediction - target) / std).square().mean()


@torch.no_grad()
def one_step_error(model: nn.Module, data: Trajectories, most: int = 1024) -> float:
    """The mean relative error of one step, on up to `most` pairs that are always the same."""
    require_same_dt(model, data.dt)
    picks = np.random.default_rng(0).choice(len(data), min(most, len(data)), replace=False)
    errors = []
    for pick in torch.from_numpy(picks).to(data.psi.device).split(32):
        before, after, torus = data.pairs(pick)
        errors.append(relative_error(model(before, torus), after, ndim=torus.ndim))
    return torch.cat(errors).mean().item()


def _identity(model: nn.Module) -> list[str]:
    total = sum(weight.detach().cpu().real.double().sum().item() for weight in model.parameters())
    return [repr(model), f"{total:.4e}"]


def _fingerprint(data: Trajectories) -> list[str]:
    """Enough to tell two data sets apart, in few enough digits to survive a change of device."""
    corner = data.psi[:, -1].flatten(1)[:, 0].abs().sum().item()
    return [str(tuple(data.psi.shape)), f"{corner:.3e}", f"{data.torus.weights.sum():.6e}"]
