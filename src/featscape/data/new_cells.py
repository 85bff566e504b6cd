"""Code a column of new rows as its original rows were, or stop at a cell that does not fit."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.data.column_coding import check_finite, code_categories, unmarked_dates
from featscape.data.column_form import UNSEEN, ColumnForm, Kind
from featscape.data.dates import parse_clock_times, parse_dates, seconds_since
from featscape.data.faults import Fault
from featscape.data.numbers import EXACT_LIMIT, parse_numbers
from featscape.data.phrases import listed, quoted
from featscape.data.raw_columns import RawColumn
from featscape.data.text_columns import TextColumn, loose_spelling, normalised

_TRUTH_VALUES = {"false": 0.0, "true": 1.0}


def code_new_cells(column: RawColumn, form: ColumnForm) -> NDArray[np.float64]:
    """Return a number for each cell, with NaN if it is missing and UNSEEN for a new category."""
    if column.cells.isna().all():
        return np.full(len(column.cells), np.nan)
    if form.kind == Kind.CATEGORY:
        return _new_categories(column, form)
    if isinstance(column.cells.dtype, pd.CategoricalDtype):
        column = replace(column, cells=column.cells.astype("str").fillna(""))
    if form.kind == Kind.NUMBER:
        return _new_numbers(column, form)
    assert form.origin is not None
    return seconds_since(_new_times(column, form), form.origin)


def _new_numbers(column: RawColumn, form: ColumnForm) -> NDArray[np.float64]:
    if column.cells.dtype.kind in "mM":
        raise _misfit(column, form, column.cells.notna().to_numpy())
    numbers = column.plain_numbers()
    if numbers is None:
        text = TextColumn(column)
        distinct = text.numbers
        if form.limit_step is not None:
            distinct = text.numbers_past_limits(form.limit_step)
        if np.isnan(distinct).any():
            raise _misfit(column, form, text.rows(np.isnan(distinct)))
        numbers = text.per_row(distinct)
    numbers = np.where(column.is_marker(numbers), np.nan, numbers)
    check_finite(column, numbers)
    return numbers


def _new_times(column: RawColumn, form: ColumnForm) -> pd.Series:
    """Return the cells as moments or as durations, whichever the original ones were."""
    is_date = form.kind == Kind.DATE
    if column.cells.dtype.kind == ("M" if is_date else "m"):
        return unmarked_dates(column) if is_date else column.cells
    if not column.is_text:
        raise _misfit(column, form, column.cells.notna().to_numpy())
    cells = column.cells.mask(column.cells.isin(column.usual_markers | column.markers))
    date_format = column.notation.date_format
    times = parse_dates(cells, date_format) if is_date else parse_clock_times(cells)
    strays = times.isna().to_numpy() & cells.notna().to_numpy()
    if strays.any():
        raise _misfit(column, form, strays)
    return unmarked_dates(replace(column, cells=times)) if is_date else times


def _new_categories(column: RawColumn, form: ColumnForm) -> NDArray[np.float64]:
    """Match each cell to the level that is spelled like it, or else that is the same number.

    Failing both, "MALE" is the level "male", unless another level is as close to it.
    """
    levels = form.levels or ()
    spellings = [normalised(str(level)) for level in levels]
    code_of = {spelling: code for code, spelling in enumerate(spellings)}
    codes_of_loose_spelling = defaultdict(list)
    for code, spelling in enumerate(spellings):
        codes_of_loose_spelling[loose_spelling(spelling)].append(code)
    codes_of_number = defaultdict(list)
    for code, number in enumerate(_numbers_meant(spellings, ".")):
        codes_of_number[number].append(code)

    # A level such as "NA", which only a categorical type can have, is no missing cell.
    usual_markers = column.usual_markers.difference(code_of)
    coded = code_categories(replace(column, usual_markers=usual_markers, value_labels={}))
    labels = coded.labels or []
    numbers = _numbers_meant([str(label) for label in labels], column.notation.decimal_mark)
    codes = []
    for position, (label, number) in enumerate(zip(labels, numbers, strict=True)):
        rows = coded.values == position
        spelled = [str(label)]
        if column.is_text:
            spelled.insert(0, column.first_cell(rows))  # 01 may be a level apart from 1
        if label in column.value_labels:
            name = column.value_labels[label]
            spelled = [f"{name} ({label})", name, *spelled]
        alike = [code_of[text] for text in map(normalised, spelled) if text in code_of]
        equal = codes_of_number.get(number, []) if abs(number) < EXACT_LIMIT else []
        if len(equal) > 1 and not (alike and column.is_text):
            raise Fault(
                f"Column {column.name!r} has {quoted(column.first_cell(rows))} in "
                f"{column.first(rows)}, which could be any of the categories "
                f"{listed([repr(levels[code]) for code in equal])}. Give it as the same text."
            )
        close = codes_of_loose_spelling.get(loose_spelling(spelled[0]), [])
        if len(close) > 1:
            close = []
        codes.append([*alike, *equal, *close, UNSEEN][0])
    return np.append(codes, np.nan)[np.nan_to_num(coded.values, nan=-1).astype(int)]


def _numbers_meant(spellings: list[str], mark: str) -> list[float]:
    """Return the number that each label spells, with 0 and 1 for truth values, or else NaN."""
    with_points = [re.sub(f"[{mark}]", ".", spelling) for spelling in spellings]
    return [
        _TRUTH_VALUES.get(spelling.casefold(), number)
        for spelling, number in zip(spellings, parse_numbers(with_points, "."), strict=True)
    ]


def _misfit(column: RawColumn, form: ColumnForm, rows: NDArray[np.bool_]) -> Fault:
    """Describe the selected rows, whose cells are not of the column's kind."""
    return Fault(
        f"Column {column.name!r} held {form.kind} in the original table, but "
        f"{column.first(rows)} has {quoted(column.first_cell(rows))}. Fix the cell, or leave it "
        "empty if it is missing."
    )
