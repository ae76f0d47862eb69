"""The cubic nonlinear Schrödinger equation on tori: a spectral solver and neural operators."""

from .data import Trajectories
from .fields import (
    coefficients,
    default_device,
    from_coefficients,
    grid,
    littlewood_paley,
    project,
    resample,
    wavenumbers,
)
from .fno import FNO
from .initial import DT, T_F, random_phase
from .norms import (
    energy,
    mass,
    momentum,
    power_spectrum,
    relative_error,
    shell_spectrum,
    sobolev_norm,
)
from .resampled import Resampled
from .rollouts import rollout, rollout_error
from .solver import SolveError, integrate, solve
from .steppers import IFRK4, Strang
from .storage import load, pretrained, recorded, save
from .torus import Torus
from .training import one_step_error, train

__version__ = "0.1.0"
