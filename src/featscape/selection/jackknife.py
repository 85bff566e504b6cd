"""Estimate any loss from the predictions for some test rows, and say how far off it may be.

The variance is the jackknife's. The tested rows are divided into blocks, and the loss is worked out
again without each. That asks a loss only for its value, so it serves 1 - AUC and a user's function
as well as a mean over rows. Plain counts of mistakes have the exact interval of `confidence`.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.scoring.losses import CLASSIFICATION, Loss, Needs
from featscape.scoring.problem import Problem
from featscape.scoring.targets import Target
from featscape.selection.confidence import (
    INFLATION_OVER_TIME,
    Estimate,
    critical_value,
    dependent_rows,
)

# Rows, or their groups, are dealt into at most this many blocks.
_BLOCKS = 40
_SHUFFLES = 20


class Tested(NamedTuple):
    """This holds some test rows, and what one fitted model predicts for them."""

    rows: NDArray
    predictions: NDArray


class _Part(NamedTuple):
    """A part holds rows whose loss is worked out in one call."""

    rows: NDArray
    truth: Target
    predictions: NDArray

    def without(self, is_left_out: NDArray[np.bool_]) -> "_Part":
        """Return the part without the rows of the table that are marked."""
        kept = np.flatnonzero(~is_left_out[self.rows])
        return _Part(self.rows[kept], self.truth.take(kept), self.predictions[kept])


def estimate_loss(problem: Problem, tests: Sequence[Tested], inflation: float = 1) -> Estimate:
    """Estimate the problem's error from some tests.

    The variance is multiplied by `inflation`. If the rows have times, it is doubled instead.
    """
    loss, rows = problem.loss, tested_rows(tests)
    error = error_of(problem, tests)
    if problem.times is not None:
        inflation = INFLATION_OVER_TIME
    half_width = math.sqrt(inflation) * max(
        critical_value(len(errors)) * _spread(errors) for errors in _replicates(problem, tests)
    )
    low, high = _logit_interval(error, half_width, loss.ceiling)

    independent_rows = _independent_rows(problem, rows)
    if loss.task == CLASSIFICATION:
        # A class that is nearly always told right may show no spread at all.
        high = max(high, most_unseen_mistakes(independent_rows))
    return Estimate(error, low, high, independent_rows)


def most_unseen_mistakes(rows: float) -> float:
    """Return the share of mistakes that so many rows with none cannot rule out (Wilson)."""
    z_squared = critical_value(math.inf) ** 2
    return z_squared / (rows + z_squared)


def error_of(problem: Problem, tests: Sequence[Tested]) -> float:
    """Return the problem's error in some tests, pooled."""
    return _pooled_error(problem.loss, _parts(problem, tests))


def standard_error_of(
    problem: Problem, tests: Sequence[Tested], compared_with: Sequence[Tested] | None = None
) -> float:
    """Return the standard error of some tests' error, or of its gap to others of the same rows."""
    replicates = list(_replicates(problem, tests))
    if compared_with is not None:
        others = _replicates(problem, compared_with)
        replicates = [ours - theirs for ours, theirs in zip(replicates, others, strict=True)]
    return max(map(_spread, replicates))


def error_at_random(problem: Problem, tests: Sequence[Tested]) -> float:
    """Return the mean error when each test's predictions are dealt to its rows at random."""
    rng = np.random.RandomState(problem.settings.seed)
    errors = []
    for _ in range(_SHUFFLES):
        shuffled = [Tested(rows, rng.permutation(predictions)) for rows, predictions in tests]
        errors.append(error_of(problem, shuffled))
    return float(np.mean(errors))


def tested_rows(tests: Sequence[Tested]) -> NDArray:
    """Return the distinct rows of some tests."""
    return np.flatnonzero(np.bincount(np.concatenate([test.rows for test in tests])))


def _parts(problem: Problem, tests: Sequence[Tested]) -> list[_Part]:
    """Join tests into one part if the loss adds up over rows, and else keep them apart.

    The scores of two models cannot be ranked together, and a user's function may rank too.
    """
    target, loss = problem.target, problem.loss
    tests = [test for test in tests if len(test.rows)]
    if loss.is_own or loss.needs == Needs.SCORE:
        return [_Part(rows, target.take(rows), predictions) for rows, predictions in tests]
    rows, predictions = map(np.concatenate, zip(*tests, strict=True))
    truth = target.take(rows)
    # A row that several models test counts once.
    weights = _weights(truth) / np.bincount(rows)[rows]
    return [_Part(rows, replace(truth, weights=weights), predictions)]


def _weights(truth: Target) -> NDArray:
    return np.ones(len(truth.values)) if truth.weights is None else truth.weights


def _weight_of(loss: Loss, part: _Part) -> float:
    """Return how much a part counts. With only one class, it has no pair of rows to rank."""
    weights = _weights(part.truth)
    if loss.needs != Needs.SCORE or len(weights) == 0:
        return float(weights.sum())
    negatives, positives = np.bincount(part.truth.values, weights, minlength=2)
    return float(negatives * positives / (negatives + positives))


def _capped_mean(loss: Loss, errors: list[float], weights: list[float]) -> float:
    """Pool the parts' errors. The result stops at the ceiling, and NaN is there too."""
    error = float(np.average(errors, weights=weights if any(weights) else None))
    return error if error < loss.ceiling else loss.ceiling


def _pooled_error(loss: Loss, parts: Sequence[_Part]) -> float:
    """Return the weighted mean of the parts' errors."""
    weights = [_weight_of(loss, part) for part in parts]
    errors = [loss.value(part.truth, part.predictions) for part in parts]
    return _capped_mean(loss, errors, weights)


def _replicates(problem: Problem, tests: Sequence[Tested]) -> Iterator[NDArray]:
    """Yield, for each way to divide the rows into blocks, the error without each block."""
    parts, rows = _parts(problem, tests), tested_rows(tests)
    rng = np.random.RandomState(problem.settings.seed)
    divisions = [codes for codes, _ in dependent_rows(problem, rows)]
    if problem.row_groups is None:
        divisions.append(np.arange(len(rows)))
    for codes in divisions:
        block_of_row = np.full(len(problem.y), -1)
        block_of_row[rows] = rng.permutation(codes.max() + 1)[codes] % _BLOCKS
        blocks = np.unique(block_of_row[rows])
        if problem.loss.is_own or problem.loss.stratifies:
            yield np.array([_error_without(problem.loss, parts, block_of_row == b) for b in blocks])
        else:
            yield _means_without(problem.loss, parts[0], block_of_row)[blocks]


def _means_without(loss: Loss, part: _Part, block_of_row: NDArray) -> NDArray:
    """Return what `_error_without` gives for each block, of a loss that is a mean over the rows."""
    blocks, weights = block_of_row[part.rows], _weights(part.truth)
    sums = np.bincount(blocks, weights * loss.per_row(part.truth, part.predictions))
    sizes = np.bincount(blocks, weights)
    with np.errstate(invalid="ignore"):  # which gives NaN if one block has all the rows
        return ((sums.sum() - sums) / (sizes.sum() - sizes)).clip(0, loss.ceiling)


def _error_without(loss: Loss, parts: Sequence[_Part], is_left_out: NDArray[np.bool_]) -> float:
    """Return the error without some rows of the table, or NaN if the others give none."""
    errors, weights = [], []
    for whole in parts:
        part = whole.without(is_left_out)
        weight = _weight_of(loss, part)
        if weight == 0:
            continue
        try:
            errors.append(loss.value(part.truth, part.predictions))
        except FeatscapeError:
            continue  # a user's function may need rows that only the block has, such as a class
        weights.append(weight)
    return _capped_mean(loss, errors, weights) if errors else math.nan


def _spread(replicates: NDArray) -> float:
    """Return the jackknife's standard error, which is infinite if all rests on one block."""
    if np.isnan(replicates).any():
        return math.inf
    return math.sqrt((len(replicates) - 1) * replicates.var())


def _logit_interval(error: float, half_width: float, ceiling: float) -> tuple[float, float]:
    """Return an interval that is symmetric in the logit of error / ceiling.

    It reaches further up than down, as it should: a few large losses make much of an error, and
    the rows that lack them show both a low error and a small spread.
    """
    from scipy.special import expit, logit

    share = error / ceiling
    if not 0 < share < 1:
        return max(0.0, error - half_width), min(float(ceiling), error + half_width)
    reach = half_width / (error * (1 - share))
    low, high = ceiling * expit(logit(share) + np.array([-reach, reach]))
    return min(float(low), error), max(float(high), error)


def _independent_rows(problem: Problem, rows: NDArray) -> float:
    """Count the independent rows of equal weight that `rows` are worth at the least (Kish)."""
    truth = problem.target.take(rows)
    strata = truth.strata if problem.loss.stratifies else np.zeros(len(rows), np.int64)
    _, strata = np.unique(strata, return_inverse=True)
    weights = _weights(truth)
    sizes = np.bincount(strata, weights) ** 2 / np.bincount(strata, weights**2)
    weighted = len(sizes) ** 2 / float(np.sum(1 / sizes))
    return min([weighted, *(fewest for _, fewest in dependent_rows(problem, rows))])
