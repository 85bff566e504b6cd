"""Time whole commands beside a release, which is taken from the repository's history."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import yaml
from sklearn.datasets import load_wine, make_classification

from benchmarks.timing import format_duration, print_header, print_row

RELEASE = "641adc1"
# This may name a checkout to use in place of the history, as in FEATSCAPE_CHECKOUT_641adc1=../old.
CHECKOUT_VARIABLE = "FEATSCAPE_CHECKOUT_{commit}"
ROOT = Path(__file__).parents[1]


class Times(NamedTuple):
    """These are a run's seconds until its answer, its wall time and its CPU time."""

    answer: float
    wall: float
    cpu: float


def release_environment(commit: str = RELEASE) -> dict[str, str]:
    """Return environment variables under which `featscape` is that of a commit."""
    checkout = os.environ.get(CHECKOUT_VARIABLE.format(commit=commit))
    source = Path(checkout or _unpack(commit)).resolve() / "src"
    if not (source / "featscape").is_dir():
        raise FileNotFoundError(f"{source.parent} is not a checkout of featscape.")
    return os.environ | {"PYTHONPATH": str(source)}


def _unpack(commit: str) -> Path:
    """Return a folder with the files of a commit, which is made on the first call."""
    folder = Path(tempfile.gettempdir(), f"featscape-{commit}-{os.getuid()}")
    if not (folder / "src").is_dir():
        folder.mkdir(mode=0o700, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "src"], check=True)
    return folder


def time_run(arguments: list[str | Path], env: dict[str, str]) -> Times:
    """Time a run into a new folder. Its answer is the first line about the best subset."""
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
    """Return the CPU time of all the child processes that have ended."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def small_runs() -> None:
    """Print the times of small runs, most of which is spent on starting up."""
    environments = (release_environment(), dict(os.environ))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        load_wine(as_frame=True).frame.to_csv(folder / "wine.csv", index=False)
        wine = [folder / "wine.csv", "--target", "target"]
        turns = [[time_run(wine, env) for env in environments] for _ in range(4)]
        # The first turn compiles, and does not count.
        theirs, ours = zip(*turns[1:], strict=True)
        print_header("on two cores", RELEASE, "now", "ratio")
        for what, field in [("the finished report", "wall"), ("the answer", "answer")]:
            _compare(
                f"wine, to {what}",
                statistics.median(getattr(times, field) for times in theirs),
                statistics.median(getattr(times, field) for times in ours),
            )
        config = _ten_tiny_tables(folder)
        cpu_seconds = [time_run([config], env).cpu for env in environments]
        _compare("ten tiny tables, CPU time", *cpu_seconds)


def large_runs() -> None:
    """Print the wall times of `make paper` and `make billion`."""
    environments = (release_environment(), dict(os.environ))
    print_header("on two cores", RELEASE, "now", "ratio")
    for config in ("paper", "billion"):
        wall_seconds = [time_run([config], env).wall for env in environments]
        _compare(f"`make {config}`", *wall_seconds)


def _compare(what: str, theirs: float, ours: float) -> None:
    """Print a row with the release's seconds, today's, and their ratio."""
    print_row(what, format_duration(theirs), format_duration(ours), f"{ours / theirs:.2f}")


def _ten_tiny_tables(folder: Path) -> Path:
    """Write ten tables of five features, and return a config that scores them."""
    datasets = {}
    for seed in range(10):
        X, y = make_classification(100, 5, random_state=seed)
        lines = [",".join(map(str, [*cells, label])) for cells, label in zip(X, y, strict=True)]
        (folder / f"t{seed}.csv").write_text("\n".join(["a,b,c,d,e,y", *lines]))
        datasets[f"t{seed}"] = {"path": f"t{seed}.csv", "target": "y"}
    (folder / "tiny.yaml").write_text(yaml.safe_dump({"datasets": datasets}))
    return folder / "tiny.yaml"
