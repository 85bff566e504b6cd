"""Recognise columns that are empty or identify rows. In a sorted file, an ID tells the class."""

import math
import re
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from featscape.data.faults import Fault
from featscape.data.header_row import default_name
from featscape.data.kinds import Coded
from featscape.data.phrases import option
from featscape.data.repeated_values import count_repeats

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid)($|[\W_0-9])|^(index|idx|row|rowid|key|#|unnamed: 0)$)|[a-z]I[dD]$"
)
_CODE_NAME = re.compile(r"(?i)(^|[\W_])(no|nr|number|code)\.?$")
_FEWEST_ROWS = 10
# So few values, if any repeats, are categories whatever the column's name.
_FEW_VALUES = 15
# In fewer rows, measurements can be all different, or mostly rise, by chance.
_MANY_ROWS = 40
_NEARLY_ALL, _MOSTLY = 0.9, 0.7
# The first so many rows show most columns to have fractions.
_FIRST_ROWS = 8
# Among more columns of varied whole numbers than this, some look like IDs by chance.
_MANY_RIVALS = 100
# Among so many, a column numbers the rows if luck would give one like it at most this often.
_LUCK = 1e-3


def find_useless_columns(
    names: list[str], cells: NDArray, coded: Mapping[int, Coded], kept: Collection[str]
) -> list[Fault]:
    """Describe each column that is empty or looks like a row ID, unless it is `kept`.

    `coded` has, by position, the columns of `cells` that are more than plain numbers.
    """
    top = cells[:_FIRST_ROWS]
    may_be_whole = np.flatnonzero(~(np.floor(top) < top).any(axis=0))
    if all(names[position] in kept for position in may_be_whole):
        return []
    repeats = count_repeats(cells, may_be_whole)
    # An ID has different values in more than half its rows, and an empty column repeats nothing.
    suspects = {}
    for position, repeated in zip(may_be_whole.tolist(), repeats.tolist(), strict=True):
        if 2 * repeated < len(cells):
            filled = len(cells) - np.count_nonzero(np.isnan(cells[:, position]))
            if 2 * repeated < max(filled, 1):
                suspects[position] = filled - repeated
    faults = []
    for position, distinct in suspects.items():
        name, column = names[position], coded.get(position) or Coded(cells[:, position])
        if name not in kept and (fault := _fault_of(name, column, distinct, len(suspects))):
            faults.append(fault)
    return faults


def _fault_of(name: str, column: Coded, distinct: int, rivals: int) -> Fault | None:
    """Describe a column of so many distinct values if it is empty or looks like a row ID.

    A date never does.
    """
    if distinct == 0:
        return Fault(
            f"Column {name!r} has no values. Leave it out with {option('ignore')}, or use it "
            f"anyway with {option('keep')}.",
            ["--ignore", name],
        )
    values = _whole_values(column)
    if column.is_date or len(values) < max(_FEWEST_ROWS, len(column.values) / 2):
        return None
    if column.labels:
        distinct = len(column.labels)
    repeats = distinct < len(values)
    if repeats and distinct <= _FEW_VALUES:
        return None
    reason = _why_row_id(name, values, distinct, column.labels is not None, rivals)
    if reason is None:
        return None
    advice = f"Leave it out with {option('ignore')}, or use it anyway with {option('keep')}."
    flags = ["--ignore", name]
    if repeats:
        advice += f" If rows with one value are one subject, name it under {option('group_by')}."
        if _ID_NAME.search(name):
            flags = ["--group-by", name]
    return Fault(f"Column {name!r} looks like a row ID: {reason}. {advice}", flags)


def _whole_values(column: Coded) -> NDArray[np.float64]:
    """Return the values that are not missing, or none at all if any is a fraction."""
    values = column.values[~np.isnan(column.values)]
    return values if (values == np.rint(values)).all() else values[:0]


def _why_row_id(
    name: str, values: NDArray, distinct: int, is_categorical: bool, rivals: int
) -> str | None:
    """Say what makes a column of whole numbers or labels look like a row ID, if anything does."""
    rows = len(values)
    variety = f"it has {distinct:,} different values in {rows:,} rows"
    is_one_of_many = rivals > _MANY_RIVALS and not is_categorical
    # ID1 to ID4 are genes, and the features of a wide table may all be named like ID_17.
    is_numbered = is_one_of_many and name[-1:].isdigit() and name != "Unnamed: 0"
    if _ID_NAME.search(name) and not is_numbered and distinct > rows / 2:
        return f"its name says so and {variety}"
    if distinct < _NEARLY_ALL * rows:
        return None
    if is_categorical or _CODE_NAME.search(name):
        return variety

    # Measurements that crowd a range would repeat; row numbers, even with gaps, do not.
    span = float(values.max()) - float(values.min()) + 1
    widest_span = 2 * rows if rows >= _MANY_ROWS else rows
    fills_span = distinct == rows and span <= widest_span
    if fills_span and not (is_one_of_many and _may_be_luck(values, span, rivals)):
        return f"it numbers the rows from {values.min():.0f} to {values.max():.0f}"
    is_unnamed_first = name in (default_name(1), "Unnamed: 0")
    if is_unnamed_first and rows >= _MANY_ROWS and (np.diff(values) > 0).mean() > _MOSTLY:
        return f"it comes first, has no name and mostly rises, and {variety}"
    return None


def _may_be_luck(values: NDArray, span: float, rivals: int) -> bool:
    """Tell whether one of so many columns of counts could well have no repeat within this span."""
    if (np.diff(values) > 0).all():
        return False
    # P(no repeat) = span! / ((span - rows)! * span ** rows)
    rows = len(values)
    log_chance = math.lgamma(span + 1) - math.lgamma(span - rows + 1) - rows * math.log(span)
    return log_chance + math.log(rivals) > math.log(_LUCK)
