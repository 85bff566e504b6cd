"""Estimate an error from unweighted counts of mistakes, and say how far off it may be."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.subsets import blocks
from featscape.scoring.problem import Problem
from featscape.scoring.timeline import Timeline

# A 95% interval ends at this quantile, which for a normal distribution is this many deviations out.
_QUANTILE = 0.975
_NORMAL_CRITICAL_VALUE = 1.959964
# The bootstrap draws as many resamples as this many cells in all allow, within these bounds.
_BOOTSTRAP_CELLS = 10**6
_FEWEST_RESAMPLES, _MOST_RESAMPLES = 100, 1000
# Resamples are drawn in blocks of about this many cells, which fit in the cache.
_CELLS_AT_ONCE = 2**14
# A variance below this is only rounding.
_NO_VARIANCE = 1e-18
# Rows with times are resampled in this many periods. They are few, so that each holds whole runs.
_PERIODS = 6
# The error of the time to come varies as much as that of the time that was tested.
INFLATION_OVER_TIME = 2


class Estimate(NamedTuple):
    """An estimate holds an error, with its 95% interval from `low` to `high`.

    `effective_rows` is the number of independent rows that would make it this precise.
    """

    error: float
    low: float
    high: float
    effective_rows: float


def standard_error(error: float, rows: float) -> float:
    """Return the binomial standard error of an error rate that was measured on so many rows."""
    return math.sqrt(error * (1 - error) / rows)


def critical_value(independent_parts: float) -> float:
    """Return how many standard errors a 95% interval reaches out, by Student's t."""
    if independent_parts == math.inf:
        return _NORMAL_CRITICAL_VALUE
    from scipy.special import stdtrit

    return float(stdtrit(max(independent_parts - 1, 1), _QUANTILE))


def estimate(problem: Problem, rows: NDArray, losses: NDArray, inflation: float = 1) -> Estimate:
    """Estimate the problem's error from the share of its tests that each of the `rows` failed.

    The variance is multiplied by `inflation`. If the rows have times, it is doubled instead.
    """
    # The error is a mean over strata: the classes if the metric weighs them alike, or else one.
    if problem.settings.loss.balances_classes:
        _, strata = np.unique(problem.y[rows], return_inverse=True)
    else:
        strata = np.zeros(len(rows), np.int64)
    sizes = np.bincount(strata)
    error = float(np.mean(np.bincount(strata, losses) / sizes))
    effective = len(sizes) ** 2 / float(np.sum(1 / sizes))
    deviations = critical_value(math.inf)

    for groups, fewest_rows in dependent_rows(problem, rows):
        group_count = int(groups.max()) + 1
        variance = _variance_over_groups(groups, strata, losses, problem.settings.seed)
        if variance > _NO_VARIANCE:
            effective = min(effective, error * (1 - error) / variance)
        else:
            effective = min(effective, fewest_rows)
        deviations = max(deviations, critical_value(group_count))
    if problem.times is not None:
        inflation = INFLATION_OVER_TIME

    low, high = _wilson_interval(error, deviations**2 * inflation / effective)
    return Estimate(error, low, high, effective)


def dependent_rows(problem: Problem, rows: NDArray) -> Iterator[tuple[NDArray, int]]:
    """Yield each way in which `rows` go together: by their groups, and by their periods of time.

    Each is a code for every row, with the number of independent rows to assume if the losses do
    not vary. That is one for each group, or one for each run of a class.
    """
    if problem.row_groups is not None:
        labels, groups = np.unique(problem.row_groups[rows], return_inverse=True)
        yield groups, len(labels)
    if problem.times is not None:
        timeline = Timeline(problem, rows)
        period_of_row = np.zeros(len(problem.y), np.int64)
        period_of_row[timeline.rows] = timeline.periods(_PERIODS)
        classes = problem.y[rows]
        classes_in_order = classes[np.lexsort((classes, problem.times[rows]))]
        runs = 1 + np.count_nonzero(np.diff(classes_in_order))
        yield period_of_row[rows], max(int(runs), _PERIODS)


def _wilson_interval(error: float, z2_over_n: float) -> tuple[float, float]:
    """Return Wilson's interval, which holds near 0 where error ± z x standard error does not."""
    centre = (error + z2_over_n / 2) / (1 + z2_over_n)
    half_width = math.sqrt(z2_over_n * error * (1 - error) + z2_over_n**2 / 4) / (1 + z2_over_n)
    return max(0, min(error, centre - half_width)), min(1, centre + half_width)


def _variance_over_groups(groups: NDArray, strata: NDArray, losses: NDArray, seed: int) -> float:
    """Return the variance of the error when whole groups are drawn again with replacement."""
    group_count, stratum_count = groups.max() + 1, strata.max() + 1
    # A cell holds the rows of one group in one stratum.
    cells, cell_of_row = np.unique(groups * stratum_count + strata, return_inverse=True)
    group_of_cell, stratum_of_cell = np.divmod(cells, stratum_count)
    cell_losses, cell_sizes = np.bincount(cell_of_row, losses), np.bincount(cell_of_row)

    rng = np.random.RandomState(seed)
    resamples = max(_FEWEST_RESAMPLES, min(_MOST_RESAMPLES, _BOOTSTRAP_CELLS // len(cells)))
    errors = []
    for block in blocks(resamples, max(1, _CELLS_AT_ONCE // len(cells))):
        drawn = rng.randint(group_count, size=(block.stop - block.start, group_count))
        copies = _sums_by_code(drawn, np.ones(drawn.shape), group_count)[:, group_of_cell]
        sizes = _sums_by_code(stratum_of_cell, copies * cell_sizes, stratum_count)
        wrong = _sums_by_code(stratum_of_cell, copies * cell_losses, stratum_count)
        # A stratum that was not drawn has no part in the mean.
        errors.append(np.mean(wrong / sizes.clip(min=1), axis=1, where=sizes > 0))
    return float(np.var(np.concatenate(errors))) * group_count / max(group_count - 1, 1)


def _sums_by_code(codes: NDArray, values: NDArray, code_count: int) -> NDArray:
    """Add up each resample's `values` by their `codes`, and return the sums by [resample, code]."""
    places = codes + code_count * np.arange(len(values))[:, np.newaxis]
    sums = np.bincount(places.ravel(), values.ravel(), len(values) * code_count)
    return sums.reshape(-1, code_count)


def effective_rows(problem: Problem) -> float:
    """Count the independent rows that the rows of a search are worth.

    The rows of a group or of a period are worth less, the more alike their classes are.
    """
    problem = problem.without_held_out()
    are_dependent = problem.row_groups is not None or problem.times is not None
    if problem.settings.loss.balances_classes and are_dependent:
        # Guessing has the same balanced error in every resample, so the two effects are measured
        # apart: that of the classes' sizes, and that of the groups.
        ungrouped = replace(problem, row_groups=None, times=None)
        unbalanced = replace(problem, settings=replace(problem.settings, metric="error"))
        return effective_rows(ungrouped) * effective_rows(unbalanced) / len(problem.y)
    losses_of_guess = (problem.y != problem.class_sizes.argmax()).astype(np.float64)
    return estimate(problem, np.arange(len(problem.y)), losses_of_guess).effective_rows
