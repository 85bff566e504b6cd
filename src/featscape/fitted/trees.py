"""Fit the tree and the random forest."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from featscape.core.interrupts import in_workers, raise_if_stopped
from featscape.fitted import growing
from featscape.fitted.training import Training
from featscape.fitted.tree_arrays import LEAF, RandomForest, Tree, Trees
from featscape.scoring.draws import MAX_SHUFFLED_FEATURES
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.tree.forest import N_ORDERS
from featscape.scoring.models.tree.forest_scorer import ForestScorer
from featscape.scoring.models.tree.tree_scorer import TreeScorer, Variant
from featscape.scoring.models.tree.workspace import Workspace


class _Grower:
    """A grower holds one thread's memory, with the training rows loaded, and grows trees in it."""

    def __init__(
        self,
        scorer: TreeScorer,
        cubes: Cubes,
        work: Workspace,
        variant: Variant,
        orders: NDArray,
        quota: int,
    ) -> None:
        """Load the rows of the scorer's one split. `orders[order, turn]` is a column."""
        self.table, self.loss, self.work = scorer.table, cubes.loss, work
        self.splitting = scorer._splitting(0)._replace(test=np.zeros(0, np.int64))
        self._kernel_variant = (variant.train_counts, variant.sums)
        growing.load_rows(self.table, work, self.splitting, cubes, *self._kernel_variant)
        track_of = work.fit.columns[: orders.shape[1]].argsort()
        n_train = len(self.splitting.train)
        max_nodes = 2 * n_train
        self.growth = growing.Growth(
            n_train=n_train,
            orders=track_of[orders],
            quota=quota,
            waiting=np.zeros(len(self.work.stack), np.int64),
            bounds=np.zeros((max_nodes, 2)),
            tree=Tree(
                columns=np.zeros(max_nodes, np.int32),
                thresholds=np.zeros(0),
                links=np.zeros(max_nodes, np.int32),
                outputs=np.zeros((n_train, self.table.n_outputs)),
                sizes=np.zeros(n_train, np.int32),
            ),
        )

    def grow(self, rng_state: int, n_distinct: int) -> Tree:
        """Grow a tree from the `n_distinct` rows that the root lists, and return a copy of it."""
        n_leaves = growing.grow(
            self.table, self.work, self.growth, rng_state, n_distinct, *self._kernel_variant
        )
        raise_if_stopped()
        grown, n_nodes = self.growth.tree, 2 * n_leaves - 1
        below, above = self.growth.bounds[:n_nodes].T
        # The midpoint of two adjacent floats may round to the higher, which must go right.
        midpoints = below / 2 + above / 2
        thresholds = np.where((below <= midpoints) & (midpoints < above), midpoints, below)
        columns = grown.columns[:n_nodes].copy()
        return Tree(
            columns=columns,
            thresholds=np.where(columns == LEAF, 0, thresholds),
            links=grown.links[:n_nodes].copy(),
            outputs=grown.outputs[:n_leaves] * self.loss.step + self.loss.origin,
            sizes=grown.sizes[:n_leaves].copy(),
        )


def fit_tree(training: Training) -> Trees:
    """Grow the tree. Each node tries all the columns, in the tie order."""
    scorer, order = TreeScorer(training.problem), training.tie_ranks.argsort()
    cubes = _lone_subset(scorer, training)
    work, variant = scorer.make_room(cubes, *scorer.splits.most_rows)
    grower = _Grower(scorer, cubes, work, variant, order[np.newaxis], len(order))
    tree = grower.grow(rng_state=0, n_distinct=grower.growth.n_train)
    return Trees([tree], training.problem.categorical, variant.sums is None)


def fit_forest(training: Training) -> RandomForest:
    """Grow the forest. The threads take equal runs of its trees."""
    scorer = ForestScorer(training.problem)
    runs = np.array_split(np.arange(training.params["n_estimators"]), training.threads)
    grow_run = partial(_grow_run, scorer, training, _column_orders(training))
    grown = list(in_workers(grow_run, [run for run in runs if len(run)], training.threads))
    return RandomForest(
        trees=[tree for trees, _ in grown for tree in trees],
        categorical=training.problem.categorical,
        is_exact=grown[0][1].outputs is None,
        class_order=training.class_order,
    )


def _grow_run(
    scorer: ForestScorer, training: Training, orders: NDArray, numbers: NDArray
) -> tuple[list[Tree], Variant]:
    """Grow the forest's trees that have these numbers, and say which code grew them."""
    cubes = _lone_subset(scorer, training)
    work, forest, variant = scorer.make_forest_room(cubes, *scorer.splits.most_rows)
    grower = _Grower(scorer, cubes, work, variant, orders, int(forest.quotas[orders.shape[1]]))
    trees = []
    for number in numbers.tolist():
        tree_state, n_distinct = growing.draw_sample(
            scorer.table, work, forest, grower.splitting, training.rng_state, number
        )
        trees.append(grower.grow(tree_state, n_distinct))
    return trees, variant


def _lone_subset(scorer: TreeScorer, training: Training) -> Cubes:
    """Describe the subset as a subcube of one, with this thread's stop flag."""
    return scorer._cubes(np.array([training.subset], object), free=0, part=(0, 1))


def _column_orders(training: Training) -> NDArray[np.int64]:
    """Return the orders that the whole table's forests draw, with only the subset's columns."""
    seed, columns = int(training.settings.seed), np.flatnonzero(training.used)
    if training.problem.n <= MAX_SHUFFLED_FEATURES:
        draws = np.random.RandomState(seed).random_sample((N_ORDERS, len(training.used)))
        return draws[:, columns].argsort(axis=1)
    ranks = np.empty((N_ORDERS, len(columns)), np.int64)
    growing.hash_column_ranks(seed, columns, ranks)
    return ranks.argsort(axis=1)
