"""Read a user's table into a Dataset."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells, blaming, check_names, check_row_count
from featscape.data.coding import Features, Rules, code_table
from featscape.data.columns import Column, Columns, as_list, find_column, find_columns, is_position
from featscape.data.dataset import Dataset
from featscape.data.dates import check_date_format, dated_level
from featscape.data.file_cells import read_cells
from featscape.data.frames import cells_of, to_pandas
from featscape.data.header_row import default_name
from featscape.data.kinds import Coded
from featscape.data.markers import Markers, MissingMarkers
from featscape.data.phrases import first_notes, listed, option
from featscape.data.raw_columns import RawColumn
from featscape.data.transposed import suggesting_transpose

_FRAME_NAME = "the DataFrame"


def read_table(
    path: str | Path | Any,
    target: Column,
    *,
    ignore: Columns = (),
    keep: Columns = (),
    categorical: Columns = (),
    group_by: Column | None = None,
    time_by: Column | None = None,
    weight_by: Column | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    missing: Markers | Mapping[Column, Markers] | None = None,
    drop_incomplete: bool = False,
    drop_missing_target: bool = False,
    skip_rows: int | Iterable[int] = (),
    transpose: bool = False,
    date_format: str | None = None,
) -> Dataset:
    """Read a table from a file or a data frame.

    The file may be delimited text, a workbook, ARFF, Parquet or Feather, or come from Stata, SPSS,
    SAS or R. A column is given by its name, in any letter case, or by its position: 1 is the
    first and -1 the last.

    Args:
        path: The file, or a pandas, polars or Arrow frame. An unknown suffix means delimited text.
        target: The column of classes, or of numbers to predict.
        ignore: Columns to leave out.
        keep: Columns to use as features although they look like IDs, are empty or are dates.
        categorical: Columns whose values are labels, whatever they look like.
        group_by: A column of groups, such as patients, for grouped splits. It is no feature.
        time_by: A column of dates, times or numbers, for splits that train on the past and test
            on what follows. It is no feature.
        weight_by: A column of the rows' weights. It is no feature.
        header: Whether the table starts with column names. Detected by default.
        separator: One character, "tab" or "whitespace". Detected by default.
        decimal: "." or ",". Detected by default. Setting it also allows thousands marks.
        encoding: The text encoding. UTF-8 by default.
        sheet: The name or position of a workbook's sheet, or of a data frame in an R file.
            By default, the first sheet with a table, or the longest data frame.
        missing: What marks a missing cell, in place of "?", "NA" and the like. An empty cell
            is always missing. A mapping adds markers for single columns. A labelled code is
            given by its number or its label.
        drop_incomplete: Leave out the rows that have a missing cell. It warns if a class is lost.
        drop_missing_target: Leave out only the rows that have no target.
        skip_rows: Lines or rows to leave out, such as a second header. They are numbered as in
            messages: from 1 in a file, and by its index in a frame.
        transpose: Read text or a sheet that has a column per sample and a row per feature.
        date_format: The form of dates that are not ISO text, such as "%d/%m/%Y".

    Returns:
        The features and the target, with notes of what was skipped or assumed.

    Raises:
        FeatscapeError: If the table is unusable or ambiguous. The message says what to set.
    """
    file = Path(path).expanduser() if isinstance(path, str | PathLike) else None
    skipped = as_list(skip_rows)
    if date_format is not None:
        check_date_format(date_format)
    with blaming(file or _FRAME_NAME), ExitStack() as advice:
        if file is None:
            cells = _frame_cells(path, transpose).without_rows(skipped)
        else:
            cells = read_cells(
                file,
                known_name=None if is_position(target) else str(target),
                header=header,
                separator=separator,
                decimal=decimal,
                encoding=encoding,
                sheet=sheet,
                skip_rows=skipped,
                transpose=transpose,
                max_rows=limits.MAX_ROWS,
            )
        advice.enter_context(suggesting_transpose(cells.text, from_file=file is not None))
        target = find_column(cells, target, "target")
        group = None if group_by is None else find_column(cells, group_by, "group_by")
        time = None if time_by is None else find_column(cells, time_by, "time_by")
        weight = None if weight_by is None else find_column(cells, weight_by, "weight_by")
        kept = find_columns(cells, keep, "keep")
        ignored = find_columns(cells, ignore, "ignore")
        features = _choose_features(cells, target, group, time, weight, ignored, kept)
        labelled = set(find_columns(cells, categorical, "categorical"))
        markers = MissingMarkers(cells, missing)

        def raw_column(name: str, own_markers: frozenset[str]) -> RawColumn:
            return RawColumn(
                name,
                cells.text[name],
                cells.unit,
                nominal=name in cells.nominal or name in labelled,
                usual_markers=markers.usual,
                markers=own_markers,
                value_labels=cells.value_labels.get(name, {}),
            )

        columns = [raw_column(name, markers.of_feature(name)) for name in features]
        numbers = np.empty((len(cells.text), len(features)), order="F")
        table = code_table(
            Features(features, numbers, dict(enumerate(columns))),
            raw_column(target, markers.of_labels(target, are_literal=target in labelled)),
            raw_column(group, markers.of_labels(group, are_literal=True)) if group else None,
            raw_column(time, markers.of_feature(time)) if time else None,
            raw_column(weight, markers.of_feature(weight)) if weight else None,
            Rules(
                kept,
                from_file=file is not None,
                separator=cells.separator,
                decimal=decimal,
                date_format=date_format,
                drop_incomplete=drop_incomplete,
                drop_missing_target=drop_missing_target,
            ),
        )
    notes = [*cells.notes, *table.notes]
    if not drop_incomplete:
        notes += first_notes(markers.unused_notes(table.features))
    return Dataset.from_columns(
        table.features,
        _label_array(table.target),
        group,
        time,
        kept,
        weight,
        task="regression" if table.target.labels is None else "classification",
        sample_weight=table.weights.values if table.weights else None,
        time=table.times.values if table.times else None,
        groups=_label_array(table.groups) if table.groups else None,
        name=_FRAME_NAME if file is None else file.name,
        target=target,
        notes=tuple(notes),
        # A recommendation must not overlook an index of dates.
        index=None if dated_level(table.rows) is None else table.rows,
    )


def _frame_cells(given: Any, transpose: bool) -> Cells:
    frame = to_pandas(given)
    if not isinstance(frame, pd.DataFrame):
        raise FeatscapeError(f"Give a path or a data frame, not a {type(given).__name__}.")
    if transpose:
        raise FeatscapeError("`transpose` is only for files. Pass the frame's own transpose.")
    check_row_count(len(frame), limits.MAX_ROWS)
    cells = cells_of(frame)
    check_names(cells.names)
    return cells


def _choose_features(
    cells: Cells,
    target: str,
    group: str | None,
    time: str | None,
    weight: str | None,
    ignored: list[str],
    kept: list[str],
) -> list[str]:
    """Return the columns that are features, and add a note of those that are left out."""
    clashes = [(name, "keep", "ignore") for name in kept if name in ignored]
    if target in ignored:
        clashes.append((target, "target", "ignore"))
    if target == group:
        clashes.append((target, "target", "group_by"))
    uses: dict[str, list] = {"target": [target], "group_by": [group], "keep": kept}
    for key, name in [("time_by", time), ("weight_by", weight)]:
        if name is not None:
            clashes += [(name, other, key) for other, names in uses.items() if name in names]
            uses[key] = [name]
    if clashes:
        name, first, second = clashes[0]
        raise FeatscapeError(f"Column {name!r} is under both {option(first)} and {option(second)}.")
    spacers = [
        name
        for position, name in enumerate(cells.names, 1)
        if name == default_name(position) and name not in kept and (cells.text[name] == "").all()
    ]
    if spacers:
        cells.notes.append(f"Skipped columns with no name and no values: {listed(spacers)}.")
    if ignored:
        cells.notes.append(f"Ignored columns: {listed(ignored, 40)}.")
    others = {target, group, time, weight, *ignored, *spacers}
    features = [name for name in cells.names if name not in others]
    if not features:
        raise FeatscapeError(f"No feature is left beside the target {target!r}.")
    if len(features) > limits.MAX_COLUMNS:
        raise FeatscapeError(
            f"It has {len(features):,} features; the limit is {limits.MAX_COLUMNS:,}."
        )
    return features


def _label_array(column: Coded) -> np.ndarray:
    """Return each row's label in place of its code, or its number."""
    if column.labels is None:
        return column.values
    return np.array(column.labels)[column.values.astype(np.int64)]
