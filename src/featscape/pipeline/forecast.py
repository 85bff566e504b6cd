"""Time a small sample of a case, to say what all of it will cost."""

import time
import zlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featscape.parallel.shards import shard_pieces
from featscape.pipeline.cases import Case
from featscape.pipeline.problems import prepare, read_problem
from featscape.sampling.findings import unpack
from featscape.scoring.piece import Piece
from featscape.scoring.scorer import Scorer, make_scorer

_SAMPLE_SECONDS = 0.3


class Forecast(NamedTuple):
    core_seconds: float
    disk_bytes: float


def forecast(case: Case, ranks: int) -> Forecast:
    if case.is_imported:
        return Forecast(0, 0)
    problem, _ = prepare(case, *read_problem(case))
    problem = replace(problem, settings=replace(problem.settings, repeats=1))
    scorer, rng = make_scorer(problem), np.random.default_rng(0)
    scorer.score(np.array([1]))  # compiles
    if case.sampling or not case.settings.shares_work:
        seconds, errors = _one_at_a_time(scorer, rng)
    else:
        chunk = shard_pieces(case.n, case.rows, case.settings, 0, case.shards or 1, ranks)[0].chunk
        seconds, errors = _by_subcubes(scorer, rng, len(chunk).bit_length() - 1)
    per_subset = min(len(zlib.compress(errors.tobytes(), 2)), errors.nbytes) / errors.shape[1]
    per_subset = per_subset * case.settings.repeats + (case.n / 8 if case.sampling else 0)
    disk = per_subset * case.subsets * (2 if case.shards else 1)
    return Forecast(seconds * case.subsets * case.settings.repeats, disk)


def _one_at_a_time(scorer: Scorer, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    n, count = scorer.problem.n, 4
    while True:
        subsets = unpack(rng.integers(0, 256, (count, -(-n // 8)), np.uint8)) % 2**n
        start = time.perf_counter()
        errors = scorer.score(subsets if n > 62 else subsets.astype(np.int64))
        if (taken := time.perf_counter() - start) > _SAMPLE_SECONDS / 2:
            return taken / count, errors
        count *= 4


def _by_subcubes(scorer: Scorer, rng: np.random.Generator, bits: int) -> tuple[float, np.ndarray]:
    """Time ever larger subcubes, and carry their growth on to the size of a chunk."""
    n, before = scorer.problem.n, 0.0
    for free in range(bits % 2, bits + 1, 2):
        starts = rng.integers(0, 2 ** (n - free), min(4, 2 ** (n - free))) << free
        pieces = [
            Piece(range(first, first + 2**free), range(scorer.splits.count))
            for first in starts.tolist()
        ]
        start = time.perf_counter()
        errors = np.hstack([scorer.score_piece(piece) for piece in pieces])
        taken = (time.perf_counter() - start) / len(starts)
        growth = float(np.clip(np.sqrt(taken / before), 1.3, 2)) if before else 2
        if taken > _SAMPLE_SECONDS / 2:
            break
        before = taken
    return taken * growth ** (bits - free) / 2**bits, errors
