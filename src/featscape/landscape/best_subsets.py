"""Find the best subsets of a landscape, with no search for its local optima."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.analysis import front
from featscape.analysis.listing import max_listed
from featscape.analysis.pairs import ReadTotals, best_features, tabulate_pairs
from featscape.core.epsilon import EpsilonLike, parse_epsilon, scaled_energy
from featscape.core.errors import FeatscapeError, require_whole
from featscape.core.lookup import as_indices
from featscape.core.spaces import UpToSize
from featscape.core.subsets import (
    all_printable,
    positions_of,
    printable,
)
from featscape.landscape.scored_space import ScoredSpace

# A table of pairs is of so many features, by default and at most.
PAIRED_FEATURES = 20
_MAX_PAIRED_FEATURES = 1000


class BestSubsets(ScoredSpace):
    """This part of a `Landscape` finds its best subsets and the best of each size."""

    def best(self, epsilon: EpsilonLike = 0, limit: int = 10) -> pd.DataFrame:
        """List the best subsets, whether they are local optima or not.

        Args:
            epsilon: The price of one feature.
            limit: How many to list.

        Returns:
            The columns `subset`, `bits`, `features`, `size`, `error` and `energy`, by energy, then
                fewest features, then index.

        Raises:
            FeatscapeError: If `limit` is below 1, or more than a table may list.
        """
        require_whole("limit", limit, 1, max_listed(self.n))
        if not isinstance(self.space, UpToSize):
            return self._table(front.lowest_of_cube(self.energy_at(epsilon), limit), epsilon)
        by_size = list(front.lowest_of_each_size(self.space, self.totals_of, limit))
        totals, ids = np.hstack(by_size if self.with_empty else by_size[1:])
        # As Python's integers, they cannot overflow.
        totals, sizes = totals.astype(object), self.space.sizes(ids).astype(object)
        energies = scaled_energy(totals, sizes, self.denominator, parse_epsilon(epsilon))
        return self._table(ids[np.argsort(energies, kind="stable")[:limit]], epsilon)

    def best_subset(self, epsilon: EpsilonLike = 0) -> int:
        """Find the subset with the lowest energy, with no search for the other optima.

        Args:
            epsilon: The price of one feature.

        Returns:
            The index of the first row of `optima`.
        """
        energies = self._lowest_energies(epsilon)
        return printable(self._best_by_size["subset"].iloc[energies.index(min(energies))], self.n)

    def is_certified(self, epsilon: EpsilonLike = 0) -> bool:
        """Tell whether `best_subset` is proven to be the global optimum among all 2**n subsets.

        No error is negative, so a subset beyond the cap has an energy of at least epsilon x
        (`max_size` + 1). The best is certified if that exceeds its energy.

        Args:
            epsilon: The price of one feature.

        Returns:
            Whether it is. With no cap, it always is.
        """
        threshold = self.certified_above
        return threshold is None or parse_epsilon(epsilon) > threshold

    @property
    def certified_above(self) -> Fraction | None:
        """Return the epsilon above which `is_certified` holds, or None if there is no cap."""
        if not self.is_capped:
            return None
        beyond_cap = self.space.max_size + 1
        return min(error / (beyond_cap - size) for size, error in self._lowest_errors.items())

    def best_by_size(self) -> pd.DataFrame:
        """Find the subset with the lowest error of each size.

        Returns:
            A row for each size, with its first best subset. `ties` counts the subsets of that size
                and error, and `is_pareto` says whether every smaller size has a higher error.
        """
        return self.named(self._best_by_size)

    def pareto_front(self) -> pd.DataFrame:
        """Find the best trade-offs between error and size.

        Returns:
            The rows of `best_by_size` whose error is below that of every smaller size.
        """
        best = self.best_by_size()
        return best[best["is_pareto"]].drop(columns="is_pareto").reset_index(drop=True)

    def global_path(self) -> pd.DataFrame:
        """List the global optima as epsilon rises.

        Returns:
            The rows of `best_by_size` that are ever globally optimal, each from epsilon `low` to
                `high` inclusive.
        """
        return self.named(front.global_path(self._best_by_size, self._lowest_errors))

    @cached_property
    def _front(self) -> front.BestOfEachSize:
        if isinstance(self.space, UpToSize):
            return front.best_up_to_size(self.space, self.totals_of)
        return front.best_among_all(self.energy_at().counts)

    @cached_property
    def _best_by_size(self) -> pd.DataFrame:
        sizes = np.arange(0 if self.with_empty else 1, self.space.max_size + 1)
        ids = self._front.first[sizes]
        subsets = all_printable(self.space.subsets(ids), self.n)
        return pd.DataFrame(
            {
                "subset": pd.Series(subsets, dtype=subsets.dtype),
                "size": sizes,
                "error": self.totals_of(ids) / self.denominator,
                "ties": self._front.ties[sizes],
                "is_pareto": front.is_pareto(self._front.lowest[sizes]),
            }
        )

    @cached_property
    def _lowest_errors(self) -> dict[int, Fraction]:
        """Return each size's lowest error exactly. A float counts as the decimal it prints as."""
        sizes = self._best_by_size["size"].tolist()
        totals = self.totals_of(self._front.first[sizes])
        return {
            size: Fraction(str(total)) / self.denominator
            for size, total in zip(sizes, totals, strict=True)
        }

    def _lowest_energies(self, epsilon: EpsilonLike) -> list[Fraction]:
        """Return the exact energy of each row of `best_by_size`."""
        price = parse_epsilon(epsilon)
        return [error + price * size for size, error in self._lowest_errors.items()]

    def pairs(self, features: int | Iterable[str] = PAIRED_FEATURES) -> pd.DataFrame:
        """Tabulate the pairs among the best features, to show which help only together.

        Args:
            features: The names of the features, or how many to choose, up to 1,000. They are
                chosen in turns: the two that are best alone, then the pair with the greatest gain.

        Returns:
            A row for each pair, with the names of its `first` and `second` feature, their
                `first_error` and `second_error` alone, and the pair's `error`. Its `gain` is the
                lower of the first two errors less the third. Features come by their errors alone.

        Raises:
            FeatscapeError: If no pairs were scored, or the features are unknown or too few.
        """
        table = pd.DataFrame(self._pair_columns(features))
        names = np.array(self.feature_names, object)
        return table.assign(first=names[table["first"]], second=names[table["second"]])

    def _pair_columns(self, features: int | Iterable[str]) -> dict[str, NDArray]:
        """Return the columns of `pairs`, with the features as positions."""
        if self.space.max_size < 2:
            raise FeatscapeError("this landscape has no pairs; it needs a max_size of 2 or more")
        read: ReadTotals = self.totals_of
        if not self.is_capped:
            pair_space = UpToSize(self.n, 2)
            read = self.totals_of(pair_space.subsets(np.arange(pair_space.size))).__getitem__
        if isinstance(features, Iterable):
            named = as_indices(features, self.feature_names)
            if not isinstance(named, int):
                raise FeatscapeError("features must be a number, or a list of names")
            require_whole("the number of features", named.bit_count(), 2, _MAX_PAIRED_FEATURES)
            positions = np.array(positions_of(named, self.n))
            # The single features have ids from 1, with the last feature first.
            positions = positions[np.argsort(read(self.n - positions), kind="stable")]
        else:
            require_whole("features", features, 2, _MAX_PAIRED_FEATURES)
            positions = best_features(self.n, read, features)
        return tabulate_pairs(self.n, read, self.denominator, positions)
