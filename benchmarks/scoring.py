"""Whole calls of `fs.evaluate` against a loop of scikit-learn's fit and predict, on one core."""

import pkgutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.tree import DecisionTreeClassifier

import featscape as fs
from benchmarks.timing import header, row, seconds, times
from featscape.data.catalog import DATASETS
from featscape.scoring.arguments import make_problem
from featscape.scoring.models import MODELS
from featscape.scoring.preprocessing import columns_of, preprocess
from featscape.scoring.problem import Problem
from featscape.scoring.splits import Splits

COMPILED = [name for name, model in MODELS.items() if model.estimator is None]
_ROUNDS, _ROUND_SECONDS = 3, 0.15
# A landscape that would take longer is cut to a random subcube, and its figure marked.
_MOST_SECONDS = {"shared": 60, "per-subset": 2}


def loop_seconds(problem: Problem, subsets: Any) -> list[float]:
    """For each subset. Splitting the rows and preparing the columns are not timed."""
    model, (train, test, _), taken = problem.settings.registered_model, Splits(problem).get(0), []
    cells, origins, kind = problem.X, np.arange(problem.X.shape[1]), DecisionTreeClassifier
    if model.otherwise:
        kind = pkgutil.resolve_name(model.otherwise.estimator)
    if model.name not in ("tree", "random-forest"):
        cells, origins = preprocess(columns_of(problem), train, scale=True)
    for used in problem.columns_of(subsets):
        training, tested = cells[train][:, used[origins]], cells[test][:, used[origins]]
        estimator = kind(**model.otherwise.defaults if model.otherwise else {})
        # Its LDA fails on a subset of which nothing varies in the training rows.
        with suppress(IndexError), np.errstate(all="ignore"):
            start = time.perf_counter()
            estimator.fit(training, problem.y[train]).predict(tested)
            taken.append(time.perf_counter() - start)
    return taken


def _subcube(X: pd.DataFrame, y: Any, **options: Any) -> tuple[pd.DataFrame, list[str]]:
    """Of the columns that it fixes, a random half are in all its subsets."""
    free, names = X.shape[1], np.random.default_rng(0).permutation(X.columns).tolist()
    rough = make_problem(X, y, **options).rough_seconds()
    while free > 3 and rough / 2 ** (X.shape[1] - free) > _MOST_SECONDS[options["split"]]:
        free -= 1
    dropped, always = names[free::2], names[free + 1 :: 2]
    return X.drop(columns=dropped), always


def _gain(problem: Problem, call: Callable[[], Any], subsets: int) -> float:
    """The sides take turns, so that a busy spell of the machine slows both."""
    rng, theirs, ours = np.random.default_rng(0), [], []
    for turn in range(_ROUNDS):
        while sum(theirs) < (turn + 1) * _ROUND_SECONDS or len(theirs) < 2 * turn + 2:
            # With its complement, so that half the features are in on the whole.
            subset = int(rng.integers(1, 2**problem.n - 1, dtype=np.uint64))
            theirs += loop_seconds(problem, np.array([subset, 2**problem.n - 1 - subset], object))
        while sum(ours) < (turn + 1) * _ROUND_SECONDS:
            ours.append(seconds(call))
    return float(np.mean(theirs) * subsets / np.mean(ours))


def measure(X: pd.DataFrame, y: Any, model: str, split: str) -> tuple[float, bool]:
    """The gain, and whether it is that of a subcube."""
    fs.evaluate(
        X.iloc[:, :1], y, model=model, params={"n_estimators": 1} if "forest" in model else {}
    )
    if split == "sampled":
        problem = make_problem(X, y, model=model)
        budget = int(np.clip(1 / problem.rough_seconds(1), 4 * problem.n + 4, 5000))
        sample = lambda: fs.sample(X, y, model=model, budget=budget, epsilons=[0], progress=False)  # noqa: E731
        scored = sample().subsets
        some = np.random.default_rng(0).choice(np.array(scored[1:], object), 6)
        return np.mean(loop_seconds(problem, some)) * len(scored) / seconds(sample), False
    part, always = _subcube(X, y, model=model, split=split)
    options = {"model": model, "split": split, "always": always}
    problem = make_problem(part, y, **options)
    gain = _gain(problem, lambda: fs.evaluate(part, y, progress=False, **options), 2**problem.n)
    return gain, problem.n < X.shape[1]


def _table(tables: dict[str, tuple], columns: list[tuple[str, str]], mean: bool = False) -> None:
    gains = []
    for name, (X, y) in tables.items():
        found = [measure(X, y, *column) for column in columns]
        row(name, f"{len(y):,}", X.shape[1], *(times(gain) + "\\*" * cut for gain, cut in found))
        gains.append([gain for gain, _ in found])
    if mean:
        row("geometric mean", "", "", *map(times, np.exp(np.log(gains).mean(axis=0))))


def _bundled() -> dict[str, tuple]:
    return {name: ((data := fs.load_dataset(name)).X, data.y) for name in DATASETS}


def _continuous(rows: int, n: int = 8) -> tuple[pd.DataFrame, Any]:
    X, y = datasets.make_classification(rows, n, n_informative=5, n_classes=3, random_state=0)
    return pd.DataFrame(X).add_prefix("x"), y


def _others() -> Iterator[tuple[str, tuple]]:
    for name in ("breast_cancer", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name, (X.iloc[:, 10:26], y)
    X, y = _continuous(2000, 12)
    labels = {name: pd.qcut(X[name], 2 + k, labels=False) for k, name in enumerate(X.columns[::2])}
    yield "half categories", (X.assign(**labels).astype(dict.fromkeys(labels, "category")), y)
    yield "continuous", _continuous(50_000)


def tree() -> None:
    columns = [("tree", "shared"), ("tree", "per-subset")]
    header("table", "rows", "n", "`shared`", "`per-subset`")
    _table(_bundled(), columns, mean=True)
    _table(dict(_others()), columns)


def models() -> None:
    header("table", "rows", "n", *(f"`{name}`" for name in COMPILED[1:]))
    columns = [(name, "shared") for name in COMPILED[1:]]
    _table(_bundled(), columns, mean=True)
    _table(dict(_others()), columns)


def lone_subsets() -> None:
    header("table", "rows", "n", *(f"`{name}`" for name in COMPILED))
    bundled = _bundled()
    tables = {f"{name}, `per-subset`": bundled[name] for name in ("glass", "credit-a")}
    tables["continuous, `per-subset`"] = _continuous(20_000)
    _table(tables, [(name, "per-subset") for name in COMPILED])
    wide = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    _table({"breast_cancer, sampled": wide}, [(name, "sampled") for name in COMPILED])
