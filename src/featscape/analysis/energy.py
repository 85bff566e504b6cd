"""Energy = error + epsilon x size, and integers that compare exactly as it does."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from featscape.subsets import BLOCK, blocks

# Up to here keys are always int64, so that one compiled version serves every landscape.
_ROOMY = 2**24


def pool_rates(rates: NDArray) -> NDArray:
    """The mean over the repeats, sorted first so that the same rates in another order still tie."""
    return np.sort(rates, axis=0).mean(axis=0)


@dataclass(frozen=True, eq=False)
class Energy:
    """The energy of every subset, whose error is `totals[subset] / denominator`.

    `totals` holds counts, or plain floats with a denominator of 1. `with_empty` says whether
    subset 0 is a solution.
    """

    totals: NDArray
    denominator: int
    epsilon: Fraction
    with_empty: bool

    @property
    def n(self) -> int:
        return len(self.totals).bit_length() - 1

    def error(self, subsets: NDArray) -> NDArray[np.float64]:
        return self.totals[subsets] / self.denominator

    def value(self, subsets: NDArray) -> NDArray[np.float64]:
        """Energies as floats, to show and not to compare."""
        sizes = np.bitwise_count(subsets).astype(np.float64)
        price, scale = self.epsilon.as_integer_ratio()
        if max(price * self.n, scale) * self.denominator >= 2**52:
            return self.error(subsets) + float(self.epsilon) * sizes
        # One rounding only, so that tied subsets show the same number.
        numerators = self.totals[subsets] * float(scale) + sizes * (price * self.denominator)
        return numerators / (scale * self.denominator)

    def keys(self) -> NDArray:
        """An integer per subset, with the order and the ties of the exact energies.

        Where the empty subset is no solution, its key is above all others.
        """
        keys = self._rank_floats() if self.totals.dtype.kind == "f" else self._scale_counts()
        if not self.with_empty:
            keys[0] = np.iinfo(keys.dtype).max
        return keys

    def _scale_counts(self) -> NDArray:
        # In counts, a subset of k features pays k x price. The whole part of that is added to
        # its total. The fractional part has at most n + 1 values, so its rank can stand in for
        # it, and no epsilon can make a key overflow.
        n, highest = self.n, int(self.totals.max())
        price = min(self.epsilon * self.denominator, Fraction(highest + 1))
        remainders = sorted({k * price % 1 for k in range(n + 1)})
        scale = len(remainders)
        penalties = [
            math.floor(k * price) * scale + remainders.index(k * price % 1) for k in range(n + 1)
        ]
        ceiling = highest * scale + penalties[-1] + 1
        dtype = np.int64 if len(self.totals) <= _ROOMY else np.min_scalar_type(ceiling)
        penalty = np.array(penalties, dtype)
        keys = np.empty(len(self.totals), dtype)
        sizes_within = np.bitwise_count(np.arange(min(len(keys), BLOCK)))
        for block in blocks(len(keys)):
            keys[block] = self.totals[block]
            keys[block] *= scale
            keys[block] += penalty[block.start.bit_count() :].take(sizes_within)
        return keys

    def _rank_floats(self) -> NDArray[np.int64]:
        values, keys = np.unique(self.totals, return_inverse=True)
        if self.epsilon == 0:
            return keys
        sizes = np.bitwise_count(np.arange(len(keys)))
        pairs, keys = np.unique(keys * (self.n + 1) + sizes, return_inverse=True)
        value, size = values[pairs // (self.n + 1)], pairs % (self.n + 1)
        rough = value + float(self.epsilon) * size
        order = np.argsort(rough)
        ranks = np.empty(len(order), np.int64)
        ranks[order] = np.arange(len(order))
        # Floats settle all but near ties. Those are settled as fractions, each value being
        # the decimal that it prints as.
        slack = 8 * np.spacing(np.abs(values).max() + float(self.epsilon) * self.n)
        edges = np.r_[0, np.flatnonzero(np.diff(rough[order]) > slack) + 1, len(order)]
        for run in np.flatnonzero(np.diff(edges) > 1):
            tied = order[edges[run] : edges[run + 1]]
            exact = [Fraction(str(value[i])) + self.epsilon * int(size[i]) for i in tied]
            place = {energy: rank for rank, energy in enumerate(sorted(set(exact)))}
            ranks[tied] = [edges[run] + place[energy] for energy in exact]
        return ranks[keys]
