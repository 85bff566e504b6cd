"""Bring DataFrames and arrays to the form in which a file's cells come."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.core.subsets import default_names
from featscape.data.cells import Cells, check_names
from featscape.data.coding import CodedTable, Rules, code_table
from featscape.data.dataset import ATTRS_KEY
from featscape.data.kinds import Plain, Raw


def cells_of(frame: pd.DataFrame) -> Cells:
    names = [str(name).strip() for name in frame.columns]
    raws = [_raw("", column.reset_index(drop=True)) for _, column in frame.items()]
    text = pd.DataFrame({place: raw.cells for place, raw in enumerate(raws)})
    nominal = {name for name, raw in zip(names, raws, strict=True) if raw.nominal}
    return Cells(text.set_axis(names, axis=1).set_axis(frame.index), nominal=nominal)


def column_names(X: Any, names: Sequence[str] | None) -> list[str]:
    if hasattr(type(X), "toarray"):
        raise FeatscapeError("X is sparse; pass X.toarray()")
    if len(shape := np.shape(X)) != 2 or 0 in shape:
        raise FeatscapeError(f"X must be a table of rows and columns; its shape is {shape}")
    if shape[0] > limits.MAX_ROWS:
        raise FeatscapeError(
            f"X has {shape[0]:,} rows; the limit is {limits.MAX_ROWS:,}, so take a sample"
        )
    if names is None:
        names = (
            np.asarray(X.columns, object).tolist()
            if hasattr(X, "columns")
            else default_names(shape[1])
        )
    if len(names) != shape[1]:
        raise FeatscapeError(f"feature_names has {len(names)} names for {shape[1]} columns")
    check_names(names := [str(name) for name in names])
    return names


def code_frame(X: Any, y: Any, groups: Any, names: list[str], kept: Collection[str]) -> CodedTable:
    is_frame = hasattr(X, "columns")
    read = X.attrs.get(ATTRS_KEY, {}) if isinstance(X, pd.DataFrame) else {}
    if groups is None and read.get("group_by"):
        raise FeatscapeError(
            f"X was read with group_by={read['group_by']!r}, so pass its groups too: "
            "groups=data.groups. To do without them, call X.attrs.clear() first"
        )
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X), copy=False)
    features = _features(table, names)
    target = _labels("y", y, table.index, read.get("classes", ()))
    group = None if groups is None else _labels("groups", groups, table.index)
    rules = Rules(kept={*kept, *read.get("checked", ())}, bare=not is_frame)
    return code_table(features, target, group, rules)


def _features(table: pd.DataFrame, names: list[str]) -> list[Any]:
    """A Series for each column would cost more than scoring a small landscape does."""
    floats = [place for place, kind in enumerate(table.dtypes.to_numpy()) if kind == np.float64]
    if len(floats) < len(names):
        table = pd.DataFrame(table, copy=False)  # without attrs, which each column would copy
    numbers = (table if len(floats) == len(names) else table.take(floats, axis=1)).to_numpy().T
    plain = {} if np.isinf(numbers).any() else dict(zip(floats, numbers, strict=True))
    return [
        Plain(name, plain[place]) if place in plain else _raw(name, table.iloc[:, place])
        for place, name in enumerate(names)
    ]


def _labels(name: str, given: Any, index: pd.Index, checked: Collection = ()) -> Raw:
    """Rows are matched by position, as in scikit-learn. `checked` labels were read before."""
    if np.shape(given) not in [(len(index),), (len(index), 1)]:
        raise FeatscapeError(
            f"X has {len(index)} rows, but the shape of {name} is {np.shape(given)}"
        )
    if isinstance(given, pd.DataFrame):
        given = given.iloc[:, 0]
    if isinstance(given, pd.Series):
        name, given = name if given.name is None else str(given.name), given.array
    elif not isinstance(given, pd.api.extensions.ExtensionArray):
        # In a list of words, NumPy would make NaN a word too.
        given = np.ravel(np.asarray(given, object if isinstance(given, list | tuple) else None))
    if checked and set(given.tolist()) <= set(checked):
        kind = given.dtype if given.dtype.kind in "biuf" else object
        return Raw(
            name, pd.Series(given, index, kind, copy=False), nominal=True, missing=frozenset()
        )
    column = pd.Series(given, index)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.as_unordered()
    return _raw(name, column)


def _raw(name: str, column: pd.Series) -> Raw:
    """Numbers and truth values stay so, times become seconds, and all else becomes text."""
    nominal = isinstance(column.dtype, pd.CategoricalDtype)
    if isinstance(column.dtype, pd.CategoricalDtype):
        labels = column.dtype.categories
        if column.dtype.ordered or (labels.dtype.kind in "biuf" and labels.is_monotonic_increasing):
            return Raw(name, column, nominal=True)
        column = column.astype(object)
    if column.dtype == object:
        column = column.infer_objects()
    if column.dtype.kind == "c":
        raise FeatscapeError(f"Complex data not supported, as in column {name!r}")
    if column.dtype.kind in "mM":
        column = (column - column.min()).dt.total_seconds()
    elif column.dtype.kind not in "biuf":
        column = column.astype("str").fillna("").str.strip()
    return Raw(name, column, nominal=nominal)
