"""Whole commands, start-up included."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import duration, header, row, seconds, times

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
