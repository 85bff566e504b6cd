"""Take in tables from Python: arrays, sparse matrices, and pandas, polars and Arrow frames."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.core.subsets import default_names
from featscape.data.cells import Cells, check_names
from featscape.data.coding import CodedTable, Features, Rules, code_table
from featscape.data.dataset import settled_about
from featscape.data.grids import stacked
from featscape.data.kinds import Coded
from featscape.data.numbers import EXACT_LIMIT
from featscape.data.raw_columns import RawColumn

_TEXT = pd.StringDtype("pyarrow", np.nan)
_PLAIN_TYPES = (np.ndarray, pd.DataFrame, pd.Series, pd.Categorical, list, tuple)


def to_pandas(data: Any) -> Any:
    """Convert a polars or Arrow frame or column to pandas, and return anything else as it is."""
    if data is None or isinstance(data, _PLAIN_TYPES):
        return data
    import narwhals

    if isinstance(data, pa.RecordBatch):
        data = pa.table(data)
    wrapped = narwhals.from_native(data, pass_through=True, allow_series=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, narwhals.DataFrame | narwhals.Series):
        return wrapped.to_pandas()
    return data


def select_columns(frame: Any, names: list[str]) -> Any:
    """Return some columns of a polars or Arrow frame, as a frame of the same kind."""
    if isinstance(frame, pa.RecordBatch):
        return frame.select(names)
    import narwhals

    return narwhals.from_native(frame).select(names).to_native()


def cells_of(frame: pd.DataFrame) -> Cells:
    """Bring a DataFrame to the form in which a file's cells come."""
    names = [str(name).strip() for name in frame.columns.tolist()]
    numbered = pd.DataFrame(frame).set_axis(range(len(names)), axis=1).reset_index(drop=True)
    is_plain = _are_plain_numbers(numbered)
    others = {
        position: raw_column(names[position], numbered.iloc[:, position])
        for position in np.flatnonzero(~is_plain).tolist()
    }
    converted = pd.DataFrame({position: column.cells for position, column in others.items()})
    text = pd.concat([numbered.loc[:, is_plain], converted], axis=1).sort_index(axis=1)
    nominal = {column.name for column in others.values() if column.nominal}
    return Cells(text.set_axis(names, axis=1).set_axis(frame.index), nominal=nominal)


def _are_plain_numbers(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Tell which columns have one of NumPy's types of integers or floats."""
    dtypes = frame.dtypes.tolist()
    return np.array([isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes], bool)


def column_names(X: Any, names: Sequence[str] | None) -> list[str]:
    """Check the shape of X, and return its columns' names: those given, its own, or defaults."""
    X = to_pandas(X)
    shape = np.shape(X)
    if len(shape) != 2 or 0 in shape:
        raise FeatscapeError(f"X must be a table of rows and columns; its shape is {shape}")
    if shape[0] > limits.MAX_ROWS:
        raise FeatscapeError(
            f"X has {shape[0]:,} rows; the limit is {limits.MAX_ROWS:,}, so take a sample"
        )
    if shape[1] > limits.MAX_COLUMNS:
        raise FeatscapeError(f"X has {shape[1]:,} columns; the limit is {limits.MAX_COLUMNS:,}")
    if names is None:
        names = X.columns.tolist() if isinstance(X, pd.DataFrame) else default_names(shape[1])
    if len(names) != shape[1]:
        raise FeatscapeError(f"feature_names has {len(names)} names for {shape[1]} columns")
    names = [str(name) for name in names]
    check_names(names)
    return names


def code_frame(
    X: Any,
    y: Any,
    groups: Any,
    names: list[str],
    kept: Collection[str],
    time: Any = None,
    sample_weight: Any = None,
    task: str | None = None,
) -> CodedTable:
    """Code a table that was given in Python. What `read_table` settled about X still holds.

    `time` has a value for each row, or is one of the `names`. That column is then no feature.
    """
    if isinstance(X, pd.DataFrame):
        _check_same_order(X, "y", y)
        _check_same_order(X, "groups", groups)
        _check_same_order(X, "time", time)
        _check_same_order(X, "sample_weight", sample_weight)
    X = to_pandas(X)
    is_frame = isinstance(X, pd.DataFrame)
    settled = settled_about(X)
    for key, keyword, given in [
        ("group_by", "groups", groups),
        ("time_by", "time", time),
        ("weight_by", "sample_weight", sample_weight),
    ]:
        if given is None and settled.get(key):
            raise FeatscapeError(
                f"X was read with {key}={settled[key]!r}, so pass its {keyword} too: "
                f"{keyword}=data.{keyword}. To do without, call X.attrs.clear() first"
            )
    table = X if is_frame else dense(X)
    index = X.index if is_frame else pd.RangeIndex(len(table))
    if len(table) != len(names) and np.shape(y) == (len(names),):
        raise FeatscapeError(
            f"X has {len(table)} rows, but the shape of y is {np.shape(y)}, which fits its "
            "columns. If each column is a sample, pass X.T"
        )
    if isinstance(time, str):
        table, position = pd.DataFrame(table, copy=False), names.index(time)
        time = table.iloc[:, position].rename(time)
        table = table.iloc[:, np.delete(np.arange(len(names)), position)]
        names = names[:position] + names[position + 1 :]
    features = _features_of(table, names, settled.get("dates", ()))
    target = _label_column("y", y, index, settled.get("classes", ()))
    group = None if groups is None else _label_column("groups", groups, index)
    times = None if time is None else _label_column("time", time, index, keeps_order=True)
    weight = None
    if sample_weight is not None:
        weight = _label_column("sample_weight", sample_weight, index)
    rules = Rules(kept={*kept, *settled.get("checked", ())}, is_array=not is_frame, task=task)
    return code_table(features, target, group, times, weight, rules)


def dense(X: Any) -> np.ndarray:
    """Return an array, or a sparse matrix with its zeros filled in."""
    if not hasattr(type(X), "toarray"):
        return np.asarray(X)
    rows, columns = X.shape
    limits.refuse_too_much_memory(8 * rows * columns, "The sparse X, with its zeros filled in,")
    return X.toarray()


def _check_same_order(X: pd.DataFrame, name: str, given: Any) -> None:
    """Stop if the indexes say that matching rows by position would pair the wrong ones."""
    if not isinstance(given, pd.Series | pd.DataFrame) or given.index.equals(X.index):
        return
    if len(given) == len(X) and set(given.index) == set(X.index):
        raise FeatscapeError(
            f"X and {name} have the same index in different orders, so their rows do not line up. "
            f"Pass {name}.loc[X.index] to match them by index, or {name}.to_numpy() by position"
        )


def _features_of(table: Any, names: list[str], dates: Collection[str]) -> Features:
    """Copy the numbers of an array or a DataFrame as one block, and hold other columns apart.

    A Series for each column would cost more than a small landscape does.
    """
    is_array = isinstance(table, np.ndarray)
    is_plain = (
        np.full(len(names), table.dtype.kind in "iuf") if is_array else _are_plain_numbers(table)
    )
    cells = np.zeros(table.shape)
    if is_plain.all():
        cells[:] = table if is_array else table.to_numpy(np.float64)
    elif is_plain.any():
        cells[:, is_plain] = table.take(np.flatnonzero(is_plain), axis=1).to_numpy(np.float64)
    cells += 0.0  # turns -0.0 into 0.0
    # Infinite numbers, and whole ones too long for a float, need a closer look.
    if max(np.fmax.reduce(cells, axis=None), -np.fmin.reduce(cells, axis=None)) >= EXACT_LIMIT:
        is_plain &= ~(np.abs(cells) >= EXACT_LIMIT).any(axis=0)

    apart: dict[int, RawColumn | Coded] = {}
    if dates or not is_plain.all():
        frame = pd.DataFrame(table, copy=False) if is_array else table
        for position, label in enumerate(frame.columns.tolist()):
            if not is_plain[position]:
                apart[position] = raw_column(names[position], frame.iloc[:, position])
            elif label in dates:
                apart[position] = Coded(cells[:, position], is_date=True)
    return Features(names, cells, apart)


def _label_column(
    name: str, given: Any, index: pd.Index, settled: Collection = (), keeps_order: bool = False
) -> RawColumn:
    """Match a target or the like to X's rows by position. `settled` labels pass unchecked."""
    given = to_pandas(given)
    if np.shape(given) not in [(len(index),), (len(index), 1)]:
        raise FeatscapeError(
            f"X has {len(index)} rows, but the shape of {name} is {np.shape(given)}"
        )
    if isinstance(given, pd.DataFrame):
        given = given.iloc[:, 0]
    if isinstance(given, pd.Series):
        if given.name not in (None, ""):
            name = str(given.name)
        given = given.array
    elif not isinstance(given, pd.api.extensions.ExtensionArray):
        # In a list of words, NumPy would make NaN a word too.
        given = np.ravel(np.asarray(given, object if isinstance(given, list | tuple) else None))
    if settled and set(given.tolist()) <= set(settled):
        dtype = given.dtype if given.dtype.kind in "biuf" else object
        return RawColumn(name, pd.Series(given, index, dtype, copy=False), nominal=True)
    cells = pd.Series(given, index)
    if isinstance(cells.dtype, pd.CategoricalDtype) and not keeps_order:
        cells = cells.cat.as_unordered()
    return raw_column(name, cells)


def raw_column(name: str, cells: pd.Series) -> RawColumn:
    """Keep numbers, truth values, dates and categories with an order. All else becomes text."""
    nominal = isinstance(cells.dtype, pd.CategoricalDtype)
    if nominal:
        labels = cells.cat.categories
        are_sorted_numbers = labels.dtype.kind in "biuf" and labels.is_monotonic_increasing
        if cells.cat.ordered or are_sorted_numbers:
            return RawColumn(name, cells, nominal=True)
        cells = cells.astype(object)
    if cells.dtype == object:
        cells = cells.infer_objects()
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    if cells.dtype.kind == "c":
        raise FeatscapeError(f"Complex data not supported, as in column {name!r}")
    if cells.dtype.kind not in "biufmM":
        cells = _as_text(cells)
    return RawColumn(name, cells, nominal=nominal)


def _as_text(cells: pd.Series) -> pd.Series:
    try:
        text = cells if cells.dtype == _TEXT else cells.astype(_TEXT)
    except (UnicodeDecodeError, ValueError):
        # Bytes that are no text, such as hashes, are shown by their escapes.
        text = cells.astype(object).map(repr, na_action="ignore").astype(_TEXT)
    trimmed = pc.utf8_trim_whitespace(stacked([text]))
    if trimmed.null_count:
        trimmed = trimmed.fill_null("")
    return pd.Series(
        pd.arrays.ArrowStringArray(trimmed, dtype=_TEXT), text.index, name=text.name, copy=False
    )
