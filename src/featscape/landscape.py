"""The errors of all 2**n subsets, and the questions to ask of them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from featscape.analysis.energy import Energy
from featscape.analysis.survey import Survey
from featscape.analysis.surveying import take_survey
from featscape.analysis.terrain import Terrain
from featscape.analysis.transitions import build_network
from featscape.epsilon import EpsilonLike, parse_epsilon
from featscape.errors import FeatscapeError
from featscape.subsets import bitstring, default_names, features_of

if TYPE_CHECKING:
    import networkx as nx


class Landscape:
    """Made by `evaluate`, `open` or `Landscape.from_values`.

    `errors[repeat, subset]` counts the misclassified rows out of `test_sizes[repeat]`. A
    landscape of plain values has floats there, and no test sizes. `with_empty` says whether
    subset 0 is a solution, and `info` how the errors came about.
    """

    def __init__(
        self,
        errors: NDArray,
        test_sizes: ArrayLike | None,
        feature_names: Sequence[str] | None = None,
        *,
        with_empty: bool = False,
        info: Mapping[str, Any] | None = None,
    ) -> None:
        self.errors = errors
        self.test_sizes = None if test_sizes is None else np.asarray(test_sizes, np.int64)
        self.n = errors.shape[1].bit_length() - 1
        self.feature_names = default_names(self.n) if feature_names is None else list(feature_names)
        if len(self.feature_names) != self.n:
            raise FeatscapeError(
                f"feature_names has {len(self.feature_names)} names for {self.n} features"
            )
        self.with_empty = with_empty
        self.info = dict(info or {})
        self._terrain: Terrain | None = None

    @classmethod
    def from_values(
        cls, values: ArrayLike, feature_names: Sequence[str] | None = None
    ) -> "Landscape":
        """A landscape of 2**n numbers to minimise, in which subset 0 is a solution too."""
        given = np.asarray(values)
        if given.ndim != 1 or len(given) < 2 or len(given).bit_count() != 1:
            raise FeatscapeError(
                f"values must be a flat list of 2, 4, 8, ... numbers; its shape is {given.shape}"
            )
        floats = given.astype(np.float64)
        if not np.isfinite(floats).all():
            at = np.flatnonzero(~np.isfinite(floats))[0]
            raise FeatscapeError(f"values must be finite, but values[{at}] is {floats[at]}")
        if given.dtype.kind in "iu" and (floats.astype(given.dtype) != given).any():
            raise FeatscapeError("values has integers beyond 2**53, which floats cannot tell apart")
        return cls(floats[np.newaxis], None, feature_names, with_empty=True)

    def __repr__(self) -> str:
        return f"<Landscape of {self.n} features, {len(self.errors)} repeat(s)>"

    @cached_property
    def totals(self) -> NDArray:
        """Each subset's errors, pooled over the repeats. Divide by `denominator` for a rate."""
        if len(self.errors) == 1:
            return self.errors[0]
        if self.test_sizes is None:
            # Sorted, so that the same values in another order still tie.
            return np.sort(self.errors, axis=0).mean(axis=0)
        return self.errors.sum(axis=0, dtype=np.min_scalar_type(self.denominator))

    @property
    def denominator(self) -> int:
        return 1 if self.test_sizes is None else int(self.test_sizes.sum())

    def energy(self, epsilon: EpsilonLike = 0) -> Energy:
        return Energy(self.totals, self.denominator, parse_epsilon(epsilon), self.with_empty)

    def terrain(self, epsilon: EpsilonLike = 0) -> Terrain:
        """Optima and basins as flat arrays. The last one asked for is kept."""
        if self._terrain is None or self._terrain.energy.epsilon != parse_epsilon(epsilon):
            self._terrain = None  # so that two are never in memory together
            self._terrain = Terrain(self.energy(epsilon))
        return self._terrain

    def counts(self, epsilon: EpsilonLike = 0) -> dict[str, int]:
        """How many `local_optima`, `global_optima`, `strict_optima` and `plateaus` there are."""
        return self.terrain(epsilon).counts()

    def optima(self, epsilon: EpsilonLike = 0, limit: int | None = None) -> pd.DataFrame:
        """The local optima, or the `limit` best: by energy, then fewest features, then index."""
        if limit is not None and limit < 1:
            raise FeatscapeError(f"limit must be 1 or more, not {limit}")
        terrain = self.terrain(epsilon)
        return self.named(pd.DataFrame(terrain.describe(terrain.best(limit))))

    def lon(
        self,
        epsilon: EpsilonLike = 0,
        edges: str = "basin",
        distance: int | None = None,
        max_nodes: int | None = None,
    ) -> "nx.DiGraph":
        """The local optima network, with `basin`, `near` or `escape` edges.

        `distance` defaults to 3 for `near` and 2 for `escape`. `max_nodes` keeps only the best
        optima, and leaves the weights as they are.
        """
        network = build_network(self.terrain(epsilon), edges, distance, max_nodes)
        return network.to_networkx(self.feature_names)

    def survey(self, epsilon: EpsilonLike = 0, **bounds: int) -> Survey:
        """What the figures are drawn from. `bounds` are those of `take_survey`."""
        return take_survey(self.energy(epsilon), self.feature_names, **bounds)

    def named(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table` with the `bits` and `features` of its `subset` column beside that column."""
        subsets, after = table["subset"].tolist(), list(table.columns).index("subset") + 1
        table = table.copy()
        table.insert(after, "bits", [bitstring(subset, self.n) for subset in subsets])
        names = [features_of(subset, self.feature_names) for subset in subsets]
        table.insert(after + 1, "features", pd.Series(names, table.index, dtype=object))
        return table
