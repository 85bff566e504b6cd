"""Minimise the objective by L-BFGS, starting from the curvature of each class on its own.

With two classes that is Newton's first step. With many, it costs far less than the full Hessian.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import WIDE
from featscape.scoring.models.arithmetic import dot, padded
from featscape.scoring.models.logistic.objective import BAND, Extent, Objective, evaluate

MEMORY = 16
# These are gains in the loss, for each row. It ends when a step would gain less than this.
_CONVERGED = 3e-10
# Below this, a step is too short to overshoot.
_NEAR = 1e-5
# After gaining this much since it was measured, the curvature is out of date.
_STALE = 0.06


class Solver(NamedTuple):
    """Vectors end in zeros, up to a whole wide vector."""

    most_steps: int
    tried: NDArray[np.float64]
    gradient: NDArray[np.float64]
    new_gradient: NDArray[np.float64]
    direction: NDArray[np.float64]
    moves: NDArray[np.float64]  # [step, weight]
    changes: NDArray[np.float64]  # of the gradient
    inverses: NDArray[np.float64]  # [step]: 1 / (move . change)
    shares: NDArray[np.float64]


@inline
def minimise(
    goal: Objective, work: Solver, size: Extent, weights: NDArray, stopped: NDArray
) -> None:
    count, room = size.columns * size.outputs, work.moves.shape[1]
    for vector in (work.gradient, work.new_gradient, work.direction):
        vector[: padded(count)] = 0
    loss, gain, length, gained, known = np.inf, np.inf, 0.0, np.inf, 0
    scale = size.trains * min(1.0, goal.row_weights[0])
    for _ in range(work.most_steps + 1):  # the first turn takes no step
        for at in range(0, count, WIDE):
            moved = lanes.load_wide(weights, at) - lanes.load_wide(work.direction, at) * length
            lanes.store(work.tried, at, moved)
        is_far, bends = gain > _NEAR * scale, gained > _STALE * scale
        new_loss = evaluate(goal, size, work.tried, work.new_gradient, is_far, bends)
        if length and is_far and not new_loss <= loss - 1e-4 * length * gain:
            length /= 3
            continue
        slot = known % MEMORY * room
        for at in range(0, count, WIDE):
            tried, gradient = (
                lanes.load_wide(work.tried, at),
                lanes.load_wide(work.new_gradient, at),
            )
            lanes.store(work.moves, slot + at, tried - lanes.load_wide(weights, at))
            lanes.store(work.changes, slot + at, gradient - lanes.load_wide(work.gradient, at))
            lanes.store(weights, at, tried)
            lanes.store(work.gradient, at, gradient)
        product = dot(work.moves, slot, work.changes, slot, count)
        if bends:
            _factorise(goal.curvature, size)
            known, gained = 0, 0.0
        elif product > 0:
            work.inverses[known % MEMORY] = 1 / product
            known += 1
        else:
            known = 0
        _find_direction(goal, work, size, known)
        gain, length = dot(work.gradient, 0, work.direction, 0, count), 1.0
        loss, gained = new_loss if is_far else np.inf, gained + gain
        if gain < _CONVERGED * scale or stopped[0]:
            _subtract(weights, work.direction, 0, 1.0, count)
            return


@inline
def _subtract(vector: NDArray, other: NDArray, start: int, times: float, count: int) -> None:
    for at in range(0, count, WIDE):
        lanes.store(
            vector, at, lanes.load_wide(vector, at) - lanes.load_wide(other, start + at) * times
        )


@inline
def _find_direction(goal: Objective, work: Solver, size: Extent, known: int) -> None:
    count, room, direction = size.columns * size.outputs, work.moves.shape[1], work.direction
    for at in range(0, count, WIDE):
        lanes.store(direction, at, lanes.load_wide(work.gradient, at))
    for step in range(known - 1, max(known - MEMORY, 0) - 1, -1):
        slot = step % MEMORY
        work.shares[slot] = work.inverses[slot] * dot(work.moves, slot * room, direction, 0, count)
        _subtract(direction, work.changes, slot * room, work.shares[slot], count)
    _solve(goal.curvature, size, direction)
    for step in range(max(known - MEMORY, 0), known):
        slot = step % MEMORY
        back = work.inverses[slot] * dot(work.changes, slot * room, direction, 0, count)
        _subtract(direction, work.moves, slot * room, back - work.shares[slot], count)


@inline
def _factorise(curvature: NDArray, size: Extent) -> None:
    """Cholesky's, in place. The diagonal is kept as its inverse."""
    for output in range(size.outputs):
        for column in range(size.columns):
            row, first = curvature[output, column], column & -BAND
            for other in range(column - first + 1):
                earlier, rest = curvature[output, first + other], row[other]
                for between in range(other):
                    rest -= row[between] * earlier[between]
                is_last = first + other == column
                row[other] = 1 / np.sqrt(max(rest, 1e-6)) if is_last else rest * earlier[other]


@inline
def _solve(factors: NDArray, size: Extent, vector: NDArray) -> None:
    outputs = size.outputs
    for column in range(size.columns):
        first = column & -BAND
        for output in range(outputs):
            row, rest = factors[output, column], vector[np.uint64(column * outputs + output)]
            for other in range(column - first):
                rest -= row[other] * vector[np.uint64((first + other) * outputs + output)]
            vector[np.uint64(column * outputs + output)] = rest * row[np.uint64(column - first)]
    for column in range(size.columns - 1, -1, -1):
        first, own, mean = column & -BAND, vector[column * outputs :], 0.0
        for output in range(outputs):
            row = factors[output, column]
            own[output] = solved = own[output] * row[np.uint64(column - first)]
            mean += solved / outputs
            for other in range(column - first):
                vector[np.uint64((first + other) * outputs + output)] -= row[other] * solved
        # Moving all classes alike changes no chance. And each would make the whole of a move that
        # two share.
        for output in range(outputs if outputs > 1 else 0):
            own[output] = (own[output] - mean) * 0.8
