"""Score cuts when every class weighs the same, however many training rows it has.

A row then weighs 1 / (the training rows of its class). With w the weight of a class on one side,

    score = (sum of w**2 on the left) / (sum of w on the left) + (the same on the right).

That exact fraction outgrows any integer, so these scores are float64. Both ways of counting do the
same operations in the same order, and scores that differ by no more than their rounding are tied.
"""

from typing import NamedTuple

from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.lanes import Lanes
from featscape.core.short_loops import inline
from featscape.scoring.models.tree.workspace import Cuts, Sweep

# This stands for the weight of an empty side, so that a cut that is not allowed divides by no zero.
_TINY_WEIGHT = 1e-300


class Sides(NamedTuple):
    """Sides holds the four sums of the score, as floats for one cut or as vectors for a tile."""

    left: Lanes
    left_squares: Lanes
    right: Lanes
    right_squares: Lanes


@inline
def weigh_classes(
    train_counts: NDArray, labels: NDArray, rows: NDArray, n_classes: int, cuts: Cuts
) -> None:
    """Fill `cuts.weights` with the weight of one row of each class that the node has."""
    for run in range(n_classes):
        last_row = rows[cuts.class_ends[run] - 1]
        cuts.weights[run] = 1 / train_counts[labels[last_row]]


@inline
def add_class(sides: Sides, left_weight: Lanes, right_weight: Lanes) -> Sides:
    """Return the sums with one more class, which has these weights on the two sides."""
    return Sides(
        sides.left + left_weight,
        sides.left_squares + left_weight * left_weight,
        sides.right + right_weight,
        sides.right_squares + right_weight * right_weight,
    )


@inline
def tile_scores(sides: Sides) -> Lanes:
    """Return the scores of a tile of cuts."""
    left = lanes.maximum(sides.left, _TINY_WEIGHT)
    right = lanes.maximum(sides.right, _TINY_WEIGHT)
    return sides.left_squares / left + sides.right_squares / right


@inline
def swept_score(sweep: Sweep, weights: NDArray, n_classes: int) -> float:
    """Return the score of the cut that a sweep has reached."""
    sides = Sides(0.0, 0.0, 0.0, 0.0)
    for run in range(n_classes):
        left = sweep.class_lefts[run]
        right = sweep.class_sizes[run] - left
        sides = add_class(sides, left * weights[run], right * weights[run])
    return sides.left_squares / sides.left + sides.right_squares / sides.right
