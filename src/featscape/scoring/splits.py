"""Say which rows each fit trains on and is tested on."""

import warnings
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.core.spaces import NO_FEATURE
from featscape.scoring.draws import (
    MAX_SHUFFLED_FEATURES,
    Strata,
    draw_test_rows,
    draw_tie_ranks,
    sum_test_rows,
)
from featscape.scoring.problem import Problem, RowPair
from featscape.scoring.timeline import rolling_splits
from featscape.scoring.units import Units

# A subset of more than 64 bits is keyed by its remainder by this prime.
_KEY_BITS, _KEY_PRIME = 64, 0xD1B54A32D192ED2D


class Split(NamedTuple):
    """A split holds its training rows, its test rows, and each column's rank in the tie order."""

    train: NDArray[np.int64]
    test: NDArray[np.int64]
    tie_ranks: NDArray[np.int64]


class Splits:
    """This gives the splits of a problem.

    Given splits, folds, and splits by time or group are listed at the start. Any others are drawn
    on demand.

    Attributes:
        count: How many splits each subset is scored on.
        per_subset: Whether each subset draws splits of its own.
        is_wide: Whether orders of the columns are hashed, and not shuffled.
        stratified: Whether every test set has the same share of each of the target's strata.
        strata: What a drawn split takes its test rows from.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.settings = problem, problem.settings
        self.count = self.settings.scores_per_subset
        self.per_subset = self.settings.split == "per-subset"
        if self.per_subset and problem.row_groups is not None:
            raise FeatscapeError("grouped splits need split: shared")
        self.is_wide = problem.n > MAX_SHUFFLED_FEATURES
        self.stratified = self.settings.stratify or self.settings.loss.stratifies
        self._listed = problem.given_splits or self._list_splits()
        self.strata = self._make_strata()

    def get(self, repeat: int, subset: int = 0) -> Split:
        """Return the split of one repeat. The subset matters only if splits are per subset."""
        key = subset_key(subset)
        return Split(*self.rows(repeat, key), self.tie_ranks(repeat, key))

    def rows(self, repeat: int, key: int = 0) -> RowPair:
        """Return the training rows and the test rows of a repeat, for the subset with a key."""
        if self._listed:
            return self._listed[repeat]
        is_test = np.empty(len(self.problem.y), bool)
        seed, scratch = int(self.settings.seed), np.empty(len(is_test), np.int64)
        draw_test_rows(seed, self._own_key(key), repeat, self.strata, is_test, scratch)
        return (~is_test).nonzero()[0], is_test.nonzero()[0]

    def tie_ranks(self, repeat: int, key: int = 0) -> NDArray[np.int64]:
        """Return each column's rank in the tie order of a repeat, for the subset with a key."""
        ranks = np.arange(len(self.problem.feature_of))
        if self.settings.ties == "random":
            draw_tie_ranks(int(self.settings.seed), self._own_key(key), repeat, self.is_wide, ranks)
        return ranks

    def keys_of(self, members: NDArray[np.int64]) -> NDArray[np.uint64]:
        """Return the `subset_key` of each row of features, without making its index."""
        shifts = np.where(members == NO_FEATURE, -1, self.problem.n - 1 - members)
        prime, remainders = np.uint64(_KEY_PRIME), np.zeros(len(members), np.uint64)
        for terms in self._remainders_of_bits[shifts].T:
            # This is (remainders + terms) % prime, where the sum may pass 2**64.
            room = prime - terms
            remainders = np.where(remainders >= room, remainders - room, remainders + terms)
        fits = (shifts < _KEY_BITS).all(axis=1)
        remainders[fits] = self._remainders_of_bits[shifts[fits]].sum(axis=1)
        return remainders

    @cached_property
    def _remainders_of_bits(self) -> NDArray[np.uint64]:
        """The remainder of 2**shift by the key's prime for each feature's shift, and then a 0."""
        remainders = [1]
        for _ in range(self.problem.n - 1):
            remainders.append(2 * remainders[-1] % _KEY_PRIME)
        return np.array([*remainders, 0], np.uint64)

    def _own_key(self, key: int) -> np.uint64:
        """Return what a subset's split is drawn from. Shared splits are those of subset 0."""
        return np.uint64(key if self.per_subset else 0)

    @cached_property
    def most_rows(self) -> tuple[int, int]:
        """The most rows that any split trains on, and the most that any tests."""
        if self._listed:
            trains, tests = zip(*self._listed, strict=True)
            return max(map(len, trains)), max(map(len, tests))
        test_rows = int(self.strata.quotas.sum())
        return len(self.problem.y) - test_rows, test_rows

    @cached_property
    def test_rows(self) -> NDArray[np.int64]:
        """How many rows each repeat tests."""
        if self._listed:
            return np.array([len(test) for _, test in self._listed])
        return np.full(self.count, self.most_rows[1])

    @cached_property
    def units(self) -> Units:
        """The whole numbers in which the errors of these splits are counted and stored."""
        return Units(self)

    def sum_test_rows(self, repeat: int, keys: NDArray, values: NDArray) -> NDArray[np.int64]:
        """Add up `values[row, column]` over the test rows that each subset's key draws."""
        is_test = np.empty(len(self.problem.y), bool)
        sums = np.zeros((len(keys), values.shape[1]), np.int64)
        seed, values = int(self.settings.seed), np.ascontiguousarray(values)
        sum_test_rows(
            seed, keys, repeat, self.strata, is_test, np.empty(len(is_test), np.int64), values, sums
        )
        return sums

    def _make_strata(self) -> Strata:
        """Make the strata of the draws. Listed splits draw no rows, but only their tie orders."""
        rows = len(self.problem.y)
        share = 0 if self._listed else self.settings.test_size
        test_rows, skipped_draws = round(share * rows), len(self.problem.feature_of)
        if not self._listed and not 0 < test_rows < rows:
            raise FeatscapeError(
                f"too few rows: test_size {share} of {rows} rows leaves none to train on or none "
                "to test on"
            )
        if self.stratified:
            return stratify(self.problem.target.strata, share, skipped_draws)
        return Strata(np.arange(rows), np.array([0, rows]), np.array([test_rows]), skipped_draws)

    def _list_splits(self) -> list[RowPair] | None:
        """List the folds or the splits by time or group, or return None if splits are drawn."""
        problem = self.problem
        if problem.times is not None:
            return rolling_splits(problem)
        if self.settings.folds is None and problem.row_groups is None:
            return None
        splitter, strata = self._make_splitter(), problem.target.strata
        try:
            with warnings.catch_warnings():
                # Errors are pooled over the folds, so a class may well be missing from some.
                warnings.filterwarnings("ignore", "The least populated class")
                return [
                    pair
                    for _ in range(self.settings.repeats)
                    for pair in splitter.split(problem.X, strata, problem.row_groups)
                ]
        except ValueError as error:
            raise FeatscapeError(f"cannot split the rows: {error}") from error

    def _make_splitter(self) -> Any:
        """Make the scikit-learn splitter for one repeat. Each use of it draws new splits."""
        from sklearn import model_selection as sk

        folds, rng = self.settings.folds, np.random.RandomState(self.settings.seed)
        if folds is None:
            if self.settings.stratify:
                raise FeatscapeError("splits that are both grouped and stratified need folds")
            return sk.GroupShuffleSplit(1, test_size=self.settings.test_size, random_state=rng)
        if self.problem.row_groups is None:
            splitter_class = sk.StratifiedKFold if self.stratified else sk.KFold
        else:
            splitter_class = sk.StratifiedGroupKFold if self.stratified else sk.GroupKFold
        return splitter_class(folds, shuffle=True, random_state=rng)


def stratify(labels: NDArray, share: float, skipped_draws: int = 0) -> Strata:
    """Divide round(`share` x rows) test rows among the labels, by largest remainder."""
    sizes, test_rows = np.bincount(labels), round(share * len(labels))
    quotas, remainders = np.divmod(sizes * test_rows, len(labels))
    left_over = test_rows - quotas.sum()
    quotas[np.argsort(-remainders, kind="stable")[:left_over]] += 1
    starts = np.append(0, sizes.cumsum())
    return Strata(np.argsort(labels, kind="stable"), starts, quotas, skipped_draws)


def subset_key(subset: int) -> int:
    """Return the 64 bits that key a subset's draws: the subset itself, if it fits."""
    return subset if subset < 2**_KEY_BITS else subset % _KEY_PRIME


def subset_keys(subsets: NDArray) -> NDArray[np.uint64]:
    """Return the `subset_key` of each subset."""
    if subsets.dtype == object:
        return np.array([subset_key(subset) for subset in subsets], np.uint64)
    return np.array(subsets, np.uint64)
