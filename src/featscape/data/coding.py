"""The one step that codes a table's columns and checks them, whichever way it came in."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.data.column_coding import (
    code_feature,
    code_groups,
    code_target,
    code_times,
    code_weights,
)
from featscape.data.extra_headers import check_no_extra_headers
from featscape.data.faults import Fault, Faults
from featscape.data.identifiers import find_useless_columns
from featscape.data.kinds import Coded
from featscape.data.numbers import find_decimal_mark
from featscape.data.phrases import counted, first_notes, listed, option
from featscape.data.raw_columns import Notation, RawColumn
from featscape.data.target_column import is_regression, plain_amounts, settle_target


@dataclass(frozen=True)
class Rules:
    """The rules hold the options that apply to a whole table.

    Attributes:
        kept: Columns that may look like IDs or be empty.
        is_array: Whether the table is an array, which may be short and has no row IDs.
        from_file: Whether an error should end with command-line flags.
        separator: What separated the cells, which is evidence of the decimal mark.
        task: "classification" or "regression", or None if the target decides.

    The others are the options of `read_table`.
    """

    kept: Collection[str] = ()
    is_array: bool = False
    from_file: bool = False
    separator: str | None = None
    task: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    drop_incomplete: bool = False
    drop_missing_target: bool = False


class Features(NamedTuple):
    """The features of a table are one block of numbers, with some columns held apart.

    Attributes:
        names: The columns' names.
        cells: The numbers, as [row, column]. Coding fills in those of the columns `apart`.
        apart: By position, the columns that are still raw, or are more than plain numbers.
    """

    names: list[str]
    cells: NDArray[np.float64]
    apart: Mapping[int, RawColumn | Coded]


@dataclass
class CodedTable:
    """A coded table holds the features, the target, and any groups, times and weights.

    `names`, `cells` and `apart` are as in `Features`. The target of a regression has no labels.
    `rows` has the line or the index of each row in the source.
    """

    names: list[str]
    cells: NDArray[np.float64]
    apart: dict[int, Coded]
    target: Coded
    groups: Coded | None
    times: Coded | None
    weights: Coded | None
    rows: pd.Index
    notes: list[str] = field(default_factory=list)

    @cached_property
    def features(self) -> dict[str, Coded]:
        """Each feature's column, by name."""
        return {
            name: self.apart.get(position) or Coded(self.cells[:, position])
            for position, name in enumerate(self.names)
        }


def code_table(
    features: Features,
    target: RawColumn,
    group: RawColumn | None,
    time: RawColumn | None,
    weight: RawColumn | None,
    rules: Rules,
) -> CodedTable:
    """Code the columns that are still raw, or refuse the table with all its problems at once."""
    faults, notes = Faults(), []
    with faults.gathering():
        _check_enough_rows(len(target.cells), 1 if rules.is_array else limits.MIN_ROWS)
        notation = _find_notation(features, target, rules)
    faults.raise_if_any(rules.from_file)
    if notation.decimal_mark == ",":
        notes.append("Read numbers with a decimal comma.")

    names, cells, coded = features.names, features.cells, {}
    for position, column in features.apart.items():
        try:
            if isinstance(column, RawColumn):
                column = code_feature(replace(column, notation=notation))
            cells[:, position] = column.values + 0.0  # turns -0.0 into 0.0
            coded[position] = column._replace(values=cells[:, position])
        except FeatscapeError as fault:
            cells[:, position] = 0  # which no later check objects to
            faults.append(fault)
    notes += first_notes([column.note for column in coded.values() if column.note])

    groups = None
    with faults.gathering():
        if group is not None:
            groups = code_groups(group)

    times = None
    with faults.gathering():
        if time is not None:
            times = code_times(replace(time, notation=notation))
    has_dates = any(column.is_date for column in [*coded.values(), times] if column is not None)
    if rules.date_format and not has_dates:
        notes.append(
            f"No column was read by {option('date_format')}. It reads plain numbers, such as "
            f"20240131, only in the column of {option('time_by')}."
        )

    weights = None
    with faults.gathering():
        if weight is not None:
            weights = code_weights(replace(weight, notation=notation))

    table = None
    with faults.gathering():
        drops_rows = rules.drop_incomplete or rules.drop_missing_target
        amounts = None if drops_rows else plain_amounts(target, rules.task)
        classes = amounts or code_target(replace(target, notation=notation), rules.task)
        table = CodedTable(
            names, cells, coded, classes, groups, times, weights, target.cells.index, notes
        )
        if drops_rows:
            table, kept_rows = _drop_rows(table, target, rules)
            cells, coded = table.cells, table.apart
            groups, times, weights = table.groups, table.times, table.weights
            target = replace(target, cells=target.cells[kept_rows])
            if group is not None:
                group = replace(group, cells=group.cells[kept_rows])
            if time is not None:
                time = replace(time, cells=time.cells[kept_rows])
            if weight is not None:
                weight = replace(weight, cells=weight.cells[kept_rows])
        table.target = amounts or settle_target(target, table.target, rules.task)
    with faults.gathering():
        if group is not None and groups is not None:
            _check_groups(group, groups)
    with faults.gathering():
        if time is not None and times is not None:
            _check_times(time, times)
    with faults.gathering():
        if weight is not None and weights is not None:
            _check_weights(weight, weights)

    if not rules.is_array:
        faults += find_useless_columns(names, cells, coded, set(rules.kept))
    faults.raise_if_any(rules.from_file)
    assert table is not None
    return table


def _find_notation(features: Features, target: RawColumn, rules: Rules) -> Notation:
    """Tell how the text spells numbers, having checked that its rows are all data."""
    columns = [*features.apart.values(), target]
    text = [column for column in columns if isinstance(column, RawColumn) and column.is_text]
    if len(text) > (len(features.names) + 1) / 2:
        has_plain = not np.isnan(np.delete(features.cells[0], list(features.apart))).all()
        has_numbers = has_plain or any(map(_starts_with_typed_number, columns))
        check_no_extra_headers(text, target, has_numbers)
    may_hold_numbers = [column for column in text if not column.nominal]
    mark = rules.decimal or find_decimal_mark(may_hold_numbers, rules.separator)
    return Notation(mark, rules.decimal is not None, rules.date_format)


def _starts_with_typed_number(column: RawColumn | Coded) -> bool:
    """Tell whether a column's first cell is a number or a date, and not text that spells one."""
    if isinstance(column, Coded):
        return not np.isnan(column.values[0])
    return column.cells.dtype.kind in "biufM" and bool(column.cells.iloc[:1].notna().all())


def _drop_rows(
    table: CodedTable, target: RawColumn, rules: Rules
) -> tuple[CodedTable, NDArray[np.bool_]]:
    """Return the table without the rows that the rules drop, and which rows are kept."""
    needed, optional = [table.target], (table.groups, table.times, table.weights)
    if rules.drop_incomplete:
        keyword, kept_kind, dropped_kind = "drop_incomplete", "complete row", "incomplete row"
        needed += [column for column in optional if column is not None]
    else:
        keyword, kept_kind, dropped_kind = "drop_missing_target", "labelled row", "unlabelled row"
    kept = ~np.any([np.isnan(column.values) for column in needed], axis=0)
    if rules.drop_incomplete:
        kept &= ~np.isnan(table.cells).any(axis=1)
    advice = f" Without {option(keyword)}, it has {len(kept):,}."
    _check_enough_rows(kept.sum(), limits.MIN_ROWS, kept_kind, advice)

    notes = list(table.notes)
    dropped = target.cells.index[~kept]
    if len(dropped):
        notes.append(
            f"Dropped {counted(len(dropped), dropped_kind)}: {target.unit} {listed(dropped)}."
        )
    marked = target.cells[np.isnan(table.target.values)].dropna().astype("str")
    if markers := sorted(set(marked) - {""}):
        notes.append(f"In the target, these were taken as missing: {listed(markers)}.")
    classes = table.target.take(kept)
    remaining = set(classes.labels or ())
    lost = [repr(label) for label in table.target.labels or () if label not in remaining]
    if lost and not is_regression(target, classes, rules.task):
        notes.append(
            f"{option('drop_incomplete')} dropped every row of the class {listed(lost)}. Missing "
            f"cells can be scored as they are: {option('drop_missing_target')} drops only the "
            "rows with no class."
        )
        warnings.warn(notes[-1], stacklevel=4)
    cells = table.cells[kept]
    apart = {position: column.take(kept) for position, column in table.apart.items()}
    for position, column in apart.items():
        cells[:, position] = column.values
    groups, times, weights = (None if column is None else column.take(kept) for column in optional)
    return CodedTable(
        table.names, cells, apart, classes, groups, times, weights, table.rows[kept], notes
    ), kept


def _check_enough_rows(rows: int, fewest: int, kind: str = "data row", advice: str = "") -> None:
    if rows < fewest:
        raise Fault(
            f"The table has too few rows: {counted(rows, kind)}, and at least {fewest} are "
            f"needed.{advice}"
        )


def _check_times(time: RawColumn, times: Coded) -> None:
    missing = np.isnan(times.values)
    if missing.any():
        raise Fault(
            f"The time {time.name!r} is missing in {time.first(missing)}. "
            f"Fill it in, or set {option('drop_incomplete')}.",
            ["--drop-incomplete"],
        )
    if np.ptp(times.values) == 0:
        raise Fault(f"Every row has the same time in {time.name!r}, so none follows another.")


def _check_weights(weight: RawColumn, weights: Coded) -> None:
    values = weights.values
    if (missing := np.isnan(values)).any():
        raise Fault(
            f"The weight {weight.name!r} is missing in {weight.first(missing)}. "
            f"Fill it in, or set {option('drop_incomplete')}.",
            ["--drop-incomplete"],
        )
    if (negative := values < 0).any():
        raise Fault(
            f"The weight {weight.name!r} is negative in {weight.first(negative)}: "
            f"{weight.first_cell(negative)}. A weight is 0 or more."
        )
    if not values.any():
        raise Fault(f"Every weight in {weight.name!r} is 0, which leaves no row to learn from.")
    if not 1 / limits.MAX_MAGNITUDE < values.max() < limits.MAX_MAGNITUDE:
        raise Fault(
            f"The largest weight in {weight.name!r} is {values.max():g}. Scale the weights to be "
            "nearer to 1."
        )


def _check_groups(group: RawColumn, groups: Coded) -> None:
    missing = np.isnan(groups.values)
    if missing.any():
        raise Fault(
            f"The group {group.name!r} is missing in {group.first(missing)}. "
            f"Fill it in, or set {option('drop_incomplete')}.",
            ["--drop-incomplete"],
        )
    if len(groups.labels or ()) == len(missing):
        raise Fault(
            f"Every row has a group of its own in {group.name!r}, which keeps nothing together. "
            f"Give {option('group_by')} a column that a subject's rows have in common."
        )
