"""Nested cross-validation: the whole search is made again without each fold of the rows."""

from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.scoring.models import Size
from featscape.scoring.problem import Problem
from featscape.scoring.settings import Settings

_FOLDS, _MOST_REPEATS, _MOST_GIVEN = 5, 8, 10
# Below this, in rough seconds, a second round of folds costs too little to notice.
_CHEAP_SECONDS = 0.5


class Nesting(NamedTuple):
    """How many `folds` and `rounds` of them there are, and the `repeats` of each fold's search."""

    folds: int
    rounds: int
    repeats: int

    @property
    def searches(self) -> int:
        return self.folds * self.rounds

    @property
    def inflation(self) -> float:
        """Folds share training rows, which adds to the variance (Nadeau and Bengio, 2003)."""
        return 1 + self.folds / max(self.folds - 1, 1)


def plan_nesting(settings: Settings, size: Size, budget: int | None) -> Nesting:
    """Unless that is cheap, the folds together score no more repeats than the landscape does."""
    scores, cheap = (
        settings.scores_per_subset,
        settings.rough_seconds(size, budget) < _CHEAP_SECONDS,
    )
    if settings.split == "given":
        return Nesting(min(scores, _MOST_GIVEN), 1, _MOST_REPEATS if cheap else 1)
    if cheap:
        return Nesting(_FOLDS, 1 if budget else 2, min(scores, _MOST_REPEATS))
    folds = max(2, min(scores, _FOLDS))
    return Nesting(folds, 1, max(1, min(scores // folds, _MOST_REPEATS)))


def outer_split(problem: Problem, nesting: Nesting, fold: int) -> tuple[NDArray, NDArray]:
    """The rows that a fold searches, and those that it tests. A user's own splits are the folds."""
    if problem.given_splits:
        return _given_fold(problem.given_splits, len(problem.y), fold)
    rows = (
        np.arange(len(problem.y)) if problem.held_out is None else np.flatnonzero(~problem.held_out)
    )
    if len(np.unique(_owners(problem, rows))) < 3:
        raise FeatscapeError(
            "a recommendation needs three groups or more, beside any that are held out, to test "
            "it on new ones"
        )
    return _deal(problem, rows, nesting.folds, fold)


def fewer_rows(problem: Problem, nesting: Nesting, train: NDArray) -> NDArray:
    """The same share of a fold's training rows as those are of the table."""
    # The last fold is the smallest, so a lone group stays.
    return _deal(problem, train, nesting.folds, nesting.folds - 1)[0]


def _owners(problem: Problem, rows: NDArray) -> NDArray:
    return rows if problem.row_groups is None else problem.row_groups[rows]


def _deal(problem: Problem, rows: NDArray, folds: int, fold: int) -> tuple[NDArray, NDArray]:
    """Rows, or whole groups, are dealt out class by class."""
    _, first, unit_of = np.unique(_owners(problem, rows), return_index=True, return_inverse=True)
    chance = np.random.RandomState([problem.settings.seed, fold // folds])
    order = np.lexsort((chance.permutation(len(first)), problem.y[rows[first]]))
    is_tested = (np.argsort(order) % folds == fold % folds)[unit_of]
    return rows[~is_tested], rows[is_tested]


def _given_fold(splits: list[tuple[NDArray, NDArray]], rows: int, fold: int) -> tuple:
    """Many splits are made into a few that still test all their rows."""
    if len(splits) <= _MOST_GIVEN:
        return splits[fold]
    apart, others, is_tested = [], [], np.zeros(rows, bool)
    for train, test in splits:
        if is_tested[test].any():
            others.append((train, test))
        else:
            apart.append((train, test))
            is_tested[test] = True
    if len(apart) <= _MOST_GIVEN:
        return [*apart, *others][fold]
    # Neighbours go together if each trains on the past. Else they may well share a class.
    grows = np.isin(splits[0][0], splits[-1][0]).all()
    places = np.arange(len(apart))
    folds = places * _MOST_GIVEN // len(apart) if grows else places % _MOST_GIVEN
    trains, tests = zip(*(apart[place] for place in places[folds == fold]), strict=True)
    return reduce(np.intersect1d, trains), np.concatenate(tests)


def inner_settings(outer: Settings, nesting: Nesting, fold: int, grouped: bool) -> Settings:
    settings = outer.with_random_splits(nesting.repeats, grouped)
    return replace(settings, seed=(outer.seed + 1 + fold) % 2**32)


def inner_problem(problem: Problem, nesting: Nesting, fold: int) -> Problem:
    left_out = np.ones(len(problem.y), bool)
    left_out[outer_split(problem, nesting, fold)[0]] = False
    settings = inner_settings(problem.settings, nesting, fold, problem.row_groups is not None)
    return replace(problem, settings=settings, held_out=left_out, given_splits=None)
