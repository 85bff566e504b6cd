"""Keep the best few of a long stream of subsets."""

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.energy import WORST_KEY


class Leaders:
    """Leaders are the `limit` subsets with the lowest keys. Of equal keys, the earlier one leads.

    Not many more than twice the limit are held at a time.

    Attributes:
        key_to_beat: A later subset can lead only if its key is below this.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._keys: list[NDArray] = [np.empty(0, np.int64)]
        self._subsets: list[NDArray] = [np.empty(0, np.int64)]
        self._held = 0
        self.key_to_beat = WORST_KEY

    def add(self, keys: NDArray, subsets: NDArray) -> None:
        """Take in some more subsets with their keys."""
        is_candidate = keys < self.key_to_beat
        if not is_candidate.any():
            return
        self._keys.append(keys[is_candidate])
        self._subsets.append(subsets[is_candidate])
        self._held += len(self._keys[-1])
        if self._held > 2 * self._limit:
            best_keys, best_subsets = self.best()
            self._keys, self._subsets, self._held = [best_keys], [best_subsets], len(best_keys)
            self.key_to_beat = best_keys[-1]

    def best(self) -> tuple[NDArray, NDArray[np.int64]]:
        """Return the keys of the leaders and the leaders, best first."""
        keys, subsets = np.concatenate(self._keys), np.concatenate(self._subsets)
        order = np.argsort(keys, kind="stable")[: self._limit]
        return keys[order], subsets[order]
