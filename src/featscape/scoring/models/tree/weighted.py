"""Score cuts when every class weighs the same, however many training rows it has.

A row then weighs 1 / (the rows of its class), and a score's exact fraction outgrows any integer.
So these scores are float64. Both ways of counting do the same operations in the same order, and
scores that differ by no more than their rounding are tied.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.scoring.models.tree.workspace import Cuts, Sweep

# In units of the last place, which is about one part in 10**13.
ROUNDING = 512


@inline
def weigh_classes(sizes: NDArray, labels: NDArray, rows: NDArray, classes: int, cuts: Cuts) -> None:
    """`sizes` are the training rows of each class. A node numbers only the classes that it has."""
    for run in range(classes):
        cuts.weights[run] = 1 / sizes[labels[rows[cuts.class_ends[run] - 1]]]


@inline
def add_class(sums: tuple, left: Any, right: Any) -> tuple:
    """`left` and `right` are its weights on the two sides, for one cut or for a tile of them."""
    return sums[0] + left, sums[1] + left * left, sums[2] + right, sums[3] + right * right


@inline
def tile_scores(sums: tuple) -> Any:
    least = lanes.filled(sums[0], 1e-300)  # where a side is empty, and the cut is not allowed
    return sums[1] / lanes.maximum(sums[0], least) + sums[3] / lanes.maximum(sums[2], least)


@inline
def swept_score(sweep: Sweep, weights: NDArray, classes: int) -> float:
    sums = (0.0, 0.0, 0.0, 0.0)
    for run in range(classes):
        left = sweep.class_lefts[run]
        sums = add_class(sums, left * weights[run], (sweep.class_sizes[run] - left) * weights[run])
    return sums[1] / sums[0] + sums[3] / sums[2]


@inline
def as_ordinal(score: float) -> Any:
    """The bits of a positive float rise with it, a step for each unit of the last place."""
    return np.float64(score).view(np.int64)
