"""Measure how hard a landscape is to search, and how its features interact."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from featscape.analysis.accessibility import measure_bypasses, refuse_too_many_for_bypasses
from featscape.analysis.effects import Effects
from featscape.analysis.energy import energy_value
from featscape.analysis.funnels import find_funnels
from featscape.analysis.layered.layered_terrain import LayeredTerrain
from featscape.analysis.layered.pair_measures import refuse_too_many_to_measure
from featscape.analysis.measures import measure, measure_capped
from featscape.analysis.ruggedness import MAX_EXTENDED_BY_DEFAULT, measure_ruggedness
from featscape.analysis.searches import judge_searches
from featscape.analysis.shapley import shapley_values, without_baseline
from featscape.analysis.walsh import Decomposition, decompose
from featscape.core.epsilon import EpsilonLike, parse_epsilon
from featscape.core.errors import FeatscapeError
from featscape.landscape.local_optima import LocalOptima


class Structure(LocalOptima):
    """This part of a `Landscape` measures its difficulty and the effects of its features."""

    def metrics(
        self, epsilon: EpsilonLike = 0, neighbourhood: str = "flip", extended: bool | None = None
    ) -> pd.Series:
        """Measure how hard the landscape is to search.

        Args:
            epsilon: The price of one feature.
            neighbourhood: `flip` to add or drop one feature, or `swap` to exchange one as well.
            extended: Whether to add the measures of epistasis, effects and accessible paths. They
                need every subset and the `flip` neighbourhood. None adds them wherever that
                holds, for up to 20 features.

        Returns:
            The measures `fdc`, `autocorrelation`, `neutrality`, `global_basin`, `deception`,
                `compressed_optima`, `funnels`, `global_funnel`, `walsh_linear` and `walsh_order`.
                Any extended ones follow. An undefined one is NaN. A capped space has only the
                first five.

        Raises:
            FeatscapeError: If there are over 2**26 subsets, with swaps or in a capped space; or
                if the extended measures are asked for there, or would not fit in memory.
        """
        is_cube_of_flips = not self.is_capped and neighbourhood != "swap"
        if extended is None:
            extended = is_cube_of_flips and self.n <= MAX_EXTENDED_BY_DEFAULT
        if not is_cube_of_flips:
            if extended:
                raise FeatscapeError(
                    "the extended measures need every subset and the flip neighbourhood; "
                    "leave extended out"
                )
            refuse_too_many_to_measure(self.space.size)
        if self.is_capped:
            sizes = self.space.sizes(np.arange(self.space.size))
            energies = energy_value(self.totals, sizes, self.denominator, parse_epsilon(epsilon))
            terrain = self.terrain(epsilon, neighbourhood)
            assert isinstance(terrain, LayeredTerrain)
            measures = measure_capped(terrain, energies)
        else:
            spectrum = self.walsh_spectrum(epsilon).to_numpy()
            whole = self._whole_terrain("metrics", epsilon, neighbourhood)
            measures = measure(whole, spectrum)
            if extended:
                measures |= measure_ruggedness(whole, self._decomposition)
        return pd.Series(measures, dtype=float, name="metrics")

    def bypasses(self, epsilon: EpsilonLike = 0) -> pd.Series:
        """Measure how often other features offer a way round reciprocal sign epistasis.

        Args:
            epsilon: The price of one feature.

        Returns:
            The number of such `squares`, the `share` of them in which strictly improving moves
                lead from one peak to the other, and the `mean_length` of the shortest such paths.

        Raises:
            FeatscapeError: If there are more than 16 features, or the space is capped.
        """
        self._require_cube("bypasses")
        refuse_too_many_for_bypasses(self.n)
        found = measure_bypasses(Effects(self.energy_at(epsilon)))
        return pd.Series(found, dtype=float, name="bypasses")

    def funnels(
        self, epsilon: EpsilonLike = 0, distance: int = 2, neighbourhood: str = "flip"
    ) -> pd.DataFrame:
        """List the sinks of the compressed monotonic network with `escape` edges, best first.

        Args:
            epsilon: The price of one feature.
            distance: How many bits an escape may flip.
            neighbourhood: `flip` to add or drop one feature, or `swap` to exchange one as well.

        Returns:
            A row for each sink, under its best optimum. `sink_optima` counts the optima in it, and
                `optima` those for which it is the best sink within reach. `share` is the share of
                the solutions in their basins.

        Raises:
            FeatscapeError: If `distance` is below 1, or reaches too many subsets.
        """
        terrain = self._whole_terrain("funnels", epsilon, neighbourhood)
        return self._named_columns(find_funnels(terrain, distance).sinks)

    def searches(
        self,
        epsilon: EpsilonLike = 0,
        restarts: int | Iterable[int] = (1, 10, 100),
        neighbourhood: str = "flip",
    ) -> pd.DataFrame:
        """Work out exactly how well forward selection, backward elimination and hill climbing do.

        Args:
            epsilon: The price of one feature.
            restarts: How many hill climbs to keep the best of. Each number gets a row.
            neighbourhood: The moves of a hill climb: `flip`, or `swap` to exchange a feature too.

        Returns:
            A row for each search. `success` is the probability that it ends on a global optimum,
                `mean_gap` and `worst_gap` are its excess energy, and `mean_size` is its expected
                number of features.

        Raises:
            FeatscapeError: If a number of restarts is not a whole number, 1 or more.
        """
        return judge_searches(self._whole_terrain("searches", epsilon, neighbourhood), restarts)

    @cached_property
    def _decomposition(self) -> Decomposition:
        return decompose(self.totals, self.denominator, self.with_empty)

    def walsh_spectrum(self, epsilon: EpsilonLike = 0) -> pd.Series:
        """Divide the energy's variance among the sets of 1, 2, ... n features.

        Args:
            epsilon: The price of one feature.

        Returns:
            The share of each order from 1 to n. All are NaN if the landscape is flat.
        """
        self._require_cube("walsh_spectrum")
        shares = self._decomposition.spectrum(parse_epsilon(epsilon))
        return pd.Series(shares, pd.RangeIndex(1, self.n + 1, name="order"), name="share")

    def shapley(self) -> pd.Series:
        """Compute each feature's exact Shapley value for error.

        With no known baseline, the mean leaves out the orders in which the feature comes first.

        Returns:
            A value for each feature, by name. A negative one means that the feature helps.
        """
        self._require_cube("shapley")
        values = shapley_values(self.totals, self.denominator, self.has_baseline)
        return pd.Series(values, pd.Index(self.feature_names, name="feature"), name="shapley")

    def interactions(self) -> pd.DataFrame:
        """Compute the Shapley interaction for error of each two features.

        Returns:
            A symmetric table by name, with zeros on its diagonal. A negative value means that the
                two features help more together than apart.
        """
        self._require_cube("interactions")
        values = self._decomposition.interactions * self._decomposition.unit
        if not self.has_baseline:
            values = without_baseline(values, self.totals, self.denominator)
        return pd.DataFrame(values, self.feature_names, self.feature_names)
