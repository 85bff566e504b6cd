"""The decision tree of docs/model-rules.md, written slowly and obviously."""

from collections import Counter
from fractions import Fraction
from itertools import pairwise

import numpy as np


def weigh(labels, weights):
    """Return the weight of each class, in class order. Without `weights`, a row weighs 1."""
    counts = sorted(Counter(labels).items())
    return {label: count * (weights[label] if weights else 1) for label, count in counts}


def impurity(labels, weights):
    """Return the Gini impurity, times the weight of the rows."""
    parts = weigh(labels, weights).values()
    return sum(parts) - Fraction(sum(k * k for k in parts), sum(parts))


def cuts(X, y, columns, min_leaf=1, weights=None):
    """Yield every (impurity, column, cut), in tie order and then lowest cut first."""
    for column in columns:
        for low, high in pairwise(sorted(set(X[:, column]))):
            cut = (low + high) / 2 if (low + high) / 2 < high else low
            left = X[:, column] <= cut
            if min(left.sum(), (~left).sum()) >= min_leaf:
                left_impurity = impurity(y[left].tolist(), weights)
                right_impurity = impurity(y[~left].tolist(), weights)
                yield left_impurity + right_impurity, column, cut


def predict(X, y, queries, columns, depth=np.inf, min_leaf=1, weights=None):
    """Grow a tree on the rows, and return the class that it gives each query."""
    options = list(cuts(X, y, columns, min_leaf, weights)) if len(set(y)) > 1 and depth else []
    if not options:
        votes = weigh(y.tolist(), weights)
        return np.full(len(queries), max(votes, key=votes.get))
    _, column, cut = min(options, key=lambda option: option[0])
    predictions = np.empty(len(queries), int)
    for side in (np.less_equal, np.greater):
        rows, asked = side(X[:, column], cut), side(queries[:, column], cut)
        if asked.any():
            below = (columns, depth - 1, min_leaf, weights)
            predictions[asked] = predict(X[rows], y[rows], queries[asked], *below)
    return predictions


def has_tie(X, y, columns):
    """Tell whether any node of the tree has two best cuts."""
    options = sorted(cuts(X, y, columns)) if len(set(y)) > 1 else []
    if not options:
        return False
    if len(options) > 1 and options[0][0] == options[1][0]:
        return True
    left = X[:, options[0][1]] <= options[0][2]
    return has_tie(X[left], y[left], columns) or has_tie(X[~left], y[~left], columns)


def predictions(X, y, split, columns, balanced=False, **limits):
    """Return the classes that the tree on `columns` gives the test rows of a split."""
    X, labels = np.where(np.isnan(X), -np.inf, X), y[split.train]
    weights = None
    if balanced:
        weights = {label: Fraction(1, count) for label, count in Counter(labels.tolist()).items()}
    in_tie_order = sorted(columns, key=lambda column: split.tie_ranks[column])
    return predict(X[split.train], labels, X[split.test], in_tie_order, weights=weights, **limits)


def errors(X, y, split, columns, **limits):
    """Count the misclassified test rows of the tree on `columns`."""
    return int((predictions(X, y, split, columns, **limits) != y[split.test]).sum())


def columns_of(subset, n):
    """Return the columns of a subset, whose highest bit is the first column."""
    return [place for place, bit in enumerate(format(subset, f"0{n}b")) if bit == "1"]
