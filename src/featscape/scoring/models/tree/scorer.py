"""Score subsets with the compiled decision tree."""

import numpy as np
from numpy.typing import NDArray

from featscape.core.subsets import blocks
from featscape.scoring.models.tree.walk import Splitting, score_subcubes
from featscape.scoring.models.tree.workspace import make_table, make_workspace
from featscape.scoring.piece import Piece
from featscape.scoring.problem import ALWAYS, Problem
from featscape.scoring.scorer import Scorer
from featscape.scoring.splits import subset_key


class TreeScorer(Scorer):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        params = problem.settings.params
        self._table = make_table(
            self.problem.X,
            self.problem.y,
            self.splits.mistake_counts,
            int(params.get("max_depth") or 2**31),
            min(int(params.get("min_samples_leaf", 1)), len(self.problem.y)),
        )

    def score(self, subsets: NDArray, repeats: range | None = None) -> NDArray:
        repeats = repeats or range(self.splits.count)
        return np.hstack(
            [self._walk(subsets[block], 0, repeats) for block in blocks(len(subsets), 2**14)]
        )

    def score_piece(self, piece: Piece) -> NDArray:
        if self.splits.per_subset:
            return super().score_piece(piece)
        chunk, repeats, part = piece
        return self._walk(np.array([chunk.stop - 1]), len(chunk).bit_length() - 1, repeats, part)

    def predict(self, subset: int, repeat: int = 0) -> NDArray:
        predictions = np.zeros(len(self.problem.y), np.int32)
        self._walk(np.array([subset], object), 0, range(repeat, repeat + 1), (0, 1), predictions)
        return predictions[self.splits.get(repeat, subset).test]

    def _walk(
        self,
        subsets: NDArray,
        free_bits: int,
        repeats: range,
        part: tuple[int, int] = (0, 1),
        predictions: NDArray | None = None,
    ) -> NDArray:
        """Score the subcubes that `subsets` give when their last `free_bits` may be cleared."""
        problem = self.problem
        shifts = problem.n - 1 - problem.feature_of
        is_free = (shifts < free_bits) & (problem.feature_of != ALWAYS)
        bits = np.where(is_free, 1 << np.where(is_free, shifts, 0), 0)
        keys = np.array(
            [*map(subset_key, subsets)] if subsets.dtype == object else subsets, np.uint64
        )
        used = np.ascontiguousarray(problem.columns_of(subsets))
        errors = np.empty((len(repeats), len(subsets) << free_bits), self.dtype)
        sizes = np.zeros(len(problem.classes), np.int64) if self.splits.metric.by_class else None
        for row, repeat in enumerate(repeats):
            splitting = self._splitting(repeat)
            places = len(splitting.train) + len(splitting.test)
            work = make_workspace(self._table, places, free_bits, predictions)
            counts = np.zeros((len(subsets), 2**free_bits), np.int64)
            score_subcubes(self._table, work, splitting, keys, used, bits, part, sizes, counts)
            errors[row] = counts.ravel()
        return errors

    def _splitting(self, repeat: int) -> Splitting:
        train, test, tie_places = self.splits.get(repeat)
        return Splitting(
            train=train[np.argsort(self.problem.y[train], kind="stable")],
            test=np.array(test, np.int64),
            tie_places=tie_places,
            redraw=self.splits.per_subset,
            shuffle_ties=self.problem.settings.ties == "random",
            seed=int(self.problem.settings.seed),
            repeat=repeat,
            strata=self.splits.strata,
            is_test=np.empty(len(self.problem.y), bool),
        )
