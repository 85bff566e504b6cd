"""The baseline, the clock and the tables that all the benchmarks use."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from featscape.scoring.scorer import Scorer


def seconds(call: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def random_subsets(scorer: Scorer, count: int, seed: int = 0) -> NDArray:
    return np.random.default_rng(seed).integers(1, 2**scorer.problem.n, count)


def baseline(scorer: Scorer, subsets: NDArray) -> float:
    """Seconds per subset for scikit-learn to fit and predict. Splitting the rows is not timed."""
    X, y, taken = scorer.problem.X, scorer.problem.y, 0.0
    for subset, columns in zip(subsets.tolist(), scorer.problem.columns_of(subsets), strict=True):
        train, test, _ = scorer.splits.get(0, subset)
        taken += seconds(_fit_and_predict, X[train][:, columns], y[train], X[test][:, columns])
    return taken / len(subsets)


def _fit_and_predict(train: NDArray, labels: NDArray, test: NDArray) -> None:
    DecisionTreeClassifier(random_state=0).fit(train, labels).predict(test)


def header(*cells: str) -> None:
    row(*cells)
    row("---", *["--:"] * (len(cells) - 1))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(taken: float) -> str:
    unit, scale = ("s", 1) if taken >= 1 else ("ms", 1e3) if taken >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{taken * scale:.3g}'):,g} {unit}"


def times(ratio: float) -> str:
    return f"{float(f'{ratio:.3g}'):,g}×"
