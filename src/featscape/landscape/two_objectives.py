"""Study a landscape with two objectives, the error and the number of features."""

import math
from fractions import Fraction
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.analysis.listing import max_listed, refuse_long_list
from featscape.analysis.objectives.objective_space import count_by_size_and_error, dominated_area
from featscape.analysis.objectives.pareto_optima import FRONT_RANK, ParetoOptima
from featscape.core.csvtext import SEPARATOR
from featscape.core.errors import FeatscapeError, require_whole
from featscape.core.limits import MAX_EDGES, MAX_NODES
from featscape.landscape.local_optima import LocalOptima, check_neighbourhood

if TYPE_CHECKING:
    import networkx as nx

    from featscape.analysis.objectives.pareto_network import ParetoNetwork


class TwoObjectives(LocalOptima):
    """This part of a `Landscape` trades error against size, with no price on a feature."""

    _last_optima: ParetoOptima | None = None
    _last_network: "ParetoNetwork | None" = None

    def pareto_optima(
        self, neighbourhood: str = "flip", limit: int | None = None, with_network: bool = False
    ) -> pd.DataFrame:
        """List the subsets that no neighbour dominates, by rank, then fewest features, then index.

        One subset dominates another if it is no worse in error and size, and better in one.

        Args:
            neighbourhood: `flip` to add or drop one feature, or `swap` to exchange one as well.
            limit: List only this many of the best. None lists all.
            with_network: Whether to add the columns that place each optimum in its network.

        Returns:
            The columns `subset`, `bits`, `features`, `size`, `error`, `rank` (the non-dominated
                rank among these optima) and `is_pareto` (rank 1, the true front). The network adds
                `group`, which numbers the optimum's node in the compressed network, and that
                node's `component`, `is_sink` and `reaches_front`. `attrs["total"]` counts them all.

        Raises:
            FeatscapeError: If there are over 2**26 such optima, or more than a table may list.
        """
        if limit is not None:
            require_whole("limit", limit, 1, max_listed(self.n))
        optima = self._pareto_optima(neighbourhood)
        rows = optima.best_first[:limit]
        refuse_long_list(len(rows), self.n, "Pareto local optima", "give a limit")
        network = self._pareto_network(neighbourhood) if with_network else None
        table = self._pareto_table(optima, rows, network)
        table.attrs["total"] = len(optima.ids)
        return table

    def pareto_network(self, neighbourhood: str = "flip", compressed: bool = True) -> "nx.Graph":
        """Build the network that joins the Pareto local optima that are neighbours.

        Args:
            neighbourhood: `flip` to add or drop one feature, or `swap` to exchange one as well.
            compressed: Whether to merge joined optima of equal rank into one node.

        Returns:
            A graph whose nodes are subset indices, with the columns of `pareto_optima` as
                attributes, and with `pareto_metrics` as its own. Uncompressed, it is undirected.
                Compressed, it is a `DiGraph` whose edges lead to the better rank. A node is then
                the first of its `optima`, and a `weight` counts the edges that were merged.

        Raises:
            FeatscapeError: If it would have over 100,000 nodes or 5 million edges.
        """
        import networkx as nx

        network = self._pareto_network(neighbourhood)
        rows = network.leaders if compressed else network.optima.best_first
        edge_count = network.compressed.nnz if compressed else network.edge_count
        if len(rows) > MAX_NODES or edge_count > MAX_EDGES:
            raise FeatscapeError(
                f"this network has {len(rows):,} nodes and {edge_count:,} edges, and a graph takes "
                f"up to {MAX_NODES:,} and {MAX_EDGES:,}; pareto_metrics measures it without one"
            )
        nodes = self._pareto_table(network.optima, rows, network)
        nodes["features"] = nodes["features"].map(SEPARATOR.join)  # as GraphML holds no tuples
        subsets = nodes.pop("subset").to_numpy()
        graph = nx.DiGraph() if compressed else nx.Graph()
        graph.graph.update(self._pareto_measures(network), n=self.n, neighbourhood=neighbourhood)
        if compressed:
            nodes["optima"] = np.bincount(network.group)
        graph.add_nodes_from(zip(subsets.tolist(), nodes.to_dict("records"), strict=True))
        if compressed:
            edges = network.compressed.tocoo()
            sources, targets = subsets[edges.row].tolist(), subsets[edges.col].tolist()
            weights = edges.data.astype(np.int64).tolist()
            graph.add_weighted_edges_from(zip(sources, targets, weights, strict=True))
        else:
            subset_of_row = subsets[np.argsort(rows)]
            graph.add_edges_from(subset_of_row[network.edges()].T.tolist())
        return graph

    def pareto_metrics(self, neighbourhood: str = "flip") -> pd.Series:
        """Measure the network of the Pareto local optima, and the true front within it.

        Args:
            neighbourhood: `flip` to add or drop one feature, or `swap` to exchange one as well.

        Returns:
            The numbers of `optima`, `edges`, `components`, `compressed_nodes`, `compressed_edges`
                and `sinks`. The shares of the optima that `reach_front` with no step to a worse
                rank, and that are `joined_to_front` by any path. The numbers of `front_subsets`,
                of `front_components` among them, of distinct `front_points`, and of
                `connected_points` in the component that has most. Last comes the `hypervolume`.

        Raises:
            FeatscapeError: If there are over 2**26 such optima, or they would not fit in memory.
        """
        measures = self._pareto_measures(self._pareto_network(neighbourhood))
        return pd.Series(measures, dtype=float, name="pareto_metrics")

    def hypervolume(self, reference_error: float = 1) -> float:
        """Compute the area that the Pareto front dominates.

        One axis is the error as it is, and the other is the size as a share of all n features. The
        reference point is `reference_error` with all the features.

        Args:
            reference_error: The error at or above which a subset adds nothing.

        Returns:
            The area, which is from 0 to 1 by default unless an error is negative.

        Raises:
            FeatscapeError: If `reference_error` is not a finite number.
        """
        if not isinstance(reference_error, Real) or not math.isfinite(reference_error):
            raise FeatscapeError(
                f"reference_error must be a finite number, not {reference_error!r}"
            )
        return dominated_area(self._lowest_errors, self.n, Fraction(float(reference_error)))

    def density(self) -> pd.DataFrame:
        """Count all the solutions by size and by error, in up to 60 bands of equal width.

        Returns:
            A row for each `size` and each band from `low` to `high` that holds any `subsets`.
        """
        return count_by_size_and_error(
            self.space, self.totals_of, self.denominator, self.with_empty
        )

    def _pareto_optima(self, neighbourhood: str) -> ParetoOptima:
        """Return the optima. Those of the last neighbourhood are kept, with their network."""
        check_neighbourhood(neighbourhood)
        if self._last_optima is None or self._last_optima.neighbourhood != neighbourhood:
            self._last_optima = self._last_network = None  # so that two are never in memory
            if self.is_capped:
                self._last_optima = ParetoOptima.of_layers(self._capped_layers, neighbourhood)
            else:
                self._last_optima = ParetoOptima.of_cube(self.energy_at(), neighbourhood)
        return self._last_optima

    def _pareto_network(self, neighbourhood: str) -> "ParetoNetwork":
        # SciPy's graphs take a while to import, and most uses of a landscape need none.
        from featscape.analysis.objectives.pareto_network import ParetoNetwork

        optima = self._pareto_optima(neighbourhood)
        if self._last_network is None:
            self._last_network = ParetoNetwork(optima)
        return self._last_network

    def _pareto_measures(self, network: "ParetoNetwork") -> dict[str, float]:
        return network.measure() | {"hypervolume": self.hypervolume()}

    def _pareto_table(
        self, optima: ParetoOptima, rows: NDArray, network: "ParetoNetwork | None"
    ) -> pd.DataFrame:
        """Return the table of some of the optima, with their places in the network if given."""
        ranks = optima.ranks[rows]
        table = self._table(optima.ids[rows]).assign(rank=ranks, is_pareto=ranks == FRONT_RANK)
        if network is None:
            return table
        groups = network.group[rows]
        of_groups = {name: column[groups] for name, column in network.group_columns.items()}
        return table.assign(group=groups, **of_groups)
