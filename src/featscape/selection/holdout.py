"""Test chosen subsets on the rows that played no part in choosing them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from featscape.core.subsets import bitstring, features_of
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import make_scorer

if TYPE_CHECKING:
    from featscape.landscape import Landscape
    from featscape.samples import Sample

_Z = 1.959964  # 95%


class HeldOut(NamedTuple):
    """An error on the held-out rows, with its 95% Wilson interval."""

    error: float
    low: float
    high: float
    rows: int


def score_best_subsets(
    problem: Problem, land: "Landscape | Sample", epsilons: Sequence[Fraction]
) -> pd.DataFrame:
    """The best subset at each epsilon, and two yardsticks that nobody chose."""
    best = "best found" if "sampling" in land.info else "best"
    chosen = [(best, str(epsilon), land.best_subset(epsilon)) for epsilon in epsilons]
    chosen += [("all features", "", 2**problem.n - 1), ("no features", "", 0)]
    return pd.DataFrame(
        {
            "choice": choice,
            "epsilon": epsilon,
            "bits": bitstring(subset, problem.n),
            "features": features_of(subset, problem.feature_names),
            "size": subset.bit_count(),
            "search_error": land.error(subset) if epsilon else None,
            **score_held_out(problem, subset)._asdict(),
        }
        for choice, epsilon, subset in chosen
    )


def score_held_out(problem: Problem, subset: int) -> HeldOut:
    """Train on all the rows of the search, and test on the others."""
    assert problem.held_out is not None
    train, test = np.flatnonzero(~problem.held_out), np.flatnonzero(problem.held_out)
    # A balanced error is the mean over the classes, so test each class apart.
    labels = problem.y[test] * problem.settings.registered_metric.by_class
    parts = [(train, test[labels == label]) for label in np.unique(labels)]
    settings = replace(problem.settings, split="given", repeats=1, folds=None, metric="error")
    whole, subsets = replace(problem, settings=settings, held_out=None), np.array([subset], object)
    wrong = [
        make_scorer(replace(whole, given_splits=[part])).score(subsets).item() for part in parts
    ]
    sizes = np.array([len(tested) for _, tested in parts])
    error = float(np.mean(wrong / sizes))
    # As many rows as would give an unweighted mean the same variance.
    rows = len(sizes) ** 2 / float(np.sum(1 / sizes))
    centre = (error + _Z**2 / 2 / rows) / (1 + _Z**2 / rows)
    reach = _Z * math.sqrt(error * (1 - error) / rows + _Z**2 / 4 / rows**2) / (1 + _Z**2 / rows)
    return HeldOut(error, max(0, centre - reach), min(1, centre + reach), len(test))
