"""Training data: trajectories, and the one-step pairs that are drawn from them."""

import torch
from torch import Tensor

from .fields import Field, as_field
from .initial import DT
from .limits import require_finite, require_positive
from .torus import Torus, require_torus


class Trajectories:
    """Snapshots `psi`, of shape ``[samples, times, *grid]``, taken every `dt` on `torus`."""

    def __init__(self, psi: Field, torus: Torus, dt: float = DT) -> None:
        require_torus(torus)
        self.psi = as_field(psi, torus.ndim).detach().resolve_conj()
        if self.psi.ndim != torus.ndim + 2 or self.psi.shape[1] < 2:
            raise ValueError(
                "trajectories have shape [samples, times, *grid] with at least two times, "
                f"not {tuple(self.psi.shape)}"
            )
        for trajectory in self.psi:
            require_finite("a trajectory", trajectory)
        torus.align(torus.weights, self.psi)
        self.torus, self.dt = torus.to(self.psi.device), require_positive("dt", dt)

    def __len__(self) -> int:
        """The number of one-step pairs."""
        return len(self.psi) * (self.psi.shape[1] - 1)

    def pairs(self, index: Tensor) -> tuple[Tensor, Tensor, Torus]:
        """The fields before and after the steps with these numbers, and their torus."""
        intervals = self.psi.shape[1] - 1
        sample, time = index // intervals, index % intervals
        return self.psi[sample, time], self.psi[sample, time + 1], self.torus[sample]

    def moments(self) -> tuple[Tensor, Tensor]:
        """The mean and standard deviation of (Re ψ, Im ψ). A constant part is given spread 1."""
        each = [
            torch.var_mean(torch.view_as_real(path).flatten(0, -2), 0, correction=0)
            for path in self.psi
        ]
        variances, means = (torch.stack(column) for column in zip(*each, strict=True))
        mean, std = means.mean(0), (variances.mean(0) + means.var(0, correction=0)).sqrt()
        rounding = 100 * torch.finfo(std.dtype).eps * (mean.abs() + std).max()
        return mean, torch.where(std > rounding, std, 1)


def require_same_dt(step: object, dt: float) -> None:
    own = getattr(step, "dt", None)
    if own is None:
        raise ValueError("the model needs an attribute dt: the interval by which it advances")
    if abs(own - dt) > 1e-6 * dt:
        raise ValueError(f"the model advances by dt = {own:g}, but the data by dt = {dt:g}")
