"""Hold grown trees as arrays, and send new rows down them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import kernel
from featscape.data.column_form import UNSEEN
from featscape.fitted.predictor import Predictor, first_of_the_best
from featscape.scoring.losses import Needs
from featscape.scoring.models.tree.voting import _VOTES_PER_TREE

# This stands for the column of a node that has no cut.
LEAF = -1


class Tree(NamedTuple):
    """A tree holds its nodes, of which the root is 0, and what its leaves predict."""

    columns: NDArray[np.int32]  # [node]: the column that it cuts, or LEAF
    thresholds: NDArray[np.float64]  # [node]: the highest value that goes left
    links: NDArray[np.int32]  # [node]: its left child, which the right follows; or its leaf
    outputs: NDArray[np.float64]  # [leaf, class]: its share; or [leaf, 0]: the number
    sizes: NDArray[np.int32]  # [leaf]: its training rows


@kernel
def find_leaves(tree: Tree, cells: NDArray, leaves: NDArray) -> None:
    """Fill `leaves` with the leaf that each row reaches. A missing cell, or NaN, goes left."""
    for row in range(len(leaves)):
        node = 0
        while tree.columns[node] != LEAF:
            goes_right = cells[row, tree.columns[node]] > tree.thresholds[node]
            node = tree.links[node] + int(goes_right)
        leaves[row] = tree.links[node]


@dataclass(eq=False)
class Trees(Predictor):
    """This predictor gives the mean of the outputs of its trees' leaves.

    Attributes:
        trees: The trees, whose numbers are in the target's own units.
        categorical: For each column, whether it holds categories.
        is_exact: Whether the scorer counted rows, and so did not add up weights as floats.
    """

    trees: list[Tree]
    categorical: NDArray[np.bool_]
    is_exact: bool

    def predict(self, cells: NDArray, needs: Needs) -> NDArray:
        """Return one kind of prediction for each row. An unseen level counts as a missing one."""
        is_unseen = self.categorical & (cells == UNSEEN)
        cells = np.ascontiguousarray(np.where(is_unseen, np.nan, cells))
        totals = np.zeros((len(cells), self.trees[0].outputs.shape[1]))
        leaves = np.empty(len(cells), np.int64)
        for tree in self.trees:
            find_leaves(tree, cells, leaves)
            outputs = tree.outputs[leaves]
            totals += self._votes(outputs) if needs == Needs.LABEL else outputs
        if needs == Needs.LABEL:
            return self.choose_labels(totals)
        means = totals / len(self.trees)
        if needs == Needs.PROBABILITY:
            return means
        return means[:, 1] if needs == Needs.SCORE else means[:, 0]

    def choose_labels(self, votes: NDArray) -> NDArray:
        """Return the class with the most of `votes[row, class]`, and the lowest of several."""
        return (votes if self.is_exact else votes.astype(np.float32)).argmax(axis=1)

    def _votes(self, shares: NDArray) -> NDArray:
        """Return what leaves with these shares give to each class, in choosing a label."""
        return shares


@dataclass(eq=False)
class RandomForest(Trees):
    """A random forest chooses labels by whole votes, and breaks ties by its `class_order`."""

    class_order: NDArray[np.int64]

    def choose_labels(self, votes: NDArray) -> NDArray:
        """Return the class with the most of `votes[row, class]`."""
        return first_of_the_best(np.floor(votes), self.class_order)

    def _votes(self, shares: NDArray) -> NDArray:
        votes = _VOTES_PER_TREE * shares
        return np.floor(votes + 0.5) if self.is_exact else votes
