"""scikit-learn's objective, with its gradient and the curvature of each class on its own.

Weights lie column by column, with one for each *output*: each class, or the second of two.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import WIDE
from featscape.scoring.models.arithmetic import exp, four_dots, log

ROWS_AT_ONCE = 256
# Curvature is kept between the columns of one band, so that it costs no more in a wide table.
BAND = 64


class Objective(NamedTuple):
    Z: NDArray[np.float64]
    active: NDArray[np.int64]  # the subset's columns of Z, after one of 1s for the intercept
    truths: NDArray[np.float64]  # [place]
    row_weights: NDArray[np.float64]  # [place]: C times that of its class; 0 after training rows
    residuals: NDArray[np.float64]  # [output, row]
    bends: NDArray[np.float64]  # [output, row]: the loss's second derivative
    weighted: NDArray[np.float64]  # [row]
    curvature: NDArray[np.float64]  # [output, column, earlier column of its band]


class Extent(NamedTuple):
    trains: int
    columns: int
    outputs: int


@inline
def scores_at(goal: Objective, size: Extent, weights: NDArray, output: int, place: int) -> Any:
    scores = lanes.filled(lanes.load_wide(goal.Z, 0), weights[output])
    for column in range(1, size.columns):
        values = lanes.load_wide(goal.Z, goal.active[column] * goal.Z.shape[1] + place)
        scores += values * weights[np.uint64(column * size.outputs + output)]
    return scores


@inline
def evaluate(
    goal: Objective, size: Extent, weights: NDArray, gradient: NDArray, loss: bool, bend: bool
) -> float:
    """Fill `gradient`, and `goal.curvature` if it is to `bend`. Gives the loss if asked for."""
    total, room = 0.0, goal.Z.shape[1]
    for at in range(size.columns * size.outputs):
        gradient[at] = weights[at] if at >= size.outputs else 0
        total += gradient[at] * gradient[at] / 2
    for output in range(size.outputs if bend else 0):
        for column in range(size.columns):
            goal.curvature[output, column, : column % BAND] = 0
            goal.curvature[output, column, column % BAND] = 1 if column else 1e-6
    for first in range(0, size.trains, ROWS_AT_ONCE):
        rows = min(ROWS_AT_ONCE, size.trains - first)
        for at in range(0, rows, WIDE):
            total += _residuals(goal, size, weights, first + at, at, loss, bend)
        for output in range(size.outputs):
            own = output * ROWS_AT_ONCE
            for column in range(0, size.columns, 4):
                sums = four_dots(goal.residuals, own, goal.Z, goal.active[column:], first, rows)
                for each in range(min(4, size.columns - column)):
                    gradient[np.uint64((column + each) * size.outputs + output)] += sums[each]
            for column in range(size.columns if bend else 0):
                for at in range(0, rows, WIDE):
                    values = lanes.load_wide(goal.Z, goal.active[column] * room + first + at)
                    lanes.store(goal.weighted, at, values * lanes.load_wide(goal.bends, own + at))
                for other in range(column & -BAND, column + 1, 4):
                    sums = four_dots(goal.weighted, 0, goal.Z, goal.active[other:], first, rows)
                    for each in range(4):
                        goal.curvature[output, column, other % BAND + each] += sums[each]
    return total


@inline
def _residuals(
    goal: Objective, size: Extent, weights: NDArray, place: int, at: int, loss: bool, bend: bool
) -> float:
    truths, counts = lanes.load_wide(goal.truths, place), lanes.load_wide(goal.row_weights, place)
    is_binary = size.outputs == 1
    top, own = lanes.filled(truths, 0 if is_binary else -np.inf), lanes.filled(truths, 0)
    for output in range(size.outputs):
        scores = scores_at(goal, size, weights, output, place)
        lanes.store(goal.residuals, output * ROWS_AT_ONCE + at, scores)
        top, own = (
            lanes.maximum(top, scores),
            lanes.where(truths == output + is_binary, scores, own),
        )
    if is_binary:
        scores = lanes.load_wide(goal.residuals, at)
        lesser = exp(scores - top - top)
        lanes.store(goal.residuals, at, lanes.where(scores > 0, 1, lesser))
        odds = lesser + 1
    else:
        odds = lanes.filled(top, 0)
        for output in range(size.outputs):
            each = exp(lanes.load_wide(goal.residuals, output * ROWS_AT_ONCE + at) - top)
            lanes.store(goal.residuals, output * ROWS_AT_ONCE + at, each)
            odds += each
    inverse = lanes.filled(odds, 1) / odds
    for output in range(size.outputs):
        chances = lanes.load_wide(goal.residuals, output * ROWS_AT_ONCE + at) * inverse
        misses = lanes.where(truths == output + is_binary, chances - 1, chances)
        lanes.store(goal.residuals, output * ROWS_AT_ONCE + at, misses * counts)
        if bend:
            lanes.store(
                goal.bends, output * ROWS_AT_ONCE + at, (chances - chances * chances) * counts
            )
    return lanes.total((log(odds) + top - own) * counts) if loss else 0.0
