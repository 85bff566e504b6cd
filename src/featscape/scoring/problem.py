"""Hold everything that decides the error of a subset: the coded table and the settings."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from featscape.scoring.levels import scorer_version
from featscape.scoring.losses import REGRESSION, Loss
from featscape.scoring.models import Size
from featscape.scoring.settings import Settings
from featscape.scoring.targets import Classes, Numbers, Target

if TYPE_CHECKING:
    from featscape.data.table_coding import TableCoding

# In `Problem.feature_of`, this marks a column that is in every subset.
ALWAYS = -1

# The training rows and the test rows of one split.
RowPair = tuple[NDArray, NDArray]

# These attributes of a problem have an entry for each row, unless they are None.
_BY_ROW = ("X", "y", "weights", "row_groups", "times", "held_out", "frame", "own_rows")


@dataclass(frozen=True, eq=False)
class Problem:
    """A problem is a table coded as numbers, with the settings to score it.

    A *feature* is one bit of a subset. It stands for one column, or for a group of them.

    Attributes:
        X: The cells, with categories as codes and missing cells as NaN.
        y: Each row's class, as a position in `classes`, or its number in a regression.
        classes: The labels of the classes. A regression has none.
        column_names: The names of the columns of `X`.
        categorical: For each column, whether it holds categories.
        feature_names: The names of the features, from the most significant bit down.
        feature_of: For each column, its feature's position, or ALWAYS.
        settings: How subsets are scored.
        weights: For each row, a weight above 0, if `settings.weighted`.
        row_groups: For each row, a code. No split divides the rows that have the same one.
        times: For each row, the rank of its time. Every split then tests rows that are later than
            all those that it trains on.
        held_out: For each row, whether it is kept out of every split.
        given_splits: The user's own splits, if `settings.split` is "given".
        frame: The user's DataFrame, for a model of their own that needs names and types.
        kept: The columns that the user named under `keep`, at which no check stops.
        copies: How many rows `row_groups` keeps with another because they are copies of it.
        dates: The columns that hold dates.
        whole_target: The target of all the rows, if these are only some. It scales the loss.
        coding: How the columns were coded, which codes new rows too. It is in no key or digest.
        own_labels: For each class that reading changed, such as "1" to 1, the user's own value.
        own_rows: For each row, its position in the user's table, if rows of weight 0 were dropped.
    """

    X: NDArray[np.float64]
    y: NDArray
    classes: list
    column_names: list[str]
    categorical: NDArray[np.bool_]
    feature_names: list[str]
    feature_of: NDArray[np.int64]
    settings: Settings
    weights: NDArray[np.float64] | None = None
    row_groups: NDArray[np.int64] | None = None
    times: NDArray[np.int64] | None = None
    held_out: NDArray[np.bool_] | None = None
    given_splits: list[RowPair] | None = None
    frame: Any = None
    kept: tuple[str, ...] = ()
    copies: int = 0
    dates: tuple[str, ...] = ()
    whole_target: Target | None = None
    coding: "TableCoding | None" = None
    own_labels: dict = field(default_factory=dict)
    own_rows: NDArray[np.int64] | None = None

    @property
    def own_classes(self) -> list:
        """The labels of the classes, as the user gave them."""
        return [self.own_labels.get(label, label) for label in self.classes]

    @property
    def target(self) -> Target:
        """What the models predict, with the rows' weights."""
        if self.settings.task == REGRESSION:
            return Numbers(self.y, self.weights)
        return Classes(self.y, self.classes, self.weights)

    @cached_property
    def loss(self) -> Loss:
        """The loss, with the scale that the whole target gives it."""
        return self.settings.loss.for_target(self.whole_target or self.target)

    @property
    def class_of_rows(self) -> NDArray[np.int64]:
        """Each row's class. In a regression, all rows count as class 0."""
        return self.y if self.classes else np.zeros(len(self.y), np.int64)

    @property
    def n(self) -> int:
        """The number of features."""
        return len(self.feature_names)

    @property
    def with_empty(self) -> bool:
        """Whether subset 0 is a solution, as it is if it still has columns to learn from."""
        return bool((self.feature_of == ALWAYS).any())

    @property
    def size(self) -> Size:
        """The numbers of features, rows and classes."""
        return Size(self.n, len(self.y), len(self.classes) or 1)

    @property
    def class_sizes(self) -> NDArray[np.int64]:
        """The number of rows in each class, without those that are held out."""
        classes = self.class_of_rows
        return np.bincount(classes if self.held_out is None else classes[~self.held_out])

    @property
    def levels(self) -> list[int]:
        """The number of levels of each column, with one for missing cells, or 0 for numbers."""
        levels = [0] * len(self.categorical)
        for column in np.flatnonzero(self.categorical):
            cells = self.X[:, column]
            highest_code = int(np.fmax.reduce(cells, initial=-1))
            levels[column] = highest_code + 1 + int(np.isnan(cells).any())
        return levels

    @property
    def scorer_version(self) -> str:
        """The version of all that scores it, which changes whenever the errors can."""
        return scorer_version(self.settings, self.levels)

    def rough_seconds(self, budget: int | None = None) -> float:
        """Estimate the core-seconds to score all subsets, or a `budget` of them."""
        return self.settings.rough_seconds(self.size, budget)

    def without_held_out(self) -> "Problem":
        """Return the problem with only the rows that may be searched."""
        if self.held_out is None:
            return self
        return replace(self.take(~self.held_out), held_out=None)

    def take(self, rows: NDArray) -> "Problem":
        """Return the problem with only some rows, given by position or by a mask.

        Its loss keeps the scale of the whole table. Any `given_splits` are not renumbered.
        """
        taken = {}
        for name in _BY_ROW:
            if (values := getattr(self, name)) is not None:
                taken[name] = getattr(values, "iloc", values)[rows]
        return replace(self, whole_target=self.whole_target or self.target, **taken)

    def take_features(self, positions: Sequence[int] | NDArray) -> "Problem":
        """Return the problem with only the features at these positions, and the `always` columns.

        The features come in the order given, and the columns stay in their own.
        """
        # ALWAYS is -1, so it looks up the last entry.
        new_position = np.full(self.n + 1, ALWAYS)
        new_position[np.asarray(positions, np.int64)] = np.arange(len(positions))
        feature_of = new_position[self.feature_of]
        columns = np.flatnonzero((feature_of != ALWAYS) | (self.feature_of == ALWAYS))
        names = [self.column_names[column] for column in columns]
        return replace(
            self,
            X=self.X.take(columns, axis=1),
            column_names=names,
            categorical=self.categorical[columns],
            feature_names=[self.feature_names[position] for position in positions],
            feature_of=feature_of[columns],
            frame=None if self.frame is None else self.frame.iloc[:, columns],
            dates=tuple(name for name in self.dates if name in names),
            coding=None if self.coding is None else self.coding.take(columns),
        )

    def columns_of(self, subsets: NDArray) -> NDArray[np.bool_]:
        """Mark the columns that each subset uses. Past 63 features, pass Python integers."""
        is_always = self.feature_of == ALWAYS
        subsets = subsets[:, np.newaxis]
        if self.settings.control:
            # A control gives all the columns to every subset that is a solution.
            is_solution = (subsets != 0) | self.with_empty
            return is_solution | is_always
        shifts = (self.n - 1 - self.feature_of).astype(subsets.dtype)
        return ((subsets >> shifts) & 1).astype(bool) | is_always

    def data_digest(self) -> str:
        """Return a digest of the coded table, which the settings have no part in."""
        digest = hashlib.sha256(repr((self.X.shape, self.column_names, self.classes)).encode())
        for array in (self.X, self.y, self.categorical, self.row_groups):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        if self.times is not None:
            # The word keeps times apart from groups that have the same codes.
            digest.update(b"times" + self.times.tobytes())
        if self.weights is not None:
            digest.update(b"weights" + self.weights.tobytes())
        return digest.hexdigest()
