"""Grow the trees and forests of docs/model-rules.md for any target and weights.

A target is a matrix: one column of numbers, or a column of 0s and 1s for each class. A leaf
predicts the weighted mean of its rows, and a cut is scored by the variance that it explains.
"""

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
from naive_models import child_state, mix


def exact(numbers):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(numbers, float))


def mean(targets, weights):
    return weights @ targets / weights.sum()


def cuts(X, targets, weights, columns, min_leaf):
    """Yield every (score, column, cut), in tie order and then lowest cut first."""
    for column in columns:
        for low, high in pairwise(sorted(set(X[:, column]))):
            cut = low / 2 + high / 2
            left = X[:, column] <= cut
            if min(left.sum(), (~left).sum()) >= min_leaf:
                share = weights[left].sum() / weights.sum()
                gaps = mean(targets[left], weights[left]) - mean(targets[~left], weights[~left])
                score = np.float32(share * (1 - share) * (gaps @ gaps))
                yield max(score, np.float32(2.0**-64)), column, cut


def grow(X, targets, weights, queries, order_at, quota, path=0, depth=math.inf, min_leaf=1):
    """Return what a tree predicts for the queries. `order_at(path)` lists a node's columns."""
    options = []
    if depth and (targets != targets[0]).any():
        for tried, column in enumerate(order_at(path)):
            if tried < quota or not options:
                options += cuts(X, targets, weights, [column], min_leaf)
    predictions = np.tile(mean(targets, weights).astype(float), (len(queries), 1))
    if options:
        _, column, cut = max(options, key=lambda option: option[0])
        for side, turn in [(np.less_equal, 1), (np.greater, 3)]:
            rows, asked = side(X[:, column], cut), side(queries[:, column], cut)
            if asked.any():
                below = (order_at, quota, 5 * path + turn, depth - 1, min_leaf)
                child = (X[rows], targets[rows], weights[rows], queries[asked])
                predictions[asked] = grow(*child, *below)
    return predictions


def training_data(problem, split, balanced):
    """Return the cells, the training rows in the order of their targets, and their weights."""
    X, y = np.where(np.isnan(problem.X), -np.inf, problem.X), problem.y
    train = split.train[np.argsort(y[split.train], kind="stable")]
    weights = np.ones(len(train)) if problem.weights is None else problem.weights[train]
    if balanced:
        weights = weights / np.bincount(y[train], weights)[y[train]]
    return X, train, weights


def target_matrix(problem):
    if problem.settings.task == "regression":
        return exact(problem.y[:, None])
    return exact(np.eye(len(problem.classes))[problem.y])


def tree(problem, columns, split, balanced=False, **limits):
    """Return the probabilities, or the one number, that a tree gives each test row."""
    X, train, weights = training_data(problem, split, balanced)
    order = sorted(columns, key=lambda column: split.tie_ranks[column])
    data = (X[train], target_matrix(problem)[train], exact(weights), X[split.test])
    return grow(*data, lambda path: order, len(order), **limits)


def forest(problem, columns, split, state, n_trees, quota, bootstrap=True, balanced=False):
    """Return the mean of what a forest's trees predict."""
    X, train, weights = training_data(problem, split, balanced)
    targets, weight_up_to = target_matrix(problem), weights.cumsum()
    if not columns:
        return np.tile(mean(targets[train], exact(weights)).astype(float), (len(split.test), 1))
    rng = np.random.RandomState(problem.settings.seed)
    orders = rng.random_sample((1024, X.shape[1])).argsort()

    def order_at(path):
        return [column for column in orders[child_state(path, 0) % 1024] if column in columns]

    predictions = []
    for number in range(n_trees):
        own, rows = child_state(state, -2 - number), train
        if bootstrap:
            uniform = np.array([(mix(own + k) >> 11) * 2.0**-53 for k in range(len(train))])
            rows = train[np.searchsorted(weight_up_to, uniform * weight_up_to[-1], side="right")]
        data = (X[rows], targets[rows], exact(np.ones(len(rows)) if bootstrap else weights))
        predictions.append(grow(*data, X[split.test], order_at, quota, own))
    return np.mean(predictions, axis=0)
