"""Hold the arithmetic of linear discriminant analysis that subcubes and capped spaces both use."""

from numpy.typing import NDArray

from featscape.core.compiling import inline
from featscape.core.lanes import Lanes
from featscape.scoring.models.arithmetic import weighted_sum
from featscape.scoring.models.design import Design, Shape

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
def centre_on_classes(
    design: Design, shape: Shape, column: int, means: NDArray, weighted: NDArray
) -> float:
    """Centre a column's training rows on their classes' means, and return the first class's mean.

    `means[label]` gets each mean less the first, and `weighted[place]` each centred value times its
    row's weight.
    """
    origin = 0.0
    for label in range(shape.n_classes):
        begin, end = design.class_starts[label], design.class_starts[label + 1]
        values, weights = design.Z[column, begin:end], design.weights[begin:end]
        mean = weighted_sum(values, weights) / design.class_weights[label]
        if label == 0:
            origin = mean
        means[label] = mean - origin
        weighted_in_class = weighted[begin:end]
        for row in range(len(values)):
            centred = values[row] - mean
            weighted_in_class[row] = centred * weights[row]
            values[row] = centred
    return origin


@inline
def gain(values: Lanes, midpoint: Lanes, slope: Lanes) -> Lanes:
    """Return (x - m / 2) m / v, which a column adds to a class's score."""
    return (values - midpoint) * slope
