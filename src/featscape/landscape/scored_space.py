"""Hold the errors of a space of subsets, look them up and save them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from featscape.analysis.energy import Energy, energy_value
from featscape.analysis.listing import refuse_long_list
from featscape.analysis.pooling import ErrorTable, pool_range, pool_repeats, pooled
from featscape.core.epsilon import EpsilonLike, parse_epsilon
from featscape.core.errors import FeatscapeError
from featscape.core.limits import MAX_FRAME_FEATURES, refuse_too_much_memory
from featscape.core.lookup import SubsetsLike, as_indices
from featscape.core.spaces import ABSENT, Cube, UpToSize, space_of
from featscape.core.subsets import (
    all_printable,
    bitstring,
    count_features,
    default_names,
    features_of,
    sizes_of,
)
from featscape.scoring.losses import CLASSIFICATION, Loss, loss_of_header


class ScoredSpace:
    """This part of a `Landscape` holds its errors and looks them up."""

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
        if self.is_capped and not isinstance(self.stored_errors, np.ndarray):
            refuse_too_much_memory(self.stored_errors.nbytes // self.repeats, "the table of totals")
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
        if isinstance(ids, slice):
            return pool_range(self.stored_errors, self.test_sizes, ids)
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
                An empty subset that is no solution gets infinity, so no search can end on it.

        Raises:
            FeatscapeError: If it names no subset of these features.
        """
        ids = self._ids_of(subset)
        energies = self._energies(self.totals_of(ids), self.space.sizes(ids), epsilon)
        return energies if energies.ndim else float(energies)

    def _energies(self, totals: NDArray, sizes: ArrayLike, epsilon: EpsilonLike) -> NDArray:
        """Return the energies of subsets with these totals and sizes, or inf for no solution."""
        energies = energy_value(totals, sizes, self.denominator, parse_epsilon(epsilon))
        return energies if self.with_empty else np.where(np.equal(sizes, 0), np.inf, energies)

    def energy_at(self, epsilon: EpsilonLike = 0) -> Energy:
        """Return the energies of all subsets in the form that compares them exactly.

        Args:
            epsilon: The price of one feature.

        Returns:
            The object that the functions in `featscape.analysis` take.
        """
        self._require_cube("energy_at")
        return Energy(self.totals, self.denominator, parse_epsilon(epsilon), self.with_empty)

    def to_frame(self, epsilon: EpsilonLike = 0) -> pd.DataFrame:
        """List every subset, in the order of their indices, or by size first if it is capped.

        Args:
            epsilon: The price of one feature.

        Returns:
            The columns `subset`, `bits`, `features`, `size`, `error` and `energy`. The empty
                subset's error is NaN if unknown, and its energy infinite if it is no solution.

        Raises:
            FeatscapeError: If there are more than 24 features, or a capped space is too large.
        """
        if self.is_capped:
            refuse_long_list(
                self.space.size,
                self.n,
                "subsets",
                "use best(), or give arrays of subsets to error()",
            )
            return self._table(np.arange(self.space.size), epsilon)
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
            frame.loc[0, "error"] = np.nan
        return frame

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

    def _table(self, ids: NDArray, epsilon: EpsilonLike | None = None) -> pd.DataFrame:
        """Return a row for each id with its names, size and error, and at an epsilon its energy."""
        totals, sizes = self.totals_of(ids), self.space.sizes(ids)
        columns = {
            "subset": all_printable(self.space.subsets(ids), self.n),
            "size": sizes,
            "error": totals / self.denominator,
        }
        if epsilon is not None:
            columns["energy"] = self._energies(totals, sizes, epsilon)
        return self._named_columns(columns)

    def _named_columns(self, columns: Mapping[str, NDArray]) -> pd.DataFrame:
        """Return a table of some columns, with its subsets spelt out."""
        # Left to guess a type, pandas would try to make floats of wide indices.
        typed = {name: pd.Series(column, dtype=column.dtype) for name, column in columns.items()}
        return self.named(pd.DataFrame(typed))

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


def check_limit(limit: int | None) -> None:
    """Raise if a limit on the rows of a table is not a whole number, 1 or more."""
    if limit is None:
        return
    if not isinstance(limit, Integral):
        raise FeatscapeError(f"limit must be a whole number or None, not {limit!r}")
    if limit < 1:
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
