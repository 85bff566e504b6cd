"""Time the analysis of a capped space beside its scoring."""

import tempfile
from pathlib import Path

import numpy as np

import featscape as fs
from benchmarks.timing import format_duration, print_header, print_row, time_call
from featscape.core import passes
from featscape.core.epsilon import PAPER_EPSILONS

_ROWS, _INFORMATIVE = 100, 10


def _score_triples(n: int) -> fs.Landscape:
    """Score the triples of a random table, a few of whose columns tell its two classes apart."""
    rng = np.random.default_rng(0)
    y = np.arange(_ROWS) % 2
    X = rng.normal(size=(_ROWS, n))
    X[:, :_INFORMATIVE] += y[:, np.newaxis]
    return fs.evaluate(X, y, model="lda", metric="brier", repeats=1, max_size=3, threads=1)


def _questions(land: fs.Landscape) -> dict[str, float]:
    """Time some questions in turn. The first makes the layers, which the others use."""
    epsilons = PAPER_EPSILONS
    return {
        "best extensions, once": time_call(land.terrain),
        "optima and basins, one epsilon": time_call(land.optima, 0, 100),
        "the same under swaps": time_call(land.optima, 0, 100, "swap"),
        "surveys with networks, four epsilons": time_call(list, land.surveys(epsilons)),
        "a survey under swaps, one epsilon": time_call(land.survey, 0, "swap"),
        "optima at every epsilon": time_call(land.optima_by_epsilon),
    }


def analysis(n: int = 1200) -> None:
    """Print the time on one core to score the triples of n columns, and to analyse their store."""
    threads, passes.threads = passes.threads, 1
    try:
        _questions(_score_triples(30))  # compiles
        with tempfile.TemporaryDirectory() as folder:
            store = Path(folder, "fitness.h5")
            seconds = {"scoring and saving": time_call(lambda: _score_triples(n).save(store))}
            land = fs.open(store)
            seconds |= _questions(land)
    finally:
        passes.threads = threads
    print_header(f"{land.space.size:,} subsets", "time", "for each subset")
    for name, taken in seconds.items():
        print_row(name, format_duration(taken), f"{taken / land.space.size * 1e9:.1f} ns")
