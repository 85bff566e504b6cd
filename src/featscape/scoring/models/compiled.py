"""What the compiled models share: each scores whole subcubes, and a subset is a subcube of one."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.subsets import blocks
from featscape.scoring.draws import Splitting
from featscape.scoring.piece import Piece
from featscape.scoring.problem import ALWAYS, Problem
from featscape.scoring.scorer import Scorer
from featscape.scoring.splits import subset_keys


class Cubes(NamedTuple):
    """Subcubes that are free in the same last bits."""

    keys: NDArray[np.uint64]  # [cube]: what its own split would be drawn from
    used: NDArray[np.bool_]  # [cube, column]: whether any of its subsets has the column
    bits: NDArray[np.int64]  # [column]: its bit in a subset's place in the cube, or 0 if fixed
    free: int
    part: int  # the share of the work to do, of so many `parts`
    parts: int
    predictions: NDArray[np.int32]  # [row of the table]; empty unless they are asked for
    stopped: NDArray[np.bool_]


# Adds the mistakes of a split to an array of shape (cubes, 2**free).
Count = Callable[[Splitting, NDArray], None]


class CompiledScorer(Scorer):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        settings = problem.settings
        self.params = {**settings.registered_model.defaults, **settings.params}
        self.balanced = self.splits.metric.by_class or self.params.get("class_weight") == "balanced"
        self._rows_by_class = np.argsort(self.problem.y, kind="stable")

    @abstractmethod
    def counter(self, cubes: Cubes, trains: int, tests: int) -> Count:
        """Make room for splits of up to so many rows."""

    def score(self, subsets: NDArray, repeats: range | None = None) -> NDArray:
        repeats = repeats or range(self.splits.count)
        parts = [self._count(subsets[block], 0, repeats) for block in blocks(len(subsets), 2**14)]
        return np.hstack(parts)

    def score_piece(self, piece: Piece) -> NDArray:
        if self.splits.per_subset:
            return super().score_piece(piece)
        chunk, repeats, part = piece
        return self._count(np.array([chunk.stop - 1]), len(chunk).bit_length() - 1, repeats, part)

    def predict(self, subset: int, repeat: int = 0) -> NDArray:
        predictions = np.zeros(len(self.problem.y), np.int32)
        self._count(np.array([subset], object), 0, range(repeat, repeat + 1), (0, 1), predictions)
        return predictions[self.splits.get(repeat, subset).test]

    def _count(
        self,
        subsets: NDArray,
        free: int,
        repeats: range,
        part: tuple[int, int] = (0, 1),
        predictions: NDArray | None = None,
    ) -> NDArray:
        """Score the subcubes that `subsets` give when their last `free` bits may be cleared."""
        problem = self.problem
        shifts = problem.n - 1 - problem.feature_of
        is_free = (shifts < free) & (problem.feature_of != ALWAYS)
        cubes = Cubes(
            subset_keys(subsets),
            np.ascontiguousarray(problem.columns_of(subsets)),
            is_free.astype(np.int64) << shifts * is_free,
            free,
            *part,
            np.zeros(0, np.int32) if predictions is None else predictions,
            self.stopped,
        )
        count = self.counter(cubes, *self.splits.most_rows)
        errors = np.empty((len(repeats), len(subsets) << free), self.dtype)
        # Each type of count is compiled apart, so there are only two.
        count_type = np.uint16 if self.dtype.itemsize <= 2 else np.int64
        for row, repeat in enumerate(repeats):
            counts = np.zeros((len(subsets), 2**free), count_type)
            count(self._splitting(repeat), counts)
            self._raise_if_stopped()
            errors[row] = counts.ravel()
        return errors

    def _splitting(self, repeat: int) -> Splitting:
        (train, test, tie_places), y = self.splits.get(repeat), self.problem.y
        return Splitting(
            train=train[y[train].argsort(kind="stable")],
            test=test[y[test].argsort(kind="stable")],
            tie_places=tie_places,
            redraw=self.splits.per_subset,
            shuffle_ties=self.problem.settings.ties == "random",
            seed=int(self.problem.settings.seed),
            repeat=repeat,
            strata=self.splits.strata,
            rows_by_class=self._rows_by_class,
            is_test=np.empty(len(y), bool),
        )
