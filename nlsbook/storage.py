"""Weights on disk: safetensors files that carry their configuration as metadata."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from .fields import Device
from .fno import FNO
from .limits import require_choice
from .resampled import Resampled

FORMAT_VERSION = 1
ARCHITECTURES = {"FNO": FNO}
SHIPPED = Path(__file__).parent / "shipped"
PathLike = str | os.PathLike[str]


def save(model: nn.Module, path: PathLike) -> None:
    """Write an `FNO`, bare or inside `Resampled`, to a safetensors file."""
    network, grid = (model.network, model.grid) if isinstance(model, Resampled) else (model, None)
    if type(network) not in ARCHITECTURES.values():
        raise TypeError(f"save writes nlsbook's own models, not a {type(network).__name__}")
    header = {"architecture": type(network).__name__, "config": network.config, "grid": grid}
    write_tensors(path, "model", network.state_dict(), header)


def load(path: PathLike, device: Device = None) -> nn.Module:
    """Read a model written by `save`. Nothing in the file is executed."""
    tensors, header = read_tensors(path, "model")
    try:
        network = ARCHITECTURES[header["architecture"]](**header["config"])
        network.load_state_dict(tensors, assign=True)  # keeps the saved precision
        model = Resampled(network, header["grid"]) if header["grid"] else network
    except (KeyError, TypeError, RuntimeError) as error:
        raise ValueError(f"{path} does not describe a model that nlsbook knows: {error}") from error
    return model.to(device).eval()


def pretrained(name: str) -> nn.Module:
    """A trained model that ships with the package. ``"fno"`` is an `FNO` inside `Resampled`.

    It has seen only the default `random_phase` data, on ω² = 1 and √2, up to 10 `T_F`.
    """
    require_choice("name", name, sorted(path.stem for path in SHIPPED.glob("*.safetensors")))
    return load(SHIPPED / f"{name}.safetensors")


def recorded(name: str) -> dict[str, Any]:
    """The record of a long run: its results, with the command, seed, budget and hardware."""
    require_choice("name", name, sorted(path.stem for path in SHIPPED.glob("*.json")))
    return json.loads((SHIPPED / f"{name}.json").read_text(encoding="utf-8"))


def write_tensors(
    path: PathLike, kind: str, tensors: dict[str, Tensor], header: dict[str, Any]
) -> None:
    """Replace `path` in one move, so that a killed process never leaves half a file there."""
    path = Path(path).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    metadata = {"nlsbook": json.dumps({"kind": kind, "version": FORMAT_VERSION, **header})}
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        partial = Path(folder, path.name)
        partial.write_bytes(safetensors.torch.save(tensors, metadata))
        partial.replace(path)


def read_tensors(path: PathLike, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(Path(path).expanduser(), framework="pt") as file:
            header = json.loads((file.metadata() or {}).get("nlsbook", "{}"))
            # Cloned, since the file's own tensors are mapped from a file that may be replaced.
            tensors = {name: torch.clone(file.get_tensor(name)) for name in list(file.keys())}
    except (SafetensorError, json.JSONDecodeError) as error:
        raise ValueError(f"{path} is truncated, or is not a safetensors file: {error}") from error
    if header.get("kind") != kind:
        found = f"an nlsbook {header['kind']}" if "kind" in header else "not from nlsbook"
        raise ValueError(f"{path} should be an nlsbook {kind}, but it is {found}")
    if header["version"] > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {header['version']}, and this nlsbook reads up to "
            f"{FORMAT_VERSION}. Upgrade nlsbook."
        )
    return tensors, header
