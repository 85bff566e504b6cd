"""Time whole commands beside a release, which is taken from the repository's history."""

import atexit
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import yaml
from sklearn.datasets import load_wine, make_classification

from benchmarks.timing import format_duration, print_header, print_row

RELEASE, LAST_RELEASE = "641adc1", "67d5fc1"
# This may name a checkout to use in place of the history, as in FEATSCAPE_CHECKOUT_641adc1=../old.
CHECKOUT_VARIABLE = "FEATSCAPE_CHECKOUT_{commit}"
ROOT = Path(__file__).parents[1]
_IDLE_PLUGIN = "from snakemake_interface_logger_plugins.base import LogHandlerBase as LogHandler"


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
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(source), _hide_logger_plugin()])}


@cache
def _hide_logger_plugin() -> str:
    """Return a folder with an idle plug-in that has the name of today's.

    Snakemake imports every plug-in that it finds, and today's cannot import a release's modules.
    """
    folder = tempfile.mkdtemp(prefix="featscape-")
    atexit.register(shutil.rmtree, folder)
    package = Path(folder, "snakemake_logger_plugin_featscape")
    package.mkdir()
    (package / "__init__.py").write_text(_IDLE_PLUGIN)
    return folder


def _both_environments(commit: str = RELEASE) -> tuple[dict[str, str], dict[str, str]]:
    """Return the environments of a release and of today's code, which both start from bytecode."""
    _compile_to_bytecode(ROOT / "src")
    return release_environment(commit), dict(os.environ)


def _compile_to_bytecode(source: Path) -> None:
    subprocess.run([sys.executable, "-m", "compileall", "-q", source], check=True)


def _unpack(commit: str) -> Path:
    """Return a folder with the files of a commit, which is made on the first call."""
    folder = Path(tempfile.gettempdir(), f"featscape-{commit}-{os.getuid()}")
    if not (folder / "src").is_dir():
        folder.mkdir(mode=0o700, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        _compile_to_bytecode(folder / "src")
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
    environments = _both_environments()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        load_wine(as_frame=True).frame.to_csv(folder / "wine.csv", index=False)
        wine = [folder / "wine.csv", "--target", "target", "--model", "tree"]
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
    environments = _both_environments()
    print_header("on two cores", RELEASE, "now", "ratio")
    for config in ("paper", "billion"):
        wall_seconds = [time_run([config], env).wall for env in environments]
        _compare(f"`make {config}`", *wall_seconds)


def beside_last_release(features: int = 27) -> None:
    """Print the wall times of runs on a table of 300 rows with no figures, and of `make paper`."""
    environments = _both_environments(LAST_RELEASE)
    print_header("on two cores", LAST_RELEASE, "now", "ratio")
    with tempfile.TemporaryDirectory() as name:
        for insights, what in [(True, "no figures"), (False, "no figures or insights")]:
            config = _one_wide_table(Path(name), features, insights)
            # The first of the two turns may compile.
            seconds = [min(time_run([config], env).wall for _ in range(2)) for env in environments]
            _compare(f"300 x {features}, one split, {what}", *seconds)
    for env in environments:
        time_run(["quick"], env)  # This compiles what small cases need.
    _compare("`make paper`", *(time_run(["paper"], env).wall for env in environments))


def _compare(what: str, theirs: float, ours: float) -> None:
    """Print a row with the release's seconds, today's, and their ratio."""
    print_row(what, format_duration(theirs), format_duration(ours), f"{ours / theirs:.2f}")


def _write_table(path: Path, X: np.ndarray, y: np.ndarray) -> dict[str, str]:
    """Write a table as CSV, and return its entry for a config in the same folder."""
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path, index=False)
    return {"path": path.name, "target": "y"}


def _one_wide_table(folder: Path, features: int, insights: bool) -> Path:
    """Write a table of 300 rows, and return a config that scores it on one split."""
    X, y = make_classification(300, features, n_informative=8, random_state=0)
    study = {"model": "tree", "repeats": 1, "holdout": 0, "recommend": False, "figures": False}
    config = {
        "datasets": {"wide": _write_table(folder / "wide.csv", X, y)},
        "studies": {"tree": study | {"insights": insights}},
    }
    (folder / "wide.yaml").write_text(yaml.safe_dump(config))
    return folder / "wide.yaml"


def _ten_tiny_tables(folder: Path) -> Path:
    """Write ten tables of five features, and return a config that scores them."""
    datasets = {}
    for seed in range(10):
        X, y = make_classification(100, 5, random_state=seed)
        datasets[f"t{seed}"] = _write_table(folder / f"t{seed}.csv", X, y)
    config = {"datasets": datasets, "studies": {"tree": {"model": "tree"}}}
    (folder / "tiny.yaml").write_text(yaml.safe_dump(config))
    return folder / "tiny.yaml"
