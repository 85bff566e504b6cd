"""Time whole calls of `fs.evaluate` against a loop of scikit-learn's fits, on one core."""

import pkgutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import datasets
from sklearn.linear_model import LinearRegression

import featscape as fs
from benchmarks.timing import format_ratio, print_header, print_row, time_call
from featscape.data.catalog import DATASETS
from featscape.scoring.arguments import make_problem
from featscape.scoring.losses import CLASSIFICATION, Needs
from featscape.scoring.models import MODELS
from featscape.scoring.preprocessing import preprocess, table_columns
from featscape.scoring.problem import Problem
from featscape.scoring.splits import Splits

Table = tuple[pd.DataFrame, ArrayLike]

COMPILED = [
    name
    for name, model in MODELS.items()
    if model.estimator is None and model.task == CLASSIFICATION
]
_ROUNDS, _ROUND_SECONDS = 3, 0.15
# A landscape that would take longer is cut to a random subcube, and its figure marked.
_MAX_SECONDS = {"shared": 60, "per-subset": 2}
_METHODS = {Needs.PROBABILITY: "predict_proba", Needs.SCORE: "decision_function"}


def make_loop(
    problem: Problem, clock: Callable[[], float] = time.perf_counter
) -> Callable[[np.ndarray], list[float]]:
    """Return a function that lists scikit-learn's seconds to fit and predict with some subsets.

    Splitting the rows, preparing the columns and working out the loss are not timed.
    """
    model = problem.settings.registered_model
    fallback = model.fallback or model
    if model.name == "linear":
        make_estimator = LinearRegression
    else:
        make_estimator = partial(pkgutil.resolve_name(fallback.estimator), **fallback.defaults)
    method = _METHODS.get(problem.loss.needs, "predict")
    train, test, _ = Splits(problem).get(0)
    if model.name in ("tree", "random-forest"):
        cells, origins = problem.X, np.arange(problem.X.shape[1])
    else:
        cells, origins = preprocess(table_columns(problem), train, scale=True)

    def loop(subsets: np.ndarray) -> list[float]:
        seconds = []
        for used in problem.columns_of(subsets):
            X_train, X_test = cells[train][:, used[origins]], cells[test][:, used[origins]]
            estimator = make_estimator()
            # Its LDA fails on a subset of which nothing varies in the training rows.
            with suppress(IndexError), np.errstate(all="ignore"):
                start = clock()
                getattr(estimator.fit(X_train, problem.y[train]), method)(X_test)
                seconds.append(clock() - start)
        return seconds

    return loop


def draw_complements(n: int, rng: np.random.Generator) -> np.ndarray:
    """Draw a subset with its complement, so that half the features are in on average."""
    all_features = 2**n - 1
    subset = int(rng.integers(1, all_features, dtype=np.uint64))
    return np.array([subset, all_features - subset], object)


def _subcube(
    X: pd.DataFrame, y: ArrayLike, model: str, split: str
) -> tuple[pd.DataFrame, list[str]]:
    """Fix random columns until the landscape is quick to score.

    Half the fixed columns are dropped from the table that is returned. The others are listed, to
    be in every subset.
    """
    names = np.random.default_rng(0).permutation(X.columns).tolist()
    free = len(names)
    seconds = make_problem(X, y, model=model, split=split).rough_seconds()
    while free > 3 and seconds > _MAX_SECONDS[split]:
        free -= 1
        seconds /= 2
    dropped, always = names[free::2], names[free + 1 :: 2]
    return X.drop(columns=dropped), always


def _landscape_speedup(problem: Problem, evaluate: Callable[[], object]) -> float:
    """Return how many times faster `evaluate` scores the landscape than scikit-learn would.

    The two take turns, so that a busy spell of the machine slows both.
    """
    rng, theirs, ours = np.random.default_rng(0), [], []
    loop = make_loop(problem)
    for rounds in range(1, _ROUNDS + 1):
        while sum(theirs) < rounds * _ROUND_SECONDS or len(theirs) < 2 * rounds:
            theirs += loop(draw_complements(problem.n, rng))
        while sum(ours) < rounds * _ROUND_SECONDS:
            ours.append(time_call(evaluate))
    return float(np.mean(theirs) * 2**problem.n / np.mean(ours))


def _sample_speedup(X: pd.DataFrame, y: ArrayLike, model: str) -> float:
    """Return how many times faster a sample of about a second is than scikit-learn would be."""
    problem = make_problem(X, y, model=model)
    budget = int(np.clip(1 / problem.rough_seconds(1), 4 * problem.n + 4, 5000))
    sample = partial(fs.sample, X, y, model=model, budget=budget, epsilons=[0], progress=False)
    scored = sample().subsets
    timed = np.random.default_rng(0).choice(np.array(scored[1:], object), 6)
    return float(np.mean(make_loop(problem)(timed)) * len(scored) / time_call(sample))


def measure_speedup(X: pd.DataFrame, y: ArrayLike, model: str, split: str) -> tuple[float, bool]:
    """Return the speedup over scikit-learn, and whether it was measured on a subcube."""
    params = {"n_estimators": 1} if model == "random-forest" else {}
    fs.evaluate(X.iloc[:, :1], y, model=model, params=params)  # This compiles the kernels.
    if split == "sampled":
        return _sample_speedup(X, y, model), False
    kept, always = _subcube(X, y, model, split)
    options = {"model": model, "split": split, "always": always}
    problem = make_problem(kept, y, **options)
    speedup = _landscape_speedup(problem, partial(fs.evaluate, kept, y, progress=False, **options))
    return speedup, problem.n < X.shape[1]


def _print_speedups(
    tables: dict[str, Table], columns: list[tuple[str, str]], mean: bool = False
) -> None:
    """Print a row for each table, with a speedup for each model and split in `columns`."""
    speedups = np.empty((len(tables), len(columns)))
    for row, (name, (X, y)) in enumerate(tables.items()):
        cells = []
        for column, (model, split) in enumerate(columns):
            speedups[row, column], is_subcube = measure_speedup(X, y, model, split)
            mark = "\\*" if is_subcube else ""
            cells.append(format_ratio(speedups[row, column]) + mark)
        print_row(name, f"{len(X):,}", X.shape[1], *cells)
    if mean:
        geometric_means = np.exp(np.log(speedups).mean(axis=0))
        print_row("geometric mean", "", "", *map(format_ratio, geometric_means))


def _bundled_tables() -> dict[str, Table]:
    loaded = {name: fs.load_dataset(name) for name in DATASETS}
    return {name: (data.X, data.y) for name, data in loaded.items()}


def _continuous_table(rows: int, n: int = 8) -> Table:
    X, y = datasets.make_classification(rows, n, n_informative=5, n_classes=3, random_state=0)
    return pd.DataFrame(X).add_prefix("x"), y


def _other_tables() -> Iterator[tuple[str, Table]]:
    """Yield tables that are unlike the bundled ones, each with its name."""
    for name in ("breast_cancer", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name, (X.iloc[:, 10:26], y)
    X, y = _continuous_table(2000, 12)
    labels = {name: pd.qcut(X[name], 2 + k, labels=False) for k, name in enumerate(X.columns[::2])}
    yield "half categories", (X.assign(**labels).astype(dict.fromkeys(labels, "category")), y)
    yield "continuous", _continuous_table(50_000)


def tree() -> None:
    """Print the tree's speedups under both split rules."""
    columns = [("tree", "shared"), ("tree", "per-subset")]
    print_header("table", "rows", "n", "`shared`", "`per-subset`")
    _print_speedups(_bundled_tables(), columns, mean=True)
    _print_speedups(dict(_other_tables()), columns)


def models() -> None:
    """Print the other compiled models' speedups under the shared split."""
    print_header("table", "rows", "n", *(f"`{name}`" for name in COMPILED[1:]))
    columns = [(name, "shared") for name in COMPILED[1:]]
    _print_speedups(_bundled_tables(), columns, mean=True)
    _print_speedups(dict(_other_tables()), columns)


def lone_subsets() -> None:
    """Print the speedups where subsets share no work: with `per-subset` splits, and in samples."""
    print_header("table", "rows", "n", *(f"`{name}`" for name in COMPILED))
    bundled = _bundled_tables()
    tables = {f"{name}, `per-subset`": bundled[name] for name in ("glass", "credit-a")}
    tables["continuous, `per-subset`"] = _continuous_table(20_000)
    _print_speedups(tables, [(name, "per-subset") for name in COMPILED])
    wide = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    _print_speedups({"breast_cancer, sampled": wide}, [(name, "sampled") for name in COMPILED])
