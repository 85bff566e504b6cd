"""Energy = error + epsilon x size, and integers that compare exactly as it does."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featscape.core.epsilon import scaled_energy
from featscape.core.subsets import BLOCK, blocks

# Up to here keys are always int64, so that one compiled version serves every landscape.
_ROOMY = 2**24


def pool_repeats(errors: Any, test_sizes: NDArray | None) -> NDArray:
    """Each subset's summed counts, or its mean rate where there are no `test_sizes`.

    `errors` is read a block at a time, so it may be a store's dataset.
    """
    if len(errors) == 1:
        return errors[0]
    dtype = np.float64 if test_sizes is None else np.min_scalar_type(int(np.sum(test_sizes)))
    totals = np.empty(errors.shape[1], dtype)
    for block in blocks(len(totals), max(16, 16 * BLOCK >> len(errors).bit_length())):
        if test_sizes is None:
            # Sorted first, so that the same rates in another order still tie.
            totals[block] = np.sort(errors[:, block], axis=0).mean(axis=0)
        else:
            errors[:, block].sum(0, totals.dtype, out=totals[block])
    return totals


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
        totals = self.totals[subsets].astype(np.float64)
        scaled = scaled_energy(totals, sizes, self.denominator, self.epsilon)
        return scaled / (scale * self.denominator)

    def exact(self, subset: int) -> Fraction:
        """A float counts as the decimal that it prints as."""
        return self._exact(self.totals[subset], subset.bit_count())

    def _exact(self, total: Any, size: int) -> Fraction:
        scaled = scaled_energy(Fraction(str(total)), size, self.denominator, self.epsilon)
        return scaled / (self.denominator * self.epsilon.denominator)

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
        capped = min(self.epsilon, Fraction(highest + 1, self.denominator))
        prices = [
            divmod(scaled_energy(0, size, self.denominator, capped), capped.denominator)
            for size in range(n + 1)
        ]
        remainders = sorted({remainder for _, remainder in prices})
        scale = len(remainders)
        penalties = [whole * scale + remainders.index(remainder) for whole, remainder in prices]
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
        # Floats settle all but near ties. Those are settled as fractions.
        slack = 8 * np.spacing(np.abs(values).max() + float(self.epsilon) * self.n)
        edges = np.r_[0, np.flatnonzero(np.diff(rough[order]) > slack) + 1, len(order)]
        for run in np.flatnonzero(np.diff(edges) > 1):
            tied = order[edges[run] : edges[run + 1]]
            exact = [self._exact(value[i], int(size[i])) for i in tied]
            place = {energy: rank for rank, energy in enumerate(sorted(set(exact)))}
            ranks[tied] = [edges[run] + place[energy] for energy in exact]
        return ranks[keys]
