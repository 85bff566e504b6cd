"""Score the cases of `tall.py` on request, with whichever featscape is on the path.

This program uses only what the release has too. It reads a case's name from each line of its input,
and answers with the CPU seconds that scoring took and a digest of the errors.
"""

import hashlib
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.datasets import make_classification

import featscape as fs
from featscape.scoring.arguments import make_problem
from featscape.scoring.piece import Piece
from featscape.scoring.scorer import make_scorer

Table = tuple[ArrayLike, ArrayLike]


class Case(NamedTuple):
    """A Case scores some lone subsets of a table, or else one subcube on a shared split."""

    make_table: Callable[[], Table]
    options: dict[str, Any]
    target: float  # the share of the release's time that is aimed at
    n_lone_subsets: int = 0
    free_features: int = 0  # those of the subcube


def _letters() -> Table:
    data = fs.load_dataset("letter-r")
    return data.X, data.y


def _continuous(n_rows: int, n_features: int = 8) -> Table:
    return make_classification(n_rows, n_features, n_informative=5, n_classes=3, random_state=0)


def _survey() -> Table:
    """Return the answers of 5,000 people to 20 questions, on a scale of five points."""
    X, y = _continuous(5000, 20)
    return np.round(X / np.std(X, axis=0)).clip(-2, 2), y


_TALL = partial(_continuous, 50_000)
_LONG = partial(_continuous, 20_000)
_OWN_SPLITS = {"split": "per-subset"}
_FOREST = {"model": "random-forest"}
_SMALL_FOREST = _FOREST | {"params": {"n_estimators": 10}}

CASES = {
    "`tree`, letter-r, `per-subset`": Case(_letters, _OWN_SPLITS, 0.55, n_lone_subsets=200),
    "`tree`, a survey of 5,000 x 20, `per-subset`": Case(_survey, _OWN_SPLITS, 0.55, 500),
    "`tree`, 50,000 x 8, shared": Case(_TALL, {}, 0.7, free_features=8),
    "`random-forest` of 10, 50,000 x 8, shared": Case(_TALL, _SMALL_FOREST, 0.5, free_features=5),
    "`random-forest`, lone, 500 x 8": Case(partial(_continuous, 500), _FOREST, 0.5, 60),
    "`random-forest`, lone, 20,000 x 8": Case(_LONG, _FOREST, 0.5, n_lone_subsets=2),
    "`knn`, 50,000 x 8, shared": Case(_TALL, {"model": "knn"}, 0.25, free_features=5),
    "`naive-bayes`, lone, 20,000 x 8": Case(
        _LONG, {"model": "naive-bayes"} | _OWN_SPLITS, 0.4, 200
    ),
    "`lda`, lone, 20,000 x 8": Case(_LONG, {"model": "lda"} | _OWN_SPLITS, 0.4, 200),
}


@cache
def prepare(name: str) -> Callable[[], NDArray]:
    """Return a call that gives a case's errors, once its kernels are compiled."""
    case = CASES[name]
    problem = make_problem(*case.make_table(), **case.options)
    scorer = make_scorer(problem)
    scorer.score(np.array([1]))
    if case.n_lone_subsets:
        subsets = np.random.default_rng(0).integers(1, 2**problem.n, case.n_lone_subsets)
        return partial(scorer.score, subsets)
    scorer.score_piece(Piece(range(2), range(1), (0, 1)))
    # The subcube holds the first feature, and every second one of the others that are not free.
    first = sum(2**bit for bit in range(problem.n - 1, case.free_features - 1, -2))
    chunk = range(first, first + 2**case.free_features)
    return partial(scorer.score_piece, Piece(chunk, range(1), (0, 1)))


def main() -> None:
    """Answer each line of the input."""
    for line in sys.stdin:
        score = prepare(line.strip())
        start = time.process_time()
        errors = score()
        seconds = time.process_time() - start
        print(seconds, hashlib.sha256(errors.astype(np.int64).tobytes()).hexdigest(), flush=True)


if __name__ == "__main__":
    main()
