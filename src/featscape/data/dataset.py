"""A table, ready to be scored."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from featscape.data.column_form import PLAIN_NUMBERS, ColumnForm
from featscape.data.kinds import Coded
from featscape.data.phrases import counted, listed
from featscape.data.raw_columns import Notation

# Under this key, `X.attrs` holds what the reader settled: the `checked` columns, the `dates`, the
# `kept` columns, the `classes`, `group_by`, `time_by`, `weight_by`, and the `forms` of all but
# plain numbers. pandas keeps it on slices, so it reaches `evaluate` with X.
ATTRS_KEY = "featscape"


class _Settled(dict):
    """This holds what the reader settled. It never changes, so it needs no copy.

    pandas would make one for each column that is looked at, which is slow in a wide table.
    """

    def __deepcopy__(self, memo: dict) -> "_Settled":
        return self


def settled_about(X: Any) -> dict[str, Any]:
    """Return what `read_table` settled about X, which is nothing if it did not read it."""
    return X.attrs.get(ATTRS_KEY, {}) if isinstance(X, pd.DataFrame) else {}


def forms_settled_about(X: Any) -> dict[str, ColumnForm]:
    """Return how `read_table` coded the columns of X that were not plain numbers."""
    forms = {}
    # A frame that was saved as Parquet has lists in place of the tuples.
    for name, fields in settled_about(X).get("forms", {}).items():
        form = ColumnForm(*fields)
        forms[name] = form._replace(notation=Notation(*form.notation))
    return forms


def _for_json(form: ColumnForm) -> ColumnForm:
    """Spell out the levels that pandas could not save with a frame, such as intervals."""
    if form.levels is None:
        return form
    levels = [
        level if isinstance(level, str | int | float) else str(level) for level in form.levels
    ]
    return form._replace(levels=tuple(levels))


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A dataset holds features and a target, with an account of how they were read.

    Attributes:
        X: A column per feature. Numeric columns are float64, with NaN for a missing cell.
            Categorical ones hold the codes 0..k-1 of their labels in sorted order, so
            `np.asarray(X, dtype=float)` works. A frame's index is kept if it holds dates.
        y: The class or the number of each row. Classes are strings, unless all are numbers.
        categories: For each categorical column, its labels in the order of their codes.
        groups: The group of each row, if a `group_by` column was named.
        name: The bundled dataset or the file.
        target: The name of the target column.
        notes: What was skipped or assumed while reading.
        dates: The columns that hold dates. In X, each is seconds since its earliest date.
        time: The time of each row, if a `time_by` column was named. Dates are seconds since the
            earliest.
        sample_weight: The weight of each row, if a `weight_by` column was named.
        task: "regression" if the target is plainly continuous, and else "classification".
    """

    X: pd.DataFrame
    y: np.ndarray
    categories: dict[str, list[Any]] = field(default_factory=dict)
    groups: np.ndarray | None = None
    name: str = "data"
    target: str = "class"
    notes: tuple[str, ...] = ()
    dates: list[str] = field(default_factory=list)
    time: np.ndarray | None = None
    sample_weight: np.ndarray | None = None
    task: str = "classification"

    @classmethod
    def from_columns(
        cls,
        columns: dict[str, Coded],
        y: np.ndarray,
        group_by: str | None = None,
        time_by: str | None = None,
        kept: Collection[str] = (),
        weight_by: str | None = None,
        task: str = "classification",
        index: pd.Index | None = None,
        **rest: Any,
    ) -> "Dataset":
        """Build a dataset from coded columns. `rest` holds its other attributes."""
        dates = [name for name, column in columns.items() if column.is_date]
        categories = {name: c.labels for name, c in columns.items() if c.labels is not None}
        cells = {name: column.values for name, column in columns.items()}
        for name, labels in categories.items():
            codes = np.nan_to_num(cells[name], nan=-1).astype(np.int64)
            cells[name] = pd.Categorical.from_codes(codes, np.arange(len(labels)))
        X = pd.DataFrame(cells, index)
        forms = {name: column.form for name, column in columns.items()}
        settled = {
            "checked": list(columns),
            "dates": list(dates),
            "classes": np.unique(y).tolist() if task == "classification" else [],
            "kept": list(kept),
            "group_by": group_by,
            "time_by": time_by,
            "weight_by": weight_by,
            "forms": {
                name: _for_json(form) for name, form in forms.items() if form != PLAIN_NUMBERS
            },
        }
        X.attrs[ATTRS_KEY] = _Settled(settled)
        return cls(X, y, categories=categories, dates=dates, task=task, **rest)

    @property
    def feature_names(self) -> list[str]:
        """The names of the columns of X."""
        return [str(name) for name in self.X.columns.tolist()]

    def describe(self, shareable: bool = False, task: str | None = None) -> str:
        """Say what was read: rows, features, the target, missing cells and anything skipped.

        Args:
            shareable: Leave out the file's name, and all text from cells but the classes.
            task: The task to describe the target for, if it is not the dataset's own.

        Returns:
            A few lines of text.
        """
        size = f"{len(self.y):,} rows, {counted(self.X.shape[1], 'feature')}"
        lines = [size if shareable else f"{self.name}: {size}"]
        not_numeric = {*self.categories, *self.dates}
        numeric = [name for name in self.feature_names if name not in not_numeric]
        if numeric:
            lines.append(f"Numeric ({len(numeric)}): {listed(numeric, 40)}")
        if self.dates:
            lines.append(f"Dates ({len(self.dates)}): {listed(self.dates, 40)}")
        if self.categories:
            kinds = [
                f"{name} [{counted(len(labels), 'label') if shareable else listed(labels, 6)}]"
                for name, labels in self.categories.items()
            ]
            lines.append(f"Categorical ({len(kinds)}): {listed(kinds, 40)}")
        lines.append(self._describe_target(task or self.task))
        lines.append(f"Missing cells: {self._missing_cells()}")
        if self.groups is not None:
            lines.append(f"Groups: {len(np.unique(self.groups)):,}")
        if self.time is not None:
            lines.append(
                f"Times: {len(np.unique(self.time)):,}. Every split trains on the past and tests "
                "on what follows."
            )
        if self.sample_weight is not None:
            weights = f"Weights: the mean is {self.sample_weight.mean():.4g}"
            if unused := int((self.sample_weight == 0).sum()):
                weights += f". Left out for a weight of 0: {counted(unused, 'row')}"
            lines.append(weights)
        return "\n  ".join(lines if shareable else [*lines, *self.notes])

    def _describe_target(self, task: str) -> str:
        if task == "regression":
            return (
                f"Numbers in {self.target}, so this is regression: mean {self.y.mean():.4g}, "
                f"standard deviation {self.y.std():.4g}"
            )
        classes, sizes = np.unique(self.y, return_counts=True)
        counts = [f"{label} ({size:,})" for label, size in zip(classes, sizes, strict=True)]
        return f"Classes in {self.target} ({len(classes):,}): {listed(counts, 30)}"

    def _missing_cells(self) -> str:
        missing = self.X.isna()
        by_column = [f"{name} ({count:,})" for name, count in missing.sum().items() if count]
        if not by_column:
            return "none"
        rows = counted(missing.any(axis=1).sum(), "row")
        return f"{missing.sum().sum():,} in {rows}: {listed(by_column)}"

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {len(self.y):,} rows, {counted(self.X.shape[1], 'feature')}>"
