"""Estimate the core-seconds that one subset takes on one split.

A function named after a model is for a lone subset. One named `shared_` is for each subset of a
subcube that is scored as a whole. The constants are rough: an estimate is good to a factor of ten.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from featscape.core.spaces import space_of

Params = Mapping[str, Any]

# A split tests this share of the rows by default.
_TEST_SHARE = 0.3


class Size(NamedTuple):
    """The size of a problem is its number of features `n`, of rows and of classes.

    A target of numbers counts as one class. With a `max_size`, only the subsets of at most so many
    features are scored.
    """

    n: int
    rows: int
    classes: int
    max_size: int | None = None

    @property
    def subsets(self) -> int:
        """The number of subsets to score, with the empty one."""
        return space_of(self.n, self.max_size).size

    @property
    def of_largest_subset(self) -> "Size":
        """The size of a table that has only the features of the largest subset."""
        return Size(space_of(self.n, self.max_size).max_size, self.rows, self.classes)


def _sorting_steps(size: Size) -> float:
    """Return about how many comparisons it takes to sort every column."""
    return size.n * size.rows * math.log2(max(size.rows, 2))


def _factor_for_target(size: Size) -> float:
    """Return how many times longer a tree takes for its target than for a few classes."""
    if size.classes == 1:  # a tree of numbers grows until each leaf has one
        return 2.5
    return max(1, size.classes / 32)


def tree(size: Size, params: Params) -> float:
    """Estimate the seconds for one tree."""
    return 2e-6 + 1e-9 * _sorting_steps(size) * _factor_for_target(size)


def shared_tree(size: Size, params: Params) -> float:
    """Estimate the seconds for each tree of a subcube."""
    # A node serves all subsets that differ only in features that its path passes over. The
    # fewer the rows, the shorter the paths.
    factor_per_feature = min(0.95, 0.6 + math.log2(max(size.rows, 2)) / 50)
    return max(6e-8, tree(size, params) * factor_per_feature**size.n)


def capped_tree(size: Size, params: Params) -> float:
    """Estimate the seconds for each tree of a capped space."""
    # Columns are cut side by side, so a few take about as long as a vector of eight.
    n_columns = max(size.of_largest_subset.n, 8)
    return tree(Size(n_columns, size.rows, size.classes), params)


def capped_tree_by_mistakes(size: Size, params: Params) -> float:
    """Estimate the same for the error rate, for which small trees are grown from sorted rows."""
    if size.classes == 2 and size.of_largest_subset.n <= 3 and size.rows <= 1024:
        return 2.3e-8 * size.rows
    return capped_tree(size, params)


def forest(size: Size, params: Params) -> float:
    """Estimate the seconds for one random forest."""
    # A node tries only some of the columns.
    return 0.6 * params.get("n_estimators", 100) * tree(size, params)


def shared_forest(size: Size, params: Params) -> float:
    """Estimate the seconds for each random forest of a subcube."""
    # Subsets share more nodes with fewer rows, and with more features.
    factor_for_rows = min(1, 0.05 + size.rows / 5000)
    factor_for_features = min(1, 2 ** (3 - size.n / 3) + 0.2)
    return forest(size, params) * factor_for_rows * factor_for_features


def capped_forest(size: Size, params: Params) -> float:
    """Estimate the seconds for each random forest of a capped space."""
    return 0.7 * params.get("n_estimators", 100) * capped_tree(size, params)


def bayes(size: Size, params: Params) -> float:
    """Estimate the seconds for one fit of naive Bayes."""
    return 1e-6 + 2e-10 * size.n * size.rows * (3 + size.classes / 6)


def shared_bayes(size: Size, params: Params) -> float:
    """Estimate the seconds for naive Bayes on each subset of a subcube."""
    return 2e-9 + 1e-11 * size.rows * size.classes * (1 + 2 ** (8 - size.n / 2))


def lda(size: Size, params: Params) -> float:
    """Estimate the seconds for one fit of LDA."""
    return 1e-6 + 2e-10 * size.n * size.rows * (3 + size.n / 20 + size.classes / 20)


def shared_lda(size: Size, params: Params) -> float:
    """Estimate the seconds for LDA on each subset of a subcube."""
    return 3e-8 + 1e-10 * size.rows * (2 + size.classes)


def shared_probabilities(size: Size, params: Params) -> float:
    """Estimate the same for LDA or naive Bayes, if the loss needs probabilities."""
    return 3e-8 + 1.2e-10 * size.rows * size.classes


def shared_ranking(size: Size, params: Params) -> float:
    """Estimate the same for LDA or naive Bayes, if the loss sorts the test rows."""
    return 3e-8 + 6e-12 * size.rows * math.log2(max(size.rows, 2)) ** 2


def _in_panels(size: Size, seconds_per_row: float) -> float:
    """Estimate the seconds for each subset of a capped space that is scored in panels."""
    # Larger subsets take more steps of elimination, and fill fewer lanes.
    factor_for_size = max(1, size.of_largest_subset.n / 3) ** 2
    return (4e-9 + seconds_per_row * size.rows) * factor_for_size


def capped_labels(size: Size, params: Params) -> float:
    """Estimate the seconds for LDA or naive Bayes on each subset of a capped space."""
    return _in_panels(size, 4e-11 * size.classes)


def capped_class_scores(size: Size, params: Params) -> float:
    """Estimate the same if the loss needs probabilities, or sorts the test rows."""
    return _in_panels(size, 1e-10 * size.classes)


def knn_by_tree(n_train: float, n_features: float) -> float:
    """Estimate kNN's seconds for each test row of a lone subset that has so many features."""
    # The k-d tree spares most of the rows, unless there are many features.
    rows_measured = min(n_train, 130 * 2 ** (min(n_features, 64) * 0.65))
    return 2.5e-7 + 3.3e-11 * n_features * rows_measured


def knn_by_walk(n_train: float, n_features: float, n_subsets: int) -> float:
    """Estimate the same for each subset of a subcube, whose subsets have so many on average."""
    # The subsets share one pass over the rows. The more features, the sooner rows are dropped.
    return n_train * (7e-9 / n_subsets + 3e-10 * 2 ** (-n_features / 2) + 5e-12)


def knn_by_fan(n_train: float) -> float:
    """Estimate the same for each subset of a fan."""
    return 3.5e-10 * n_train


def _for_test_rows(size: Size, params: Params, seconds_per_row: float) -> float:
    """Estimate kNN's seconds for all test rows, given those for one with a few neighbours."""
    factor_for_neighbours = max(1, params.get("n_neighbors", 5) / 8)
    return _TEST_SHARE * size.rows * seconds_per_row * factor_for_neighbours


def knn(size: Size, params: Params) -> float:
    """Estimate the seconds for kNN on one subset."""
    n_train = (1 - _TEST_SHARE) * size.rows
    return _for_test_rows(size, params, knn_by_tree(n_train, (size.n + 1) / 2))


def shared_knn(size: Size, params: Params) -> float:
    """Estimate the seconds for kNN on each subset of a subcube."""
    n_train, n_subsets = (1 - _TEST_SHARE) * size.rows, 2 ** min(size.n, 12)
    seconds_per_row = 1e-8 + knn_by_walk(n_train, size.n / 2, n_subsets)
    return min(knn(size, params), _for_test_rows(size, params, seconds_per_row))


def capped_knn(size: Size, params: Params) -> float:
    """Estimate the seconds for kNN on each subset of a capped space."""
    n_train = (1 - _TEST_SHARE) * size.rows
    by_tree = knn_by_tree(n_train, size.of_largest_subset.n)
    return _for_test_rows(size, params, min(by_tree, 3e-8 + knn_by_fan(n_train)))


def logistic(size: Size, params: Params) -> float:
    """Estimate the seconds for one logistic regression, alone or in a subcube."""
    factor_for_classes = size.classes if size.classes > 2 else 0.5
    return 5e-6 + 3e-9 * size.rows * factor_for_classes * (12 + size.n)


def capped_logistic(size: Size, params: Params) -> float:
    """Estimate the seconds for each logistic regression of a capped space."""
    return 0.4 * logistic(size.of_largest_subset, params)


def linear(size: Size, params: Params) -> float:
    """Estimate the seconds for one least-squares fit."""
    return 1e-6 + 5e-10 * size.n * size.rows * (1 + size.n / 100)


def shared_linear(size: Size, params: Params) -> float:
    """Estimate the seconds for each linear model of a subcube, if it predicts every test row."""
    return 2e-8 + 8e-11 * size.rows


def shared_least_squares(size: Size, params: Params) -> float:
    """Estimate the same for the squared error, which needs only the columns' cross-products."""
    return 4e-9


def capped_linear(size: Size, params: Params) -> float:
    """Estimate the seconds for each linear model of a capped space, if it predicts every row."""
    return _in_panels(size, 6e-11)


def capped_least_squares(size: Size, params: Params) -> float:
    """Estimate the same for the squared error. Only a pair needs a pass over the rows."""
    return _in_panels(size, 5e-11 if size.of_largest_subset.n < 3 else 0)


def scikit_learn(size: Size, params: Params) -> float:
    """Estimate the seconds for one fit of a scikit-learn model of no known kind."""
    return 3e-3 + 2e-8 * _sorting_steps(size)


def ensemble(size: Size, params: Params) -> float:
    """Estimate the seconds for one fit of a scikit-learn ensemble."""
    return 50 * scikit_learn(size, params)


def kernel(size: Size, params: Params) -> float:
    """Estimate the seconds for one kernel ridge regression."""
    centres = min(size.rows, params.get("n_centres", 300))
    return 1.5e-3 + 6e-11 * size.rows * centres * (100 + centres)


def svm(size: Size, params: Params) -> float:
    """Estimate the seconds for one fit of a support vector machine."""
    return 2e-3 + 2e-8 * size.rows**2
