"""Whole commands beside the first release, which is taken from the repository's history."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import yaml
from sklearn.datasets import load_wine, make_classification

from benchmarks.timing import duration, header, row

RELEASE = "641adc1"
ROOT = Path(__file__).parents[1]


class Times(NamedTuple):
    answer: float
    wall: float
    cpu: float


@contextmanager
def release() -> Iterator[dict[str, str]]:
    """An environment in which `featscape` is the release."""
    # One place for good, so that its compiled kernels stay cached.
    folder = Path(tempfile.gettempdir(), f"featscape-{RELEASE}-{os.getuid()}")
    if not (folder / "src").is_dir():
        folder.mkdir(mode=0o700, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "src"], check=True)
    yield os.environ | {"PYTHONPATH": str(folder / "src")}


def timed(arguments: list, env: dict[str, str]) -> Times:
    """Of a run into a new folder. The answer is the first line about the best subset."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "featscape", "run", *arguments, "--out", out, "--cores", 2]
        cpu, began, answers = _cpu_seconds(), time.perf_counter(), []
        with subprocess.Popen(list(map(str, command)), env=env, stdout=subprocess.PIPE) as run:
            for line in run.stdout:
                if b"best at" in line or b"to expect" in line:
                    answers.append(time.perf_counter() - began)
        wall = time.perf_counter() - began
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, command)
    return Times(min(answers, default=wall), wall, _cpu_seconds() - cpu)


def _cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def small_runs() -> None:
    with release() as theirs, tempfile.TemporaryDirectory() as name:
        folder, sides = Path(name), (theirs, dict(os.environ))
        load_wine(as_frame=True).frame.to_csv(folder / "wine.csv", index=False)
        wine = [folder / "wine.csv", "--target", "target"]
        # The first turn compiles.
        turns = [[timed(wine, side) for side in sides] for _ in range(4)][1:]
        header("on two cores", RELEASE, "now", "ratio")
        for what, field in [("the finished report", "wall"), ("the answer", "answer")]:
            medians = (
                statistics.median(getattr(times, field) for times in side)
                for side in zip(*turns, strict=True)
            )
            _compare(f"wine, to {what}", *medians)
        config = _ten_tiny_tables(folder)
        _compare("ten tiny tables, CPU time", *(timed([config], side).cpu for side in sides))


def large_runs() -> None:
    with release() as theirs:
        header("on two cores", RELEASE, "now", "ratio")
        for config in ("paper", "billion"):
            _compare(
                f"`make {config}`",
                *(timed([config], side).wall for side in (theirs, dict(os.environ))),
            )


def _compare(what: str, theirs: float, ours: float) -> None:
    row(what, duration(theirs), duration(ours), f"{ours / theirs:.2f}")


def _ten_tiny_tables(folder: Path) -> Path:
    datasets = {}
    for seed in range(10):
        X, y = make_classification(100, 5, random_state=seed)
        lines = [",".join(map(str, [*cells, label])) for cells, label in zip(X, y, strict=True)]
        (folder / f"t{seed}.csv").write_text("\n".join(["a,b,c,d,e,y", *lines]))
        datasets[f"t{seed}"] = {"path": f"t{seed}.csv", "target": "y"}
    (folder / "tiny.yaml").write_text(yaml.safe_dump({"datasets": datasets}))
    return folder / "tiny.yaml"
