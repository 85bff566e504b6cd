"""Fit k nearest neighbours, with the scorer's rule for rows that are equally far."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from featscape.core.errors import FeatscapeError
from featscape.core.subsets import blocks
from featscape.fitted.predictor import Predictor, first_of_the_best
from featscape.fitted.preparation import Preparation, prepare_varying
from featscape.fitted.training import Training
from featscape.scoring.losses import Needs
from featscape.scoring.models.knn.nearest import _TIE_TOLERANCE

# One look-up holds about so many votes.
_VOTES_PER_BLOCK = 2**20


@dataclass(eq=False)
class Neighbours(Predictor):
    """This predictor keeps the prepared training rows. Those that are alike make one *point*.

    Attributes:
        preparation: How the columns are prepared.
        k: How many neighbours vote.
        points: The points, ready to be searched.
        sizes: How many rows each point stands for.
        totals: By [point, class], how many of them have the class; or the sum of their numbers.
        class_order: The classes of the training rows, in their tie order.
        divisors: What each class's votes are divided by: its rows if classes are balanced, or 1.
    """

    preparation: Preparation
    k: int
    points: KDTree
    sizes: NDArray[np.int64]
    totals: NDArray[np.float64]
    class_order: NDArray[np.int64]
    divisors: NDArray[np.int64]

    def predict(self, cells: NDArray, needs: Needs) -> NDArray:
        """Return one kind of prediction for each row."""
        queries, query_of = _distinct(self.preparation.apply(cells))
        votes, all_votes = self._collect_votes(queries)
        if needs == Needs.VALUE:
            return (votes[:, 0] / all_votes)[query_of]
        votes = (votes / self.divisors)[query_of]
        if needs == Needs.LABEL:
            return first_of_the_best(votes, self.class_order)
        shares = votes / votes.sum(axis=1, keepdims=True)
        return shares if needs == Needs.PROBABILITY else shares[:, 1]

    def _collect_votes(self, queries: NDArray) -> tuple[NDArray, NDArray]:
        """Return each query's sum of votes x `totals`, and its number of votes.

        The search widens until it has found every point that ties with the k-th row.
        """
        votes, all_votes = np.zeros((len(queries), len(self.divisors))), np.zeros(len(queries))
        waiting, n_found = np.arange(len(queries)), self.k
        while len(waiting):
            n_found = min(2 * n_found, self.points.n)
            may_have_more = np.zeros(len(waiting), bool)
            block_size = max(1, _VOTES_PER_BLOCK // (n_found * len(self.divisors)))
            for block in blocks(len(waiting), block_size):
                rows = waiting[block]
                distances, found = self.points.query(queries[rows], range(1, n_found + 1))
                row_votes = self._votes_per_row(distances**2, self.sizes[found])
                votes[rows] = np.einsum("qp,qpc->qc", row_votes, self.totals[found])
                all_votes[rows] = (row_votes * self.sizes[found]).sum(axis=1)
                may_have_more[block] = (row_votes[:, -1] > 0) & (n_found < self.points.n)
            waiting = waiting[may_have_more]
        return votes, all_votes

    def _votes_per_row(self, squared_distances: NDArray, sizes: NDArray) -> NDArray:
        """Return the votes of each row of some points, which are listed from the nearest on.

        The tied rows divide what the nearer ones leave of k votes. All are multiplied by the number
        of tied rows, so that they are whole numbers.
        """
        kth_place = (sizes.cumsum(axis=1) >= self.k).argmax(axis=1, keepdims=True)
        kth = np.take_along_axis(squared_distances, kth_place, axis=1)
        is_nearer = squared_distances < kth * (1 - _TIE_TOLERANCE)
        is_tied = ~is_nearer & (squared_distances <= kth * (1 + _TIE_TOLERANCE))
        votes_left = self.k - (sizes * is_nearer).sum(axis=1, keepdims=True)
        n_tied = (sizes * is_tied).sum(axis=1, keepdims=True)
        return is_nearer * n_tied + is_tied * votes_left


def fit_neighbours(training: Training) -> Neighbours:
    """Prepare the training rows, and keep them. Each counts alike, whatever its weight."""
    k, target = int(training.params["n_neighbors"]), training.target.values
    if k > len(target):
        raise FeatscapeError(f"n_neighbors is {k}, but there are only {len(target)} training rows")
    preparation, prepared = prepare_varying(training)
    points, point_of = _distinct(prepared)
    totals = np.zeros((len(points), training.problem.size.classes))
    if training.problem.classes:
        np.add.at(totals, (point_of, target), 1)
    else:
        totals[:, 0] = np.bincount(point_of, target)
    divisors = np.ones(totals.shape[1], np.int64)
    if training.settings.balances_classes:
        divisors = np.bincount(target, minlength=len(divisors)).clip(min=1)
    sizes = np.bincount(point_of)
    return Neighbours(preparation, k, KDTree(points), sizes, totals, training.class_order, divisors)


def _distinct(prepared: NDArray) -> tuple[NDArray, NDArray]:
    """Return the distinct rows, and each row's position among them."""
    if prepared.shape[1] == 0:  # A k-d tree needs a column.
        prepared = np.zeros((len(prepared), 1))
    return np.unique(prepared, axis=0, return_inverse=True)
