"""Everything to run on a GPU: agreement with the CPU, each chapter's code, and the benchmarks.

It needs only the package's own dependencies. The peers are timed too if they are installed.
"""

import argparse
import contextlib
import io
import re
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

import nlsbook as nb

from .agreement import ALL_CALLS, compare_with_cpu
from .cases import CASES

CELL = re.compile(r"^```\{code-cell\}.*?\n(?:---\n.*?\n---\n|:tags:.*?\n)?(.*?)^```$", re.M | re.S)
STAGES = ["agreement", "chapters", "benchmarks"]


def run_chapter(path: Path) -> None:
    namespace: dict[str, Any] = {}
    with contextlib.redirect_stdout(io.StringIO()):
        for index, code in enumerate(CELL.findall(path.read_text(encoding="utf-8"))):
            exec(compile(code, f"{path.name}, cell {index}", "exec"), namespace)
            plt.close("all")


def passes(name: str, task: Callable[[], object]) -> bool:
    start = time.perf_counter()
    try:
        task()
    except Exception:
        print(f"{name}: FAILED\n{traceback.format_exc()}", flush=True)
        return False
    print(f"{name}: passed in {time.perf_counter() - start:.1f} s", flush=True)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=[], help="benchmarks to run")
    options, device = parser.parse_args(), nb.default_device()
    print(f"Running on {device}." + " There is no GPU here." * (device.type != "cuda"))
    plt.switch_backend("agg")

    pages = sorted(Path(__file__).parents[1].glob("book/*.md"))
    command = [sys.executable, "-m", "benchmarks", *options.cases]
    tasks: dict[str, dict[str, Callable[[], object]]] = {
        "agreement": {name: partial(compare_with_cpu, name, device) for name in ALL_CALLS},
        "chapters": {path.name: partial(run_chapter, path) for path in pages},
        "benchmarks": {"benchmarks": partial(subprocess.check_call, command)},
    }
    results = [passes(name, task) for stage in options.only for name, task in tasks[stage].items()]
    print(f"{sum(results)} passed, {len(results) - sum(results)} failed")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
