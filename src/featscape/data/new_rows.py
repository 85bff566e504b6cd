"""Read a file of new rows in the way that a dataset's own file was read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells
from featscape.data.column_coding import code_groups, code_times, code_weights
from featscape.data.column_form import UNSEEN, ColumnForm
from featscape.data.columns import find_column
from featscape.data.dataset import Dataset, settled_about
from featscape.data.markers import EVERY_COLUMN, MissingMarkers
from featscape.data.new_cells import code_new_cells
from featscape.data.phrases import counted, listed, quoted
from featscape.data.raw_columns import Notation, RawColumn
from featscape.data.sources import Source
from featscape.data.table_coding import TableCoding, decimal_mark_of

# These options of a dataset point to places in its own file, which say nothing of another.
_OF_ONE_FILE = ("skip_rows", "sheet")
# With fewer rows, a test has no interval.
_FEWEST_TESTED_ROWS = 2


class Outcomes(NamedTuple):
    """The outcomes hold all that a test needs of new rows, beside their features.

    Attributes:
        is_used: For each row of the file, whether it is tested. The arrays below have only those.
        y: Each row's class, as a position among the table's, or its number.
        weights: Each row's weight, if the dataset has weights.
        groups: A code for each row's group, if the dataset has groups and these rows have several.
        times: Each row's time, likewise.
        notes: Which rows were left out, and what else bears on the test, in sentences.
    """

    is_used: NDArray[np.bool_]
    y: NDArray
    weights: NDArray[np.float64] | None
    groups: NDArray[np.float64] | None
    times: NDArray[np.float64] | None
    notes: list[str]


def options_for_new_rows(source: Source) -> dict[str, Any]:
    """Return those of a dataset's options that hold for another file too."""
    return {key: value for key, value in source.items() if key not in _OF_ONE_FILE}


def describe_gaps(coding: TableCoding, coded: NDArray[np.float64]) -> list[str]:
    """Say in sentences which columns of some coded rows have new categories or missing cells."""
    is_category = np.array([form.levels is not None for form in coding.forms], bool)
    gaps = {
        "Categories that the table lacks": (coded == UNSEEN) & is_category,
        "Missing cells": np.isnan(coded),
    }
    sentences = []
    for kind, is_gap in gaps.items():
        counts = zip(coding.names, is_gap.sum(axis=0), strict=True)
        if columns := [f"{name} ({counted(count, 'row')})" for name, count in counts if count]:
            sentences.append(f"{kind}: {listed(columns)}.")
    return sentences


def read_outcomes(
    cells: Cells, data: Dataset, classes: list, options: Mapping[str, Any]
) -> Outcomes:
    """Read the target, weights, groups and times of new rows, as far as the dataset has them.

    Rows with no target, or with a weight of 0, are left out. A regression has no `classes`.

    Raises:
        FeatscapeError: If one of those columns is absent, or has a cell that cannot be used.
    """
    names = settled_about(data.X) | {"target": data.target}
    columns = {
        key: _raw_column(cells, key, names[key], options)
        for key in ("target", "weight_by", "group_by", "time_by")
        if names[key] is not None
    }
    y, notes = _code_target(columns["target"], classes), []
    is_used = ~np.isnan(y)
    if not is_used.all():
        notes.append(f"Left out for having no target: {counted(np.sum(~is_used), 'row')}.")

    weights = groups = times = None
    if column := columns.get("weight_by"):
        weights = code_weights(column).values
        _require(weights >= 0, is_used, column, "a weight of 0 or more")
        is_used &= weights > 0
        weights = weights[is_used]
    if is_used.sum() < _FEWEST_TESTED_ROWS:
        raise FeatscapeError(f"It has {counted(is_used.sum(), 'row')} to test, which is too few.")
    if column := columns.get("group_by"):
        coded = code_groups(column)
        _require(~np.isnan(coded.values), is_used, column, "a group")
        groups = coded.values[is_used]
        labels = [str((coded.labels or [])[int(code)]) for code in np.unique(groups)]
        notes += _describe_groups(labels, data, column.name)
    if column := columns.get("time_by"):
        times = code_times(column).values
        _require(~np.isnan(times), is_used, column, "a time")
        times = times[is_used]
    y = y[is_used].astype(np.int64 if classes else np.float64)
    return Outcomes(is_used, y, weights, _if_several(groups), _if_several(times), notes)


def _raw_column(cells: Cells, key: str, own_name: str, options: Mapping[str, Any]) -> RawColumn:
    """Find the column that the option `key` named in the table, with its markers and notation."""
    name, missing = find_column(cells, own_name, key), options.get("missing")
    if isinstance(missing, Mapping):
        # The new file may lack the other columns that have markers, or have them in other places.
        own = missing.get(own_name, missing.get(options[key]))
        missing = {EVERY_COLUMN: missing.get(EVERY_COLUMN), name: own}
    markers, decimal = MissingMarkers(cells, missing), options.get("decimal")
    if key in ("target", "group_by"):
        own_markers = markers.of_labels(name, are_literal=key == "group_by")
    else:
        own_markers = markers.of_feature(name)
    column = RawColumn(
        name,
        cells.text[name],
        cells.unit,
        usual_markers=markers.usual,
        markers=own_markers,
        value_labels=cells.value_labels.get(name, {}),
    )
    mark = decimal or decimal_mark_of([column], cells.separator) or "."
    return replace(column, notation=Notation(mark, decimal is not None, options.get("date_format")))


def _code_target(column: RawColumn, classes: list) -> NDArray[np.float64]:
    """Code a target as the table's was, with NaN where it is missing. A new class is refused."""
    if not classes:
        return code_new_cells(column, ColumnForm())
    # A marker for all columns, such as "unknown", may have been one of the table's classes.
    column = replace(column, markers=column.markers.difference(map(str, classes)))
    codes = code_new_cells(column, ColumnForm(tuple(classes)))
    if (is_new := codes == UNSEEN).any():
        raise FeatscapeError(
            f"The target {column.name!r} is {quoted(column.first_cell(is_new))} in "
            f"{column.first(is_new)}, and the table has only the classes {listed(classes)}. Spell "
            "it as one of those, or empty the cell to leave the row out."
        )
    return codes


def _require(is_sound: NDArray, is_used: NDArray, column: RawColumn, what: str) -> None:
    """Stop at the first row that is to be tested, and whose cell in a column is not sound."""
    if (is_faulty := is_used & ~is_sound).any():
        raise FeatscapeError(f"Column {column.name!r} needs {what} in {column.first(is_faulty)}.")


def _describe_groups(labels: list[str], data: Dataset, name: str) -> list[str]:
    """Say whether new rows have groups of the table, or too few to show how groups differ."""
    notes = []
    if known := set(labels).intersection(np.asarray(data.groups).astype(str)):
        notes.append(
            f"The table has {len(known):,} of these {counted(len(labels), 'group')} in {name} too. "
            "If they are the same subjects, the test flatters the model."
        )
    if len(labels) == 1:
        notes.append(f"All the rows have one value of {name}, so the intervals hold for it alone.")
    return notes


def _if_several(values: NDArray | None) -> NDArray | None:
    """Return values if they differ, since rows cannot be resampled by a single group or time."""
    return values if values is not None and np.ptp(values) > 0 else None
