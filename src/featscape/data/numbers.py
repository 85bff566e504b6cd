"""Read numbers from text cells, exactly, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells
from featscape.data.phrases import option, quoted

MISSING_MARKERS = frozenset(
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"]
)

_SIGN = "[-+−]?"
_EXPONENT = "(?:[eE][-+]?[0-9]+)?"
_INFINITY = "(?i:inf|infinity)"
_EITHER_MARK = re.compile(f"{_SIGN}(?:[.,]?[0-9][0-9.,]*{_EXPONENT}|{_INFINITY})")
_EVIDENCE_CELLS = 10_000


def looks_numeric(cell: str) -> bool:
    return _EITHER_MARK.fullmatch(cell) is not None


def find_decimal_mark(cells: Cells, names: Iterable[str]) -> str:
    """Tell the decimal mark from the numbers in these columns, or stop if 1,234 is all there is."""
    certain = {".": 0, ",": 0}
    doubtful: dict[str, str] = {}
    for name in names:
        column = cells.text[name]
        for mark in certain:
            marked = column[column.str.contains(mark, regex=False)].head(_EVIDENCE_CELLS)
            marked = marked[marked.str.fullmatch(f"{_SIGN}[0-9]*[{mark}][0-9]+{_EXPONENT}")]
            grouped = marked.str.fullmatch(f"{_SIGN}[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}")
            certain[mark] += (~grouped).sum()
            if grouped.any():
                cell = quoted(marked[grouped].iloc[0])
                doubtful.setdefault(mark, f"{cell} in column {name!r}, {cells.first(grouped)}")
    if any(certain.values()):
        return max(certain, key=certain.__getitem__)
    # Semicolons come from places where a point groups thousands.
    doubt = doubtful.get(",") or (doubtful.get(".") if cells.separator == ";" else None)
    if doubt:
        raise FeatscapeError(
            f"The number {doubt}, could have decimals or thousands. "
            f"Set {option('decimal')} to the decimal mark, '.' or ','."
        )
    return "."


def parse_numbers(column: pd.Series, mark: str, *, grouped: bool = False) -> pd.Series:
    """Return float64 values, with NaN for each cell that is no number.

    With `grouped`, thousands may be set apart by the other mark, a space or an apostrophe.
    """
    if mark == ".":
        try:
            return _cast(column.mask(column == ""))
        except pa.ArrowInvalid:
            pass  # some cell is not a plain number: find out which
    if grouped:
        gap = "[{} '\u00a0\u202f]".format("," if mark == "." else ".")
        pattern = f"{_SIGN}[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+(?:[{mark}][0-9]*)?"
        column = column.mask(column.str.fullmatch(pattern), column.str.replace(gap, "", regex=True))
    digits = f"(?:[0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)"
    column = column.where(column.str.fullmatch(f"{_SIGN}(?:{digits}{_EXPONENT}|{_INFINITY})"))
    return _cast(column.str.replace(mark, ".").str.replace("−", "-"))


def _cast(column: pd.Series) -> pd.Series:
    values = pc.cast(pa.array(column), pa.float64()).to_numpy(zero_copy_only=False)
    return pd.Series(values, column.index, name=column.name)
