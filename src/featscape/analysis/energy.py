"""Energy = error + epsilon x size, and integers that compare exactly as it does."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featscape.core.epsilon import scaled_energy
from featscape.core.limits import MAX_FEATURES


def energy_value(totals: Any, subsets: Any, denominator: int, epsilon: Fraction) -> Any:
    sizes, (price, scale) = np.bitwise_count(subsets).astype(np.float64), epsilon.as_integer_ratio()
    if max(price * MAX_FEATURES, scale) * denominator >= 2**52:
        return totals / denominator + float(epsilon) * sizes
    # One rounding only, so that tied subsets show the same number.
    return scaled_energy(totals.astype(np.float64), sizes, denominator, epsilon) / (
        scale * denominator
    )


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
        return energy_value(self.totals[subsets], subsets, self.denominator, self.epsilon)

    def exact(self, subset: int) -> Fraction:
        """A float counts as the decimal that it prints as."""
        return self._exact(self.totals[subset], subset.bit_count())

    def _exact(self, total: Any, size: int) -> Fraction:
        scaled = scaled_energy(Fraction(str(total)), size, self.denominator, self.epsilon)
        return scaled / (self.denominator * self.epsilon.denominator)

    @cached_property
    def counts(self) -> NDArray:
        """Whole numbers that compare as the energies do, once each feature has paid `price`."""
        return self._rank_floats() if self.totals.dtype.kind == "f" else self.totals

    @cached_property
    def highest(self) -> int:
        """No count is larger."""
        return int(self.counts.max())

    @cached_property
    def price(self) -> Fraction:
        """Of a feature, in counts. One above any difference of counts is as good as more."""
        if self.totals.dtype.kind == "f":
            return Fraction(0)
        return min(self.epsilon * self.denominator, Fraction(self.highest + 1))

    @cached_property
    def scaling(self) -> tuple[int, NDArray[np.int64]]:
        """A key is a count times this number, plus the entry for its subset's size."""
        # A subset of k features pays k x price. The whole part of that is added to its count. The
        # fractional part has at most n + 1 values, so its rank can stand in for it, and no epsilon
        # can make a key overflow.
        prices = [divmod(size * self.price, 1) for size in range(self.n + 1)]
        rests = sorted({rest for _, rest in prices})
        return len(rests), np.array(
            [whole * len(rests) + rests.index(rest) for whole, rest in prices]
        )

    def keys(self, subsets: NDArray) -> NDArray[np.int64]:
        """Integers with the order and the ties of the exact energies. No solution is the worst."""
        scale, penalties = self.scaling
        keys = self.counts[subsets].astype(np.int64) * scale + penalties.take(
            np.bitwise_count(subsets)
        )
        if not self.with_empty:
            keys[subsets == 0] = np.iinfo(np.int64).max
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
