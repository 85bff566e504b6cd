"""Try a model on a few splits of its own, and say how precisely a search knows an error."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from featscape.scoring.problem import Problem
from featscape.scoring.scorer import Scorer, make_scorer
from featscape.selection.choosing import Point, choose
from featscape.selection.confidence import effective_rows, standard_error
from featscape.selection.jackknife import Tested, standard_error_of, tested_rows

# A trial has as many splits as make about this many rows in all, and at most so many.
_TRIAL_ROWS, _MOST_REPEATS = 2000, 8
# Splits by group or time are not stratified, so it takes more of them to test every class.
_FEWEST_UNSTRATIFIED_REPEATS = 4
# Flipping this bit of the seed keeps these splits apart from those of the landscape.
_SEED_BIT = 2**30


def trial_repeats(rows: int) -> int:
    """Count the splits of a trial. A small table gets more, to make up for its few rows."""
    return min(_MOST_REPEATS, math.ceil(_TRIAL_ROWS / rows))


def trial_scorer(problem: Problem, params: Mapping[str, Any]) -> Scorer:
    """Make a scorer that tries some parameters on a few shared splits."""
    grouped = problem.row_groups is not None
    repeats = trial_repeats(len(problem.y))
    if grouped or problem.times is not None:
        repeats = max(repeats, _FEWEST_UNSTRATIFIED_REPEATS)
    settings = replace(
        problem.settings.with_repeated_splits(repeats, grouped),
        params=params,
        split="shared",
        seed=problem.settings.seed ^ _SEED_BIT,
    )
    return make_scorer(replace(problem, settings=settings, given_splits=None))


def measure_standard_error(scorer: Scorer, subset: int, error: float) -> float:
    """Return the standard error that a subset's `error` has on all of a trial scorer's rows."""
    tests = [
        Tested(scorer.splits.get(repeat).test, scorer.predict(subset, repeat))
        for repeat in range(scorer.splits.count)
    ]
    share_tested = len(tested_rows(tests)) / len(scorer.problem.y)
    # Too few groups give an infinite one, within which all subsets would be alike.
    return min(error, standard_error_of(scorer.problem, tests) * math.sqrt(share_tested))


def standard_error_in_search(problem: Problem, point: Point) -> float:
    """Return the standard error of a point's error: binomial for a count, and else measured."""
    if problem.settings.is_exact:
        return standard_error(point.error, effective_rows(problem))
    scorer = trial_scorer(problem.without_held_out(), problem.settings.params)
    return measure_standard_error(scorer, point.subset, point.error)


def choose_from(problem: Problem, front: list[Point]) -> Point:
    """Return the cheapest point of a front that is about as good as the best."""
    best = min(front, key=lambda point: point.error)
    return choose(front, best.error, standard_error_in_search(problem, best))
