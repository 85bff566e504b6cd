"""Project the scoring of 2**30 and 2**34 subsets to many ranks, from the time of each piece.

A projection replays one shard's queue: each piece goes to the first idle rank, and then waits for
the one writer. It leaves out the network, the scheduler and the start of the ranks.
"""

import heapq
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_breast_cancer

from benchmarks.timing import format_duration, print_header, print_row, time_call
from featscape.parallel.shards import shard_pieces
from featscape.scoring.arguments import make_problem
from featscape.scoring.piece import Piece
from featscape.scoring.scorer import Scorer, make_scorer
from featscape.store import blocks
from featscape.store.header import describe
from featscape.store.seal import sealed
from featscape.store.shard_file import write_chunks

# With more pieces than this, a random sample is timed, and each of the others is given the time
# of a timed piece with as many features.
_MAX_TIMED_PIECES = 1024


def projections() -> None:
    """Print the projected wall time for each number of features and of ranks."""
    X, y = load_breast_cancer(return_X_y=True)
    # The table has 30 columns, and four more are made as products of others.
    X = np.column_stack([X, X[:, :4] * X[:, 20:24]])
    print_header("n", "ranks", "pieces", "core-seconds", "balance", "writer's work", "wall time")
    for n in (30, 34):
        scorer = make_scorer(make_problem(X[:, :n], y))
        scorer.score(np.array([1]))  # This compiles the kernels.
        measured: dict[int, tuple[NDArray, float]] = {}
        for ranks in (64, 512, 4096):
            pieces = shard_pieces(scorer.problem.size, scorer.problem.settings, 0, 1, ranks)
            if len(pieces) not in measured:
                measured[len(pieces)] = _time_pieces(scorer, pieces)
            piece_seconds, write_seconds = measured[len(pieces)]
            scoring_time, wall_time = _replay(piece_seconds, write_seconds, ranks)
            balance = f"{piece_seconds.sum() / ranks / scoring_time:.0%}"
            work = format_duration(write_seconds * len(pieces))
            print_row(
                n,
                f"{ranks:,}",
                f"{len(pieces):,}",
                f"{piece_seconds.sum():,.0f}",
                balance,
                work,
                format_duration(wall_time),
            )


def _time_pieces(scorer: Scorer, pieces: list[Piece]) -> tuple[NDArray, float]:
    """Return a rank's seconds for each piece, and the writer's mean seconds for one."""
    layout = blocks.layout_of(describe(scorer.problem, scorer.splits))
    rng = np.random.default_rng(0)
    timed = rng.permutation(len(pieces))[:_MAX_TIMED_PIECES]
    piece_seconds, results = np.zeros(len(pieces)), []
    for position in timed:
        piece = pieces[position]
        start = time.process_time()
        results.append((piece.chunk, layout.compress(scorer.score_piece(piece))))
        piece_seconds[position] = time.process_time() - start
    sizes = np.array([piece.chunk.start.bit_count() for piece in pieces])
    for size in np.unique(sizes):
        gaps = np.abs(sizes[timed] - size)
        most_alike = timed[gaps == gaps.min()]
        untimed = (sizes == size) & (piece_seconds == 0)
        piece_seconds[untimed] = rng.choice(piece_seconds[most_alike], untimed.sum())

    def write(path: Path) -> None:
        with sealed(path) as file:
            write_chunks(file, results, scorer.dtype)

    with tempfile.TemporaryDirectory() as folder:
        return piece_seconds, time_call(write, Path(folder, "shard.h5")) / len(timed)


def _replay(piece_seconds: NDArray, write_seconds: float, ranks: int) -> tuple[float, float]:
    """Return when the last piece is scored if no rank has to wait, and when it is written."""
    idle_from, ends = [0.0] * ranks, []
    for seconds in piece_seconds.tolist():
        ends.append(heapq.heappop(idle_from) + seconds)
        heapq.heappush(idle_from, ends[-1])
    written = 0.0
    for end in sorted(ends):
        written = max(written, end) + write_seconds
    return max(ends), written
