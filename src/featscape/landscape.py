"""A landscape holds the errors of all 2**n subsets, and answers the questions to ask of them."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from featscape.analysis import front
from featscape.analysis.contenders import find_contenders
from featscape.analysis.energy import Energy, energy_value
from featscape.analysis.epsilon_intervals import count_by_epsilon, list_intervals
from featscape.analysis.funnels import find_funnels
from featscape.analysis.measures import measure
from featscape.analysis.pooling import ErrorTable, header_for, pool_repeats, pooled
from featscape.analysis.searches import judge_searches
from featscape.analysis.shapley import shapley_values, without_baseline
from featscape.analysis.shuffling import random_permutation
from featscape.analysis.stability import draw_resamples, share_staying_optimal
from featscape.analysis.survey import Survey
from featscape.analysis.surveying import take_survey
from featscape.analysis.terrain import Terrain
from featscape.analysis.transitions import build_network
from featscape.analysis.walsh import Decomposition, decompose
from featscape.core.epsilon import EpsilonLike, parse_epsilon
from featscape.core.errors import FeatscapeError
from featscape.core.interrupts import interruptible
from featscape.core.limits import MAX_FRAME_FEATURES, refuse_too_much_memory
from featscape.core.lookup import SubsetsLike, as_indices
from featscape.core.spaces import ABSENT, Cube, UpToSize, space_of
from featscape.core.subsets import (
    all_printable,
    bitstring,
    count_features,
    default_names,
    features_of,
    printable,
    sizes_of,
)
from featscape.scoring.losses import CLASSIFICATION, Loss, loss_of_header

if TYPE_CHECKING:
    import networkx as nx

    from featscape.analysis.scored_subsets import ScoredSubsets

# The share of the rows in a test set, for a landscape that does not record its own.
_USUAL_TEST_SIZE = 0.3


class Landscape:
    """A landscape holds the error of every subset of n features, in each repeat.

    Get one from `evaluate`, `open` or `Landscape.from_values`. A subset's *energy* is its error
    plus `epsilon` for each feature. An epsilon is a number, a `Fraction` or text such as `"1/32"`,
    and is taken exactly.

    Args:
        errors: Whole numbers by `[repeat, subset]`, such as misclassified test rows, or floats to
            minimise.
        test_sizes: The number that is an error of 1 in each repeat, or None if the errors are
            floats. For the error rate, it is the number of test rows.
        feature_names: A name for each feature. The default is `x1`, `x2` and so on.
        with_empty: Whether the empty subset is a solution.
        info: How the errors came about. With a `max_size` in it the space is capped, and the errors
            are those of the subsets up to that size, by size and then by index.

    Attributes:
        n: The number of features.
        space: The subsets that it holds. A subset's position among them is its *id*.
        feature_names: Their names, from the most significant bit of a subset's index down.
        test_sizes: The number that is an error of 1 in each repeat, or None for plain values.
        with_empty: Whether the empty subset is a solution.
        info: The header of its store, which says how the errors came about.
        stored_errors: The errors by `[:, subsets]`. A large store's are read as they are needed.
    """

    def __init__(
        self,
        errors: ErrorTable,
        test_sizes: ArrayLike | None,
        feature_names: Sequence[str] | None = None,
        *,
        with_empty: bool = False,
        info: Mapping[str, Any] | None = None,
    ) -> None:
        self.stored_errors: Any = errors
        self.test_sizes = None if test_sizes is None else np.asarray(test_sizes, np.int64)
        self.info = dict(info or {})
        self.space = _space_for(errors, feature_names, self.info.get("max_size"))
        self.n = self.space.n
        self.feature_names = default_names(self.n) if feature_names is None else list(feature_names)
        if len(self.feature_names) != self.n:
            raise FeatscapeError(
                f"feature_names has {len(self.feature_names)} names for {self.n} features"
            )
        self.with_empty = with_empty
        self._terrain: Terrain | None = None

    @classmethod
    def from_values(
        cls, values: ArrayLike, feature_names: Sequence[str] | None = None
    ) -> "Landscape":
        """Make a landscape of any 2**n numbers to minimise.

        Args:
            values: A finite number for each subset, in the order of their indices.
            feature_names: A name for each feature. The default is `x1`, `x2` and so on.

        Returns:
            A landscape of one repeat, in which the empty subset is a solution too.

        Raises:
            FeatscapeError: If the values are not 2, 4, 8, ... finite numbers that floats can hold.
        """
        given = np.asarray(values)
        if given.ndim != 1 or len(given) < 2 or len(given).bit_count() != 1:
            raise FeatscapeError(
                f"values must be a flat list of 2, 4, 8, ... numbers; its shape is {given.shape}"
            )
        if given.dtype.kind in "US":
            raise FeatscapeError("values must be numbers, and not text")
        floats = given.astype(np.float64)
        if not np.isfinite(floats).all():
            index = np.flatnonzero(~np.isfinite(floats))[0]
            raise FeatscapeError(f"values must be finite, but values[{index}] is {floats[index]}")
        if given.dtype.kind in "iu" and (floats.astype(given.dtype) != given).any():
            raise FeatscapeError("values has integers beyond 2**53, which floats cannot tell apart")
        return cls(floats[np.newaxis], None, feature_names, with_empty=True)

    @classmethod
    def from_header(cls, errors: ErrorTable, header: Mapping[str, Any]) -> "Landscape":
        """Make a landscape from the two parts of a store.

        Args:
            errors: The errors by `[repeat, subset]`, or one row with the sum of all the repeats.
            header: The store's header, with `test_sizes`, `feature_names` and `with_empty`.

        Returns:
            A landscape whose `info` is the header.
        """
        header = header_for(errors, header)
        sizes, names = header["test_sizes"], header["feature_names"]
        return cls(errors, sizes, names, with_empty=header["with_empty"], info=header)

    def __repr__(self) -> str:
        scored = "" if self.loss.is_rate else f", {self.task} by {self.loss.label}"
        cap = f", up to {self.space.max_size} at a time" if self.is_capped else ""
        return f"<Landscape of {self.n} features{cap}, {self.repeats} repeat(s){scored}>"

    @property
    def is_capped(self) -> bool:
        """Tell whether it holds only the subsets of up to `space.max_size` features."""
        return self.space.max_size < self.n

    def _require_cube(self, analysis: str) -> None:
        if self.is_capped:
            raise FeatscapeError(
                f"{analysis} needs every subset, and this landscape holds only those of up to "
                f"{self.space.max_size} of its {self.n:,} features; score fewer features with no "
                "max_size"
            )

    @property
    def task(self) -> str:
        """Return what the models predicted: "classification" or "regression"."""
        return self.info.get("task", CLASSIFICATION)

    @property
    def loss(self) -> Loss:
        """Return the loss that the errors are, which can write one in the target's units."""
        return loss_of_header(self.info)

    @cached_property
    def errors(self) -> NDArray:
        """Return the errors by `[repeat, subset]`, as whole numbers out of `test_sizes[repeat]`.

        A landscape of plain values has floats here. This reads all of a large store into memory,
        and refuses if it would not fit.
        """
        if not isinstance(self.stored_errors, np.ndarray):
            refuse_too_much_memory(self.stored_errors.nbytes, "the table of errors")
            self.stored_errors = self.stored_errors[:, :]
        return self.stored_errors

    @property
    def repeats(self) -> int:
        """Return how many errors are held for each subset, which is 1 if they are pooled."""
        return len(self.stored_errors)

    @cached_property
    def totals(self) -> NDArray:
        """Return each subset's errors pooled over the repeats, out of `denominator`."""
        return pool_repeats(self.stored_errors, self.test_sizes)

    @cached_property
    def denominator(self) -> int:
        """Return the number that a subset's total is divided by to give its error."""
        return 1 if self.test_sizes is None else int(self.test_sizes.sum())

    @property
    def has_baseline(self) -> bool:
        """Tell whether the error with no features is known.

        An imported table may lack it, and then has the worst possible error in its place.
        """
        if self.with_empty or self.info.get("settings") or "loss" in self.info:
            return True
        return bool(self.totals_of(0) != self.denominator)

    def totals_of(self, ids: int | slice | NDArray) -> NDArray:
        """Look up some `totals`, reading no more of a large store than they need.

        Args:
            ids: Positions in `space`: one, a slice or an array.

        Returns:
            Their errors pooled over the repeats, out of `denominator`.
        """
        if "totals" in vars(self) or isinstance(self.stored_errors, np.ndarray):
            return self.totals[ids]
        return pooled(self.stored_errors[:, ids], self.test_sizes)

    def _ids_of(self, subset: SubsetsLike) -> int | NDArray:
        """Return the id of one subset or the ids of several, however they are named."""
        indices = as_indices(subset, self.feature_names)
        if not self.is_capped:
            return indices
        listed = [indices] if isinstance(indices, int) else indices.tolist()
        ids = self.space.ids(listed)
        if (ids == ABSENT).any():
            size = listed[ids.argmin()].bit_count()
            raise FeatscapeError(
                f"a subset of {size:,} features was not scored, since max_size is "
                f"{self.space.max_size}"
            )
        return int(ids[0]) if isinstance(indices, int) else ids

    @overload
    def error(self, subset: int | str) -> float: ...
    @overload
    def error(self, subset: SubsetsLike) -> float | NDArray: ...
    def error(self, subset: SubsetsLike) -> float | NDArray:
        """Look up the error of one subset, or the errors of several, pooled over the repeats.

        Args:
            subset: An index, a bitstring, a list of feature names, or a row of n 0s and 1s. For
                several, give a list or an array of those.

        Returns:
            A float for one subset, and an array for several.

        Raises:
            FeatscapeError: If it names no subset of these features.
        """
        errors = self.totals_of(self._ids_of(subset)) / self.denominator
        return errors if errors.ndim else float(errors)

    @overload
    def energy(self, subset: int | str, epsilon: EpsilonLike = 0) -> float: ...
    @overload
    def energy(self, subset: SubsetsLike, epsilon: EpsilonLike = 0) -> float | NDArray: ...
    def energy(self, subset: SubsetsLike, epsilon: EpsilonLike = 0) -> float | NDArray:
        """Look up the error plus `epsilon` for each feature, for one subset or several.

        Args:
            subset: One subset or several, named as for `error`.
            epsilon: The price of one feature.

        Returns:
            A float for one subset, and an array for several. Subsets that tie get the same float.

        Raises:
            FeatscapeError: If it names no subset of these features.
        """
        ids = self._ids_of(subset)
        totals, sizes = self.totals_of(ids), self.space.sizes(ids)
        energies = energy_value(totals, sizes, self.denominator, parse_epsilon(epsilon))
        return energies if energies.ndim else float(energies)

    def energy_at(self, epsilon: EpsilonLike = 0) -> Energy:
        """Return the energies of all subsets in the form that compares them exactly.

        Args:
            epsilon: The price of one feature.

        Returns:
            The object that the functions in `featscape.analysis` take.
        """
        self._require_cube("this analysis")
        return Energy(self.totals, self.denominator, parse_epsilon(epsilon), self.with_empty)

    def to_frame(self, epsilon: EpsilonLike = 0) -> pd.DataFrame:
        """List every subset, in the order of their indices.

        Args:
            epsilon: The price of one feature.

        Returns:
            The columns `subset`, `bits`, `features`, `size`, `error` and `energy`. The last two
                are NaN for the empty subset if its error is unknown.

        Raises:
            FeatscapeError: If there are more than 24 features.
        """
        if self.n > MAX_FRAME_FEATURES:
            raise FeatscapeError(
                f"a frame takes up to {MAX_FRAME_FEATURES} features, and this has {self.n}; give "
                "arrays of subsets to error(), or use `featscape export`"
            )
        subsets = np.arange(2**self.n)
        frame = pd.DataFrame(
            {
                "subset": subsets,
                "bits": _all_bitstrings(self.n),
                "features": pd.Series(_all_feature_tuples(self.feature_names), dtype=object),
                "size": sizes_of(subsets),
                "error": self.error(subsets),
                "energy": self.energy(subsets, epsilon),
            }
        )
        if not self.has_baseline:
            frame.loc[0, ["error", "energy"]] = np.nan
        return frame

    def save(self, path: str | Path) -> None:
        """Write the landscape as a store, which `featscape.open` gives back whole.

        Args:
            path: The file to write. One that exists is replaced only if it is a store.

        Raises:
            FeatscapeError: If something other than a store is at that path.
        """
        from featscape.store.seal import has_seal
        from featscape.store.writing import write_errors

        path = Path(path).expanduser()
        if path.exists() and not (path.is_file() and has_seal(path)):
            raise FeatscapeError(f"{path} exists already, and is not a store; name another file")
        header = self.info | {
            "feature_names": self.feature_names,
            "with_empty": self.with_empty,
            "test_sizes": None if self.test_sizes is None else self.test_sizes.tolist(),
            "repeats": self.repeats,
        }
        write_errors(path, header, self.stored_errors)

    @interruptible
    def shuffled(self, seed: int = 0) -> "Landscape":
        """Permute the errors among the solutions at random, which removes all structure.

        Args:
            seed: The seed of the permutation.

        Returns:
            A landscape with the same errors, whose optima are all due to chance.

        Raises:
            FeatscapeError: If two copies of the errors would not fit in memory.
        """
        permutation_bytes = np.dtype(np.int64).itemsize * 2**self.n
        refuse_too_much_memory(2 * self.stored_errors.nbytes + permutation_bytes, "shuffling")
        permutation = random_permutation(2**self.n, self.with_empty, seed)
        info = {name: value for name, value in self.info.items() if name not in ("key", "source")}
        return Landscape(
            self.stored_errors[:, :].take(permutation, axis=1),
            self.test_sizes,
            self.feature_names,
            with_empty=self.with_empty,
            info=info | {"shuffled": seed},
        )

    def terrain(self, epsilon: EpsilonLike = 0) -> Terrain:
        """Find each subset's best move, from which the optima and basins follow.

        Args:
            epsilon: The price of one feature.

        Returns:
            The terrain. The last one is kept, so further questions at that epsilon are quick.
        """
        if self._terrain is None or self._terrain.energy.epsilon != parse_epsilon(epsilon):
            self._terrain = None  # so that two are never in memory together
            self._terrain = Terrain(self.energy_at(epsilon))
        return self._terrain

    def counts(self, epsilon: EpsilonLike = 0) -> dict[str, int]:
        """Count the optima and the plateaus.

        Args:
            epsilon: The price of one feature.

        Returns:
            The numbers of `local_optima`, `global_optima`, `strict_optima` and `plateaus`.
        """
        return self.terrain(epsilon).counts()

    def optima(self, epsilon: EpsilonLike = 0, limit: int | None = None) -> pd.DataFrame:
        """List the local optima by energy, then fewest features, then index.

        Args:
            epsilon: The price of one feature.
            limit: List only this many of the best. None lists all.

        Returns:
            The columns `subset`, `bits`, `features`, `size`, `error`, `energy`, `is_global`,
                `basin_size`, `distance` (to the closest global optimum) and `is_strict`.

        Raises:
            FeatscapeError: If `limit` is below 1.
        """
        _check_limit(limit)
        return self.named(pd.DataFrame(self.terrain(epsilon).describe(limit)))

    def lon(
        self,
        epsilon: EpsilonLike = 0,
        edges: str = "basin",
        distance: int | None = None,
        max_nodes: int | None = None,
    ) -> "nx.DiGraph":
        """Build the local optima network.

        Args:
            epsilon: The price of one feature.
            edges: `basin` for one-bit moves between basins, `near` for those of them that join
                optima within `distance` bits, or `escape` for jumps of up to `distance` bits from
                an optimum.
            distance: The default is 3 for `near` and 2 for `escape`. `basin` ignores it.
            max_nodes: Keep only this many of the best optima. The weights stay as they are.

        Returns:
            A graph whose nodes are subset indices, with the columns of `optima` as attributes. An
                edge's `weight` is the share of its source's moves that take it.

        Raises:
            FeatscapeError: If it would have over 100,000 nodes or 5 million edges.
        """
        network = build_network(self.terrain(epsilon), edges, distance, max_nodes)
        return network.to_networkx(self.feature_names)

    def survey(self, epsilon: EpsilonLike = 0, **bounds: int) -> Survey:
        """Summarise the landscape in the form that the figures are drawn from.

        Args:
            epsilon: The price of one feature.
            **bounds: Any of `max_optima` to list (100,000), `max_nodes` in each network (100), and
                the distances of the `near` edges (3) and the `escape` edges (2).

        Returns:
            A survey, whose size is bounded however large the landscape is.
        """
        return take_survey(self.terrain(epsilon), self.feature_names, **bounds)

    def epsilon_intervals(self) -> pd.DataFrame:
        """List each subset that is a local optimum at some epsilon.

        Returns:
            The columns `subset`, `bits`, `features`, `size` and `error`, and the epsilons from
                `low` to `high` inclusive at which it is one. The ends are Fractions, or infinity.
        """
        return self.named(list_intervals(self.energy_at()))

    def optima_by_epsilon(self) -> pd.DataFrame:
        """Count the local optima at every epsilon.

        Returns:
            A row for each breakpoint `epsilon`, with the `optima_at` it and the `optima_after` it
                until `next_epsilon`.
        """
        return count_by_epsilon(self.energy_at())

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
        if not self.is_capped:
            return True
        beyond_cap = parse_epsilon(epsilon) * (self.space.max_size + 1)
        return beyond_cap > min(self._lowest_energies(epsilon))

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

    def stability(
        self,
        epsilon: EpsilonLike = 0,
        resamples: int = 200,
        seed: int = 0,
        limit: int | None = None,
    ) -> pd.DataFrame:
        """Measure how often each optimum stays one when the repeats are resampled.

        Args:
            epsilon: The price of one feature.
            resamples: How many bootstrap resamples of the repeats to draw.
            seed: The seed of those draws.
            limit: Measure only this many of the best optima. None measures all.

        Returns:
            The table of `optima`, with the share of the resamples in `stability`.

        Raises:
            FeatscapeError: If the landscape has only one repeat, or its repeats are pooled.
        """
        self._require_repeats("stability")
        draws = draw_resamples(self.repeats, resamples, seed)
        table = self.optima(epsilon, limit)
        table["stability"] = share_staying_optimal(
            self.stored_errors,
            self.test_sizes,
            parse_epsilon(epsilon),
            self.with_empty,
            table["subset"].to_numpy(),
            draws,
        )
        return table

    def contenders(
        self, alpha: float = 0.05, limit: int | None = 1000, test_size: float | None = None
    ) -> pd.DataFrame:
        """List the subsets that come close to the best on these splits, fewest features first.

        Close is as in a corrected resampled t-test. The best was picked from the same rows, so
        this is no confidence set.

        Args:
            alpha: The level of the test.
            limit: List only this many. None lists all.
            test_size: The share of the rows in a test set. The default is the landscape's own, or
                0.3 if that is unknown.

        Returns:
            A row for each, with its `gap` in error to the best, the gap's `standard_error` and its
                `p_value`. `attrs["total"]` counts the contenders, whatever the `limit`.

        Raises:
            FeatscapeError: If the landscape has only one repeat, or its repeats are pooled.
        """
        self._require_repeats("contenders")
        _check_limit(limit)
        table = find_contenders(
            self.stored_errors,
            self.test_sizes,
            self.energy_at(),
            self.best_subset(),
            alpha,
            self._test_share() if test_size is None else test_size,
            limit,
        )
        return self.named(table)

    def _test_share(self) -> float:
        """Return the share of the rows in a test set, as well as `info` tells it."""
        settings, rows = self.info.get("settings", {}), self.info.get("rows")
        if rows and "test_rows" in self.info:
            return float(np.mean(self.info["test_rows"]) / rows)
        # Older stores have only their denominators, which are rows unless classes are balanced.
        if rows and self.test_sizes is not None and not self.loss.balances_classes:
            return float(self.test_sizes.mean() / rows)
        if settings.get("folds"):
            return 1 / settings["folds"]
        return settings.get("test_size", _USUAL_TEST_SIZE)

    def _require_repeats(self, analysis: str) -> None:
        if self.info.get("pooled"):
            raise FeatscapeError(
                f"{analysis} compares repeats, and this landscape holds only their pooled error; "
                "score it with keep_repeats set to true, and open it without pooled=True"
            )
        if self.repeats < 2:
            raise FeatscapeError(
                f"{analysis} compares repeats, and this landscape has only one; "
                "score it with repeats=8 or more"
            )

    def metrics(self, epsilon: EpsilonLike = 0) -> pd.Series:
        """Measure how hard the landscape is to search.

        Args:
            epsilon: The price of one feature.

        Returns:
            The measures `fdc`, `autocorrelation`, `neutrality`, `global_basin`, `deception`,
                `compressed_optima`, `funnels`, `global_funnel`, `walsh_linear` and `walsh_order`.
                An undefined one is NaN.
        """
        spectrum = self.walsh_spectrum(epsilon).to_numpy()
        return pd.Series(measure(self.terrain(epsilon), spectrum), dtype=float, name="metrics")

    def funnels(self, epsilon: EpsilonLike = 0, distance: int = 2) -> pd.DataFrame:
        """List the sinks of the compressed monotonic network with `escape` edges, best first.

        Args:
            epsilon: The price of one feature.
            distance: How many bits an escape may flip.

        Returns:
            A row for each sink, under its best optimum. `sink_optima` counts the optima in it, and
                `optima` those for which it is the best sink within reach. `share` is the share of
                the solutions in their basins.

        Raises:
            FeatscapeError: If `distance` is below 1, or reaches too many subsets.
        """
        return self.named(pd.DataFrame(find_funnels(self.terrain(epsilon), distance).sinks))

    def searches(
        self, epsilon: EpsilonLike = 0, restarts: int | Iterable[int] = (1, 10, 100)
    ) -> pd.DataFrame:
        """Work out exactly how well forward selection, backward elimination and hill climbing do.

        Args:
            epsilon: The price of one feature.
            restarts: How many hill climbs to keep the best of. Each number gets a row.

        Returns:
            A row for each search. `success` is the probability that it ends on a global optimum,
                `mean_gap` and `worst_gap` are its excess energy, and `mean_size` is its expected
                number of features.

        Raises:
            FeatscapeError: If a number of restarts is not a whole number, 1 or more.
        """
        return judge_searches(self.terrain(epsilon), restarts)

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
        shares = self._decomposition.spectrum(parse_epsilon(epsilon))
        return pd.Series(shares, pd.RangeIndex(1, self.n + 1, name="order"), name="share")

    def shapley(self) -> pd.Series:
        """Compute each feature's exact Shapley value for error.

        With no known baseline, the mean leaves out the orders in which the feature comes first.

        Returns:
            A value for each feature, by name. A negative one means that the feature helps.
        """
        values = shapley_values(self.totals, self.denominator, self.has_baseline)
        return pd.Series(values, pd.Index(self.feature_names, name="feature"), name="shapley")

    def interactions(self) -> pd.DataFrame:
        """Compute the Shapley interaction for error of each two features.

        Returns:
            A symmetric table by name, with zeros on its diagonal. A negative value means that the
                two features help more together than apart.
        """
        values = self._decomposition.interactions * self._decomposition.unit
        if not self.has_baseline:
            values = without_baseline(values, self.totals, self.denominator)
        return pd.DataFrame(values, self.feature_names, self.feature_names)

    def named(self, table: pd.DataFrame) -> pd.DataFrame:
        """Spell out the subsets of a table as bitstrings and as feature names.

        Args:
            table: A table whose `subset` column holds indices.

        Returns:
            A copy with the columns `bits` and `features` after `subset`.
        """
        subsets = table["subset"].tolist()
        position = list(table.columns).index("subset")
        bits = [bitstring(subset, self.n) for subset in subsets]
        features = [features_of(subset, self.feature_names) for subset in subsets]
        table = table.copy()
        table.insert(position + 1, "bits", bits)
        table.insert(position + 2, "features", pd.Series(features, table.index, dtype=object))
        return table


if TYPE_CHECKING:
    # This makes mypy check that a landscape satisfies the protocol.
    _: type[ScoredSubsets] = Landscape


def _space_for(
    errors: ErrorTable, feature_names: Sequence[str] | None, max_size: int | None
) -> Cube | UpToSize:
    """Return the space that a table of errors covers."""
    if max_size is None:
        return Cube(count_features(errors.shape[1]))
    if feature_names is None or errors.dtype.kind not in "iu":
        raise FeatscapeError("a capped landscape needs feature_names, and whole numbers as errors")
    space = space_of(len(feature_names), max_size)
    if space.size != errors.shape[1]:
        raise FeatscapeError(
            f"there are {errors.shape[1]:,} errors for the {space.size:,} subsets of up to "
            f"{max_size} of {space.n:,} features"
        )
    return space


def _check_limit(limit: int | None) -> None:
    if limit is not None and limit < 1:
        raise FeatscapeError(f"limit must be 1 or more, not {limit}")


def _all_bitstrings(n: int) -> NDArray[np.str_]:
    """Return the bitstring of every subset of up to 32 features, with no loop in Python."""
    big_endian = np.arange(2**n).astype(">u4")
    bits = np.unpackbits(big_endian.view(np.uint8)).reshape(-1, 32)[:, -n:]
    characters = bits + ord("0")
    return characters.view(f"S{n}")[:, 0].astype(str)


def _all_feature_tuples(names: Sequence[str]) -> list[tuple[str, ...]]:
    """Return the feature names of every subset, in the order of their indices."""
    tuples: list[tuple[str, ...]] = [()]
    for name in reversed(names):
        tuples += [(name, *later_names) for later_names in tuples]
    return tuples
