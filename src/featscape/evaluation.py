"""Score every subset in this process."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from featscape.landscape import Landscape
from featscape.scoring import cost
from featscape.scoring.pieces import Piece, divide
from featscape.scoring.posing import Column, pose
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import make_scorer
from featscape.scoring.settings import require_whole
from featscape.store.header import describe
from featscape.threads import MAX_THREADS, run_all


def evaluate(
    X: Any,
    y: ArrayLike,
    *,
    model: Any = "tree",
    params: Mapping[str, Any] | None = None,
    max_depth: int | None = None,
    min_samples_leaf: int | None = None,
    split: Any = "shared",
    repeats: int = 1,
    test_size: float = 0.3,
    folds: int | None = None,
    stratify: bool = False,
    groups: ArrayLike | None = None,
    metric: str = "error",
    ties: str = "random",
    seed: int = 0,
    always: Sequence[Column] = (),
    feature_groups: Mapping[str, Sequence[Column]] | None = None,
    feature_names: Sequence[str] | None = None,
    threads: int = 1,
    progress: bool | None = None,
) -> Landscape:
    """Train and test a classifier on each of the 2**n subsets of the columns of `X`.

    Args:
        X: An array or a DataFrame, whose column names are kept. Text columns are categories,
            and NaN is a missing cell.
        y: A class for each row.
        model: `tree`, `knn`, `logistic`, `naive-bayes`, `random-forest`, `svm`, an import path,
            or a scikit-learn classifier or pipeline.
        params: The model's parameters. `max_depth` and `min_samples_leaf` are short for two.
        split: `shared`, `per-subset`, a scikit-learn splitter, or (train, test) pairs of rows.
        repeats: How many splits, or how many rounds of `folds`.
        test_size: The share of the rows that a split tests.
        folds: Use k-fold splits in place of `test_size`.
        stratify: Keep each class's share the same in every test set.
        groups: A label for each row; a split keeps rows with the same label together.
        metric: `error`, or `balanced` for the mean of the classes' error rates.
        ties: Which column wins among equally good cuts: `random` or `first`.
        seed: Decides the splits, the tie order and the model's own randomness.
        always: Columns, by name or position from 0, that are in every subset and take no bit.
        feature_groups: For each name, the columns that count as that one feature.
        feature_names: Names for the columns of an array.
        threads: The result is the same for any number.
        progress: Show a progress bar. By default, long jobs do so in a terminal or a notebook.
    """
    problem = pose(
        X,
        y,
        model=model,
        params=params,
        max_depth=max_depth,
        min_samples_leaf=min_samples_leaf,
        split=split,
        repeats=repeats,
        test_size=test_size,
        folds=folds,
        stratify=stratify,
        groups=groups,
        metric=metric,
        ties=ties,
        seed=seed,
        always=always,
        feature_groups=feature_groups,
        feature_names=feature_names,
    )
    return score_all(problem, threads, progress)


def score_all(problem: Problem, threads: int, progress: bool | None) -> Landscape:
    n, settings = problem.n, problem.settings
    cost.refuse_too_many_features(n, "X")
    require_whole("threads", threads, 1, MAX_THREADS)
    scorer = make_scorer(problem)
    shape = (scorer.splits.count, 2**n)
    cost.refuse_too_much_memory(shape[0] * shape[1] * scorer.dtype.itemsize, "the table of errors")
    errors, adding = np.zeros(shape, scorer.dtype), threading.Lock()

    def score(piece: Piece) -> None:
        (chunk, repeats, _), counted = piece, scorer.score_piece(piece)
        with adding:
            errors[repeats.start : repeats.stop, chunk.start : chunk.stop] += counted

    seconds = cost.rough_seconds(n, len(problem.y), settings)
    run_all(
        score, divide([range(2**n)], settings, int(threads), seconds), threads, seconds, progress
    )
    return Landscape(
        errors,
        scorer.splits.test_sizes,
        problem.feature_names,
        with_empty=problem.with_empty,
        info=describe(problem, scorer.splits.test_sizes),
    )
