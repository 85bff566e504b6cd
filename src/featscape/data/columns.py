"""Find the columns, or the features, that a user gives by name or by position.

A name matches exactly, or else whatever its letter case and the spacing between its words.
Positions count from 1 in a file's options and from 0 in an array's, and -1 is always the last.
"""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral
from typing import cast

from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells
from featscape.data.header_row import name_key
from featscape.data.phrases import listed, option

Column = str | int
Columns = Column | Iterable[Column] | None

# The most names, and the most notes of the reader, that an error shows.
_MOST_NAMES_SHOWN = 40
_MOST_NOTES_SHOWN = 3


def is_position(column: Column) -> bool:
    """Tell whether a column is given as a whole number, or as text that spells one."""
    return re.fullmatch(r"-?[0-9]+", str(column).strip()) is not None


def as_list(columns: Columns) -> list[Column]:
    """List the columns of an option that may also be one column, or None."""
    if columns is None:
        return []
    if isinstance(columns, str | Integral):
        return [cast(Column, columns)]
    return list(cast(Iterable[Column], columns))


def find_name(
    names: Sequence[str],
    wanted: Column,
    label: str,
    *,
    first_position: int | None,
    noun: str = "column",
    advice: Sequence[str] = (),
) -> str:
    """Return the one of `names` that a user means.

    Args:
        names: The names to choose from, in order.
        wanted: A name or a position. A name that is itself a number wins over a position.
        label: How an error refers to the option that gave it.
        first_position: The position of the first name, or None if positions are not allowed. If
            it is 1, text such as "2" is a position too, since a flag gives only text.
        noun: What an error calls the things that are named.
        advice: Sentences to add to the error if no name matches.

    Raises:
        FeatscapeError: If no name matches, or several do.
    """
    if isinstance(wanted, str):
        if wanted in names:
            return wanted
        matches = [name for name in names if name_key(name) == name_key(wanted)]
        if len(matches) > 1:
            raise FeatscapeError(
                f"{label} is {wanted!r}, which could be {' or '.join(matches)}. "
                "Give the exact name."
            )
        if matches:
            return matches[0]
    may_be_position = first_position == 1 or not isinstance(wanted, str)
    if first_position is not None and may_be_position and is_position(wanted):
        return _name_at(names, int(wanted), label, first_position)
    sentences = [f"There is no {noun} {wanted!r} for {label}."]
    if close := get_close_matches(str(wanted), names, n=1):
        sentences.append(f"Did you mean {close[0]!r}?")
    sentences.append(f"The {noun}s are {listed(names, _MOST_NAMES_SHOWN)}.")
    raise FeatscapeError(" ".join([*sentences, *advice]))


def _name_at(names: Sequence[str], position: int, label: str, first_position: int) -> str:
    last_position = first_position + len(names) - 1
    if first_position <= position <= last_position:
        return names[position - first_position]
    if -len(names) <= position < 0:
        return names[position]
    raise FeatscapeError(
        f"{label} is {position}, but positions run from {first_position} to {last_position}, "
        "or from -1 for the last column."
    )


def find_column(cells: Cells, column: Column, keyword: str) -> str:
    """Return the name of the file's column that the option `keyword` refers to."""
    advice = cells.notes[:_MOST_NOTES_SHOWN]
    if not cells.has_header:
        advice.append(f"Give a position, such as -1 for the last, or set {option('header')}.")
    names = cells.names
    return find_name(names, column, option(keyword), first_position=1, advice=advice)


def find_columns(cells: Cells, columns: Columns, keyword: str) -> list[str]:
    """Return the names of the file's columns that the option `keyword` lists, each once."""
    return list(dict.fromkeys(find_column(cells, column, keyword) for column in as_list(columns)))
