"""What a mistake counts. Counts are whole numbers, so that ties stay exact."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.core.limits import MAX_DENOMINATOR


class Metric:
    """The error rate, and what any other metric must offer.

    `tested[repeat, class]` is the number of rows that a split tests.
    """

    name = "error"
    label = "error"
    # Like a model's version, this is part of a case's key.
    version = 1
    # Whether it is a mean over the classes. Every split then tests as many rows of each, and
    # the named models train as if all classes had as many rows.
    by_class = False

    def mistake_counts(self, tested: NDArray, classes: Sequence) -> NDArray[np.int64]:
        """What one misclassified row of each class counts."""
        return np.ones(len(classes), np.int64)

    def denominators(self, tested: NDArray, classes: Sequence) -> NDArray[np.int64]:
        """What each repeat would count if it got every test row wrong."""
        return tested @ self.mistake_counts(tested, classes)


class BalancedError(Metric):
    name = "balanced"
    label = "balanced error"
    version = 2
    by_class = True

    def mistake_counts(self, tested: NDArray, classes: Sequence) -> NDArray[np.int64]:
        pooled = tested.sum(axis=0).tolist()
        if 0 in pooled:
            raise FeatscapeError(
                f"balanced error must test every class, and {classes[pooled.index(0)]!r} has too "
                "few rows for these splits. Use folds or a larger test_size, or merge rare classes"
            )
        common = math.lcm(*pooled)
        if common * len(pooled) > MAX_DENOMINATOR:
            raise FeatscapeError(
                f"balanced error over these {len(pooled)} classes cannot be kept exact: their "
                "test rows have no common multiple below 2**48. Merge rare classes, lower "
                "test_size, or use metric: error"
            )
        return np.array([common // rows for rows in pooled])


METRICS = {metric.name: metric for metric in (Metric(), BalancedError())}
