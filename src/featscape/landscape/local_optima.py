"""Find the local optima of a landscape, their basins and their networks."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cached_property, partial
from typing import TYPE_CHECKING

import pandas as pd
from numpy.typing import NDArray

from featscape.analysis import NEIGHBOURHOODS
from featscape.analysis.epsilon_intervals import (
    Sweep,
    count_by_epsilon,
    list_intervals,
    sweep_cube,
    sweep_layers,
)
from featscape.analysis.layered.capped_survey import survey_capped
from featscape.analysis.layered.layered_terrain import LayeredTerrain
from featscape.analysis.layered.layers import CubeLayers, Layers
from featscape.analysis.layered.swap_terrain import SwapTerrain
from featscape.analysis.listing import refuse_long_list
from featscape.analysis.moves import best_moves
from featscape.analysis.survey import Bounds, Survey
from featscape.analysis.surveying import take_survey
from featscape.analysis.terrain import Terrain
from featscape.analysis.transitions import build_network
from featscape.core.epsilon import EpsilonLike, parse_epsilon, parse_epsilons
from featscape.core.errors import FeatscapeError
from featscape.core.spaces import UpToSize
from featscape.core.subsets import blocks
from featscape.landscape.best_subsets import PAIRED_FEATURES, BestSubsets
from featscape.landscape.scored_space import check_limit

if TYPE_CHECKING:
    import networkx as nx


class LocalOptima(BestSubsets):
    """This part of a `Landscape` finds its local optima, at one epsilon or at all."""

    _terrain: Terrain | LayeredTerrain | None = None

    def terrain(
        self, epsilon: EpsilonLike = 0, neighbourhood: str = "flip"
    ) -> Terrain | LayeredTerrain:
        """Find each subset's best move, from which the optima and basins follow.

        Args:
            epsilon: The price of one feature.
            neighbourhood: `flip` to add or drop one feature, or `swap` to exchange one as well.

        Returns:
            The terrain. The last one is kept, so further questions at that epsilon are quick.

        Raises:
            FeatscapeError: If the neighbourhood is unknown, or the terrain would not fit in memory.
        """
        check_neighbourhood(neighbourhood)
        wanted = (parse_epsilon(epsilon), neighbourhood)
        if self._terrain is None or (self._terrain.epsilon, self._terrain.neighbourhood) != wanted:
            self._terrain = None  # so that two are never in memory together
            self._terrain = self._new_terrain(*wanted)
        return self._terrain

    def _new_terrain(self, epsilon: Fraction, neighbourhood: str) -> Terrain | LayeredTerrain:
        if self.is_capped:
            return LayeredTerrain(self._capped_layers, epsilon, self.denominator, neighbourhood)
        energy = self.energy_at(epsilon)
        if neighbourhood == "flip":
            return Terrain(energy)
        if energy.has_floats:  # their counts are ranks, which depend on epsilon
            return SwapTerrain(energy, CubeLayers(energy.counts, self.with_empty))
        return SwapTerrain(energy, self._cube_layers)

    def _whole_terrain(self, analysis: str, epsilon: EpsilonLike, neighbourhood: str) -> Terrain:
        """Return the terrain for an analysis that needs every subset."""
        self._require_cube(analysis)
        terrain = self.terrain(epsilon, neighbourhood)
        assert isinstance(terrain, Terrain)
        return terrain

    def _best_moves(self, epsilon: EpsilonLike, neighbourhood: str) -> NDArray:
        """Return the moves of a cube's terrain, and keep neither it nor its layers in memory."""
        check_neighbourhood(neighbourhood)
        energy = self.energy_at(epsilon)
        if neighbourhood == "flip":
            return best_moves(energy)
        return SwapTerrain(energy, CubeLayers(energy.counts, self.with_empty)).moves

    @cached_property
    def _cube_layers(self) -> CubeLayers:
        return CubeLayers(self.energy_at().counts, self.with_empty)

    @cached_property
    def _capped_layers(self) -> Layers:
        assert isinstance(self.space, UpToSize)
        layers = Layers(self.space, self.totals_of, self.with_empty)
        self._front = layers.front  # which spares it a pass of its own
        return layers

    def counts(self, epsilon: EpsilonLike = 0, neighbourhood: str = "flip") -> dict[str, int]:
        """Count the optima and the plateaus.

        Args:
            epsilon: The price of one feature.
            neighbourhood: `flip` to add or drop one feature, or `swap` to exchange one as well.

        Returns:
            The numbers of `local_optima`, `global_optima`, `strict_optima` and `plateaus`. In a
                capped space, `at_cap` of the local optima have `max_size` features.
        """
        return self.terrain(epsilon, neighbourhood).counts()

    def optima(
        self, epsilon: EpsilonLike = 0, limit: int | None = None, neighbourhood: str = "flip"
    ) -> pd.DataFrame:
        """List the local optima by energy, then fewest features, then index.

        Args:
            epsilon: The price of one feature.
            limit: List only this many of the best. None lists all.
            neighbourhood: `flip` to add or drop one feature, or `swap` to exchange one as well.

        Returns:
            The columns `subset`, `bits`, `features`, `size`, `error`, `energy`, `is_global`,
                `basin_size`, `distance` (in bits, to the closest global optimum) and `is_strict`.
                A capped space adds `at_cap`, for the optima whose larger neighbours are unknown.

        Raises:
            FeatscapeError: If `limit` is below 1, or a capped space has too many to list.
        """
        check_limit(limit)
        return self._named_columns(self.terrain(epsilon, neighbourhood).describe(limit))

    def lon(
        self,
        epsilon: EpsilonLike = 0,
        edges: str = "basin",
        distance: int | None = None,
        max_nodes: int | None = None,
        neighbourhood: str = "flip",
    ) -> "nx.DiGraph":
        """Build the local optima network.

        Args:
            epsilon: The price of one feature.
            edges: `basin` for the moves between basins, `near` for those of them that join
                optima within `distance` bits, or `escape` for jumps of up to `distance` bits from
                an optimum.
            distance: The default is 3 for `near` and 2 for `escape`. `basin` ignores it.
            max_nodes: Keep only this many of the best optima. The weights stay as they are.
            neighbourhood: `flip` to add or drop one feature, or `swap` to exchange one as well.

        Returns:
            A graph whose nodes are subset indices, with the columns of `optima` as attributes. An
                edge's `weight` is the share of its source's moves that take it.

        Raises:
            FeatscapeError: If it would have over 100,000 nodes or 5 million edges.
        """
        network = build_network(self.terrain(epsilon, neighbourhood), edges, distance, max_nodes)
        return network.to_networkx(self.feature_names)

    def survey(
        self, epsilon: EpsilonLike = 0, neighbourhood: str = "flip", **bounds: int
    ) -> Survey:
        """Summarise the landscape in the form that the figures are drawn from.

        Args:
            epsilon: The price of one feature.
            neighbourhood: `flip` to add or drop one feature, or `swap` to exchange one as well.
            **bounds: Any of `max_optima` to list (100,000), `max_nodes` in each network (100), and
                the distances of the `near` edges (3) and the `escape` edges (2).

        Returns:
            A survey, whose size is bounded however large the landscape is.
        """
        (survey,) = self.surveys([epsilon], neighbourhood, **bounds)
        return survey

    def surveys(
        self, epsilons: Iterable[EpsilonLike], neighbourhood: str = "flip", **bounds: int
    ) -> Iterator[Survey]:
        """Summarise the landscape at several epsilons, which share the passes over a capped space.

        Args:
            epsilons: The prices of one feature.
            neighbourhood: `flip` to add or drop one feature, or `swap` to exchange one as well.
            **bounds: As for `survey`.

        Yields:
            The survey at each distinct epsilon, in their order.
        """
        check_neighbourhood(neighbourhood)
        prices, limits = parse_epsilons(epsilons), Bounds(**bounds)
        if not self.is_capped:
            for price in prices:
                # No name holds the terrain, so that it is freed before the next is made.
                yield take_survey(
                    self._whole_terrain("survey", price, neighbourhood), self.feature_names, limits
                )
            return
        layers = self._capped_layers
        pairs = self._pair_columns(PAIRED_FEATURES) if self.space.max_size > 1 else {}
        threshold = self.certified_above
        assert threshold is not None
        for batch in blocks(len(prices), layers.terrains_at_once):
            # No name holds the terrains, so that they are freed before the next are made.
            yield from survey_capped(
                [
                    LayeredTerrain(layers, price, self.denominator, neighbourhood)
                    for price in prices[batch]
                ],
                self.feature_names,
                limits,
                threshold,
                pairs,
            )

    def _sweep(self, neighbourhood: str) -> Sweep:
        check_neighbourhood(neighbourhood)
        if self.is_capped:
            return partial(sweep_layers, self._capped_layers, self.denominator, neighbourhood)
        # A swap keeps the size, so whether it helps does not depend on epsilon.
        is_eligible = self._cube_layers.unbeaten_by_swaps() if neighbourhood == "swap" else None
        return partial(sweep_cube, self.energy_at(), is_eligible)

    def epsilon_intervals(self, neighbourhood: str = "flip") -> pd.DataFrame:
        """List each subset that is a local optimum at some epsilon.

        Args:
            neighbourhood: `flip` to add or drop one feature, or `swap` to exchange one as well.

        Returns:
            The columns `subset`, `bits`, `features`, `size` and `error`, and the epsilons from
                `low` to `high` inclusive at which it is one. The ends are Fractions, or infinity.

        Raises:
            FeatscapeError: If a capped space has too many to list.
        """
        parts, rows = [], 0
        for part in list_intervals(self._sweep(neighbourhood)):
            parts.append(part)
            rows += len(part)
            if self.is_capped:
                refuse_long_list(rows, self.n, "such subsets", "optima_by_epsilon counts them")
        found = pd.concat(parts, ignore_index=True)
        return self._table(found.pop("id").to_numpy()).join(found)

    def optima_by_epsilon(self, neighbourhood: str = "flip") -> pd.DataFrame:
        """Count the local optima at every epsilon.

        Args:
            neighbourhood: `flip` to add or drop one feature, or `swap` to exchange one as well.

        Returns:
            A row for each breakpoint `epsilon`, with the `optima_at` it and the `optima_after` it
                until `next_epsilon`.
        """
        return count_by_epsilon(self._sweep(neighbourhood))


def check_neighbourhood(neighbourhood: str) -> None:
    """Raise unless a neighbourhood of this name exists."""
    if neighbourhood not in NEIGHBOURHOODS:
        raise FeatscapeError(
            f"neighbourhood must be one of {', '.join(NEIGHBOURHOODS)}, not {neighbourhood!r}"
        )
