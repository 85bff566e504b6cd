"""Turn what a user passes into a Problem, or say what is wrong with it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from featscape.core.errors import FeatscapeError
from featscape.data.dataset import Dataset
from featscape.data.frames import code_frame, column_names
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
    keep: Sequence[Column] = (),
    choosing: bool = False,
    **settings: Any,
) -> Problem:
    """See `featscape.evaluate`. For `choosing` features, even a bare array may hold no IDs."""
    names = column_names(X, feature_names)
    features, feature_of = _assign_features(names, always, feature_groups or {})
    kept = [names[_find_column(column, names)] for column in _several(keep)]
    table = code_frame(X, y, groups, names, kept if choosing or hasattr(X, "columns") else names)
    cells = np.column_stack([column.values for column in table.features.values()])
    cells += 0.0  # turns -0.0 into 0.0
    params = dict(params or {})
    for name in ("max_depth", "min_samples_leaf"):
        if (value := settings.pop(name, None)) is not None:
            params[name] = value
    if unknown := settings.keys() - Settings.__dataclass_fields__.keys():
        raise FeatscapeError(f"there is no argument {min(unknown)!r} here")
    rule = split if isinstance(split, str) else "given"
    problem = Problem(
        X=cells,
        y=table.classes.values.astype(np.int64),
        classes=table.classes.labels or [],
        column_names=names,
        categorical=np.array([column.labels is not None for column in table.features.values()]),
        feature_names=features,
        feature_of=feature_of,
        settings=Settings(split=rule, params=params, **settings),
        row_groups=table.groups.values.astype(np.int64) if table.groups else None,
        frame=X
        if isinstance(X, pd.DataFrame) and hasattr(settings.get("model"), "steps")
        else None,
    )
    if rule != "given":
        return problem
    if problem.settings.repeats != 1:
        raise FeatscapeError("repeats does not apply to given splits: each split is one repeat")
    given = _listed_splits(split, problem)
    return replace(
        problem, given_splits=given, settings=replace(problem.settings, repeats=len(given))
    )


def problem_of(source: Source, data: Dataset, settings: Settings) -> Problem:
    features = {key: source[key] for key in FEATURE_KEYS if key in source}
    return replace(make_problem(data.X, data.y, groups=data.groups, **features), settings=settings)


def _several(columns: Any) -> Sequence[Any]:
    return () if columns is None else [columns] if isinstance(columns, str | Integral) else columns


def _assign_features(
    names: list[str], always: Sequence[Column], groups: Mapping[str, Sequence[Column]]
) -> tuple[list[str], NDArray[np.int64]]:
    """Features come in the order of their first columns."""
    if not isinstance(groups, Mapping):
        raise FeatscapeError("feature_groups must map each group's name to its columns")
    groups = {str(name): columns for name, columns in groups.items()}
    owners: dict[int, str | None] = {}
    for owner, given in [(None, always), *groups.items()]:
        columns = _several(given)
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


def _listed_splits(split: Any, problem: Problem) -> list[tuple[NDArray, NDArray]]:
    rows, pairs = len(problem.y), split
    if isinstance(split, Integral):
        raise FeatscapeError(f"split takes no number; for k-fold splits, pass folds={split}")
    if hasattr(split, "split"):
        try:
            labels = np.array(problem.classes)[problem.y]
            pairs = list(split.split(problem.X, labels, problem.row_groups))
        except ValueError as error:
            lacking = problem.row_groups is None and "groups" in str(error)
            advice = " Pass each row's group as `groups`." * lacking
            raise FeatscapeError(f"{split} cannot split the rows: {error}{advice}") from error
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
