"""Read a user's table into a Dataset."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells, blaming
from featscape.data.classes import check_classes
from featscape.data.columns import Column, Columns, find_column, find_columns, is_position
from featscape.data.dataset import Dataset, code_categories
from featscape.data.files import read_cells
from featscape.data.header import plain_name
from featscape.data.identifiers import why_identifier
from featscape.data.kinds import Interpreter
from featscape.data.numbers import MISSING_MARKERS, find_decimal_mark
from featscape.data.phrases import counted, listed, option


def read_table(
    path: str | Path,
    target: Column,
    *,
    ignore: Columns = (),
    keep: Columns = (),
    categorical: Columns = (),
    group_by: Column | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    missing: str | float | Iterable[str | float] | None = None,
    drop_incomplete: bool = False,
) -> Dataset:
    """Read a classification table from delimited text, xlsx, Parquet or ARFF.

    A column is given by its name, in any letter case, or by its position: 1 is the first and
    -1 the last.

    Args:
        path: The file. Its suffix tells the format; an unknown suffix means delimited text.
        target: The column of classes.
        ignore: Columns to leave out.
        keep: Columns to use as features although they look like row IDs or are empty.
        categorical: Columns whose values are labels, whatever they look like.
        group_by: A column of groups, such as patients, for grouped splits. It is no feature.
        header: Whether the table starts with column names. Detected by default.
        separator: One character, "tab" or "whitespace". Detected by default.
        decimal: "." or ",". Detected by default. Setting it also allows thousands marks.
        encoding: The text encoding. UTF-8 by default.
        sheet: The name or position of a workbook's sheet. The first with a table by default.
        missing: What marks a missing cell, in place of "?", "NA" and the like. An empty cell
            is always missing.
        drop_incomplete: Leave out the rows that have a missing cell.

    Raises:
        FeatscapeError: If the table is unusable or ambiguous. The message says what to set.
    """
    path = Path(path).expanduser()
    with blaming(path):
        cells = read_cells(
            path,
            known_name=None if is_position(target) else str(target),
            header=header,
            separator=separator,
            decimal=decimal,
            encoding=encoding,
            sheet=sheet,
            max_rows=limits.MAX_ROWS,
        )
        _check_enough_rows(len(cells.text))
        target = find_column(cells, target, "target")
        group = None if group_by is None else find_column(cells, group_by, "group_by")
        ignored = find_columns(cells, ignore, "ignore")
        kept = find_columns(cells, keep, "keep")
        nominal = cells.nominal.union(find_columns(cells, categorical, "categorical"))
        features = _choose_features(cells, target, group, ignored, kept)
        _check_header_is_not_repeated(cells, target)

        quantities = [name for name in [*features, target] if name not in nominal]
        mark = decimal or find_decimal_mark(cells, quantities)
        if mark == ",":
            cells.notes.append("Read numbers with a decimal comma.")
        read = Interpreter(cells, _missing_markers(missing), mark, grouped=decimal is not None)
        columns = {
            name: read.labels(name, read.missing) if name in nominal else read.feature(name)
            for name in features
        }
        for name in features:
            if name not in kept:
                _check_informative(name, columns[name])
        columns[target] = read.target(target, declared=target in nominal)
        if group is not None:
            columns[group] = read.labels(group, read.missing & {"", "?"})

        table = pd.DataFrame(columns)
        if drop_incomplete:
            table = _complete_rows(cells, table)
        check_classes(cells, target, table[target], declared=target in nominal)
        groups = None if group is None else _groups(cells, table[group])

    X = table[features].reset_index(drop=True)
    categories = {}
    for name in features:
        if name in nominal or not pd.api.types.is_numeric_dtype(X[name]):
            X[name], categories[name] = code_categories(_whole_if_possible(X[name]))
    y = _label_array(table[target])
    return Dataset(X, y, categories, groups, path.name, target, tuple(cells.notes))


def _missing_markers(missing: str | float | Iterable[str | float] | None) -> frozenset[str]:
    if missing is None:
        return MISSING_MARKERS
    markers = [missing] if isinstance(missing, str | int | float) else missing
    return frozenset(["", *(str(marker).strip() for marker in markers)])


def _check_enough_rows(rows: int, kind: str = "data row", advice: str = "") -> None:
    if rows < limits.MIN_ROWS:
        raise FeatscapeError(
            f"It has too few rows: {counted(rows, kind)}, and at least {limits.MIN_ROWS} "
            f"are needed.{advice}"
        )


def _choose_features(
    cells: Cells, target: str, group: str | None, ignored: list[str], kept: list[str]
) -> list[str]:
    clashes = [(name, "keep", "ignore") for name in kept if name in ignored]
    if target in ignored:
        clashes.append((target, "target", "ignore"))
    if target == group:
        clashes.append((target, "target", "group_by"))
    if clashes:
        name, first, second = clashes[0]
        raise FeatscapeError(f"Column {name!r} is under both {option(first)} and {option(second)}.")
    spacers = [
        name
        for position, name in enumerate(cells.text.columns, 1)
        if name == plain_name(position) and name not in kept and (cells.text[name] == "").all()
    ]
    if spacers:
        cells.notes.append(f"Skipped columns with no name and no values: {listed(spacers)}.")
    if ignored:
        cells.notes.append(f"Ignored columns: {listed(ignored, 40)}.")
    others = {target, group, *ignored, *spacers}
    features = [name for name in cells.text.columns if name not in others]
    if not features:
        raise FeatscapeError(f"No feature is left beside the target {target!r}.")
    if len(features) > limits.MAX_SAMPLED_FEATURES:
        raise FeatscapeError(
            f"It has {len(features):,} features; the limit is {limits.MAX_SAMPLED_FEATURES:,}. "
            f"Leave some out with {option('ignore')}."
        )
    return features


def _check_header_is_not_repeated(cells: Cells, target: str) -> None:
    suspects = cells.text[cells.text[target] == target]
    repeated = (suspects == suspects.columns).mean(axis=1) > 0.5
    if repeated.any():
        raise FeatscapeError(f"The header is repeated in {cells.first(repeated)}. Remove it.")


def _check_informative(name: str, column: pd.Series) -> None:
    advice = f"Leave it out with {option('ignore')}, or use it anyway with {option('keep')}."
    if column.isna().all():
        raise FeatscapeError(f"Column {name!r} has no values. {advice}")
    if reason := why_identifier(name, column):
        raise FeatscapeError(f"Column {name!r} looks like a row ID: {reason}. {advice}")


def _complete_rows(cells: Cells, table: pd.DataFrame) -> pd.DataFrame:
    incomplete = table.isna().any(axis=1)
    if incomplete.any():
        cells.notes.append(
            f"Dropped {counted(incomplete.sum(), 'incomplete row')}: "
            f"{cells.unit} {listed(table.index[incomplete])}."
        )
    advice = f" Without {option('drop_incomplete')}, it has {len(table):,}."
    _check_enough_rows((~incomplete).sum(), "complete row", advice)
    return table[~incomplete]


def _groups(cells: Cells, column: pd.Series) -> np.ndarray:
    if column.isna().any():
        raise FeatscapeError(
            f"The group {column.name!r} is missing in {cells.first(column.isna())}. "
            f"Fill it in, or set {option('drop_incomplete')}."
        )
    return _label_array(column)


def _whole_if_possible(labels: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(labels) and (labels.dropna() % 1 == 0).all():
        return labels.astype("Int64" if labels.hasnans else "int64")
    return labels


def _label_array(labels: pd.Series) -> np.ndarray:
    numeric = pd.api.types.is_numeric_dtype(labels)
    return _whole_if_possible(labels).to_numpy(dtype=None if numeric else str, copy=True)
