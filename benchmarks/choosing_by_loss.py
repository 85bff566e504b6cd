"""Measure how often a recommendation's interval holds a true squared error, Brier score or AUC."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

import featscape as fs
from benchmarks.timing import print_header, print_row
from featscape.scoring.arguments import make_problem

_DRAWS, _ROWS, _NEW_ROWS, _COLUMNS, _VISITS, _REPEATS = 30, 300, 10_000, 5, 5, 8


class Population(NamedTuple):
    """A population draws a target for some rows, given what their first two columns add up to."""

    metrics: tuple[str, ...]
    target: Callable[[NDArray, np.random.Generator], NDArray]
    is_grouped: bool = False


def _classes(log_odds: NDArray, rng: np.random.Generator) -> NDArray:
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(int)


_NUMBERS, _CLASSES = ("squared",), ("brier", "auc")
POPULATIONS = {
    "normal noise": Population(_NUMBERS, lambda s, rng: s + rng.normal(size=len(s))),
    "skewed noise": Population(_NUMBERS, lambda s, rng: s + rng.exponential(size=len(s))),
    "groups": Population(_NUMBERS, lambda s, rng: s + rng.normal(size=len(s)), is_grouped=True),
    "no signal": Population(_NUMBERS, lambda s, rng: rng.normal(size=len(s))),
    "even classes": Population(_CLASSES, _classes),
    "rare class": Population(_CLASSES, lambda s, rng: _classes(s - 2.7, rng)),
    "no signal in classes": Population(_CLASSES, lambda s, rng: _classes(0 * s, rng)),
}


def recommendation_by_loss() -> None:
    """Print the mean results of least squares or LDA over tables drawn from each population."""
    print_header("metric", "population", "quoted", "true", "width", "covered", "none")
    for name, population in POPULATIONS.items():
        for metric in population.metrics:
            trials = pd.DataFrame(_trial(population, metric, seed) for seed in range(_DRAWS))
            means = [f"{trials[column].mean():.3f}" for column in ("quoted", "true", "width")]
            print_row(f"`{metric}`", name, *means, trials["covered"].sum(), trials["none"].sum())


def _trial(population: Population, metric: str, seed: int) -> dict[str, float]:
    """Recommend from the first rows of a drawn table, and test the choice on the others."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(_ROWS + _NEW_ROWS, _COLUMNS))
    y = population.target(X[:, :2] @ [1.0, 0.6], rng)
    drawn, rest = np.split(np.arange(len(y)), [_ROWS])
    groups = None
    if population.is_grouped:
        subjects = np.arange(len(y)) // _VISITS
        X = X[subjects] + rng.normal(0, 0.3, X.shape)
        y, groups = y[subjects] + rng.normal(0, 0.3, len(y)), subjects[drawn]
    scoring = {"metric": metric, "model": "linear" if metric in _NUMBERS else "lda"}
    choice = fs.recommend(X[drawn], y[drawn], groups, seed=seed, repeats=_REPEATS, **scoring)

    new_rows = make_problem(X, y, **scoring).take(rest)
    predictions = choice.estimator.predict_coded(new_rows, choice.loss.needs)
    # The loss of the choice has the drawn table's scale, as the quoted error does.
    true_error = choice.loss.value(new_rows.target, predictions)
    return {
        "quoted": choice.error,
        "true": true_error,
        "width": choice.high - choice.low,
        "covered": choice.low <= true_error <= choice.high,
        "none": choice.subset == 0,
    }
