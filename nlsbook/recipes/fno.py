"""Train and test `pretrained("fno")`. Run the command again to resume it."""

import argparse
import time
from pathlib import Path

import torch
from torch import Tensor, nn

import nlsbook as nb

from .records import write_record

SEED = 2606  # not a seed that the chapters use, so their fields are new to the model
TRAINING, VALIDATION, TEST = range(400), range(800, 832), range(1000, 1200)
TORI = ["1", "sqrt(2)"]
TIMES = [n * nb.DT for n in range(401)]
GRID, BATCH = 15, 16


def trajectories(samples: range, device: torch.device) -> nb.Trajectories:
    """The same initial fields on each torus, solved and then cut down to the model's grid."""
    psi0 = nb.random_phase(32, samples, seed=SEED, device=device, dtype=torch.complex64)
    paths = [
        nb.resample(nb.solve(group, nb.Torus(omega2), TIMES, tol=2e-5), GRID)
        for omega2 in TORI
        for group in psi0.split(50)
    ]
    return nb.Trajectories(torch.cat(paths), nb.Torus([w for w in TORI for _ in samples]))


def score(model: nn.Module, omega2: str, samples: range, device: torch.device) -> dict[str, list]:
    """Rollout errors, and final H² norms, against the solver on the 64 × 64 grid."""
    torus, rows = nb.Torus(omega2), []
    for psi0 in nb.random_phase(64, samples, seed=SEED, device=device).split(25):
        truth, prediction = nb.solve(psi0, torus, TIMES), nb.rollout(model, psi0, torus, 400)
        norms: list[Tensor] = [nb.sobolev_norm(psi[:, -1]) for psi in (truth, prediction)]
        rows.append(torch.stack([nb.rollout_error(prediction, truth), *norms]))
    columns = [[round(value, 5) for value in column] for column in torch.cat(rows, dim=1).tolist()]
    return dict(zip(["error", "solver_h2", "model_h2"], columns, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs"), help="folder for the results")
    parser.add_argument("--steps", type=int, default=120_000, help="updates of the weights")
    options, device = parser.parse_args(), nb.default_device()

    network = nb.FNO(modes=7, width=32, depth=3, seed=SEED)
    data, validation = trajectories(TRAINING, device), trajectories(VALIDATION, device)
    checkpoint = options.out / "fno.checkpoint"
    resumed, start = checkpoint.exists(), time.perf_counter()
    history = nb.train(
        network,
        data,
        options.steps,
        validation=validation,
        batch_size=BATCH,
        lr=4e-3,
        rounds=60,
        seed=SEED,
        checkpoint=checkpoint,
    )
    minutes = round((time.perf_counter() - start) / 60, 1)
    model = nb.Resampled(network, GRID)
    nb.save(model, options.out / "fno.safetensors")
    write_record(
        options.out / "fno.json",
        f"python -m nlsbook.recipes.fno --steps {options.steps}",
        device,
        seed=SEED,
        samples_seen=options.steps * BATCH,
        training_minutes=None if resumed else minutes,
        history=history,
        test={omega2: score(model, omega2, TEST, device) for omega2 in TORI},
    )


if __name__ == "__main__":
    main()
