"""Rank the features of a table that has too many to score every subset.

Four tests take turns to name their next best feature, since each sees what the others miss:

- Forward: how much a feature adds to those before it, in least squares. This passes over copies.
- Products: how much of the rest its square explains, or its product with another feature.
- Trees: its importance in extremely randomised trees, which see curves and interactions.
- Alone: how much of the target it explains by itself.

Each names only the features that do better than chance would, among so many. The best of thousands
of useless features would look useful in every later step, which sees the same rows.
"""

from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincc, chdtri

from featscape.core.blas import one_thread
from featscape.core.interrupts import raise_if_stopped
from featscape.scoring.preprocessing import preprocess, table_columns
from featscape.scoring.problem import ALWAYS, Problem

# In pure noise, some feature passes alone this often, and some product at most this often.
_FALSE_DISCOVERY_RATE = 0.05
# Forward selection stops at a step that chance would give this often, or after so many.
_CHANCE_OF_A_STEP, _MOST_STEPS = 0.25, 32
# A cell counts as at most this many standard deviations, so that one row passes no feature.
_MOST_DEVIATIONS = 4
# The linear tests tell only the commonest classes apart.
_MOST_CLASSES = 32
# A column with less than this share of its variance left is a combination of those chosen.
_COLLINEAR = 1e-8
# With more columns than this, or than rows, features that help only together cannot be found.
_MOST_COLUMNS_TOGETHER = 1000
_TREES, _COLUMNS_PER_CUT, _ROWS_PER_LEAF = 64, 16, 3


class Screening(NamedTuple):
    """A screening lists all the features' positions, the best first, and how many `passed`."""

    order: list[int]
    passed: int


def screen(problem: Problem) -> Screening:
    """Rank the features of a problem that has no held-out rows."""
    n_rows = len(problem.y)
    cells, origins = preprocess(table_columns(problem), np.arange(n_rows), scale=True)
    cells = cells.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    feature_of = problem.feature_of[origins]
    with one_thread():
        regression = _Regression(problem, cells, feature_of)
        alone = regression.chances()
        passing, forward = _passing_alone(alone), regression.select_forward()
        products, trees = [], []
        if cells.shape[1] <= min(_MOST_COLUMNS_TOGETHER, n_rows):
            products = _passing_in_products(cells, regression.residuals(), feature_of)
            trees = _passing_in_trees(problem, cells, feature_of)
    # The other two tests are lenient, and count only once these have shown that there is a signal.
    rankings = [forward, products, trees, passing] if passing or products else []
    in_turns = [feature for turn in zip_longest(*rankings) for feature in turn]
    passed = dict.fromkeys(feature for feature in in_turns if feature is not None)
    order = passed | dict.fromkeys(alone.argsort(kind="stable").tolist())
    return Screening(list(order), len(passed))


class _Regression:
    """This regresses the target, or the classes' indicators, on columns that are added in turn."""

    def __init__(self, problem: Problem, cells: NDArray, feature_of: NDArray[np.int64]) -> None:
        self._n, self._feature_of = problem.n, feature_of
        if problem.classes:
            commonest = np.argsort(-problem.class_sizes, kind="stable")[:_MOST_CLASSES]
            targets = (problem.y[:, np.newaxis] == commonest).astype(np.float64)
        else:
            targets = (problem.y - problem.y.mean())[:, np.newaxis]
        roots = np.sqrt(np.ones(len(cells)) if problem.weights is None else problem.weights)
        # These two hold what the columns that were added leave unexplained.
        self._cells, self._targets = cells * roots[:, np.newaxis], targets * roots[:, np.newaxis]
        self._least_squares = _COLLINEAR * np.square(self._cells).sum(axis=0)
        self._least_singular_value = _COLLINEAR * np.linalg.norm(self._targets)
        self._degrees_of_freedom = len(cells)
        self._add_column(roots)
        self._add_feature(ALWAYS)

    def _add_column(self, column: NDArray) -> None:
        direction = column / np.linalg.norm(column)
        self._cells -= np.outer(direction, direction @ self._cells)
        self._targets -= np.outer(direction, direction @ self._targets)
        self._degrees_of_freedom -= 1

    def _add_feature(self, feature: int) -> None:
        for place in np.flatnonzero(self._feature_of == feature):
            column = self._cells[:, place]
            if column @ column > self._least_squares[place]:
                self._add_column(column)

    def residuals(self) -> NDArray[np.float64]:
        """Return orthonormal columns that span what is left of the targets."""
        basis, singular_values, _ = np.linalg.svd(self._targets, full_matrices=False)
        return basis[:, singular_values > self._least_singular_value]

    def chances(self) -> NDArray[np.float64]:
        """Return, for each feature, how often a useless one would add as much as it does."""
        basis = self.residuals()
        rank, squares = basis.shape[1], np.einsum("ij,ij->j", self._cells, self._cells)
        chances = np.ones(self._n + 1)  # ALWAYS is -1, so it takes the last entry
        if 0 < rank < self._degrees_of_freedom:
            # The R^2 of a useless column with `rank` targets has a beta distribution.
            is_left = squares > self._least_squares
            explained = np.square(basis.T @ self._cells).sum(axis=0)[is_left] / squares[is_left]
            shapes = rank / 2, (self._degrees_of_freedom - rank) / 2
            tails = betaincc(*shapes, explained.clip(max=1))
            # Tails too small for a float would tie, so they go by the share that is unexplained.
            tails += np.finfo(float).tiny * (1 - explained).clip(min=0)
            features = self._feature_of[is_left] % (self._n + 1)
            tries = np.bincount(features)[features]
            np.minimum.at(chances, features, tails * tries)
        return chances[:-1]

    def select_forward(self) -> list[int]:
        """Add the best feature for as long as it beats chance, and return those that were added."""
        added: list[int] = []
        while len(added) < min(self._n, _MOST_STEPS):
            raise_if_stopped()
            chances = self.chances()
            best = int(chances.argmin())
            if chances[best] * (self._n - len(added)) > _CHANCE_OF_A_STEP:
                break
            added.append(best)
            self._add_feature(best)
        return added


def _passing_alone(chances: NDArray[np.float64]) -> list[int]:
    """List the features that Benjamini and Hochberg's rule lets pass, the best first."""
    order = chances.argsort(kind="stable")
    bounds = _FALSE_DISCOVERY_RATE * np.arange(1, len(order) + 1) / len(order)
    last = np.flatnonzero(chances[order] <= bounds).max(initial=-1)
    return order[: last + 1].tolist()


def _passing_in_products(
    cells: NDArray, residuals: NDArray, feature_of: NDArray[np.int64]
) -> list[int]:
    """List the features of the products of two columns that go with the residuals, best first."""
    cells = cells - cells.mean(axis=0)
    squares = np.square(cells)
    n_columns, rank = cells.shape[1], residuals.shape[1]
    variances_if_even = squares.T @ squares / len(cells)
    # For a useless product, each sum over the rows of residual x product is about normal. Rows with
    # large residuals may have large products too, so its variance is the higher of two estimates.
    statistics = np.zeros((n_columns, n_columns))
    for residual in residuals.T[:, :, np.newaxis]:
        variances = np.maximum(variances_if_even, (squares * residual**2).T @ squares)
        statistics += np.square((cells * residual).T @ cells) / variances.clip(min=_COLLINEAR)
    products = n_columns * (n_columns + 1) / 2
    best_of_column = statistics.max(axis=1)
    passing = np.flatnonzero(best_of_column > chdtri(rank, _FALSE_DISCOVERY_RATE / products))
    best_first = passing[np.argsort(-best_of_column[passing], kind="stable")]
    return [feature for feature in feature_of[best_first].tolist() if feature != ALWAYS]


def _passing_in_trees(problem: Problem, cells: NDArray, feature_of: NDArray[np.int64]) -> list[int]:
    """List the features that matter more to trees than any shuffled one does, the best first."""
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    seed, n = problem.settings.seed, problem.n
    shuffled = cells[np.random.default_rng(seed).permutation(len(cells))]
    kind = ExtraTreesClassifier if problem.classes else ExtraTreesRegressor
    trees = kind(
        _TREES, max_features=_COLUMNS_PER_CUT, min_samples_leaf=_ROWS_PER_LEAF, random_state=seed
    )
    trees.fit(np.hstack([cells, shuffled]), problem.y, problem.weights)
    real, by_chance = (
        np.bincount(feature_of % (n + 1), importances, n + 1)[:n]
        for importances in np.split(trees.feature_importances_, 2)
    )
    order = np.argsort(-real, kind="stable")
    return order[real[order] > by_chance.max()].tolist()
