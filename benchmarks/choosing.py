"""Measure how honest the recommendation is, on populations whose true error is known."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, balanced_accuracy_score

import featscape as fs
from benchmarks.populations import populations
from benchmarks.timing import print_header, print_row
from featscape.core.subsets import positions_of

_DRAWS, _ROWS = 40, 200
# A count of junk features varies much, so the population that it is quoted for gets more draws.
_MORE_DRAWS = {"additive": 200}


def recommendation() -> None:
    """Print the mean results over many tables that are drawn from each population."""
    print_header("population", "quoted", "true", "covered", "none", "features", "junk")
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for name in populations():
            print_means(
                name,
                pd.DataFrame(pool.map(partial(trial, name), range(_MORE_DRAWS.get(name, _DRAWS)))),
            )


def print_means(name: str, trials: pd.DataFrame) -> None:
    """Print one population's row."""
    mean = trials.mean()
    print_row(
        name,
        f"{mean['quoted_error']:.1%}",
        f"{mean['true_error']:.1%}",
        f"{mean['is_covered']:.0%}",
        f"{mean['is_empty']:.0%}",
        f"{mean['size']:.1f}",
        f"{mean['junk']:.2f}" if populations()[name].junk else "",
    )


def trial(name: str, seed: int) -> dict[str, float]:
    """Recommend from one drawn table, and judge the answer on the other rows."""
    population = populations()[name]
    drawn, rest = population.draw(_ROWS, seed)
    X, y = population.X, population.y
    groups = None if population.groups is None else population.groups[drawn]
    choice = fs.recommend(X[drawn], y[drawn], groups, seed=seed, metric=population.metric)
    accuracy = balanced_accuracy_score if population.metric == "balanced" else accuracy_score
    true_error = 1 - accuracy(y[rest], choice.estimator.predict(X[rest]))
    chosen = positions_of(choice.subset, X.shape[1])
    return {
        "quoted_error": choice.error,
        "true_error": true_error,
        "is_covered": choice.low <= true_error <= choice.high,
        "is_empty": not chosen,
        "size": len(chosen),
        "junk": np.isin(chosen, population.junk).sum(),
    }
