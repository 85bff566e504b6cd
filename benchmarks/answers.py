"""Compare the recommendation with other selectors on real tables, by true error and by time."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from benchmarks import peer_selectors as peers
from benchmarks.real_tables import TEST, draw
from benchmarks.timing import print_header, print_row

_DRAWS = 3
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
    size, predict = METHODS[method](X, y, task, seed)
    error = true_error(task, predict(X_new), y_new)
    return {"method": method, "task": task, "table": table, "size": size, "error": error}


def print_trials(trials: pd.DataFrame) -> None:
    """Print each method's means, and on how many tables its error is below featscape's."""
    print_header("target", "method", "true error", "features", "tables won against featscape")
    for task, of_task in trials.groupby("task"):
        errors = of_task.pivot_table("error", "table", "method")
        for method, rows in of_task.groupby("method", sort=False):
            ours = "featscape, `max_size=3`" if "three" in method else "featscape"
            wins = f"{(errors[method] < errors[ours]).sum()} of {len(errors)}"
            error, size = rows["error"].mean(), rows["size"].mean()
            print_row(
                task, method, f"{error:.1%}", f"{size:.1f}", "" if "feats" in method else wins
            )


def true_errors() -> None:
    """Print each method's mean true error and number of features, on the test tables."""
    tables = [(task, table) for task, names in TEST.items() for table in names]
    jobs = [(m, *table, seed) for m, table, seed in product(METHODS, tables, range(_DRAWS))]
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        print_trials(pd.DataFrame(pool.map(trial, *zip(*jobs, strict=True))))
