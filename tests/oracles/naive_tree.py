"""The decision tree of docs/method.md, written slowly and obviously."""

from collections import Counter
from fractions import Fraction
from itertools import pairwise

import numpy as np


def weigh(labels, weights):
    return {c: k * (weights[c] if weights else 1) for c, k in sorted(Counter(labels).items())}


def impurity(labels, weights):
    """Gini impurity, times the weight of the rows."""
    parts = weigh(labels, weights).values()
    return sum(parts) - Fraction(sum(k * k for k in parts), sum(parts))


def cuts(X, y, columns, min_leaf=1, weights=None):
    """Every (impurity, column, cut), in tie order and then lowest cut first."""
    for column in columns:
        for low, high in pairwise(sorted(set(X[:, column]))):
            cut = (low + high) / 2 if (low + high) / 2 < high else low
            left = X[:, column] <= cut
            if min(left.sum(), (~left).sum()) >= min_leaf:
                yield sum(impurity(y[s].tolist(), weights) for s in (left, ~left)), column, cut


def predict(X, y, queries, columns, depth=np.inf, min_leaf=1, weights=None):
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
    """Whether any node of the tree has two best cuts."""
    options = sorted(cuts(X, y, columns)) if len(set(y)) > 1 else []
    if not options:
        return False
    if len(options) > 1 and options[0][0] == options[1][0]:
        return True
    left = X[:, options[0][1]] <= options[0][2]
    return has_tie(X[left], y[left], columns) or has_tie(X[~left], y[~left], columns)


def predictions(X, y, split, columns, balanced=False, **limits):
    X, labels = np.where(np.isnan(X), -np.inf, X), y[split.train]
    weights = balanced and {c: Fraction(1, k) for c, k in Counter(labels.tolist()).items()}
    in_tie_order = sorted(columns, key=lambda column: split.tie_places[column])
    return predict(X[split.train], labels, X[split.test], in_tie_order, weights=weights, **limits)


def errors(X, y, split, columns, **limits):
    """The misclassified test rows of the tree on `columns`."""
    return int((predictions(X, y, split, columns, **limits) != y[split.test]).sum())


def columns_of(subset, n):
    return [place for place, bit in enumerate(format(subset, f"0{n}b")) if bit == "1"]
