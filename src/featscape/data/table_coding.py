"""Record how a table's columns were coded, and code new rows in the same way."""

import hashlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells, blaming
from featscape.data.coding import CodedTable
from featscape.data.column_form import PLAIN_NUMBERS, ColumnForm, Kind
from featscape.data.columns import as_list
from featscape.data.dataset import forms_settled_about
from featscape.data.dates import times_at
from featscape.data.faults import Fault, Faults
from featscape.data.file_cells import read_cells
from featscape.data.frames import dense, raw_column, to_pandas
from featscape.data.header_row import name_key
from featscape.data.new_cells import code_new_cells
from featscape.data.numbers import find_decimal_mark
from featscape.data.phrases import counted, listed
from featscape.data.raw_columns import RawColumn

# These options of `read_table` say how to find the cells in a file.
_FILE_OPTIONS = ("header", "separator", "decimal", "encoding", "sheet", "transpose")
# These name the columns of a file that are not in X.
_NOT_FEATURES = ("target", "ignore", "group_by", "time_by", "weight_by")


@dataclass(frozen=True, repr=False)
class TableCoding:
    """A table's coding says where each column came from, and how its cells became numbers.

    It holds no rows.

    Attributes:
        labels: For each column, X's own label. In an array, that is its position.
        names: For each column, its name.
        forms: For each column, how its cells became numbers.
        positions: For each column, its position in X.
        width: The number of columns that X had.
        is_array: Whether X was an array, whose columns have no labels of their own.
    """

    labels: tuple[Hashable, ...]
    names: tuple[str, ...]
    forms: tuple[ColumnForm, ...]
    positions: tuple[int, ...]
    width: int
    is_array: bool = False

    @classmethod
    def of(cls, X: Any, names: Sequence[str], table: CodedTable) -> "TableCoding":
        """Record how X, whose columns have these `names`, was coded as a table."""
        is_array = not isinstance(X, pd.DataFrame)
        positions = tuple(range(len(names)))
        labels = positions if is_array else tuple(X.columns.tolist())
        if len(table.names) < len(names):
            features = set(table.names)
            positions = tuple(at for at in positions if names[at] in features)
            labels = tuple(labels[at] for at in positions)
        forms = [PLAIN_NUMBERS] * len(positions)
        for position, column in table.apart.items():
            forms[position] = column.form
        if settled := forms_settled_about(X):
            forms = [
                _through_reader(form, settled[label]) if label in settled else form
                for label, form in zip(labels, forms, strict=True)
            ]
        return cls(labels, tuple(table.names), tuple(forms), positions, len(names), is_array)

    def take(self, columns: Iterable[int]) -> "TableCoding":
        """Return the coding of only the columns at these positions in it."""
        columns = list(columns)
        return replace(
            self,
            labels=tuple(self.labels[column] for column in columns),
            names=tuple(self.names[column] for column in columns),
            forms=tuple(self.forms[column] for column in columns),
            positions=tuple(self.positions[column] for column in columns),
        )

    def digest(self) -> str:
        """Return a digest of what the codes stand for, which the coded table does not show.

        That is the labels of the categories, and the moment from which each date counts.
        """
        meanings = [(list(map(str, form.levels or ())), form.origin) for form in self.forms]
        return hashlib.sha256(repr(meanings).encode()).hexdigest()[:16]

    def code(self, X: Any) -> NDArray[np.float64]:
        """Code new rows, with NaN for a missing cell and `UNSEEN` for a new category.

        Args:
            X: A frame that has these columns, in any order and among any others. Or an array of
                either all the original columns or only these.

        Returns:
            The cells, of shape (rows, columns).

        Raises:
            FeatscapeError: If a column is absent, or a cell is not of its column's kind.
        """
        X = to_pandas(X)
        if isinstance(X, pd.DataFrame):
            table, found = X, self._find_in_frame(X.columns.tolist())
        else:
            # In a list of numbers and words, NumPy would make the numbers words too.
            array = np.array(X, object) if isinstance(X, list | tuple) else dense(X)
            found = self._find_by_position(array.shape)
            table = pd.DataFrame(array, copy=False)
        settled = forms_settled_about(X)
        columns = []
        for name, form, position in zip(self.names, self.forms, found, strict=True):
            cells = table.iloc[:, position]
            if cells.name in settled:
                cells = _decoded(cells, settled[cells.name])
            elif _holds_own_numbers(cells, form, is_array=table is not X):
                cells = _decoded(cells, form)
            columns.append(raw_column(name, cells))
        return self._code_columns(columns, len(table))

    def read(self, path: str | Path, options: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Read new rows from a file of any format. It needs no target, and only these columns.

        Args:
            path: The file.
            options: Keywords of `read_table`, or a dataset's entry in a config. Those that say
                how to find the cells are used, and so is `skip_rows`.

        Returns:
            The cells as `code` takes them, under the columns' labels, and indexed by their line or
            row in the file. No row is dropped.

        Raises:
            FeatscapeError: If the file is unreadable, a column is absent, or a cell does not fit.
        """
        options = options or {}
        with blaming(path):
            return self.typed_cells(self.read_cells(Path(path), options), options)

    def read_cells(
        self, path: Path, options: Mapping[str, Any], known_name: str | None = None
    ) -> Cells:
        """Read all the cells of a file of new rows. A column's `known_name` marks its header."""
        cells = read_cells(
            path.expanduser(),
            known_name=known_name or next(iter(self.names), None),
            skip_rows=as_list(options.get("skip_rows")),
            max_rows=limits.MAX_ROWS,
            may_be_alone=len(self.names) == 1,
            keeps_empty_rows=True,
            **{key: options[key] for key in _FILE_OPTIONS if key in options},
        )
        if len(cells.text) == 0:
            raise FeatscapeError("The file has no rows of data.")
        return cells

    def typed_cells(self, cells: Cells, options: Mapping[str, Any]) -> pd.DataFrame:
        """Turn a file's cells into numbers, dates and levels, which no longer need its options."""
        found = self._find_in_file(cells, options)
        columns = [
            RawColumn(
                name,
                cells.text.iloc[:, position],
                cells.unit,
                value_labels=cells.value_labels.get(cells.names[position], {}),
            )
            for name, position in zip(self.names, found, strict=True)
        ]
        # Where the new rows do not tell the decimal mark, the original table's holds.
        mark = options.get("decimal") or decimal_mark_of(columns, cells.separator)
        coded = self._code_columns(columns, len(cells.text), mark, from_file=True)
        typed = {}
        for position, (column, form) in enumerate(zip(columns, self.forms, strict=True)):
            codes = pd.Series(coded[:, position], cells.text.index)
            typed[position] = _decoded(codes, form._replace(reader_codes=None))
            if form.kind == Kind.CATEGORY:
                typed[position] = typed[position].mask(codes < 0, column.cells.astype(object))
        labels = pd.Index(self.labels, tupleize_cols=False)
        return pd.DataFrame(typed, cells.text.index).set_axis(labels, axis="columns")

    def _code_columns(
        self,
        columns: list[RawColumn],
        rows: int,
        decimal_mark: str | None = None,
        from_file: bool = False,
    ) -> NDArray[np.float64]:
        """Code a raw column for each form, or refuse them with all their problems at once."""
        coded, faults = np.empty((rows, len(columns))), Faults()
        for position, (column, form) in enumerate(zip(columns, self.forms, strict=True)):
            column = replace(
                column,
                usual_markers=form.usual_markers,
                markers=frozenset(form.markers),
                notation=form.notation._replace(
                    decimal_mark=decimal_mark or form.notation.decimal_mark
                ),
            )
            with faults.gathering():
                coded[:, position] = code_new_cells(column, form)
        # Their flags are left out, as the table's own options say what is missing in new rows too.
        Faults(FeatscapeError(str(fault)) for fault in faults).raise_if_any(from_file)
        return coded + 0.0  # turns -0.0 into 0.0

    def _find_in_file(self, cells: Cells, options: Mapping[str, Any]) -> Sequence[int]:
        """Return the position of each column in a file.

        With no header, only the number of columns can tell whether the target is among them.
        """
        others = {str(column) for key in _NOT_FEATURES for column in as_list(options.get(key))}
        if (
            cells.has_header
            or not self.names
            or len(cells.names) == self.width + max(len(others), 1)
        ):
            return self._find_by_name(cells.names)
        return self._find_by_position(cells.text.shape)

    def absent_from(self, names: list[str]) -> list[str]:
        """List the columns that none of the `names` stands for, in any case or spacing."""
        keys = set(map(name_key, names))
        return [name for name in self.names if name_key(name) not in keys]

    def _find_in_frame(self, labels: list[Hashable]) -> Sequence[int]:
        """Return the position of each column among a new frame's labels."""
        index = pd.Index(labels, dtype=object, tupleize_cols=False)
        if index.is_unique and all(label in index for label in self.labels):
            return [index.get_loc(label) for label in self.labels]
        names = [str(label) for label in labels]
        if self.is_array and set(self.names).isdisjoint(names):
            return self._find_by_position((0, len(labels)))
        return self._find_by_name(names)

    def _find_by_name(self, names: list[str]) -> list[int]:
        """Return the position of each column among `names`, whatever their case and spacing."""
        exact: dict[str, list[int]] = {}
        loose: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            exact.setdefault(name, []).append(position)
            loose.setdefault(name_key(name), []).append(position)
        own_names = set(self.names)
        found, absent = [], []
        for name in self.names:
            similar = [at for at in loose.get(name_key(name), []) if names[at] not in own_names]
            matches = exact.get(name, similar)
            if len(matches) > 1:
                raise FeatscapeError(f"The new rows have {len(matches)} columns named {name!r}.")
            found += matches
            if not matches:
                absent.append(repr(name))
        if absent:
            raise FeatscapeError(
                f"The new rows lack {counted(len(absent), 'column')}: {listed(absent)}. "
                f"Their columns are {listed(names)}."
            )
        return found

    def _find_by_position(self, shape: tuple[int, ...]) -> Sequence[int]:
        """Return the position of each column in a new array of this shape."""
        if len(shape) != 2:
            raise FeatscapeError(f"X must be a table of rows and columns; its shape is {shape}")
        if shape[1] == self.width:
            return self.positions
        if shape[1] == len(self.names):
            return range(len(self.names))
        expected = f"the {self.width:,} of the original X"
        if len(self.names) != self.width:
            expected += f", or only these {len(self.names):,}: {listed(self.names)}"
        raise FeatscapeError(
            f"The new rows have {counted(shape[1], 'column')}, and need {expected}"
        )

    def __repr__(self) -> str:
        return f"<TableCoding of {listed(self.names)}>"


def decimal_mark_of(columns: list[RawColumn], separator: str | None) -> str | None:
    """Return the decimal mark of some new columns, or None if so few cells do not tell."""
    try:
        return find_decimal_mark([column for column in columns if column.is_text], separator)
    except Fault:
        return None


def _through_reader(form: ColumnForm, settled: ColumnForm) -> ColumnForm:
    """Return the form from the reader's raw cells, for a column of its X that now has `form`."""
    if settled.levels is None:
        return settled if form.kind == Kind.NUMBER else form
    if form.levels is None or not set(form.levels) <= set(range(len(settled.levels))):
        return form  # the user has since recoded the column
    levels = tuple(settled.levels[code] for code in form.levels)
    return settled._replace(levels=levels, reader_codes=form.levels)


def _holds_own_numbers(cells: pd.Series, form: ColumnForm, is_array: bool) -> bool:
    """Tell whether cells are the numbers of the reader's X, in a table that no longer says so."""
    if form.reader_codes is None and form.origin is None:
        return False
    if not pd.api.types.is_any_real_numeric_dtype(np.asarray(cells).dtype):
        return False
    if form.origin is not None:
        return is_array
    return is_array or all(
        isinstance(level, str) and not level[:1].isdigit() for level in form.levels or ()
    )


def _decoded(cells: pd.Series, form: ColumnForm) -> pd.Series:
    """Put levels in place of their codes, or times in place of seconds. Other cells stay."""
    if not pd.api.types.is_any_real_numeric_dtype(np.asarray(cells).dtype):
        return cells
    if form.origin is not None:
        return times_at(cells.astype(float), form.origin)
    if form.levels is None:
        return cells
    codes = form.reader_codes or range(len(form.levels))
    level_of = dict(zip(codes, form.levels, strict=True))
    # A code that is no level's must not pass for a level that is the same number.
    levels = [None if pd.isna(code) else level_of.get(code, f"code {code}") for code in cells]
    return pd.Series(levels, cells.index, object)
