"""Turn the ways to name a subset into its index, exactly, for any number of features."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Number
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from featscape.core.errors import FeatscapeError
from featscape.core.subsets import MAX_WRITTEN_BITS, read_short_form

# An index, a bitstring, feature names or a row of 0s and 1s, or a collection of those.
SubsetsLike: TypeAlias = int | str | Iterable[Any] | ArrayLike

# With more features than this, an index needs one of Python's own integers.
_INT64_BITS = 63
# The dtype kinds of booleans, signed and unsigned integers, and floats.
_NUMBER_KINDS = "biuf"
# An error message lists no more names than this.
_MAX_NAMES_SHOWN = 40
_NOT_A_SUBSET = "a subset is an index, a bitstring, names, or a row of 0s and 1s"
# From so many items on, hashing all the names is quicker than searching them for each item.
_MANY_ITEMS = 16


class _HashedNames(list[str]):
    """This list of names finds each one at once, however many there are."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(names)
        self._positions: dict[str, int] = {}
        for position, name in enumerate(names):
            self._positions.setdefault(name, position)

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def index(self, name: str, *_: Any) -> int:
        """Return the first position of a name that the list holds."""
        return self._positions[name]


def as_indices(given: SubsetsLike, names: Sequence[str]) -> int | NDArray:
    """Return the index of one subset as an int, or the indices of several as an array.

    A flat sequence of n numbers that are all 0 or 1 is one subset's row, whatever n is. Any other
    flat sequence of numbers holds indices. The array is of int64, or of Python's integers where
    there are more than 63 features.

    Raises:
        FeatscapeError: If `given` names no subset of the features called `names`.
    """
    if isinstance(given, Integral):
        _check_range(int(given), len(names))
        return int(given)
    if isinstance(given, str):
        index = _read_bitstring(given, names)
        return _from_names([given], names) if index is None else index
    if isinstance(given, list | tuple | range):
        return _from_items(list(given), names)
    if isinstance(given, set | frozenset):
        return _from_items(list(given), names, is_ordered=False)
    array = np.asarray(given)
    if array.dtype.kind in _NUMBER_KINDS:
        return _from_numbers(array, len(names))
    if array.ndim == 0:
        raise FeatscapeError(_NOT_A_SUBSET)
    return _from_items(array.tolist(), names)


def _from_items(items: list[Any], names: Sequence[str], is_ordered: bool = True) -> int | NDArray:
    """Read Python objects as one subset's names, as its row, or as one subset each."""
    may_be_many_names = len(items) >= _MANY_ITEMS and not isinstance(items[0], Number)
    if may_be_many_names and not isinstance(names, _HashedNames):
        names = _HashedNames(names)
    if all(_is_meant_as_name(item, names) for item in items):
        return _from_names(items, names)
    if is_ordered:
        numbers = _as_exact_array(items)
        if numbers is not None:
            return _from_numbers(numbers, len(names))
    indices = [as_indices(item, names) for item in items]
    if not all(isinstance(index, int) for index in indices):
        raise _bad_row(len(names))
    return np.array(indices, _index_type(len(names)))


def _as_exact_array(items: list[Any]) -> NDArray | None:
    """Return the items as an array of numbers, or None if no such array holds them exactly."""
    try:
        array = np.asarray(items)
    except ValueError:  # the items differ in length
        return None
    # NumPy turns a mix of signed and unsigned 64-bit integers into floats.
    if array.dtype.kind not in _NUMBER_KINDS or array.size == 0 or _may_be_rounded(array):
        return None
    return array


def _may_be_rounded(numbers: NDArray) -> bool:
    """Tell whether any of the numbers is a float so large that it stands for several integers."""
    if numbers.dtype.kind != "f":
        return False
    exact_below = 2.0 ** (np.finfo(numbers.dtype).nmant + 1)
    return bool((np.abs(numbers) >= exact_below).any())


def _from_numbers(numbers: NDArray, n: int) -> int | NDArray:
    """Read an array of numbers as one row, a table of rows, or indices."""
    if _may_be_rounded(numbers):
        raise FeatscapeError(
            f"a float as large as {np.abs(numbers).max()} cannot name a subset exactly; "
            "give the index as an integer, or give a bitstring"
        )
    if numbers.ndim > 2 or (numbers.dtype.kind == "f" and (numbers % 1).any()):
        raise FeatscapeError(_NOT_A_SUBSET)
    lowest, highest = int(numbers.min(initial=0)), int(numbers.max(initial=0))
    has_rows = numbers.shape[-1:] == (n,) and lowest >= 0 and highest <= 1
    if has_rows:
        indices = _from_rows(np.atleast_2d(numbers))
        return indices if numbers.ndim == 2 else int(indices[0])
    if numbers.ndim == 2 or numbers.dtype == bool:
        raise _bad_row(n)
    _check_range(lowest, n)
    _check_range(highest, n)
    if numbers.ndim == 0:
        return int(numbers)
    if numbers.dtype.kind == "f":
        numbers = numbers.astype(np.int64)
    return numbers.astype(_index_type(n))


def _from_rows(rows: NDArray) -> NDArray:
    """Read each row of 0s and 1s as a binary number."""
    n = rows.shape[1]
    if n <= _INT64_BITS:
        place_values = 1 << np.arange(n - 1, -1, -1, dtype=np.int64)
        return rows.astype(np.int64, copy=False) @ place_values
    packed = np.packbits(rows.astype(bool), axis=1)
    padding = 8 * packed.shape[1] - n
    return np.array([int.from_bytes(row.tobytes()) >> padding for row in packed], object)


def _from_names(given: Sequence[str], names: Sequence[str]) -> int:
    """Return the index of the subset that holds the `given` features."""
    index = 0
    for name in given:
        if name not in names:
            shown = ", ".join(names[:_MAX_NAMES_SHOWN])
            if len(names) > _MAX_NAMES_SHOWN:
                shown += f" and {len(names) - _MAX_NAMES_SHOWN:,} more"
            raise FeatscapeError(
                f"{name!r} is neither a string of {len(names)} bits nor one of the features: "
                f"{shown}"
            )
        index |= 1 << (len(names) - 1 - names.index(name))
    return index


def _is_meant_as_name(item: Any, names: Sequence[str]) -> bool:
    """Tell whether an item of a list is a feature's name, or else text that is no bitstring."""
    return isinstance(item, str) and (_read_bitstring(item, names) is None or item in names)


def _read_bitstring(text: str, names: Sequence[str]) -> int | None:
    """Return the index that a bitstring or a short form stands for, or None for other text."""
    if len(text) == len(names) and not text.strip("01"):
        return int(text, 2)
    short_form = read_short_form(text)
    if short_form is None or short_form[1] != len(names) or text in names:
        return None
    return short_form[0]


def _index_type(n: int) -> type:
    """Return the dtype that holds every index of a subset of n features."""
    return np.int64 if n <= _INT64_BITS else object


def _check_range(index: int, n: int) -> None:
    if index >= 0 and index.bit_length() <= n:
        return
    if max(n, index.bit_length()) > MAX_WRITTEN_BITS:
        raise FeatscapeError(f"there is no subset of that index; {n} features have 0 to 2^{n} - 1")
    raise FeatscapeError(f"there is no subset {index}; {n} features have 0 to {2**n - 1}")


def _bad_row(n: int) -> FeatscapeError:
    return FeatscapeError(f"a subset's row must be {n} numbers, each 0 or 1")
