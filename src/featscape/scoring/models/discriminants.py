"""Hold the arithmetic of linear discriminant analysis that subcubes and capped spaces both use."""

from numpy.typing import NDArray

from featscape.core.compiling import inline
from featscape.core.lanes import WIDTH, Lanes
from featscape.core.transposing import lane_of
from featscape.scoring.models.design import Design, Shape, class_means

# This share of a column's variance is added to its variance within the classes.
RIDGE = 1e-9
# Rounding could take a variance to 0 or below.
MIN_VARIANCE = 1e-15
# A score must beat that of a class earlier in the tie order by this much.
TIE_MARGIN = 1e-9


@inline
def training_weight(design: Design, shape: Shape) -> float:
    """Return the weight of all training rows."""
    total_weight = 0.0
    for label in range(shape.n_classes):
        total_weight += design.class_weights[label]
    return total_weight


@inline
def find_class_means(design: Design, shape: Shape, means: NDArray) -> None:
    """Fill `means[column, label]` with each class's mean in each column."""
    for first in range(0, shape.n_columns, WIDTH):
        group = design.Z[first : min(first + WIDTH, shape.n_columns)]
        for label in range(shape.n_classes):
            found = class_means(design, group, label)
            for lane in range(len(group)):
                means[first + lane, label] = lane_of(found, lane)


@inline
def centre_on_classes(design: Design, shape: Shape, column: int, means: NDArray) -> float:
    """Centre a column's training rows on their classes' means, and return the first class's mean.

    That mean is also taken from each of `means[label]`.
    """
    origin = means[0]
    for label in range(shape.n_classes):
        values = design.Z[column, design.class_starts[label] : design.class_starts[label + 1]]
        mean = means[label]
        means[label] = mean - origin
        for row in range(len(values)):
            values[row] -= mean
    return origin


@inline
def weigh(design: Design, shape: Shape, column: int, weighted: NDArray) -> None:
    """Fill `weighted[place]` with each training row's value in a column, times its weight."""
    values = design.Z[column]
    for place in range(shape.n_train):
        weighted[place] = values[place] * design.weights[place]


@inline
def gain(values: Lanes, midpoint: Lanes, slope: Lanes) -> Lanes:
    """Return (x - m / 2) m / v, which a column adds to a class's score."""
    return (values - midpoint) * slope
