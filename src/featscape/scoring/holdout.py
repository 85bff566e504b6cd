"""Rows kept out of the search. The best error of 2**n tries is optimistic, and theirs is not."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featscape.errors import FeatscapeError
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import make_scorer
from featscape.scoring.splits import Splits

_Z = 1.959964  # 95%


class HeldOut(NamedTuple):
    """An error on the held-out rows, with its 95% Wilson interval."""

    error: float
    low: float
    high: float
    rows: int


def hold_out(problem: Problem, share: float) -> Problem:
    """Set a `share` of each class aside, or of the groups if rows come in groups."""
    if share == 0:
        return problem
    settings = replace(
        problem.settings,
        split="shared",
        repeats=1,
        folds=None,
        test_size=share,
        stratify=problem.row_groups is None,
        seed=problem.settings.seed ^ 2**31,  # apart from the draws of the search
    )
    held_out = np.zeros(len(problem.y), bool)
    try:
        held_out[Splits(replace(problem, settings=settings)).get(0).test] = True
    except FeatscapeError as error:
        raise FeatscapeError(
            f"cannot hold out {share} of the rows; set holdout to 0 ({error})"
        ) from None
    absent = np.setdiff1d(problem.y, problem.y[held_out])
    if len(absent) and settings.metric == "balanced":
        raise FeatscapeError(
            f"balanced error must test every class, and {problem.classes[absent[0]]!r} has too few "
            "rows to hold one out. Raise holdout or set it to 0, or merge rare classes"
        )
    return replace(problem, held_out=held_out)


def score_held_out(problem: Problem, subset: int) -> HeldOut:
    """Train on all the rows of the search, and test on the others."""
    assert problem.held_out is not None
    train, test = np.flatnonzero(~problem.held_out), np.flatnonzero(problem.held_out)
    # A balanced error is the mean over the classes, so test each class apart.
    labels = problem.y[test] * (problem.settings.metric == "balanced")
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
