"""Pick a model's parameters before its landscape is scored, from a few promising subsets."""

import math
import random
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from featscape.scoring.problem import Problem
from featscape.scoring.scorer import Scorer
from featscape.scoring.settings import Settings
from featscape.selection.confidence import standard_error
from featscape.selection.thinning import thin_rows
from featscape.selection.trials import measure_standard_error, trial_repeats, trial_scorer

if TYPE_CHECKING:
    from featscape.analysis.scored_subsets import ScoredSubsets

# Promising subsets are screened on about this many rows, and on at least this many of each class.
_SCREENING_ROWS = 2000
_FEWEST_ROWS_OF_CLASS = 50
_RANDOM_SUBSETS = 30
_LARGEST_SUBSET = 12
# Forward selection stops after this many steps that bring no lower error.
_PATIENCE = 3
# Each candidate is tried on this many subsets x rows x repeats, and judged by its best few subsets.
_EFFORT = 100_000
_BEST_SUBSETS = 4
# A candidate is as good as the best if it is within this many standard errors of it.
_TOLERANCE = 1 / 8


def tune(problem: Problem) -> Problem:
    """Give a problem the simplest parameters under which its best subsets are about the best."""
    searched = problem.without_held_out()
    rows = len(searched.y)
    candidates = problem.settings.registered_model.candidates(rows)
    if len(candidates) < 2:
        return _with_params(problem, candidates[0] if candidates else {})

    affordable = max(_BEST_SUBSETS, _EFFORT // (rows * trial_repeats(rows)))
    subsets = promising_subsets(searched)[:affordable]
    errors, best_subsets = [], []
    for params in candidates:
        subset_errors = pooled_errors(trial_scorer(searched, params), subsets)
        errors.append(np.sort(subset_errors)[:_BEST_SUBSETS].mean())
        best_subsets.append(subsets[subset_errors.argmin()])
    best = int(np.argmin(errors))
    if problem.settings.is_exact:
        uncertainty = standard_error(errors[best], rows)
    else:
        scorer = trial_scorer(searched, candidates[best])
        uncertainty = measure_standard_error(scorer, best_subsets[best], errors[best])
    limit = errors[best] + _TOLERANCE * uncertainty
    good_enough = [
        params for params, error in zip(candidates, errors, strict=True) if error <= limit
    ]
    return _with_params(problem, good_enough[-1])  # the simplest comes last


def as_scored(problem: Problem, land: "ScoredSubsets") -> Problem:
    """Give a problem the parameters that tuning picked when `land` was scored."""
    if problem.settings.params:
        return problem
    return _with_params(problem, Settings.params_from_json(land.info["settings"]["params"]))


def promising_subsets(problem: Problem) -> list[int]:
    """List the subsets that forward selection meets and some random ones, the best first.

    The problem must have no held-out rows.
    """
    problem = thin_rows(problem, _SCREENING_ROWS, _FEWEST_ROWS_OF_CLASS)
    params = problem.settings.params
    candidates = problem.settings.registered_model.candidates(len(problem.y))
    if candidates and not params:
        params = candidates[len(candidates) // 2]
    scorer = trial_scorer(problem, params)
    drawn = _draw_subsets(problem.n, problem.settings.seed)
    errors = dict(zip(drawn, pooled_errors(scorer, drawn), strict=True))
    errors |= _select_forward(scorer, problem.n)
    return sorted(errors, key=lambda subset: errors[subset])


def pooled_errors(scorer: Scorer, subsets: list[int]) -> NDArray[np.float64]:
    """Score subsets, and return each one's error over all the repeats."""
    counts = scorer.score(np.array(subsets, object))
    return counts.sum(axis=0) / scorer.splits.units.denominators.sum()


def _draw_subsets(n: int, seed: int) -> list[int]:
    """List, in order, the subset of all features and random ones of each small size in turn."""
    rng = random.Random(seed)
    subsets = {2**n - 1}
    for draw in range(_RANDOM_SUBSETS):
        size = 1 + draw % min(n, _LARGEST_SUBSET)
        subsets.add(sum(1 << bit for bit in rng.sample(range(n), size)))
    return sorted(subsets)


def _select_forward(scorer: Scorer, n: int) -> dict[int, float]:
    """Add the best feature at each step, and return the error of every subset that was tried."""
    errors: dict[int, float] = {}
    current, lowest_error, best_size = 0, math.inf, 0
    for size in range(1, min(n, _LARGEST_SUBSET) + 1):
        larger = [current | (1 << bit) for bit in range(n) if not (current >> bit) & 1]
        errors.update(zip(larger, pooled_errors(scorer, larger), strict=True))
        current = min(larger, key=lambda subset: errors[subset])
        if errors[current] < lowest_error:
            lowest_error, best_size = errors[current], size
        if size - best_size >= _PATIENCE:
            break
    return errors


def _with_params(problem: Problem, params: Mapping[str, Any]) -> Problem:
    return replace(problem, settings=replace(problem.settings, params=params))
