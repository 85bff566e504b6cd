"""Fit the models of docs/model-rules.md other than the tree, slowly and obviously.

Each gives a score for every test row and class. `classes` are those of the training rows.
"""

import math
from fractions import Fraction

import naive_scores
import naive_tree
import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

STEP, WORD = 0x9E3779B97F4A7C15, 2**64


def mix(word):
    word %= WORD
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9 % WORD
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB % WORD
    return word ^ (word >> 31)


def child_state(state, number):
    return mix(state + STEP * (number + 1))


def model_state(seed, subset, repeat):
    return mix(mix(mix(mix(seed + STEP) + subset) + repeat))


def in_tie_order(y, train, state):
    first_row = {label: int(train[y[train] == label][0]) for label in set(y[train].tolist())}
    return sorted(first_row, key=lambda label: child_state(state, first_row[label]))


def target_code(problem, column, train):
    """Return the smoothed shares of the classes in each row's level (docs/model-rules.md)."""
    y, levels = problem.y, np.nan_to_num(problem.X[:, column], nan=-1)
    groups = range(len(y)) if problem.row_groups is None else problem.row_groups
    draws = [(mix(child_state(0, int(group))) >> 11) * 2.0**-53 for group in groups]
    folds = (5 * np.array(draws)).astype(int)
    rows_of = {label: train[y[train] == label] for label in set(y[train])}
    ranked = sorted(rows_of, key=lambda label: (-len(rows_of[label]), min(rows_of[label])))
    if len(problem.classes) == 2:
        counted = [ranked[:1]]
    else:
        counted = [ranked[first::16] for first in range(min(len(problem.classes), 16))]
    hits = np.transpose([np.isin(y, classes) for classes in counted])
    code = []
    for row in range(len(y)):
        alike = train[levels[train] == levels[row]]
        if row in train:
            alike = alike[folds[alike] != folds[row]]
        code.append((hits[alike].sum(axis=0) + 10 * hits[train].mean(axis=0)) / (len(alike) + 10))
    code, share = np.array(code), hits[train].mean(axis=0)
    deviations = code[train] - share
    agreement = (deviations * (hits[train] - share)).sum(axis=0)
    noise = np.sqrt((deviations**2).sum(axis=0) * share * (1 - share))
    return np.where(agreement > 3 * noise, code, share)


def prepared(problem, columns, train):
    """Return the prepared columns, without those that are constant in the training rows."""
    parts = [np.zeros((len(problem.y), 0))]
    for column in columns:
        cells = problem.X[:, [column]]
        if problem.categorical[column] and len(np.unique(cells)) > 32:
            code = target_code(problem, column, train)
            parts.append(StandardScaler().fit(code[train]).transform(code) / code.shape[1] ** 0.5)
        elif problem.categorical[column]:
            encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
            parts.append(encoder.fit(cells[train]).transform(cells))
        else:
            imputer = SimpleImputer(strategy="median", keep_empty_features=True)
            cells = imputer.fit(cells[train]).transform(cells)
            parts.append(StandardScaler().fit(cells[train]).transform(cells))
    Z = np.hstack(parts)
    return Z[:, np.ptp(Z[train], axis=0) > 0]


def without_weights(twin):
    return lambda X, y, *others, **params: twin(X, y, np.ones(len(y)), *others, **params)


naive_bayes = without_weights(naive_scores.naive_bayes)
lda = without_weights(naive_scores.lda)
logistic = without_weights(naive_scores.logistic)


def knn(X, y, queries, classes, balanced, n_neighbors=5):
    scores = []
    for query in queries:
        distances = ((X - query) ** 2).sum(axis=1)
        kth = np.sort(distances)[n_neighbors - 1]
        tied = np.isclose(distances, kth, rtol=1e-6, atol=1e-25)
        nearer = (distances < kth) & ~tied
        share = Fraction(int(n_neighbors - nearer.sum()), int(tied.sum()))
        votes = [int(nearer[y == c].sum()) + share * int(tied[y == c].sum()) for c in classes]
        sizes = [int((y == c).sum()) if balanced else 1 for c in classes]
        scores.append([float(vote / size) for vote, size in zip(votes, sizes, strict=True)])
    return np.array(scores)


def forest(problem, columns, split, classes, state, trees, balanced=False, **limits):
    X, y = np.where(np.isnan(problem.X), -np.inf, problem.X), problem.y
    train = split.train[np.argsort(y[split.train], kind="stable")]
    orders = (
        np.random.RandomState(problem.settings.seed).random_sample((1024, X.shape[1])).argsort()
    )
    quota = max(1, math.isqrt(len(columns)))

    def shares(rows, query, path):
        options = []
        order = [column for column in orders[child_state(path, 0) % 1024] if column in columns]
        for tried, column in enumerate(order if len(set(y[rows])) > 1 else []):
            if tried < quota or not options:
                options += naive_tree.cuts(X[rows], y[rows], [column], **limits)
        if not options:
            return [int(2**16 * (y[rows] == label).mean() + 0.5) for label in classes]
        _, column, cut = min(options, key=lambda option: option[0])
        left = query[column] <= cut
        return shares(rows[(X[rows, column] <= cut) == left], query, 5 * path + (1 if left else 3))

    weights = 1 / np.bincount(y[train])[y[train]] if balanced else np.ones(len(train))
    weight_up_to = np.cumsum(weights)
    votes = np.zeros((len(split.test), len(classes)))
    for tree in range(trees):
        own = child_state(state, -2 - tree)
        uniform = np.array([(mix(own + k) >> 11) * 2.0**-53 for k in range(len(train))])
        drawn = train[np.searchsorted(weight_up_to, uniform * weight_up_to[-1], side="right")]
        votes += [shares(drawn, query, own) for query in X[split.test]]
    return votes
