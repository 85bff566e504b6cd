"""Code one raw column as a feature, as the target, or as the groups, the times or the weights."""

import re
from collections import Counter
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.data.dates import parse_dates
from featscape.data.faults import Fault
from featscape.data.kinds import Coded, code_labels, code_moments
from featscape.data.numbers import (
    EXACT_DIGITS,
    EXACT_LIMIT,
    MISSING_MARKERS,
    parse_numbers,
)
from featscape.data.phrases import listed, option, quoted
from featscape.data.raw_columns import UNKNOWN_MARKERS, RawColumn
from featscape.data.target_column import is_regression
from featscape.data.text_columns import TextColumn

# In a target of numbers, words in at most one row of so many are slips, and not a class.
_ROWS_PER_SLIP = 100
# As a feature, 2011-12 may be a season or a code. As the time, it is a month.
_YEAR_AND_MONTH = "%Y-%m"


def code_feature(column: RawColumn) -> Coded:
    """Code a feature as numbers, dates or categories, and record how its cells were read."""
    coded = _code_by_kind(column)
    reading = coded.reading._replace(
        markers=tuple(sorted(column.markers)),
        has_usual_markers=column.usual_markers == MISSING_MARKERS,
        notation=column.notation,
    )
    return coded._replace(reading=reading)


def _code_by_kind(column: RawColumn) -> Coded:
    kind = column.cells.dtype.kind
    if column.nominal or kind == "b":
        return code_categories(column)
    if kind == "M":
        return code_moments(unmarked_dates(column))
    if kind == "m":
        return code_moments(column.cells)
    numbers = column.plain_numbers()
    if numbers is None:
        coded = TextColumn(column).as_feature()
    else:
        coded = Coded(np.where(column.is_marker(numbers), np.nan, numbers))
    if column.value_labels:
        # Codes all have labels. Of measurements only some values do, such as "90 or over".
        stored = np.unique(coded.values[~np.isnan(coded.values)]).tolist()
        labelled = [f"{v:g} ({column.value_labels[v]})" for v in stored if v in column.value_labels]
        if len(labelled) == len(stored):
            return code_categories(column)
        if labelled:
            note = f"Read {column.name} as numbers, with the labelled values {listed(labelled)}."
            coded = coded._replace(note=note)
    if coded.labels is None:
        _check_exact(column, coded.values)
        check_finite(column, coded.values)
    return coded


def code_target(column: RawColumn, task: str | None) -> Coded:
    """Code a target as labels. Among words, NA is a class; among numbers, it is a missing one."""
    column = _in_seconds(column)
    literal = _with_na_as_a_label(column)
    if column.nominal:
        return code_categories(literal)
    if not column.is_text:
        if column.cells.dtype.kind == "f":
            numbers = column.cells.to_numpy(float, na_value=np.nan)
            check_finite(column, np.where(column.is_marker(numbers), np.nan, numbers))
        return code_categories(literal)
    text = TextColumn(literal)
    check_finite(column, text.per_row(text.numbers))
    holds_numbers = len(np.unique(text.numbers[~text.is_word])) > 1
    strays = text.is_word & [cell not in column.usual_markers for cell in text.cells]
    if holds_numbers and not strays.any():
        # As amounts, 1.1 and 1.10 are one value. As classes, they may be two.
        as_numbers = code_labels(text.per_row(text.numbers))
        if is_regression(column, as_numbers, task):
            return as_numbers
    if holds_numbers and text.is_word.any():
        if not strays.any():
            return code_categories(column)
        if text.rows(strays).sum() <= max(1, len(column.cells) // _ROWS_PER_SLIP):
            raise text.stray_word_fault(strays)
    text.check_spellings()
    return text.as_labels()


def code_groups(column: RawColumn) -> Coded:
    """Code the column that says which rows belong together."""
    return code_categories(_with_na_as_a_label(_in_seconds(column)))


def code_times(column: RawColumn) -> Coded:
    """Code the column that says when each row was, as numbers that rise with time."""
    if isinstance(column.cells.dtype, pd.CategoricalDtype):
        return Coded(code_categories(column).values)  # only those with an order keep this type
    column = replace(column, nominal=False, value_labels={})
    date_format = column.notation.date_format
    if date_format and column.cells.dtype.kind in "iuf":
        digits = column.cells.astype("str").fillna("").str.removesuffix(".0")
        column = replace(column, cells=digits)
    if column.is_text:
        times = TextColumn(column).as_times(date_format or _YEAR_AND_MONTH)
        if times is not None:
            return times
    coded = code_feature(column)
    if coded.labels is not None:
        raise Fault(
            f"The time {column.name!r} must hold dates, times or numbers, and not labels such as "
            f"{listed(coded.labels, 3)}, whose order is unknown. Number them in order, or make "
            f"them an ordered categorical. If they are dates, read the table with "
            f"{option('date_format')}."
        )
    return coded


def code_weights(column: RawColumn) -> Coded:
    """Code the column that says how much each row counts."""
    coded = code_feature(column)
    if coded.labels is not None and not isinstance(next(iter(coded.labels), 0), str):
        # Truth values, and numbers of a categorical type. A missing cell looks up the last entry.
        numbers = np.append(np.array(coded.labels, float), np.nan)
        return Coded(numbers[np.nan_to_num(coded.values, nan=-1).astype(int)])
    if coded.labels is not None or coded.is_date:
        raise Fault(
            f"The weight {column.name!r} must hold numbers, and not cells such as "
            f"{quoted(column.first_cell(~np.isnan(coded.values)))}."
        )
    return coded


def _in_seconds(column: RawColumn) -> RawColumn:
    """Return a column of durations as numbers, and any other as it is."""
    if column.cells.dtype.kind != "m":
        return column
    return replace(column, cells=pd.Series(code_moments(column.cells).values, column.cells.index))


def _with_na_as_a_label(column: RawColumn) -> RawColumn:
    if not column.is_text:
        return column
    return replace(column, usual_markers=column.usual_markers & UNKNOWN_MARKERS)


def code_categories(column: RawColumn) -> Coded:
    """Code the cells as labels, whatever their type, without those that are marked missing."""
    if column.cells.dtype.kind == "M":
        return code_labels(unmarked_dates(column).astype("str"))
    if column.is_text:
        coded = TextColumn(column).as_labels()
    else:
        coded = code_labels(column.cells)
        if column.markers:
            coded = _without_marked_labels(coded, column)
    return _with_value_labels(coded, column)


def _without_marked_labels(coded: Coded, column: RawColumn) -> Coded:
    spelled = [str(label) for label in coded.labels or ()]
    is_marked = column.is_marker(parse_numbers(spelled, "."))
    is_marked |= np.array([label in column.markers for label in spelled], bool)
    values = np.where(np.isin(coded.values, np.flatnonzero(is_marked)), np.nan, coded.values)
    return coded._replace(values=values).without_unused_labels()


def _with_value_labels(coded: Coded, column: RawColumn) -> Coded:
    """Call stored codes by their value labels, if all have one. Codes are never merged."""
    codes = coded.labels or []
    if not column.value_labels or not all(code in column.value_labels for code in codes):
        return coded
    names = [column.value_labels[code] for code in codes]
    uses = Counter(names)
    labels = [
        name if uses[name] == 1 else f"{name} ({code})"
        for name, code in zip(names, codes, strict=True)
    ]
    return coded._replace(labels=labels)


def unmarked_dates(column: RawColumn) -> pd.Series:
    """Return a column of dates with NaT for those that the user marks as missing."""
    if not column.markers:
        return column.cells
    marked = parse_dates(sorted(column.markers), column.notation.date_format)
    return column.cells.mask(pd.to_datetime(column.cells, utc=True).isin(marked))


def _check_exact(column: RawColumn, numbers: NDArray) -> None:
    """Stop if whole numbers that differ in the source are equal as floats."""
    huge = np.abs(numbers) >= EXACT_LIMIT
    if column.cells.dtype.kind == "f" or not huge.any() or np.isinf(numbers).any():
        return
    digits = [re.sub("[^-0-9]", "", str(cell)) for cell in column.cells[huge].unique()]
    exact = {Decimal(number) for number in digits if len(number) > EXACT_DIGITS}
    if len(exact) > len(np.unique(numbers[huge])):
        raise Fault(
            f"Column {column.name!r} has numbers too long to tell apart, such as "
            f"{column.first_cell(huge)} in {column.first(huge)}. Subtract a constant from them, "
            f"or name the column under {option('ignore')} or {option('categorical')}.",
            ["--ignore", column.name],
        )


def check_finite(column: RawColumn, numbers: NDArray) -> None:
    """Stop if any of a column's numbers is infinite."""
    infinite = np.isinf(numbers)
    if infinite.any():
        raise Fault(
            f"Column {column.name!r} has the infinite value {quoted(column.first_cell(infinite))} "
            f"in {column.first(infinite)}. Fix the cell, or list it under {option('missing')}.",
            column.missing_flags(column.cells[infinite].unique()),
        )
