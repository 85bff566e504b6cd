"""Find the columns that give the target away alone, such as a copy of the target."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.leaks.value_codes import (
    Codes,
    first_rows,
    joint_codes,
    level_codes,
    near_codes,
    surprise,
)
from featscape.scoring.problem import Problem

# A column gives the class away if its balanced error is at most this share of that of guessing.
_SHARE_OF_GUESSING = 0.1
# Smaller classes cannot be judged, and larger ones are sampled.
_FEWEST_ROWS, _MOST_ROWS = 5, 500
_MOST_CELLS = 10**6
_LEAST_SURPRISE = 7
# Among so few columns, that surprise has room enough for luck.
_FEW_COLUMNS = 20
# A column gives a number away if it leaves at most this share of the variance of its ranks.
_SHARE_OF_VARIANCE = 0.05
_FEWEST_NUMBERS, _MOST_NUMBERS = 15, 2000


class Giveaway(NamedTuple):
    """A giveaway is a column that predicts the target alone, with the error that it leaves.

    That is the balanced error of a class, or the share of the variance of a number's ranks.
    """

    column: str
    error: float


def find_giveaways(problem: Problem) -> list[Giveaway]:
    """Return the columns that give the target away, with the most telling first."""
    rng = np.random.default_rng(problem.settings.seed)
    find = _giveaways_of_class if problem.classes else _giveaways_of_number
    return sorted(find(problem, rng), key=lambda giveaway: giveaway.error)


def _giveaways_of_class(problem: Problem, rng: np.random.Generator) -> list[Giveaway]:
    """List the columns from which the class is guessed far better than without them."""
    judged = np.flatnonzero(np.bincount(problem.y) >= _FEWEST_ROWS)
    if len(judged) < 2:
        return []
    rows_each = int(np.clip(_MOST_CELLS // len(judged) ** 2, _FEWEST_ROWS, _MOST_ROWS))
    rows = np.concatenate(
        [rng.permutation(np.flatnonzero(problem.y == label))[:rows_each] for label in judged]
    )
    y = level_codes(problem.y[rows])
    guessing = 1 - 1 / len(judged)
    found = []
    for place, name in enumerate(problem.column_names):
        values, classes = _judged_cells(problem, rows, place, y, _FEWEST_ROWS * len(judged))
        error = _error_alone(values, classes, bool(problem.categorical[place]))
        if error > _SHARE_OF_GUESSING * guessing:
            continue
        trials = len(judged) ** 2 / np.sum(1 / np.bincount(classes))
        if surprise(trials, error, guessing) > _needed_surprise(problem, values, len(judged)):
            found.append(Giveaway(name, error))
    return found


def _needed_surprise(problem: Problem, values: NDArray, n_classes: int) -> float:
    """Return how surprising a column's error must be, since one of many is low by luck."""
    columns = len(problem.column_names)
    needed = _LEAST_SURPRISE + math.log(columns)
    if len(np.unique(values)) > 2 * n_classes:
        # Rows with few neighbours vouch for each other, so they are fewer trials than they seem.
        needed += math.log(max(1, columns / _FEW_COLUMNS))
    return needed


def _giveaways_of_number(problem: Problem, rng: np.random.Generator) -> list[Giveaway]:
    """List the columns that explain nearly all of the target's order, on whatever scale."""
    rows = rng.permutation(len(problem.y))[:_MOST_NUMBERS]
    codes = level_codes(problem.y[rows])
    sizes = np.bincount(codes)
    rank_of_code = sizes.cumsum() - sizes / 2
    # A target that is nearly always the same cannot be judged.
    if len(rows) < _FEWEST_NUMBERS or len(rows) - sizes.max() < _FEWEST_ROWS:
        return []
    found = []
    for place, name in enumerate(problem.column_names):
        values, judged = _judged_cells(problem, rows, place, codes, _FEWEST_NUMBERS)
        error = _variance_left(values, rank_of_code[judged], bool(problem.categorical[place]))
        if error <= _SHARE_OF_VARIANCE:
            found.append(Giveaway(name, error))
    return found


def _judged_cells(
    problem: Problem, rows: NDArray, place: int, y: Codes, fewest_rows: int
) -> tuple[NDArray, Codes]:
    """Return a column's cells in `rows`, and their `y`, without the repeats within a group."""
    values = problem.X[rows, place]
    if problem.row_groups is not None:
        # A group's rows must not vouch for each other.
        cells = joint_codes(near_codes(values), y)
        distinct = first_rows(joint_codes(cells, problem.row_groups[rows]))
        if len(distinct) >= fewest_rows:
            return values[distinct], y[distinct]
    return values, y


def _variance_left(values: NDArray, ranks: NDArray, categorical: bool) -> float:
    """Return the share of the ranks' variance that the mean of the other rows with a value leaves.

    A row whose number no other has takes the mean of the next lower and the next higher number.
    """
    codes = level_codes(values)
    sizes, sums = np.bincount(codes), np.bincount(codes, ranks)
    other_rows, other_sums = sizes[codes] - 1, sums[codes] - ranks
    if not categorical:
        is_alone = other_rows == 0
        # With a level of no rows at each end, a level's neighbours lie at its code and two above.
        sizes, sums = np.pad(sizes, 1), np.pad(sums, 1)
        other_rows[is_alone] = (sizes[:-2] + sizes[2:])[codes[is_alone]]
        other_sums[is_alone] = (sums[:-2] + sums[2:])[codes[is_alone]]
    predicted = np.where(other_rows > 0, other_sums / np.maximum(other_rows, 1), ranks.mean())
    return float(np.mean((predicted - ranks) ** 2) / ranks.var())


def _error_alone(values: NDArray, y: Codes, categorical: bool) -> float:
    """Return the balanced error of a vote among the other rows that have a row's value.

    A row whose number no other has takes the vote of the nearest number.
    """
    levels, codes = np.unique(values, return_inverse=True)
    class_sizes = np.bincount(y)
    counts = np.zeros((len(levels), len(class_sizes)))
    np.add.at(counts, (codes, y), 1)
    votes = counts[codes]
    votes[np.arange(len(y)), y] -= 1
    is_alone = votes.sum(axis=1) == 0
    if not categorical and len(levels) > 1:
        gaps = np.nan_to_num(np.diff(levels), nan=np.inf)
        goes_up = np.append(gaps, np.inf) <= np.append(np.inf, gaps)
        goes_up[-1] = False
        nearest = np.arange(len(levels)) + np.where(goes_up, 1, -1)
        votes[is_alone] = counts[nearest[codes[is_alone]]]
    is_wrong = ((votes / class_sizes).argmax(axis=1) != y) | (votes.sum(axis=1) == 0)
    return float(np.mean(np.bincount(y, is_wrong) / class_sizes))
