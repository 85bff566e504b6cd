"""Find the features that help alone or only together, and tabulate the pairs among them.

A pair's *gain* is the error of the better of its two features alone, less the pair's own.
"""

from collections.abc import Callable
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.leaders import Leaders
from featscape.core import subsets
from featscape.core.passes import by_block
from featscape.core.spaces import UpToSize

# It returns the totals of some ids of the space `UpToSize(n, 2)`.
ReadTotals = Callable[[slice | NDArray], NDArray]


def best_features(n: int, read: ReadTotals, count: int) -> NDArray[np.int64]:
    """Return the positions of `count` features, by their errors alone.

    They are taken in turns: the two that are best alone, then the pair with the greatest gain,
    then the next two, and so on. The pairs alone would miss good features that are alike.
    """
    space = UpToSize(n, 2)
    by_bit = read(slice(1, n + 1)).astype(np.float64)

    def losses_in(high_bits: slice) -> tuple[NDArray, NDArray]:
        """Return the negated gains and the ids of the pairs whose first feature has these bits."""
        start, stop = space.starts[2] + space.binomials[2, [high_bits.start, high_bits.stop]]
        bits = range(high_bits.start, high_bits.stop)
        better_alone = np.concatenate([np.minimum(by_bit[bit], by_bit[:bit]) for bit in bits])
        if start == stop:
            return better_alone, np.arange(0)
        return read(slice(int(start), int(stop))) - better_alone, np.arange(start, stop)

    leaders = Leaders(count)
    for losses, ids in by_block(losses_in, n, max(1, subsets.BLOCK // n)):
        leaders.add(losses, ids)
    losses, ids = leaders.best()
    together = space.members(ids[losses < 0]).tolist()
    alone = np.argsort(by_bit[::-1], kind="stable").tolist()
    alone_in_twos = [alone[place : place + 2] for place in range(0, count, 2)]

    chosen: set[int] = set()
    none: list[int] = []
    for two_alone, pair in zip_longest(alone_in_twos, together, fillvalue=none):
        for group in [[feature] for feature in two_alone] + [pair]:
            if len(chosen.union(group)) <= count:  # half of a pair would show nothing
                chosen.update(group)
    return np.array([feature for feature in alone if feature in chosen])


def tabulate_pairs(
    n: int, read: ReadTotals, denominator: int, features: NDArray
) -> dict[str, NDArray]:
    """Return the columns of a table with a row for each two of some features, in their order."""
    space = UpToSize(n, 2)
    first, second = (features[places] for places in np.triu_indices(len(features), 1))
    first_alone, second_alone, together = (
        read(space.ids_of_members(np.sort(members))).astype(np.float64)
        for members in (np.c_[first], np.c_[second], np.c_[first, second])
    )
    return {
        "first": first,
        "second": second,
        "first_error": first_alone / denominator,
        "second_error": second_alone / denominator,
        "error": together / denominator,
        "gain": (np.minimum(first_alone, second_alone) - together) / denominator,
    }
