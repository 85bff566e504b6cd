"""Score subsets with the compiled decision tree."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.lanes import WIDTH
from featscape.scoring.draws import Splitting
from featscape.scoring.losses import Needs
from featscape.scoring.losses.ranking import make_ranking
from featscape.scoring.models.arithmetic import aligned
from featscape.scoring.models.compiled import CompiledScorer, Count, Cubes
from featscape.scoring.models.tree import few_levels, presorted
from featscape.scoring.models.tree.leaves import find_units_if_wrong
from featscape.scoring.models.tree.walk import score_subcubes
from featscape.scoring.models.tree.workspace import (
    Outputs,
    Sums,
    Workspace,
    make_sums,
    make_table,
    make_workspace,
)
from featscape.scoring.problem import Problem

_UNLIMITED_DEPTH = 2**31
# The more subsets are walked together, the more nodes they share, and the more scores are held.
_MAX_SCORES = 2**20
_PRESORTED_FAN_WIDTH = 32


class Variant(NamedTuple):
    """A Variant holds the arguments that choose a kernel's code, by being None or not."""

    train_counts: NDArray[np.int64] | None
    sums: Sums | None
    outputs: Outputs | None


def walked_fan_width(n_fixed_columns: int) -> int:
    """Return how many free columns fit beside the fixed ones in their last half of a bundle.

    Most nodes serve only one subset, and a bundle that is half full takes half the time.
    """
    return WIDTH // 2 - n_fixed_columns % (WIDTH // 2)


class TreeScorer(CompiledScorer):
    """A TreeScorer adds up the test loss of each subset's decision tree."""

    _breaks_ties_by_column = True

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        loss, labels = self.units.compiled, self.problem.y
        is_numeric = loss.needs == Needs.VALUE
        if is_numeric:
            # Rows are kept in the order of their numbers, so that a pure node is seen at its ends.
            labels = self._class_of_rows = np.unique(labels, return_inverse=True)[1]
            self._rows_by_class = labels.argsort(kind="stable")
        self.table = make_table(
            self.problem.X,
            labels,
            n_outputs=1 if is_numeric else len(self.problem.classes),
            loss=loss,
            is_balanced=self.balanced,
            max_depth=int(self.params.get("max_depth") or _UNLIMITED_DEPTH),
            min_leaf=min(int(self.params.get("min_samples_leaf", 1)), len(labels)),
        )
        self._units_if_wrong = self.table.row_units
        if loss.needs == Needs.PROBABILITY:
            self._units_if_wrong = np.empty(len(labels), np.int64)
            find_units_if_wrong(loss, self._units_if_wrong)

    def counter(self, cubes: Cubes, n_train: int, n_test: int) -> Count:
        """Return a function that adds up the trees' losses on a split of up to so many rows."""
        n_fixed_columns = (cubes.n_columns - np.count_nonzero(cubes.bits, axis=1)).max()
        if cubes.are_fans and self._can_presort(n_fixed_columns):
            lists = presorted.make_lists(cubes, n_train, n_test, self.units.mistake_weights)
            return lambda splitting, totals: presorted.score_fans(
                self.table, lists, splitting, cubes, totals
            )
        only_counts = cubes.free == 0 and cubes.parts == 1 and len(cubes.predictions) == 0
        if only_counts and not cubes.are_fans and self._has_few_levels:
            return self._few_levels_counter(cubes, n_train, n_test)
        return self._walk_counter(cubes, n_train, n_test)

    def _few_levels_counter(self, cubes: Cubes, n_train: int, n_test: int) -> Count:
        """Do as `counter` does with few_levels.py, and walk the subsets with too many columns."""
        words = few_levels.make_words(self.table, self._column_ranks_in_bytes, n_train, n_test)
        large = np.flatnonzero(cubes.n_columns > few_levels.MAX_COLUMNS)
        lists = ("keys", "columns", "bits", "n_columns", "n_subsets")
        large_cubes = cubes._replace(**{name: getattr(cubes, name)[large] for name in lists})
        walk = self._walk_counter(large_cubes, n_train, n_test) if len(large) else None

        def count(splitting: Splitting, totals: NDArray) -> None:
            few_levels.score_subsets(self.table, words, splitting, cubes, totals)
            if walk is not None:
                large_totals = totals[large]
                walk(splitting, large_totals)
                totals[large] = large_totals

        return count

    def _walk_counter(self, cubes: Cubes, n_train: int, n_test: int) -> Count:
        """Do as `counter` does, with walk.py."""
        work, variant = self.make_room(cubes, n_train, n_test)

        def count(splitting: Splitting, totals: NDArray) -> None:
            score_subcubes(self.table, work, splitting, cubes, *variant, totals)

        return count

    def make_room(self, cubes: Cubes, n_train: int, n_test: int) -> tuple[Workspace, Variant]:
        """Allocate the memory to grow trees on splits of up to so many rows."""
        work = make_workspace(self.table, n_train + n_test, cubes.free, cubes)
        batch_size = 0
        if cubes.loss.needs == Needs.SCORE:
            most_bits = max(1, _MAX_SCORES // n_test).bit_length() - 1
            batch_size = 2 ** (cubes.free if cubes.are_fans else min(cubes.free, most_bits))
        return work, self._make_variant(cubes, n_train, n_test, True, batch_size)

    def _column_order(self) -> NDArray[np.int64]:
        """Put the columns with the fewest values first, so that neighbours need as many cuts."""
        return np.diff(self.table.value_starts).argsort(kind="stable")

    def _fan_width(self, n_fixed_columns: int) -> int:
        """Return the width of a fan that is presorted, or else walked."""
        if self._can_presort(n_fixed_columns):
            return _PRESORTED_FAN_WIDTH
        return walked_fan_width(n_fixed_columns)

    @cached_property
    def _has_few_levels(self) -> bool:
        """Whether few_levels.py can score lone subsets. Each mistake must add 1."""
        counts_mistakes = self.units.is_exact and bool((self.units.mistake_weights == 1).all())
        return counts_mistakes and not self.balanced and few_levels.suits(self.table)

    @cached_property
    def _column_ranks_in_bytes(self) -> NDArray[np.uint8]:
        return few_levels.ranks_by_column(self.table)

    def _can_presort(self, n_fixed_columns: int) -> bool:
        """Tell whether presorted.py can score fans with so many fixed columns."""
        widest_feature = self._lister.most_columns(1) - self._lister.most_columns(0)
        counts_two_classes = self.units.is_exact and self.table.n_outputs == 2 and not self.balanced
        return (
            counts_two_classes
            and n_fixed_columns + widest_feature <= presorted.MAX_COLUMNS
            and len(self.problem.y) <= presorted.MAX_ROWS
            and self.splits.most_rows[0] <= presorted.MAX_TRAINING_ROWS
        )

    def _make_variant(
        self, cubes: Cubes, n_train: int, n_test: int, weighs_rows: bool, n_scores: int
    ) -> Variant:
        """Choose the quickest code that can do the loss, and make room for it.

        Args:
            cubes: What is to be scored.
            n_train: The most training rows of a split.
            n_test: The most test rows of a split.
            weighs_rows: Whether the rows' weights act in the cuts and the leaves.
            n_scores: For how many subsets to keep each test row's score.
        """
        loss, table = cubes.loss, self.table
        if loss.needs == Needs.LABEL and not (weighs_rows and loss.is_weighted):
            is_balanced = weighs_rows and self.balanced
            return Variant(np.zeros(table.n_outputs, np.int64) if is_balanced else None, None, None)

        is_weighted = weighs_rows and (loss.is_weighted or self.balanced)
        sums = make_sums(table, n_train, is_weighted) if is_weighted or table.is_numeric else None
        outputs = Outputs(
            loss=loss,
            units_if_wrong=self._units_if_wrong,
            predictions=cubes.outputs,
            scores=aligned(n_test, n_scores),
            ranking=make_ranking(n_test if loss.needs == Needs.SCORE else 0),
        )
        return Variant(None, sums, outputs)
