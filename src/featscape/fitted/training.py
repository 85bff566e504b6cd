"""Hold what one fit learns from: the columns of its subset, its training rows and its draws."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import kernel
from featscape.scoring.draws import model_state, order_classes
from featscape.scoring.problem import Problem
from featscape.scoring.settings import Settings
from featscape.scoring.splits import Splits, subset_key
from featscape.scoring.targets import Target


@dataclass(frozen=True, eq=False)
class Training:
    """A training holds all that a model's fitter is given.

    Attributes:
        problem: The problem with only the subset's columns, and one split that trains on `rows`.
        settings: The settings that scored the subset, with their own kind of split.
        subset: The subset.
        used: For each column of the whole table, whether the subset has it.
        rows: The training rows.
        tie_ranks: Each of the subset's columns' rank in the tie order.
        rng_state: What the model's own draws follow from.
        class_order: The classes of the training rows. Of those that tie, the first wins.
        threads: How many threads may work on the fit.
    """

    problem: Problem
    settings: Settings
    subset: int
    used: NDArray[np.bool_]
    rows: NDArray[np.int64]
    tie_ranks: NDArray[np.int64]
    rng_state: np.uint64
    class_order: NDArray[np.int64]
    threads: int

    @property
    def params(self) -> dict:
        """The model's parameters, with its defaults."""
        return {**self.settings.registered_model.defaults, **self.settings.params}

    @property
    def target(self) -> Target:
        """The target of the training rows."""
        return self.problem.target.take(self.rows)

    @property
    def weights(self) -> NDArray[np.float64]:
        """Each training row's weight, or 1."""
        weights = self.target.weights
        return np.ones(len(self.rows)) if weights is None else weights

    @property
    def log_priors(self) -> NDArray[np.float64]:
        """The logarithm of each class's prior, up to a constant, as listed in `class_order`."""
        if self.settings.balances_classes:
            return np.zeros(len(self.class_order))
        return np.log(np.bincount(self.target.values, self.weights)[self.class_order])


def training_on_all_rows(problem: Problem, subset: int, threads: int) -> Training:
    """Describe a fit to all the rows, even held-out ones, with the first repeat's draws."""
    problem = replace(problem, held_out=None)
    splits = Splits(_with_one_split(problem, np.arange(len(problem.y))))
    return _make_training(problem, subset, splits, 0, threads)


def training_on_split(problem: Problem, subset: int, repeat: int, threads: int) -> Training:
    """Describe the fit that a scorer makes for a subset in one repeat."""
    problem = problem.without_held_out()
    return _make_training(problem, subset, Splits(problem), repeat, threads)


def _make_training(
    problem: Problem, subset: int, splits: Splits, repeat: int, threads: int
) -> Training:
    split = splits.get(repeat, subset)
    used = problem.columns_of(np.array([subset], object))[0]
    settings, labels = problem.settings, problem.class_of_rows
    by_class = split.train[labels[split.train].argsort(kind="stable")]
    key = np.uint64(subset_key(subset) if settings.split == "per-subset" else 0)
    runs = np.zeros((problem.size.classes, 2), np.int64)
    rng_state, n_classes = _draw_class_order(
        int(settings.seed), key, repeat, by_class, labels, runs
    )
    return Training(
        problem=_with_one_split(_with_columns(problem, used), split.train),
        settings=settings,
        subset=subset,
        used=used,
        rows=split.train,
        tie_ranks=split.tie_ranks[used],
        rng_state=np.uint64(rng_state),
        class_order=labels[by_class[runs[:n_classes, 0]]],
        threads=threads,
    )


@kernel
def _draw_class_order(
    seed: int, key: np.uint64, repeat: int, train: NDArray, labels: NDArray, runs: NDArray
) -> tuple[np.uint64, int]:
    """Fill `runs` as `order_classes` does, and return the model's state and the classes' count."""
    rng_state = model_state(seed, key, repeat)
    return rng_state, order_classes(rng_state, train, labels, runs)


def _with_one_split(problem: Problem, train: NDArray) -> Problem:
    """Return the problem with one split. It tests a row of each class, which any loss accepts."""
    test = np.unique(problem.class_of_rows, return_index=True)[1]
    settings = replace(problem.settings, split="given", repeats=1, folds=None, control=False)
    return replace(problem, settings=settings, given_splits=[(train, test)])


def _with_columns(problem: Problem, used: NDArray) -> Problem:
    """Return the problem with only some columns. Its features keep their bits."""
    return replace(
        problem,
        X=np.ascontiguousarray(problem.X[:, used]),
        column_names=[problem.column_names[column] for column in np.flatnonzero(used)],
        categorical=problem.categorical[used],
        feature_of=problem.feature_of[used],
        frame=None if problem.frame is None else problem.frame.iloc[:, used],
        coding=None if problem.coding is None else problem.coding.take(np.flatnonzero(used)),
    )
