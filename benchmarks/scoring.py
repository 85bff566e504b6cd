"""The tree kernel against a loop of scikit-learn's tree, on one core."""

from typing import Any, NamedTuple

import numpy as np
from sklearn import datasets

import featscape as fs
from benchmarks.timing import baseline, duration, header, random_subsets, row, seconds, times
from featscape.data.catalog import DATASETS
from featscape.scoring.arguments import make_problem
from featscape.scoring.scorer import make_scorer

_ROUNDS = 5
_ROUND_SECONDS = 0.4
_COLUMNS = (
    "table",
    "rows",
    "n",
    "scikit-learn, per subset",
    "`per-subset`",
    "`shared`",
    "all, `shared`",
)


class Costs(NamedTuple):
    """Seconds per subset."""

    baseline: float
    per_subset: float
    shared: float


def measure(name: str, X: Any, y: Any) -> Costs:
    """The sides take turns, so that a busy spell of the machine slows both.

    `per-subset` is timed on the baseline's subsets, and `shared` as a whole call of `evaluate`.
    """
    scorer = make_scorer(make_problem(X, y, split="per-subset"))
    n, first = scorer.problem.n, random_subsets(scorer, 4)
    scorer.score(first)  # compiles
    count = max(8, round(_ROUND_SECONDS / baseline(scorer, first)))
    theirs, ours, whole = [], [], []
    for turn in range(_ROUNDS):
        subsets = random_subsets(scorer, count, turn)
        theirs.append(baseline(scorer, subsets))
        ours.append(seconds(scorer.score, subsets) / count)
        if turn == _ROUNDS // 2 or theirs[0] < 0.01:
            calls = [seconds(fs.evaluate, X, y, progress=False)]
            while sum(calls) < _ROUND_SECONDS:
                calls.append(seconds(fs.evaluate, X, y, progress=False))
            whole.append(np.mean(calls))
    costs = Costs(float(np.mean(theirs)), float(np.mean(ours)), float(np.mean(whole)) / 2**n)
    gains = (times(costs.baseline / cost) for cost in costs[1:])
    row(name, f"{len(y):,}", n, duration(costs.baseline), *gains, duration(costs.shared * 2**n))
    return costs


def paper_data() -> None:
    header(*_COLUMNS)
    tables = {name: fs.load_dataset(name) for name in DATASETS}
    costs = np.array([measure(name, data.X, data.y) for name, data in tables.items()])
    means = np.exp(np.log(costs[:, :1] / costs[:, 1:]).mean(axis=0))
    row("geometric mean", "", "", "", *map(times, means), "")


def other_data() -> None:
    header(*_COLUMNS)
    for name in ("breast_cancer", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        measure(name, X[:, :16], y)
    X, y = datasets.make_classification(500_000, 8, n_informative=5, n_classes=3, random_state=0)
    sizes = [measure("continuous", X[:rows], y[:rows]) for rows in (5_000, 50_000, 500_000)]
    print("\nThe time at ten times the rows:\n")
    header("rows", "scikit-learn", "`per-subset`", "`shared`")
    for step, small, large in zip(
        ("5,000 to 50,000", "50,000 to 500,000"), sizes, sizes[1:], strict=False
    ):
        row(step, *map(times, np.divide(large, small)))
