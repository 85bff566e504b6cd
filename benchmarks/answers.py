"""Compare the recommendation with other selectors on real tables, by true error and by time."""

import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from statistics import mean

import numpy as np
import pandas as pd

import featscape as fs
from benchmarks import peer_selectors as peers
from benchmarks.real_tables import TEST, draw, load, packaged_csv
from benchmarks.timing import format_duration, print_header, print_row

_DRAWS = 3
# These are timed whole, with a quarter of their rows left out for the true error.
_WHOLE_TABLES = {
    "classification": "keel/mammographic keel/wisconsin keel/german keel/yeast3 ISLP/OJ/Purchase "
    "keel/bands keel/page-blocks0",
    "regression": "common/real_estate_valuation common/airfoil common/treasury",
}
_SHAPES = (5000, 30), (100_000, 20), (200, 20_000)
METHODS = {
    "featscape": peers.featscape,
    "lasso": peers.lasso,
    "Boruta, then a forest": peers.boruta,
    "`RFECV` with a forest": peers.rfecv,
    "a forest on all features": peers.whole_forest,
    "featscape, `max_size=3`": partial(peers.featscape, max_size=3),
    "`RFE` with a forest, to three": partial(peers.rfe, max_size=3),
    "forward selection, to three": partial(peers.forward, max_size=3),
}


def true_error(task: str, predicted: np.ndarray, truth: np.ndarray) -> float:
    """Return the error rate, or the mean squared error over the target's variance."""
    if task == "regression":
        return float(np.mean((predicted - truth) ** 2) / truth.var())
    return float(np.mean(predicted != truth))


def trial(method: str, task: str, table: str, seed: int) -> dict[str, object]:
    """Have a method learn from one draw of a table, and test it on the other rows."""
    X, y, X_new, y_new = draw(table, seed)
    size, predict, interval = METHODS[method](X, y, task, seed)
    error = true_error(task, predict(X_new), y_new)
    # featscape gives a squared error over the variance of the rows that it saw.
    as_quoted = error * y_new.var() / y.var() if task == "regression" else error
    is_covered = np.nan if interval is None else float(interval[0] <= as_quoted <= interval[1])
    where = {"method": method, "task": task, "table": table}
    return where | {"size": size, "error": error, "is_covered": is_covered}


def print_trials(trials: pd.DataFrame) -> None:
    """Print each method's means, and on how many tables its error is below featscape's."""
    print_header("target", "method", "true error", "features", "tables won", "covered")
    for task, of_task in trials.groupby("task"):
        errors = of_task.pivot_table("error", "table", "method")
        for method, rows in of_task.groupby("method", sort=False):
            means = rows.mean(numeric_only=True)
            ours = "featscape, `max_size=3`" if "three" in method else "featscape"
            last_cells = f"{(errors[method] < errors[ours]).sum()} of {len(errors)}", ""
            if method.startswith("featscape"):
                last_cells = "", f"{means['is_covered']:.0%}"
            print_row(task, method, f"{means['error']:.1%}", f"{means['size']:.1f}", *last_cells)


def true_errors() -> None:
    """Print each method's mean true error and number of features, on the test tables."""
    tables = [(task, table) for task, names in TEST.items() for table in names]
    jobs = [(m, *table, seed) for m, table, seed in product(METHODS, tables, range(_DRAWS))]
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        print_trials(pd.DataFrame(pool.map(trial, *zip(*jobs, strict=True))))


def beside_rfecv() -> None:
    """Time the recommendation, with its nested error, beside `RFECV`. Each has one core."""
    print_header("table", "rows x columns", "featscape", "`RFECV`", "share of its time")
    for task in _WHOLE_TABLES:
        peers.featscape(*draw(TEST[task][0], 0)[:2], task, 0)  # which loads the kernels
    shares = []
    for task, tables in _WHOLE_TABLES.items():
        for table in tables.split():
            frame, y = load(table)
            X = frame.apply(lambda c: c if c.dtype.kind in "fi" else c.factorize()[0]).to_numpy(
                float
            )
            new, learnt = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) // 4])
            cells, seconds = [], []
            for method in peers.featscape, peers.rfecv:
                start = time.process_time()
                size, predict, _ = method(X[learnt], y[learnt], task, 0)
                seconds.append(time.process_time() - start)
                error = true_error(task, predict(X[new]), y[new])
                cells.append(f"{error:.1%}, {size}, {format_duration(seconds[-1])}")
            shares.append(seconds[0] / seconds[1])
            shape = f"{len(learnt):,} x {X.shape[1]}"
            print_row(table.split("/")[1], shape, *cells, f"{shares[-1]:.2f}")
    print(f"\nThe mean share is {mean(shares):.2f}, and the highest {max(shares):.2f}.")


def _time_shape(rows: int, columns: int) -> tuple[str, ...]:
    """Recommend on a simulated table whose signal, with an interaction, is in four columns."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    y = 2 * X[:, 0] + 2 * X[:, 1] + 2 * np.sign(X[:, 2] * X[:, 3]) + rng.logistic(size=rows) > 0
    start = time.perf_counter()
    choice = fs.recommend(X, y, threads=2)
    seconds = time.perf_counter() - start
    peak = f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB"
    return format_duration(seconds), peak, ", ".join(choice.features), choice.model


def large_tables() -> None:
    """Time the recommendation on three large tables with two threads, and test it on Khan's."""
    print_header("table", "time", "memory", "features", "model")
    for rows, columns in _SHAPES:
        with ProcessPoolExecutor(1) as pool:  # so that each has a peak of its own
            print_row(f"{rows:,} x {columns:,}", *pool.submit(_time_shape, rows, columns).result())
    X, y, X_new, y_new = (
        packaged_csv("ISLP", f"ISLP/data/Khan_{part}.csv").squeeze()
        for part in ("xtrain", "ytrain", "xtest", "ytest")
    )
    choice = fs.recommend(X, y, threads=2)
    wrong = int((choice.estimator.predict(X_new) != y_new).sum())
    print(f"\nOn Khan's tumours, {wrong} of {len(y_new)} test cases are wrong with {choice}")
