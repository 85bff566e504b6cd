"""Time every subset up to a size of wide tables, against loops of scikit-learn's fits.

Each time is the CPU time of a whole call of `fs.evaluate`, on one split of a made-up table.
"""

import math
import time
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import featscape as fs
from benchmarks.losses import loop_seconds
from benchmarks.timing import format_duration, format_ratio, print_header, print_row
from featscape.scoring.arguments import make_problem

# A call is repeated until it has had so long, and its shortest time counts.
_MIN_SECONDS = 2.0
_TELLING_COLUMNS = 10


class _Case(NamedTuple):
    """A case is one row of the table. It may aim at subsets a second, or at a ratio to the loop."""

    model: str
    metric: str
    rows: int
    columns: int
    max_size: int
    target_rate: int | None = None
    target_ratio: int | None = None
    classes: int = 2


_CASES = [
    _Case("lda", "auc", 100, 400, 3, 30_000_000),
    _Case("lda", "brier", 100, 400, 3, 30_000_000),
    _Case("lda", "auc", 500, 200, 3, 6_000_000),
    _Case("lda", "brier", 500, 200, 3, 6_000_000),
    _Case("lda", "error", 63, 600, 3, classes=4),
    _Case("lda", "brier", 63, 600, 3, classes=4),
    _Case("lda", "brier", 200, 5000, 2),
    _Case("naive-bayes", "error", 100, 400, 3),
    _Case("linear", "squared", 100, 400, 3, 50_000_000),
    _Case("linear", "squared", 10_000, 600, 3, 50_000_000),
    _Case("logistic", "error", 500, 100, 3, 50_000),
    _Case("tree", "error", 200, 1000, 2, target_ratio=100),
    _Case("knn", "error", 200, 1000, 2, target_ratio=100),
]


def _make_table(case: _Case) -> tuple[NDArray, NDArray]:
    """Return columns of noise, of which the first few tell a little about the target."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(case.rows) % case.classes)
    X = rng.normal(size=(case.rows, case.columns))
    X[:, :_TELLING_COLUMNS] += rng.normal(0, 0.5, (case.classes, _TELLING_COLUMNS))[y]
    if case.model == "linear":
        return X, y + rng.normal(size=case.rows)
    return X, y


def _print_case(case: _Case) -> None:
    """Print a case's subsets a second, its ratio to the loop, and its target."""
    X, y = _make_table(case)
    evaluate = partial(fs.evaluate, model=case.model, metric=case.metric, max_size=case.max_size)
    evaluate(X[:, :20], y)  # This compiles or loads the kernels.
    times: list[float] = []
    while sum(times) < _MIN_SECONDS:
        start = time.process_time()
        evaluate(X, y, progress=False)
        times.append(time.process_time() - start)
    subsets = sum(math.comb(case.columns, size) for size in range(case.max_size + 1))
    rate = subsets / min(times)
    # Subsets of twice as many columns have `max_size` of them on average.
    narrow = make_problem(X[:, : 2 * case.max_size], y, model=case.model, metric=case.metric)
    target = ""
    if case.target_rate:
        target = f"{case.target_rate:,} a second"
    elif case.target_ratio:
        target = format_ratio(case.target_ratio)
    print_row(
        f"`{case.model}`, `{case.metric}`"
        + (f", {case.classes} classes" if case.classes > 2 else ""),
        f"{case.rows:,} x {case.columns:,}",
        case.max_size,
        format_duration(min(times)),
        f"{float(f'{rate:.3g}'):,.0f}",
        format_ratio(rate * loop_seconds(narrow)),
        target,
    )


def capped_spaces() -> None:
    """Print the speed of each compiled model on the pairs or triples of a wide table."""
    titles = ("table", "`max_size`", "time", "subsets a second", "times the loop", "target")
    print_header("model and loss", *titles)
    for case in _CASES:
        _print_case(case)
