"""Score subsets with the compiled random forest."""

import math
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from featscape.core.lanes import WIDTH
from featscape.scoring.draws import Splitting
from featscape.scoring.models.compiled import Count, Cubes
from featscape.scoring.models.tree.forest import N_ORDERS, Forest, score_forests
from featscape.scoring.models.tree.tree_scorer import TreeScorer, Variant, walked_fan_width
from featscape.scoring.models.tree.voting import Ballot
from featscape.scoring.models.tree.workspace import Workspace, make_workspace
from featscape.scoring.problem import Problem

# The more subsets are grown together, the more nodes they share, and the more votes are held.
_MAX_BATCH_BITS = 15
_MAX_VOTE_BYTES = 2**26
# The votes of a tall table are listed before they are added, if they take more than so many bytes.
_CACHED_VOTE_BYTES, _MAX_LISTED_VOTES = 2**19, 512
# About 63% of the draws of a bootstrap sample are distinct rows.
_DISTINCT_SHARE = 1 - 1 / math.e


class ForestScorer(TreeScorer):
    """A ForestScorer adds up the test loss of each subset's random forest."""

    # A node's own order of the columns breaks its ties.
    _breaks_ties_by_column = False

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        if self.params["bootstrap"] and self.table.min_leaf > 1:
            # A leaf counts draws here, and distinct rows in scikit-learn.
            self.table = self.table._replace(min_leaf=round(self.table.min_leaf / _DISTINCT_SHARE))
        n_columns = len(problem.feature_of)
        max_features = self.params["max_features"]
        self._quotas = np.array([_quota(max_features, held) for held in range(n_columns + 1)])
        self._column_ranks = np.zeros((N_ORDERS, 0), np.int32)
        if not self.splits.is_wide:
            rng = np.random.RandomState(problem.settings.seed)
            orders = rng.random_sample((N_ORDERS, n_columns)).argsort(axis=1)
            self._column_ranks = orders.argsort(axis=1).astype(np.int32)

    def counter(self, cubes: Cubes, n_train: int, n_test: int) -> Count:
        """Return a function that adds up the forests' losses on a split of up to so many rows."""
        work, forest, variant = self.make_forest_room(cubes, n_train, n_test)

        def count(splitting: Splitting, totals: NDArray) -> None:
            score_forests(self.table, work, forest, splitting, cubes, *variant, totals)

        return count

    def make_forest_room(
        self, cubes: Cubes, n_train: int, n_test: int
    ) -> tuple[Workspace, Forest, Variant]:
        """Allocate the memory to grow forests on splits of up to so many rows."""
        n_classes, n_columns = self.table.n_outputs, cubes.columns.shape[1]
        # A bootstrap sample is drawn by the rows' weights, and its draws then all weigh the same.
        bootstrap = self.params["bootstrap"]
        variant = self._make_variant(cubes, n_train, n_test, weighs_rows=not bootstrap, n_scores=0)
        vote_type = np.dtype(np.int32 if variant.outputs is None else np.float64)
        subsets_that_fit = max(1, _MAX_VOTE_BYTES // (n_test * n_classes * vote_type.itemsize))
        batch_bits = min(cubes.free, _MAX_BATCH_BITS, subsets_that_fit.bit_length() - 1)
        batch_size = 2**batch_bits
        work = make_workspace(self.table, n_train + n_test, batch_bits, cubes)
        work = work._replace(fit=work.fit._replace(draws=np.zeros(n_train, np.uint32)))
        votes = np.zeros((n_test, n_classes, batch_size), vote_type)
        is_scattered = votes.nbytes > _CACHED_VOTE_BYTES and n_test >= batch_size
        most_listed = _MAX_LISTED_VOTES if is_scattered else 0
        ballot = Ballot(
            votes=votes,
            baseline=np.zeros(n_classes),
            undecided=np.zeros(n_test, np.int64),
            class_runs=np.zeros((n_classes, 2), np.int64),
            leaders=np.zeros(batch_size, np.int32),
            most_votes=np.zeros(batch_size, np.int32),
            flat_votes=votes.ravel(),
            listed_places=np.zeros(most_listed, np.int64),
            listed_votes=np.zeros(most_listed, vote_type),
            n_listed=np.zeros(1, np.int64),
        )
        forest = Forest(
            n_trees=int(self.params["n_estimators"]),
            bootstrap=bootstrap,
            draws_by_weight=self.balanced or cubes.loss.is_weighted,
            quotas=self._quotas,
            seed=int(self.problem.settings.seed),
            column_ranks=self._column_ranks,
            orders=np.empty((N_ORDERS, n_columns), np.int32),
            n_ordered=np.zeros(N_ORDERS, np.int64),
            sort_keys=np.zeros(n_columns, np.int64),
            tried_tracks=np.zeros(n_columns, np.int64),
            ranking_places=np.zeros(n_columns, np.int64),
            # The sort needs a group for the members with no cut, and one place before the first.
            group_ends=np.zeros(n_columns + 2, np.int64),
            weight_up_to=np.zeros(n_train),
            members=np.zeros(batch_size + WIDTH, np.int32),
            choices=np.zeros(batch_size + WIDTH, np.int32),
            scratch=np.zeros(batch_size + WIDTH, np.int32),
            ballot=ballot,
        )
        return work, forest, variant

    def _fan_width(self, n_fixed_columns: int) -> int:
        """Return the width of a fan, whose subsets share their draws and their top nodes."""
        return walked_fan_width(n_fixed_columns)


def _quota(max_features: str | float | None, n_columns: int) -> int:
    """Return how many of a subset's columns a node tries, by scikit-learn's `max_features`."""
    if max_features is None:
        wanted = n_columns
    elif isinstance(max_features, str):
        wanted = math.isqrt(n_columns) if max_features == "sqrt" else n_columns.bit_length() - 1
    elif isinstance(max_features, Integral):
        wanted = int(max_features)
    else:
        wanted = int(max_features * n_columns)
    return min(max(wanted, 1), n_columns)
