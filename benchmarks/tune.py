"""Find the fewest steps that meet the tolerance on each grid, and time them.

For example: python -m benchmarks.tune paper jax 14 28x28 30x30 32x32
"""

import argparse
import os
import tempfile
import time

from .solvers import PROBLEMS, TOLERANCE, jax_ifrk4, unchecked

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", choices=PROBLEMS)
    parser.add_argument("side", choices=["jax", "ours"])
    parser.add_argument("substeps", type=int, help="a first guess, in steps a snapshot")
    parser.add_argument("grids", nargs="+")
    options = parser.parse_args()
    make, substeps = jax_ifrk4 if options.side == "jax" else unchecked, options.substeps

    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("BENCH_FOLDER", folder)
        for grid in options.grids:
            errors: dict[int, float] = {}
            while substeps not in errors and substeps > 0:
                job = make(PROBLEMS[options.problem], tuple(map(int, grid.split("x"))), substeps)
                assert job.error
                start = time.perf_counter()
                result = job.run()
                seconds = time.perf_counter() - start
                errors[substeps] = error = job.error(result)
                print(f"{grid}, {substeps} steps: error {error:.2e} in {seconds:.2f} s", flush=True)
                if error > TOLERANCE and error > 0.95 * errors.get(substeps - 1, 1e300):
                    substeps = options.substeps
                    break  # the grid is what limits the accuracy
                substeps += 1 if error > TOLERANCE else -1
