"""Turn what a user passes into a Problem, or say what is wrong with it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from featscape.core.errors import FeatscapeError
from featscape.core.limits import MAX_CLASSES, MAX_ROWS
from featscape.core.subsets import default_names
from featscape.data.dataset import Dataset
from featscape.data.sources import FEATURE_KEYS, Source
from featscape.scoring.problem import ALWAYS, Problem
from featscape.scoring.settings import Settings

Column = str | int


def make_problem(
    X: Any,
    y: ArrayLike,
    *,
    split: Any = "shared",
    groups: ArrayLike | None = None,
    always: Sequence[Column] = (),
    feature_groups: Mapping[str, Sequence[Column]] | None = None,
    feature_names: Sequence[str] | None = None,
    params: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Problem:
    """See `featscape.evaluate` for the arguments."""
    cells, names, categorical = _code_columns(X, feature_names)
    labels, classes = _code_labels("y", y, len(cells))
    _check_classes(classes)
    features, feature_of = _assign_features(names, always, feature_groups or {})
    params = dict(params or {})
    for name in ("max_depth", "min_samples_leaf"):
        if (value := settings.pop(name, None)) is not None:
            params[name] = value
    rule = split if isinstance(split, str) else "given"
    problem = Problem(
        X=cells,
        y=labels,
        classes=classes,
        column_names=names,
        categorical=categorical,
        feature_names=features,
        feature_of=feature_of,
        settings=Settings(split=rule, params=params, **settings),
        row_groups=None if groups is None else _code_labels("groups", groups, len(cells))[0],
    )
    if rule != "given":
        return problem
    if problem.settings.repeats != 1:
        raise FeatscapeError("repeats does not apply to given splits: each split is one repeat")
    pairs = split.split(cells, np.asarray(y), groups) if hasattr(split, "split") else split
    given = _check_splits(pairs, len(cells))
    return replace(
        problem, given_splits=given, settings=replace(problem.settings, repeats=len(given))
    )


def problem_of(source: Source, data: Dataset, settings: Settings) -> Problem:
    features = {key: source[key] for key in FEATURE_KEYS if key in source}
    return replace(make_problem(data.X, data.y, groups=data.groups, **features), settings=settings)


def _code_columns(X: Any, names: Sequence[str] | None) -> tuple[NDArray, list[str], NDArray]:
    if hasattr(X, "toarray"):
        raise FeatscapeError("X is sparse; pass X.toarray()")
    if len(np.shape(X)) != 2 or 0 in np.shape(X):
        raise FeatscapeError(f"X must be a table of rows and columns; its shape is {np.shape(X)}")
    if len(X) > MAX_ROWS:
        raise FeatscapeError(f"X has {len(X):,} rows; the limit is {MAX_ROWS:,}, so take a sample")
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
    if names is None:
        names = list(X.columns) if hasattr(X, "columns") else default_names(table.shape[1])
    names = [str(name) for name in names]
    if len(names) != table.shape[1]:
        raise FeatscapeError(f"feature_names has {len(names)} names for {table.shape[1]} columns")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise FeatscapeError(f"more than one column is called {repeated[0]!r}")
    cells, categorical = np.empty(table.shape), np.zeros(len(names), bool)
    if all(kind.kind in "biuf" for kind in table.dtypes):
        cells[:] = table.to_numpy(np.float64, na_value=np.nan)
    else:
        for place, (_, column) in enumerate(table.items()):
            cells[:, place], categorical[place] = _code_column(names[place], column)
    for row, place in np.argwhere(np.isinf(cells))[:1]:
        raise FeatscapeError(f"column {names[place]!r} is infinite in row {row}")
    cells += 0.0  # turns -0.0 into 0.0
    return cells, names, categorical


def _code_column(name: str, column: pd.Series) -> tuple[NDArray, bool]:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        given = column.to_numpy()
        present = ~pd.isna(given)
        numbers = np.full(len(given), np.nan)
        numbers[present] = pd.to_numeric(given[present], errors="coerce")
        words = np.isnan(numbers) & present
        if not words.any():
            return numbers, False
        if 2 * words.sum() < present.sum():
            raise FeatscapeError(
                f"column {name!r} has numbers, but {column.iloc[words.argmax()]!r} in row "
                f"{words.argmax()}; mend that cell, or give the column the dtype 'category'"
            )
    ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
    codes, _ = pd.factorize(column if ordered else column.astype(object), sort=True)
    return np.where(codes < 0, np.nan, codes), True


def _code_labels(name: str, given: ArrayLike, rows: int) -> tuple[NDArray[np.int64], list]:
    labels = np.asarray(given)
    if labels.shape not in [(rows,), (rows, 1)]:
        raise FeatscapeError(f"X has {rows} rows, but the shape of {name} is {labels.shape}")
    codes, distinct = pd.factorize(labels.ravel(), sort=True)
    # In a list of words, NumPy has made NaN a word too.
    missing = pd.isna(np.asarray(given, object)) if isinstance(given, list | tuple) else codes < 0
    if missing.any():
        raise FeatscapeError(f"{name} is missing in row {missing.argmax()}")
    return codes.astype(np.int64), distinct.tolist()


def _check_classes(classes: list) -> None:
    if len(classes) < 2:
        raise FeatscapeError(f"y has only one class, {classes[0]!r}")
    if fractions := [c for c in classes if isinstance(c, float) and not c.is_integer()]:
        raise FeatscapeError(f"y is continuous (it holds {fractions[0]}); classes are needed")
    if len(classes) > MAX_CLASSES:
        raise FeatscapeError(f"y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}")


def _assign_features(
    names: list[str], always: Sequence[Column], groups: Mapping[str, Sequence[Column]]
) -> tuple[list[str], NDArray[np.int64]]:
    """Features come in the order of their first columns."""
    if not isinstance(groups, Mapping):
        raise FeatscapeError("feature_groups must map each group's name to its columns")
    owners: dict[int, str | None] = {}
    for owner, given in [(None, () if always is None else always), *groups.items()]:
        columns = [given] if np.ndim(given) == 0 else given
        if owner is not None and len(columns) == 0:
            raise FeatscapeError(f"the feature group {owner!r} has no columns")
        for column in columns:
            place = _find_column(column, names)
            if place in owners:
                raise FeatscapeError(
                    f"column {names[place]!r} is listed twice in always and feature_groups"
                )
            owners[place] = owner
    if taken := [
        name for place, name in enumerate(names) if name in groups and place not in owners
    ]:
        raise FeatscapeError(f"the feature group {taken[0]!r} has the name of a column outside it")
    feature_of = [owners.get(place, name) for place, name in enumerate(names)]
    features = list(dict.fromkeys(owner for owner in feature_of if owner is not None))
    if not features:
        raise FeatscapeError("every column is in always, which leaves nothing to choose")
    return features, np.array([ALWAYS if f is None else features.index(f) for f in feature_of])


def _find_column(column: Any, names: list[str]) -> int:
    if isinstance(column, str) and column in names:
        return names.index(column)
    alike = [place for place, name in enumerate(names) if name.casefold() == str(column).casefold()]
    if isinstance(column, str) and len(alike) == 1:
        return alike[0]
    if isinstance(column, Integral) and 0 <= int(column) < len(names):
        return int(column)
    raise FeatscapeError(f"there is no column {column!r}; the columns are {', '.join(names)}")


def _check_splits(pairs: Any, rows: int) -> list[tuple[NDArray, NDArray]]:
    try:
        splits = [
            (np.arange(rows)[np.asarray(a)], np.arange(rows)[np.asarray(b)]) for a, b in pairs
        ]
    except (IndexError, TypeError, ValueError) as error:
        raise FeatscapeError(
            "split must be 'shared', 'per-subset', a scikit-learn splitter or a list of "
            f"(training rows, test rows): {error}"
        ) from error
    if not splits or any(part.ndim != 1 or len(part) == 0 for pair in splits for part in pair):
        raise FeatscapeError("split must give at least one pair of training rows and test rows")
    return splits
