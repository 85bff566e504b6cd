"""Turn the ways to name a subset into its index."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from featscape.core.errors import FeatscapeError


def as_indices(given: Any, names: Sequence[str]) -> Any:
    """An int for one subset, and an array for several."""
    n = len(names)
    if isinstance(given, Integral):
        return _checked(int(given), int(given), int(given), n)
    if isinstance(given, str):
        return int(given, 2) if _is_bitstring(given, names) else _of_names([given], names)
    if (
        isinstance(given, list | tuple | set | frozenset)
        or getattr(given, "dtype", np.dtype(int)).kind in "OUT"
    ):
        items = list(given)
        if all(isinstance(item, str) and not _is_bitstring(item, names) for item in items):
            return _of_names(items, names)
        first = (item[0] if isinstance(item, tuple | list) and item else item for item in items)
        if any(isinstance(each, str | tuple) for each in first):
            return np.array([as_indices(item, names) for item in items])
        if isinstance(items[0], list) and {*map(np.size, items)} != {n}:
            raise FeatscapeError(f"a subset's row must be {n} numbers, each 0 or 1")
        given = items
    array = np.asarray(given)
    if (
        array.dtype.kind not in "biuf"
        or array.ndim > 2
        or (array.dtype.kind == "f" and (array % 1).any())
    ):
        raise FeatscapeError("a subset is an index, a bitstring, names, or a row of 0s and 1s")
    lowest, highest = array.min(initial=0), array.max(initial=0)
    # So many indices that are all 0 or 1 would make no sense.
    if array.ndim == 2 or array.dtype == bool or (array.size == n > 2 and highest <= 1):
        if array.shape[-1] != n or lowest < 0 or highest > 1:
            raise FeatscapeError(f"a subset's row must be {n} numbers, each 0 or 1")
        indices = (array @ 2.0 ** np.arange(n - 1, -1, -1)).astype(np.int64)
    else:
        indices = _checked(array.astype(np.int64), lowest, highest, n)
    return indices if indices.ndim else int(indices)


def _checked(indices: Any, lowest: Any, highest: Any, n: int) -> Any:
    if lowest < 0 or highest >= 2**n:
        wrong = lowest if lowest < 0 else highest
        raise FeatscapeError(f"there is no subset {wrong}; {n} features have 0 to {2**n - 1}")
    return indices


def _is_bitstring(text: str, names: Sequence[str]) -> bool:
    return len(text) == len(names) and not text.strip("01")


def _of_names(given: Sequence[str], names: Sequence[str]) -> int:
    if unknown := [name for name in given if name not in names]:
        raise FeatscapeError(
            f"{unknown[0]!r} is neither a string of {len(names)} bits nor one of the features: "
            f"{', '.join(names)}"
        )
    return sum(1 << len(names) - 1 - names.index(name) for name in set(given))
