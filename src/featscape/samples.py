"""A sample holds some subsets of a landscape, and estimates what the whole is like."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property, partial
from heapq import nsmallest
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincinv

from featscape.analysis.pooling import header_for
from featscape.analysis.survey import Survey
from featscape.core.epsilon import EpsilonLike, parse_epsilon, scaled_energy
from featscape.core.errors import FeatscapeError
from featscape.core.lookup import SubsetsLike, as_indices
from featscape.core.spaces import Listed
from featscape.core.subsets import bitstring, features_of
from featscape.sampling.findings import Findings, unpack
from featscape.scoring.losses import CLASSIFICATION, Loss, loss_of_header

if TYPE_CHECKING:
    import networkx as nx

    from featscape.analysis.scored_subsets import ScoredSubsets

# The quantiles at the ends of a 95% interval.
_LOW_QUANTILE, _HIGH_QUANTILE = 0.025, 0.975


class Sample:
    """A sample holds the errors of those subsets that random probes and searches scored.

    Get one from `sample` or `open`. It knows the best subsets found, which may not be the best
    there are. Indices are Python's own integers, so they are exact for any number of features.

    Args:
        findings: The subsets that were scored, with the probes and climbs among them.
        info: How the errors came about, with `feature_names`, `test_sizes` and `with_empty`.

    Attributes:
        n: The number of features.
        feature_names: Their names, from the most significant bit of a subset's index down.
        subsets: The index of each subset that was scored.
        space: The same subsets as a `Listed` space, in which an id is a position.
        errors: Whole numbers by `[repeat, position in subsets]`, such as misclassified rows.
        test_sizes: The number that is an error of 1 in each repeat.
        denominator: The number that a subset's pooled count is divided by to give its error.
        findings: The subsets, probes and climbs as they are stored.
        info: The header of its store, which says how the errors came about.
    """

    def __init__(self, findings: Findings, info: Mapping[str, Any]) -> None:
        self.findings = findings
        self.info = dict(header_for(findings.errors, info))
        self.errors = findings.errors
        self.subsets = unpack(findings.subsets)
        self.feature_names: list[str] = self.info["feature_names"]
        self.n = len(self.feature_names)
        self.space = Listed(self.n, self.subsets)
        self.test_sizes = np.array(self.info["test_sizes"])
        self.denominator = int(self.test_sizes.sum())
        self._first_solution = 0 if self.info["with_empty"] else 1

    def __repr__(self) -> str:
        scored = "" if self.loss.is_rate else f", {self.task} by {self.loss.label}"
        return f"<Sample of {len(self.subsets):,} subsets of {self.n} features{scored}>"

    @property
    def task(self) -> str:
        """Return what the models predicted: "classification" or "regression"."""
        return self.info.get("task", CLASSIFICATION)

    @property
    def loss(self) -> Loss:
        """Return the loss that the errors are, which can write one in the target's units."""
        return loss_of_header(self.info)

    def estimate(self, epsilon: EpsilonLike = 0) -> pd.Series:
        """Estimate how many local optima the whole landscape has.

        Args:
            epsilon: The price of one feature.

        Returns:
            The estimate in `local_optima`, with a 95% interval from `low` to `high`. `hits` of the
                `probes` uniform draws were optima, and the interval is Clopper and Pearson's for
                that share. No figure is below the number of optima `found`. With no hit there are
                only the bounds, and the estimate is NaN.
        """
        epsilon = parse_epsilon(epsilon)
        probes = self.subsets[self.findings.probes]
        hits = sum(self._is_optimum(probe, epsilon) for probe in probes)
        misses = len(probes) - hits
        found = len(self._optima_found(epsilon))
        solutions = 2**self.n - self._first_solution

        def as_count(share: float) -> float:
            return float(max(1, found, Fraction(share) * solutions))

        figures = {
            "local_optima": as_count(hits / len(probes)) if hits else float("nan"),
            "low": as_count(betaincinv(hits, misses + 1, _LOW_QUANTILE) if hits else 0),
            "high": as_count(betaincinv(hits + 1, misses, _HIGH_QUANTILE) if misses else 1),
            "hits": hits,
            "probes": len(probes),
            "found": found,
        }
        return pd.Series(figures, dtype=object, name="estimate")

    def best(self, epsilon: EpsilonLike = 0, limit: int | None = 10) -> pd.DataFrame:
        """List the best of all the subsets scored, whether they are local optima or not.

        Args:
            epsilon: The price of one feature.
            limit: List only this many. None lists all.

        Returns:
            The columns `subset`, `bits`, `features`, `size`, `error` and `energy`, by energy, then
                fewest features, then index.
        """
        epsilon = parse_epsilon(epsilon)
        limit = len(self.subsets) if limit is None else limit
        best = nsmallest(limit, self.subsets, key=partial(self._sort_key, epsilon=epsilon))
        return self._table(best, epsilon)

    def best_subset(self, epsilon: EpsilonLike = 0) -> int:
        """Find the scored subset with the lowest energy.

        Args:
            epsilon: The price of one feature.

        Returns:
            The index of the first row of `best`.
        """
        return min(self.subsets, key=partial(self._sort_key, epsilon=parse_epsilon(epsilon)))

    @overload
    def error(self, subset: int | str) -> float: ...
    @overload
    def error(self, subset: SubsetsLike) -> float | NDArray: ...
    def error(self, subset: SubsetsLike) -> float | NDArray:
        """Look up the error of one scored subset, or the errors of several.

        Args:
            subset: An index, a bitstring, a list of feature names, or a row of n 0s and 1s. For
                several, give a list or an array of those.

        Returns:
            A float for one subset, and an array for several.

        Raises:
            FeatscapeError: If any of them is no subset of these features, or was not scored.
        """
        indices = as_indices(subset, self.feature_names)
        if isinstance(indices, int):
            return self._error_of(indices)
        return np.array([self._error_of(index) for index in indices.tolist()], np.float64)

    def optima(self, epsilon: EpsilonLike = 0) -> pd.DataFrame:
        """List the local optima that were found, best first.

        Args:
            epsilon: The price of one feature.

        Returns:
            The columns of `best`. `is_best_found` marks the optima with the lowest energy, and
                `distance` is the number of bits to the closest of those.
        """
        epsilon = parse_epsilon(epsilon)
        found = sorted(self._optima_found(epsilon), key=partial(self._sort_key, epsilon=epsilon))
        keys = [self._key(subset, epsilon) for subset in found]
        best = [subset for subset, key in zip(found, keys, strict=True) if key == keys[0]]
        distances = [min((subset ^ other).bit_count() for other in best) for subset in found]
        return self._table(found, epsilon).assign(
            is_best_found=np.arange(len(found)) < len(best), distance=np.array(distances, np.int64)
        )

    def lon(self, epsilon: EpsilonLike = 0, max_nodes: int | None = None) -> "nx.DiGraph":
        """Build the network of the optima that were found, from the kicks of the searches.

        Args:
            epsilon: The price of one feature. Only the searches at this epsilon give edges.
            max_nodes: Keep only this many of the best optima. The weights stay as they are.

        Returns:
            A graph whose nodes are subset indices. A node has the columns of `optima` as
                attributes, and `visits` counts the climbs that ended on it. An edge's `weight` is
                the share of the kicks from its source that led to its target.
        """
        import networkx as nx

        epsilon = parse_epsilon(epsilon)
        optima = self.optima(epsilon)
        searched = [parse_epsilon(each) for each in self.info["sampling"]["epsilons"]]
        is_this_epsilon = np.array([each == epsilon for each in searched])
        searches, origins, ends = self.findings.climbs.T
        is_here = is_this_epsilon[searches]

        visits = Counter(self.subsets[ends[is_here]])
        graph = nx.DiGraph(n=self.n, edges="sampled", total_optima=len(optima))
        for node in optima.iloc[:max_nodes].to_dict("records"):
            subset = node.pop("subset")
            node["features"] = ", ".join(node["features"])
            graph.add_node(subset, **node, visits=visits[subset])

        is_kick = is_here & (origins >= 0)  # the first climb of a search has no origin
        sources, targets = self.subsets[origins[is_kick]], self.subsets[ends[is_kick]]
        kicks_from = Counter(sources)
        for (source, target), kicks in Counter(zip(sources, targets, strict=True)).items():
            if source in graph and target in graph:
                graph.add_edge(source, target, weight=kicks / kicks_from[source])
        return graph

    def survey(
        self, epsilon: EpsilonLike = 0, max_nodes: int = 100, neighbourhood: str = "flip"
    ) -> Survey:
        """Summarise the sample in the form that `hexbin`, `scatter` and `lon` are drawn from.

        Args:
            epsilon: The price of one feature.
            max_nodes: How many of the best optima the network keeps.
            neighbourhood: Only `flip`, since a sample's searches make no other moves.

        Returns:
            A survey of the optima that were found. It has no map.

        Raises:
            FeatscapeError: If no local optimum was found at that epsilon, or the neighbourhood is
                another.
        """
        from featscape.analysis.sample_survey import survey_sample

        if neighbourhood != "flip":
            raise FeatscapeError(
                f"a sample's searches only flip, so it has no neighbourhood {neighbourhood!r}; "
                "for swaps, score every subset, or those up to a max_size"
            )
        optima = self.optima(epsilon)
        if optima.empty:
            raise FeatscapeError(
                f"no local optimum was found at epsilon {epsilon}; search at that epsilon, or "
                "raise the budget"
            )
        lon = self.lon(epsilon, max_nodes)
        return survey_sample(optima, lon, self.feature_names, parse_epsilon(epsilon))

    @cached_property
    def _totals(self) -> dict[int, int]:
        """Return each scored subset's errors, pooled over the repeats."""
        return dict(zip(self.subsets, self.errors.sum(axis=0).tolist(), strict=True))

    def _error_of(self, subset: int) -> float:
        if subset not in self._totals:
            raise FeatscapeError(
                f"{bitstring(subset, self.n)} is not one of the subsets that were sampled"
            )
        return self._totals[subset] / self.denominator

    def _key(self, subset: int, epsilon: Fraction) -> int:
        """Return a whole number that is in proportion to a subset's energy."""
        return scaled_energy(self._totals[subset], subset.bit_count(), self.denominator, epsilon)

    def _sort_key(self, subset: int, epsilon: Fraction) -> tuple[int, int, int]:
        """Order subsets by energy, then fewest features, then index."""
        return self._key(subset, epsilon), subset.bit_count(), subset

    def _is_optimum(self, subset: int, epsilon: Fraction) -> bool:
        """Tell whether a subset, whose neighbours were all scored, is no worse than any of them."""
        key = self._key(subset, epsilon)
        for bit in range(self.n):
            neighbour = subset ^ (1 << bit)
            if neighbour >= self._first_solution and self._key(neighbour, epsilon) < key:
                return False
        return True

    def _optima_found(self, epsilon: Fraction) -> list[int]:
        """List the optima among the probes and the climbs' ends, whose neighbours are known."""
        _, _, ends = self.findings.climbs.T
        candidates = self.subsets[np.union1d(self.findings.probes, ends)]
        return [subset for subset in candidates if self._is_optimum(subset, epsilon)]

    def _table(self, subsets: list[int], epsilon: Fraction) -> pd.DataFrame:
        """Return a row for each of the subsets, with its names, size, error and energy."""
        scale = self.denominator * epsilon.denominator
        return pd.DataFrame(
            {
                "subset": pd.Series(subsets, dtype=object),
                "bits": [bitstring(subset, self.n) for subset in subsets],
                "features": [features_of(subset, self.feature_names) for subset in subsets],
                "size": [subset.bit_count() for subset in subsets],
                "error": [self._error_of(subset) for subset in subsets],
                "energy": [self._key(subset, epsilon) / scale for subset in subsets],
            }
        )


if TYPE_CHECKING:
    # This makes mypy check that a sample satisfies the protocol.
    _: type[ScoredSubsets] = Sample
