"""Turn what a user passes into a Problem, or say what is wrong with it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from featscape.core.declaring import SWITCH, Option, Values, check_options, is_list, is_whole
from featscape.core.errors import FeatscapeError
from featscape.data.columns import Column, Columns, as_list, find_name
from featscape.data.dataset import Dataset, settled_about
from featscape.data.dataset_options import FEATURE_OPTIONS, KEEP
from featscape.data.feature_columns import feature_options_of
from featscape.data.frames import code_frame, column_names, to_pandas
from featscape.data.kinds import Coded
from featscape.data.sources import Source
from featscape.data.table_coding import TableCoding
from featscape.scoring.losses import CLASSIFICATION, REGRESSION
from featscape.scoring.problem import ALWAYS, Problem, RowPair
from featscape.scoring.settings import Settings
from featscape.scoring.study_options import SCORING_OPTIONS, SHORT_PARAMS, TASK

# These two are only keywords in Python, so they need no schema.
PROGRESS = Option("progress", SWITCH, "Whether to show a progress bar.")
_FEATURE_NAMES = Option(
    "feature_names", Values("list a name for each column", is_list, {}), "Names for the columns."
)
_SPLIT_REQUIREMENT = (
    "split must be 'shared', 'per-subset', a scikit-learn splitter or a list of "
    "(training rows, test rows)"
)


def make_problem(
    X: Any,
    y: ArrayLike,
    *,
    split: Any = "shared",
    groups: ArrayLike | None = None,
    time: ArrayLike | Column | None = None,
    sample_weight: ArrayLike | None = None,
    always: Columns = (),
    feature_groups: Mapping[str, Columns] | None = None,
    feature_names: Any = None,
    keep: Columns = (),
    **scoring: Any,
) -> Problem:
    """Code a table, and check the keywords of `featscape.evaluate` that say how to score it."""
    check_options([*FEATURE_OPTIONS, KEEP, _FEATURE_NAMES], locals())
    task = TASK.check(scoring.get("task"))
    by_row = {"X": X, "y": y, "groups": groups, "time": time, "sample_weight": sample_weight}
    for keyword, value in by_row.items():
        _refuse_ragged(keyword, value)
    names = column_names(X, feature_names)
    kept = [_find_column(names, "keep", column) for column in as_list(keep)]
    time_column = _find_time_column(X, names, time, kept)
    features, feature_of = _assign_features(names, always, feature_groups or {}, time_column)
    if time is not None and not isinstance(split, str):
        raise FeatscapeError("time does not go with given splits: leave one of them out")
    times = time if time_column is None else time_column
    table = code_frame(X, y, groups, names, kept, times, sample_weight, task)
    classes = table.target.labels or []
    settings = _make_settings(split, scoring | {"task": CLASSIFICATION if classes else REGRESSION})
    categorical = np.zeros(len(table.names), bool)
    for position, column in table.apart.items():
        categorical[position] = column.labels is not None
    is_pipeline = hasattr(settings.model, "steps")
    frame = to_pandas(X) if is_pipeline else None
    if isinstance(frame, pd.DataFrame) and time_column is not None:
        frame = frame.loc[:, [name != time_column for name in names]]
    problem = Problem(
        X=table.cells,
        y=table.target.values.astype(np.int64 if classes else np.float64),
        classes=classes,
        column_names=table.names,
        categorical=categorical,
        feature_names=features,
        feature_of=feature_of,
        settings=settings,
        row_groups=table.groups.values.astype(np.int64) if table.groups else None,
        times=np.unique(table.times.values, return_inverse=True)[1] if table.times else None,
        frame=frame if isinstance(frame, pd.DataFrame) else None,
        kept=(*kept, *settled_about(X).get("kept", ())),
        dates=tuple(table.names[at] for at, column in table.apart.items() if column.is_date),
        coding=TableCoding.of(to_pandas(X), names, table),
        own_labels=_own_labels(to_pandas(y), table.target),
    )
    if settings.split == "given":
        given = _list_splits(split, problem)
        settings = replace(settings, repeats=len(given))
        problem = replace(problem, given_splits=given, settings=settings)
    return problem if table.weights is None else _with_weights(problem, table.weights.values.copy())


def problem_of(source: Source, data: Dataset, task: str | None) -> Problem:
    """Make the problem of a config's dataset from its `data`, with the default settings."""
    by_row = {"groups": data.groups, "time": data.time, "sample_weight": data.sample_weight}
    options: dict[str, Any] = by_row | feature_options_of(source, data)
    return make_problem(data.X, data.y, task=task, **options)


def _own_labels(y: Any, target: Coded) -> dict:
    """Return the user's own value of `y` for each class whose label differs from it."""
    if target.labels is None or np.asarray(y).dtype.kind in "biuf":
        return {}
    first_rows = np.unique(target.values, return_index=True)[1]
    own = np.asarray(y, object).ravel()[first_rows]
    return {label: value for label, value in zip(target.labels, own, strict=True) if label != value}


def _with_weights(problem: Problem, weights: NDArray) -> Problem:
    """Give a problem's rows their weights. Those of weight 0 go, and all ones count as none."""
    counts = weights > 0
    if (weights[counts] != 1).any():
        settings = replace(problem.settings, weighted=True)
        problem = replace(problem, weights=weights, settings=settings)
    if counts.all():
        return problem
    problem = replace(problem.take(counts), whole_target=None, own_rows=np.flatnonzero(counts))
    values, codes = np.unique(problem.y, return_inverse=True)
    if len(values) < 2:
        raise FeatscapeError("the target has only one value in the rows whose weight is above 0")
    if problem.classes:
        problem = replace(problem, y=codes, classes=[problem.classes[code] for code in values])
    if problem.given_splits is None:
        return problem
    new_rows = counts.cumsum() - 1
    splits = [
        (new_rows[train[counts[train]]], new_rows[test[counts[test]]])
        for train, test in problem.given_splits
    ]
    if any(len(part) == 0 for pair in splits for part in pair):
        raise FeatscapeError("a split has only rows of weight 0 to train on, or to test on")
    return replace(problem, given_splits=splits)


def _make_settings(split: Any, scoring: Mapping[str, Any]) -> Settings:
    """Make the settings from the keywords of `evaluate`. A user's own splits are "given"."""
    known = {option.name for option in SCORING_OPTIONS}
    if unknown := scoring.keys() - known - set(SHORT_PARAMS):
        raise FeatscapeError(f"there is no argument {min(unknown)!r} here")
    if isinstance(split, Integral):
        raise FeatscapeError(f"split takes no number; for k-fold splits, pass folds={split}")
    if isinstance(split, str) and split == "given":
        raise FeatscapeError(f"{_SPLIT_REQUIREMENT}, not 'given': pass the splits themselves")

    values = {name: value for name, value in scoring.items() if name in known}
    if values.get("params") is None:
        values["params"] = {}
    settings = Settings(split=split if isinstance(split, str) else "given", **values)
    if settings.split == "given" and settings.repeats != 1:
        raise FeatscapeError("repeats does not apply to given splits: each split is one repeat")
    short = {name: scoring[name] for name in SHORT_PARAMS if scoring.get(name) is not None}
    return replace(settings, params={**settings.params, **short}) if short else settings


def _refuse_ragged(keyword: str, value: Any) -> None:
    """Refuse a list whose rows differ in length, which NumPy cannot make an array of."""
    if isinstance(value, list | tuple):
        try:
            np.shape(value)
        except ValueError:
            raise FeatscapeError(f"the rows of {keyword} differ in length") from None


def _find_column(names: list[str], keyword: str, column: Column) -> str:
    return find_name(names, column, f"`{keyword}`", first_position=0)


def _find_time_column(X: Any, names: list[str], time: Any, kept: list[str]) -> str | None:
    """Return the column of X that `time` names or is a copy of, or None if it is neither."""
    if time is None:
        return None
    frame, series = to_pandas(X), to_pandas(time)
    labels = frame.columns.tolist() if isinstance(frame, pd.DataFrame) else []
    if isinstance(series, pd.Series) and series.name in labels:
        position = labels.index(series.name)
        is_copy = series.array.equals(frame.iloc[:, position].array)
        return names[position] if is_copy and names[position] not in kept else None
    if not (isinstance(time, str) or is_whole(time)):
        return None
    name = _find_column(names, "time", time)
    if name in kept:
        raise FeatscapeError(
            f"column {name!r} is under both time and keep. For both uses, pass its values as time"
        )
    return name


def _assign_features(
    names: list[str],
    always: Columns,
    feature_groups: Mapping[str, Columns],
    time_column: str | None,
) -> tuple[list[str], NDArray[np.int64]]:
    """Return the features' names, and for each column its feature's position or ALWAYS.

    Features come in the order of their first columns. The `time_column` is left out.
    """
    # For each column that is not a feature by itself: its group, or None if it is in `always`.
    group_of: dict[str, str | None] = {}

    def assign(group: str | None, keyword: str, columns: Columns) -> None:
        for name in map(partial(_find_column, names, keyword), as_list(columns)):
            if name == time_column:
                raise FeatscapeError(f"column {name!r} is the time, so it cannot be in {keyword}")
            if name in group_of:
                raise FeatscapeError(
                    f"column {name!r} is listed twice in always and feature_groups"
                )
            group_of[name] = group

    assign(None, "always", always)
    for group, columns in feature_groups.items():
        if not as_list(columns):
            raise FeatscapeError(f"the feature group {str(group)!r} has no columns")
        assign(str(group), "feature_groups", columns)
    for group in map(str, feature_groups):
        if group in names and group not in group_of:
            raise FeatscapeError(f"the feature group {group!r} has the name of a column outside it")

    if not group_of and time_column is None:
        return list(names), np.arange(len(names))
    column_features = [group_of.get(name, name) for name in names if name != time_column]
    features = list(dict.fromkeys(feature for feature in column_features if feature is not None))
    if not features:
        raise FeatscapeError(
            "every column is in always or is the time, which leaves nothing to choose"
        )
    position_of = {feature: position for position, feature in enumerate(features)}
    positions = [ALWAYS if feature is None else position_of[feature] for feature in column_features]
    return features, np.array(positions)


def _list_splits(split: Any, problem: Problem) -> list[RowPair]:
    """List the training and test rows of a user's splitter, or of their own pairs of rows."""
    is_splitter = hasattr(split, "split") and not isinstance(split, bytes)
    pairs = _run_splitter(split, problem) if is_splitter else split
    rows = np.arange(len(problem.y))
    try:
        # Indexing takes both positions and masks, and refuses rows that do not exist.
        splits = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in pairs]
    except (IndexError, TypeError, ValueError) as error:
        raise FeatscapeError(f"{_SPLIT_REQUIREMENT}: {error}") from error
    if not splits or any(part.ndim != 1 or len(part) == 0 for pair in splits for part in pair):
        raise FeatscapeError("split must give at least one pair of training rows and test rows")
    return splits


def _run_splitter(splitter: Any, problem: Problem) -> list[RowPair]:
    if isinstance(splitter, type):
        raise FeatscapeError(f"split is a class; pass an instance, such as {splitter.__name__}()")
    labels = np.array(problem.classes)[problem.y] if problem.classes else problem.y
    try:
        return list(splitter.split(problem.X, labels, problem.row_groups))
    except (TypeError, ValueError) as error:
        message = f"{splitter} cannot split the rows: {error}"
        if problem.row_groups is None and "groups" in str(error):
            message += " Pass each row's group as `groups`."
        raise FeatscapeError(message) from error
