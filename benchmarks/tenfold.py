"""Time regression, capped spaces and recommendations at ten times the rows, columns and classes.

Each job is done on two cores: as a call in Python, as a whole command and, where `sbatch` is found,
as a command that submits to SLURM. The commands also analyse the landscape and write the report.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import featscape as fs
from benchmarks.timing import format_duration, print_header, print_row, time_call

_TELLING_COLUMNS = 6
_CORES = 2


class _Job(NamedTuple):
    """A job scores a made-up table, or recommends for it. One class stands for numbers."""

    name: str
    rows: int
    columns: int
    classes: int
    options: dict[str, Any]  # those of `fs.evaluate`; with none, the job is a recommendation
    is_weighted: bool = False


_JOBS = [
    _Job("`linear`", 2000, 20, 1, {"model": "linear", "repeats": 8}),
    _Job("`tree`, numbers", 1000, 12, 1, {"model": "tree", "repeats": 1}),
    _Job("`tree`, `brier`, weights", 1000, 12, 3, {"model": "tree", "metric": "brier"}, True),
    _Job("`knn`, `auc`", 1000, 12, 2, {"model": "knn", "metric": "auc", "repeats": 1}),
    _Job("`lda`, pairs", 200, 500, 3, {"model": "lda", "metric": "brier", "max_size": 2}),
    _Job("`tree`, pairs", 200, 100, 2, {"model": "tree", "max_size": 2}),
    _Job("recommend, classes", 5000, 30, 3, {}),
    _Job("recommend, numbers", 5000, 30, 1, {}),
]


def _scaled(job: _Job) -> Iterator[_Job]:
    """Yield a job as it is, and then with ten times as much of each thing that it can take."""
    yield job
    yield job._replace(rows=10 * job.rows)
    if not job.options or "max_size" in job.options:  # a whole cube cannot have so many columns
        yield job._replace(columns=10 * job.columns)
    if job.classes > 1 and job.options.get("metric") != "auc":
        yield job._replace(classes=10 * job.classes)


def _make_table(job: _Job) -> pd.DataFrame:
    """Return columns of noise, of which the first few tell about `y`, and any `weight`."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(job.rows, job.columns))
    if job.classes == 1:
        signal = X[:, :_TELLING_COLUMNS] @ rng.normal(size=_TELLING_COLUMNS) + np.sin(2 * X[:, 0])
        y = signal + rng.normal(size=job.rows)
    else:
        y = rng.permutation(np.arange(job.rows) % job.classes)
        X[:, :_TELLING_COLUMNS] += rng.normal(0, 0.7, (job.classes, _TELLING_COLUMNS))[y]
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    return table.assign(weight=rng.uniform(0.5, 2, job.rows)) if job.is_weighted else table


def _task(job: _Job) -> str:
    return "regression" if job.classes == 1 else "classification"


def _python_seconds(job: _Job, table: pd.DataFrame) -> float:
    """Time a call of `fs.evaluate` or `fs.recommend`."""
    call = fs.evaluate if job.options else fs.recommend
    options = job.options | {"task": _task(job), "threads": _CORES, "progress": False}
    X, weights = table.iloc[:, : job.columns], table.get("weight")
    return time_call(call, X, table["y"], sample_weight=weights, **options)


def _command_seconds(job: _Job, table: pd.DataFrame, *flags: str) -> float:
    """Time `featscape run`, from a Parquet file to the report."""
    options = {"target": "y", "task": _task(job), "cores": _CORES}
    if job.options:
        options |= {"repeats": 1, "holdout": 0} | job.options
        flags += ("--no-recommend",)
    if job.is_weighted:
        options["weight_by"] = "weight"
    arguments = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    with tempfile.TemporaryDirectory() as folder:
        table.to_parquet(Path(folder, "table.parquet"))
        command = [sys.executable, "-m", "featscape", "run", "table.parquet", *arguments, *flags]
        return time_call(subprocess.run, command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def tenfold() -> None:
    """Print the wall time of each job at each size, by each way to run it."""
    print_header("job", "rows", "columns", "classes", "Python", "command", "SLURM")
    for smallest in _JOBS:
        _command_seconds(smallest, _make_table(smallest))  # This compiles the kernels.
        _python_seconds(smallest, _make_table(smallest))  # This loads them.
        for job in _scaled(smallest):
            table = _make_table(job)
            seconds = [_python_seconds(job, table), _command_seconds(job, table)]
            if shutil.which("sbatch"):
                seconds.append(_command_seconds(job, table, "--slurm"))
            shape = (f"{job.rows:,}", f"{job.columns:,}", job.classes if job.classes > 1 else "")
            print_row(job.name, *shape, *map(format_duration, seconds))
