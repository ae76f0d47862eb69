"""Write a recorded result together with the machine that produced it."""

import json
import platform
import re
from pathlib import Path
from typing import Any

import torch


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text("utf-8")) if info.exists() else None
    return f"{name[1] if name else platform.processor()}, {torch.get_num_threads()} thread(s)"


def write_record(path: Path, command: str, device: torch.device, **results: Any) -> None:
    record = {"command": command, "hardware": hardware(device), "torch": torch.__version__}
    lines = [
        f" {json.dumps(key)}: {json.dumps(value)}" for key, value in (record | results).items()
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
