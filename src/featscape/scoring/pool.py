"""Score a control that is too large for a fit of each subset, by drawing from a pool of fits."""

import threading

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import kernel
from featscape.scoring.draws import child_state, random_below
from featscape.scoring.scorer import Scorer
from featscape.scoring.splits import subset_keys


class PooledScorer(Scorer):
    """A pooled scorer gives each subset the error of a fit that it draws from a seeded pool.

    The pool is the fits that `scorer` makes for subsets 1 to `size`. Subset 0 keeps its own error.
    """

    def __init__(self, scorer: Scorer, size: int) -> None:
        super().__init__(scorer.problem)
        self.fitter = scorer
        self._size = size
        self._pools: dict[int, NDArray] = {}
        self._lock = threading.Lock()

    def score(self, subsets: NDArray, repeats: range | None = None) -> NDArray:
        """Return the errors that `subsets` draw from the pool of each repeat."""
        return self._draw(subset_keys(subsets), repeats or range(self.splits.count))

    def score_members(self, members: NDArray[np.int64], repeats: range) -> NDArray:
        """Return the errors that some rows of features draw from the pool of each repeat."""
        return self._draw(self.splits.keys_of(members), repeats)

    def predict(self, subset: int, repeat: int = 0) -> NDArray:
        """Raise `NotImplementedError`, since no model is fitted for the subset."""
        raise NotImplementedError("a subset that draws from a pool has no model of its own")

    def _pool(self, repeat: int) -> NDArray:
        """Return the errors of subsets 0 to `size` in a repeat, fitting them at the first call."""
        with self._lock:
            if repeat not in self._pools:
                subsets = np.arange(self._size + 1)
                self._pools[repeat] = self.fitter.score(subsets, range(repeat, repeat + 1))[0]
        return self._pools[repeat]

    def _draw(self, keys: NDArray[np.uint64], repeats: range) -> NDArray:
        """Return the error that each subset's key draws in each repeat."""
        errors = np.empty((len(repeats), len(keys)), self.dtype)
        picks = np.empty(len(keys), np.int64)
        for row, repeat in enumerate(repeats):
            _draw_picks(self.problem.settings.seed, repeat, keys, self._size, picks)
            errors[row] = self._pool(repeat)[picks]
        return errors


@kernel
def _draw_picks(seed: int, repeat: int, keys: NDArray, size: int, picks: NDArray) -> None:
    """Fill `picks` with a number from 1 to `size` for each subset's key, and with 0 for key 0."""
    repeat_state = child_state(np.uint64(seed), repeat)
    for index in range(len(keys)):
        if keys[index] == 0:
            picks[index] = 0
        else:
            subset_state = child_state(repeat_state, int(np.int64(keys[index])))
            picks[index] = 1 + random_below(subset_state, size)
