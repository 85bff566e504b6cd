"""Which rows each fit trains on and is tested on."""

import warnings
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.scoring.draws import Strata, draw_into
from featscape.scoring.problem import Problem


class Split(NamedTuple):
    train: NDArray[np.int64]
    test: NDArray[np.int64]
    tie_places: NDArray[np.int64]  # each column's place in the tie order


class Splits:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.settings = problem, problem.settings
        self.count = self.settings.scores_per_subset
        self.per_subset = self.settings.split == "per-subset"
        if self.per_subset and problem.row_groups is not None:
            raise FeatscapeError("grouped splits need split: shared")
        self.metric = self.settings.registered_metric
        self.stratified = self.settings.stratify or self.metric.by_class
        self._listed = problem.given_splits or self._from_scikit_learn()
        share = 0 if self._listed else self.settings.test_size
        rows = len(problem.y)
        whole = Strata(np.arange(rows), np.array([0, rows]), np.array([round(share * rows)]))
        self.strata = stratify(problem.y, share) if self.stratified else whole
        if not self._listed and not 0 < self.strata.quotas.sum() < len(problem.y):
            raise FeatscapeError(
                f"too few rows: test_size {share} of {len(problem.y)} rows leaves none to train "
                "on or none to test on"
            )

    def get(self, repeat: int, subset: int = 0) -> Split:
        is_test = np.empty(len(self.problem.y), bool)
        tie_places = np.zeros(len(self.problem.feature_of), np.int64)
        key = np.uint64(subset_key(subset) if self.per_subset else 0)
        draw_into(int(self.settings.seed), key, repeat, self.strata, is_test, tie_places)
        if self.settings.ties == "first":
            tie_places.sort()
        if self._listed:
            return Split(*self._listed[repeat], tie_places)
        return Split(np.flatnonzero(~is_test), np.flatnonzero(is_test), tie_places)

    @cached_property
    def most_rows(self) -> tuple[int, int]:
        """That any split trains on, and that any tests."""
        if self._listed:
            return max(len(a) for a, _ in self._listed), max(len(b) for _, b in self._listed)
        tests = int(self.strata.quotas.sum())
        return len(self.problem.y) - tests, tests

    @cached_property
    def _tested(self) -> NDArray[np.int64]:
        """How many rows of each class each repeat tests."""
        y, classes = self.problem.y, len(self.problem.classes)
        if not self._listed and not self.metric.by_class:
            # Only the sums matter then, and they need no draw.
            return np.repeat([[self.most_rows[1]] + [0] * (classes - 1)], self.count, axis=0)
        return np.array(
            [np.bincount(y[self.get(r).test], minlength=classes) for r in range(self.count)]
        )

    @cached_property
    def mistake_counts(self) -> NDArray[np.int64]:
        return self.metric.mistake_counts(self._tested, self.problem.classes)

    @cached_property
    def test_sizes(self) -> NDArray[np.int64]:
        return self.metric.denominators(self._tested, self.problem.classes)

    def _from_scikit_learn(self) -> list[tuple[NDArray, NDArray]] | None:
        problem, folds = self.problem, self.settings.folds
        if folds is None and problem.row_groups is None:
            return None
        from sklearn import model_selection as sk

        random = np.random.RandomState(self.settings.seed)
        if folds is None:
            if self.settings.stratify:
                raise FeatscapeError("splits that are both grouped and stratified need folds")
            splitter = sk.GroupShuffleSplit(
                1, test_size=self.settings.test_size, random_state=random
            )
        elif problem.row_groups is None:
            kind = sk.StratifiedKFold if self.stratified else sk.KFold
            splitter = kind(folds, shuffle=True, random_state=random)
        else:
            kind = sk.StratifiedGroupKFold if self.stratified else sk.GroupKFold
            splitter = kind(folds, shuffle=True, random_state=random)
        try:
            with warnings.catch_warnings():
                # Errors are pooled over the folds, so a class may well be missing from some.
                warnings.filterwarnings("ignore", "The least populated class")
                return [
                    pair
                    for _ in range(self.settings.repeats)
                    for pair in splitter.split(problem.X, problem.y, problem.row_groups)
                ]
        except ValueError as error:
            raise FeatscapeError(f"cannot split the rows: {error}") from error


def stratify(labels: NDArray, share: float) -> Strata:
    """Share round(`share` x rows) test rows among the labels, by largest remainder."""
    sizes, tests = np.bincount(labels), round(share * len(labels))
    quotas, remainders = np.divmod(sizes * tests, len(labels))
    quotas[np.argsort(-remainders, kind="stable")[: tests - quotas.sum()]] += 1
    return Strata(np.argsort(labels, kind="stable"), np.append(0, sizes.cumsum()), quotas)


def subset_key(subset: int) -> int:
    """A subset in 64 bits: itself if it fits, and else its remainder by a prime."""
    return subset if subset < 2**64 else subset % 0xD1B54A32D192ED2D


def subset_keys(subsets: NDArray) -> NDArray[np.uint64]:
    return np.array([*map(subset_key, subsets)] if subsets.dtype == object else subsets, np.uint64)
