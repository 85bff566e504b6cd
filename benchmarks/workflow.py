"""Whole commands, start-up included."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import featscape as fs
from benchmarks.scoring import loop_seconds
from benchmarks.timing import duration, header, row, seconds, times
from featscape.data.catalog import DATASETS
from featscape.pipeline.config import complete, read_config
from featscape.pipeline.home import SHIPPED_CONFIGS
from featscape.scoring.arguments import make_problem

_FIRST_USE = """
import featscape as fs
data = fs.load_dataset("seeds")
fs.evaluate(data.X, data.y).survey()
"""


def _run(*arguments: object, **options: object) -> float:
    command = [sys.executable, *map(str, arguments)]
    return seconds(subprocess.run, command, check=True, capture_output=True, **options)


def compile_time() -> None:
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"NUMBA_CACHE_DIR": cache}
        cold, warm = (_run("-c", _FIRST_USE, env=env) for _ in range(2))
    print(f"Compiling takes {duration(cold - warm)}, once. No other figure includes it.")
    _run("-c", _FIRST_USE)


def two_ranks() -> None:
    """From the table to the store, with the start of Snakemake and of each rank."""
    header("letter-r", "1 rank", "2 ranks", "ratio")
    for split in ("per-subset", "shared"):
        taken = []
        for ranks in (1, 2):
            with tempfile.TemporaryDirectory() as folder:
                config = Path(folder, "letter.yaml")
                config.write_text(
                    f"studies: {{s: {{datasets: [letter-r], split: {split}, repeats: 1}}}}"
                )
                command = ["-m", "featscape", "run", config, "--out", folder, "--cores", ranks]
                taken.append(_run(*command, "--", "s/letter-r/fitness.h5"))
        row(f"`{split}`", *map(duration, taken), times(taken[0] / taken[1]))


def whole_paper() -> None:
    """The baseline is timed on two processes at once, before and after the run."""
    before = _baseline_on_two_cores()
    with tempfile.TemporaryDirectory() as folder:
        ours = _run("-m", "featscape", "run", "paper", "--out", folder, "--cores", 2)
        size = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
    after = _baseline_on_two_cores()
    studies = complete(read_config(SHIPPED_CONFIGS["paper"]), Path())["studies"]
    theirs = {
        name: study["repeats"] * sum(before[d] + after[d] for d in study["datasets"]) / 2
        for name, study in studies.items()
    }
    header("scikit-learn scores", "its scoring alone", "all of `make paper`", "ratio")
    for what, taken in [
        ("the `paper` study", theirs["paper"]),
        ("all three", sum(theirs.values())),
    ]:
        row(what, duration(taken), duration(ours), times(taken / ours))
    print(f"\nIts folder holds {size / 1e6:,.0f} MB.")


def _baseline_on_two_cores() -> dict[str, float]:
    with ProcessPoolExecutor(2) as pool:
        one, other = pool.map(_baseline_for_all, (0, 1))
    return {name: 1 / (1 / one[name] + 1 / other[name]) for name in DATASETS}


def _baseline_for_all(seed: int) -> dict[str, float]:
    taken = {}
    for name in DATASETS:
        data = fs.load_dataset(name)
        problem = make_problem(data.X, data.y)
        subsets = np.random.default_rng(seed).integers(1, 2**problem.n, 200)
        taken[name] = float(np.mean(loop_seconds(problem, subsets))) * 2**problem.n
    return taken
