"""Fit a Gaussian to each prepared column in each class, and smooth the variances.

Smoothing follows the largest variance among a subset's columns. So a subcube is scored in *passes*:
one for its largest variance, one for the next largest, and so on down to that of the fixed terms.
A pass leaves out the terms whose variance is larger.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import WIDTH, Lanes
from featscape.core.transposing import lane_of, load_across
from featscape.scoring.models.arithmetic import take_logs
from featscape.scoring.models.design import Design, Shape, class_means

# Where only labels count, a log-likelihood of 1 is this many units of a score.
SCORE_UNITS = 2.0**20
# No sum of such scores is lower, so the difference of two fits in 64 bits.
_MIN_TOTAL_SCORE = -(2.0**61)


class Gaussians(NamedTuple):
    """The Gaussians of one split are held by column and label."""

    var_smoothing: float
    means: NDArray[np.float64]  # [column x n_classes + label]
    variances: NDArray[np.float64]  # likewise, before smoothing
    precisions: NDArray[np.float64]  # likewise: 1 / the smoothed variance
    log_variances: NDArray[np.float64]  # likewise: the log of the smoothed variance
    term_variances: NDArray[np.float64]  # [term]: the largest variance of its columns


def make_gaussians(design: Design, n_classes: int, var_smoothing: float) -> Gaussians:
    """Allocate the Gaussians of any subcube that a design can hold."""
    max_gaussians = len(design.Z) * n_classes + WIDTH  # padded for `take_logs`
    return Gaussians(
        var_smoothing=var_smoothing,
        means=np.ones(max_gaussians),
        variances=np.ones(max_gaussians),
        precisions=np.ones(max_gaussians),
        log_variances=np.ones(max_gaussians),
        term_variances=np.zeros(len(design.term_bits)),
    )


def min_column_score(design: Design) -> float:
    """Return the lowest whole score that one column may add to a class."""
    return _MIN_TOTAL_SCORE / design.table.widths.sum()


@inline
def deviance(value: Lanes, mean: Lanes, precision: Lanes, log_variance: Lanes) -> Lanes:
    """Return -2 log p(x | class) up to a constant, for a number or for each lane."""
    deviation = value - mean
    return deviation * deviation * precision + log_variance


@inline
def deviance_in(gaussians: Gaussians, gaussian: int, value: Lanes) -> Lanes:
    """Return the `deviance` in one of the smoothed Gaussians."""
    index = np.uint64(gaussian)
    precision, log_variance = gaussians.precisions[index], gaussians.log_variances[index]
    return deviance(value, gaussians.means[index], precision, log_variance)


@inline
def whole_scores(deviances: Lanes, lowest: Lanes, min_score: float) -> Lanes:
    """Return what a column adds to a class's whole score, given the classes' lowest deviance."""
    scores = (lowest - deviances) * (SCORE_UNITS / 2)
    return lanes.converted(lanes.maximum(scores, min_score), np.int64)


@inline
def fit(design: Design, gaussians: Gaussians, shape: Shape) -> float:
    """Fit a Gaussian to each column and class, and return the largest variance of a fixed term."""
    for first in range(0, shape.n_columns, WIDTH):
        group = design.Z[first : min(first + WIDTH, shape.n_columns)]
        for label in range(shape.n_classes):
            means = class_means(design, group, label)
            variances = _class_variances(design, group, label, means)
            for lane in range(len(group)):
                gaussian = (first + lane) * shape.n_classes + label
                gaussians.means[gaussian] = lane_of(means, lane)
                gaussians.variances[gaussian] = lane_of(variances, lane)
    max_fixed_variance = 0.0
    for term in range(shape.n_terms):
        term_variance = 0.0
        for column in range(design.term_starts[term], design.term_starts[term + 1]):
            term_variance = max(term_variance, design.variances[column])
        gaussians.term_variances[term] = term_variance
        if design.term_bits[term] == 0:
            max_fixed_variance = max(max_fixed_variance, term_variance)
    return max_fixed_variance


@inline
def _class_variances(design: Design, group: NDArray, label: int, means: Lanes) -> Lanes:
    """Return a class's variance in each of up to WIDTH columns of `Z`, given its `class_means`."""
    # variance = sum of weight x (x - mean)^2 over the class's rows / their weight
    begin, end = design.class_starts[label], design.class_starts[label + 1]
    sums_of_squares = lanes.filled(means, 0)
    for start in range(begin, end, WIDTH):
        for step, values in enumerate(load_across(group, start)):
            if start + step < end:
                deviations = values - means
                sums_of_squares += deviations * deviations * design.weights[np.uint64(start + step)]
    return sums_of_squares / design.class_weights[label]


@inline
def begin_pass(
    gaussians: Gaussians, shape: Shape, previous: float, max_fixed_variance: float
) -> float:
    """Smooth the Gaussians for the largest variance below the `previous` pass's, and return it."""
    max_variance = max_fixed_variance
    for variance in gaussians.term_variances[: shape.n_terms]:
        if variance < previous:
            max_variance = max(max_variance, variance)
    smooth(gaussians, shape, max_variance)
    return max_variance


@inline
def smooth(gaussians: Gaussians, shape: Shape, max_variance: float) -> None:
    """Smooth the Gaussians for subsets whose columns have this largest variance."""
    n_gaussians = shape.n_columns * shape.n_classes
    for gaussian in range(n_gaussians):
        smoothed = gaussians.variances[gaussian] + gaussians.var_smoothing * max_variance
        gaussians.precisions[gaussian] = 1 / smoothed
        gaussians.log_variances[gaussian] = smoothed
    take_logs(gaussians.log_variances, n_gaussians)


@inline
def free_bits(design: Design, gaussians: Gaussians, shape: Shape, low: float, high: float) -> int:
    """Return the bits of the free terms whose variance is from `low` to `high`."""
    bits = 0
    for term in range(shape.n_terms):
        if low <= gaussians.term_variances[term] <= high:
            bits |= design.term_bits[term]
    return bits
