"""Compute energy = error + epsilon x size, and integers that compare exactly as it does."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from featscape.core.epsilon import scaled_energy
from featscape.core.limits import MAX_FEATURES
from featscape.core.subsets import count_features, sizes_of

# A key above that of every solution.
WORST_KEY = np.iinfo(np.int64).max
# Two floats within this many units in the last place may stand for the same exact number.
ROUNDING_SLACK = 8
# A float holds the sum of two whole numbers exactly if both are below this.
_EXACT_BELOW = 2**52


def energy_value(
    totals: NDArray, sizes: ArrayLike, denominator: int, epsilon: Fraction
) -> NDArray[np.float64]:
    """Return the energies, as floats, of subsets with these pooled errors and sizes."""
    sizes = np.asarray(sizes, np.float64)
    largest_term = max(epsilon.numerator * MAX_FEATURES, epsilon.denominator) * denominator
    if largest_term >= _EXACT_BELOW:
        return totals / denominator + float(epsilon) * sizes
    # This way rounds only once, so that tied subsets show the same number.
    scaled = scaled_energy(totals.astype(np.float64), sizes, denominator, epsilon)
    return scaled / (epsilon.denominator * denominator)


def key_scaling(price: Fraction, max_size: int) -> tuple[int, NDArray[np.int64]]:
    """Return the `scale` and `penalties` for which count x scale + penalties[size] is a key.

    Keys are integers with the order and the ties of count + price x size.
    """
    # A subset of k features pays k x price. The whole part of that is added to its count. The
    # fractional part has at most max_size + 1 values, so its rank can stand in for it, and no
    # epsilon can make a key overflow.
    prices = [divmod(size * price, 1) for size in range(max_size + 1)]
    fractions = sorted({fraction for _, fraction in prices})
    scale = len(fractions)
    penalties = [whole * scale + fractions.index(fraction) for whole, fraction in prices]
    return scale, np.array(penalties)


@dataclass(frozen=True, eq=False)
class Energy:
    """An energy holds what is needed to compare any two subsets exactly, at one epsilon.

    Attributes:
        totals: Each subset's pooled count of errors, or a plain float.
        denominator: What a total is divided by to give an error. It is 1 for floats.
        epsilon: The price of one feature.
        with_empty: Whether subset 0 is a solution.
    """

    totals: NDArray
    denominator: int
    epsilon: Fraction
    with_empty: bool

    @property
    def n(self) -> int:
        """Return the number of features."""
        return count_features(len(self.totals))

    @property
    def first_solution(self) -> int:
        """Return the lowest index that is a solution."""
        return 0 if self.with_empty else 1

    @property
    def solutions(self) -> int:
        """Return the number of solutions."""
        return len(self.totals) - self.first_solution

    @property
    def has_floats(self) -> bool:
        """Tell whether the totals are plain floats, and not counts."""
        return self.totals.dtype.kind == "f"

    def error(self, subsets: NDArray) -> NDArray[np.float64]:
        """Return the errors of some subsets."""
        return self.totals[subsets] / self.denominator

    def value(self, subsets: NDArray) -> NDArray[np.float64]:
        """Return the energies of some subsets as floats, to show and not to compare."""
        return energy_value(self.totals[subsets], sizes_of(subsets), self.denominator, self.epsilon)

    def exact(self, subset: int) -> Fraction:
        """Return a subset's exact energy. A float counts as the decimal that it prints as."""
        return self._exact(self.totals[subset], subset.bit_count())

    def _exact(self, total: np.number, size: int) -> Fraction:
        scaled = scaled_energy(Fraction(str(total)), Fraction(size), self.denominator, self.epsilon)
        return scaled / (self.denominator * self.epsilon.denominator)

    @cached_property
    def counts(self) -> NDArray:
        """Return whole numbers that compare as the energies do, once each feature adds `price`."""
        return self._rank_floats() if self.has_floats else self.totals

    @cached_property
    def highest(self) -> int:
        """Return the highest of the `counts`."""
        return int(self.counts.max())

    @cached_property
    def price(self) -> Fraction:
        """Return what one feature adds to a subset's count."""
        if self.has_floats:  # their ranks include epsilon already
            return Fraction(0)
        # A price above every difference of counts orders the subsets as any higher one does.
        return min(self.epsilon * self.denominator, Fraction(self.highest + 1))

    @cached_property
    def scaling(self) -> tuple[int, NDArray[np.int64]]:
        """Return the `scale` and `penalties` in key = count x scale + penalties[size]."""
        return key_scaling(self.price, self.n)

    def keys(self, subsets: NDArray) -> NDArray[np.int64]:
        """Return integers with the order and the ties of the exact energies.

        An empty subset that is no solution gets `WORST_KEY`.
        """
        scale, penalties = self.scaling
        sizes = np.bitwise_count(subsets)
        keys = self.counts[subsets].astype(np.int64) * scale + penalties.take(sizes)
        if not self.with_empty:
            keys[subsets == 0] = WORST_KEY
        return keys

    def _rank_floats(self) -> NDArray[np.int64]:
        """Rank the subsets by exact energy, where the totals are floats."""
        values, value_of_subset = np.unique(self.totals, return_inverse=True)
        if self.epsilon == 0:
            return value_of_subset
        # Each distinct pair of a value and a size is ranked once.
        subset_sizes = np.bitwise_count(np.arange(len(self.totals)))
        codes = value_of_subset * (self.n + 1) + subset_sizes
        pairs, pair_of_subset = np.unique(codes, return_inverse=True)
        value, size = values[pairs // (self.n + 1)], pairs % (self.n + 1)
        rounded = value + float(self.epsilon) * size
        order = np.argsort(rounded)
        ranks = np.empty(len(order), np.int64)
        ranks[order] = np.arange(len(order))

        # Floats settle all but near ties. Each group of those is settled as fractions.
        slack = ROUNDING_SLACK * np.spacing(np.abs(values).max() + float(self.epsilon) * self.n)
        starts = np.r_[0, np.flatnonzero(np.diff(rounded[order]) > slack) + 1, len(order)]
        for group in np.flatnonzero(np.diff(starts) > 1):
            tied = order[starts[group] : starts[group + 1]]
            exact = [self._exact(value[pair], int(size[pair])) for pair in tied]
            rank_in_group = {energy: rank for rank, energy in enumerate(sorted(set(exact)))}
            ranks[tied] = [starts[group] + rank_in_group[energy] for energy in exact]
        return ranks[pair_of_subset]

    def describe(self, subsets: NDArray) -> dict[str, NDArray]:
        """Return the columns `subset`, `size`, `error` and `energy` for some subsets."""
        return {
            "subset": subsets,
            "size": sizes_of(subsets),
            "error": self.error(subsets),
            "energy": self.value(subsets),
        }
