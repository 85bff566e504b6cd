"""Time a small sample of a case, to forecast the time and the disk that all of it will take.

The clock is the CPU's, which other work on the machine hardly moves. A forecast sizes requests,
and never decides how the work divides.
"""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from featscape.core import interrupts
from featscape.core.spaces import Cube, UpToSize
from featscape.parallel.gathering import stored_type
from featscape.pipeline.cases import Case
from featscape.pipeline.error_sizes import errors_bytes
from featscape.pipeline.problems import read_problem, tune_and_describe
from featscape.sampling.findings import unpack
from featscape.sampling.scopes import Sampling
from featscape.scoring.piece import Piece
from featscape.scoring.scorer import Scorer, make_scorer
from featscape.store.blocks import Layout, layout_of

Result = TypeVar("Result")
# Given the seconds that one score takes, this says how long the sample may take.
Allowance = Callable[[float], float]

# The sample takes a twentieth of the time that it forecasts, within these bounds.
_SAMPLE_SHARE, _LEAST_SECONDS, _MOST_SECONDS = 1 / 20, 0.3, 8
_MOST_SPLITS, _MOST_SUBCUBES = 64, 64
# A sampled block has this many repeats or more, if the case has. They compress less than one does.
_LEAST_BLOCK_REPEATS, _MOST_BLOCKS = 8, 32
# Where its work forks, a large subcube takes this much longer with each more free bit.
_FORKING_GROWTH = 1.8
# A request allows for cores that are slower than these, and for ranks that end unevenly.
_MARGIN = 3


class Forecast(NamedTuple):
    """This is what scoring a case takes.

    Attributes:
        core_seconds: The time of one core.
        disk_bytes: The shards and the store. A shard's journal is gone before the store is made.
    """

    core_seconds: float
    disk_bytes: float


class _Rates(NamedTuple):
    """One subset takes `seconds` for each repeat, `stored_bytes` for each row, and its index."""

    seconds: float
    stored_bytes: float
    index_bytes: float


class _Trial(NamedTuple):
    """A trial holds what it takes to time a sample of a case."""

    case: Case
    ranks: int
    scorer: Scorer
    layout: Layout
    rng: np.random.Generator
    allowance: Allowance

    @property
    def chunk_size(self) -> int:
        """The number of subsets that a run would score at once."""
        return len(self.case.division.shard_pieces(0, self.case.shards or 1, self.ranks)[0].chunk)


class _Timing(NamedTuple):
    """A timing has the `seconds` of one score, some `errors` to compress, and an index's bytes."""

    seconds: float
    errors: list[NDArray]
    index_bytes: float = 0


_rates_by_key: dict[str, _Rates] = {}


def forecast(case: Case, ranks: int) -> Forecast:
    """Forecast the scoring of a case. A fold is taken to score as fast as its case does."""
    if case.is_imported:
        return Forecast(0, 0)
    whole = case.fold_of[0] if case.fold_of else case
    if whole.key not in _rates_by_key:
        _rates_by_key[whole.key] = _measure(whole, ranks)
    rates, scores = _rates_by_key[whole.key], case.subsets * case.repeats
    store_bytes = case.subsets * (rates.stored_bytes * case.stored_repeats + rates.index_bytes)
    return Forecast(rates.seconds * scores, store_bytes * (2 if case.shards else 1))


def shard_minutes(case: Case, ranks: int) -> int:
    """Return the time to ask SLURM for, for one shard of a case."""
    seconds = forecast(case, ranks).core_seconds / case.shards / ranks
    return 5 + math.ceil(_MARGIN * seconds / 60)


@interrupts.interruptible  # so that the scorer works in the thread that is timed
def _measure(case: Case, ranks: int) -> _Rates:
    """Score and compress a sample of a case in the way that a run would."""
    problem, header = tune_and_describe(case, *read_problem(case))
    most_repeats = max(1, _MOST_SPLITS // (problem.settings.folds or 1))
    settings = replace(problem.settings, repeats=min(problem.settings.repeats, most_repeats))
    scorer, rng = make_scorer(replace(problem, settings=settings)), np.random.default_rng(0)
    # A large control fits only a pool of subsets, with a scorer of its own.
    fitted_subsets = settings.pool(scorer.problem.size) or case.subsets
    scorer = getattr(scorer, "fitter", scorer)
    scorer.score(np.array([1]), range(1))  # this compiles, which is not to be timed

    def allowance(seconds_per_score: float) -> float:
        whole_seconds = seconds_per_score * case.subsets * case.repeats
        return np.clip(_SAMPLE_SHARE * whole_seconds, _LEAST_SECONDS, _MOST_SECONDS)

    layout = layout_of(header)
    timing = _TIMERS[type(case.scope)](_Trial(case, ranks, scorer, layout, rng, allowance))
    compressing, stored_bytes = np.mean(
        [_time_compression(case, scorer, errors, layout) for errors in timing.errors], axis=0
    )
    compressing *= case.stored_repeats / case.repeats
    seconds = timing.seconds * min(1, fitted_subsets / case.subsets) + compressing
    return _Rates(seconds, stored_bytes, timing.index_bytes)


def _time_cube(trial: _Trial) -> _Timing:
    """Time subcubes if their subsets share work, and otherwise lone subsets."""
    case, _, scorer, layout, rng, allowance = trial
    if not case.settings.shares_work:
        seconds, errors = _time_lone_subsets(scorer, rng, allowance)
        return _Timing(seconds, [errors])
    seconds, bits = _time_subcubes(scorer, rng, allowance, trial.chunk_size.bit_length() - 1)
    return _Timing(seconds, _score_blocks(scorer, rng, layout, 2**bits, allowance(seconds) / 3))


def _time_sample(trial: _Trial) -> _Timing:
    """Time lone subsets. A sample also stores which subsets it scored."""
    seconds, errors = _time_lone_subsets(trial.scorer, trial.rng, trial.allowance)
    return _Timing(seconds, [errors], index_bytes=trial.case.n / 8)


def _time_capped(trial: _Trial) -> _Timing:
    """Time ever longer runs of ids from random places, up to the length of a chunk."""
    space, longest = UpToSize(trial.case.n, trial.case.scope.max_size), trial.chunk_size

    def time_run(length: int) -> tuple[float, NDArray]:
        first = int(trial.rng.integers(space.size - length + 1))
        ids = range(first, first + length)
        return _timed(partial(trial.scorer.score_capped, space, ids, range(1)))

    # This compiles, which is not to be timed.
    trial.scorer.score_capped(space, range(space.size - 1, space.size), range(1))
    length = min(2, longest)
    runs = [time_run(length)]
    while length < longest and runs[0][0] < trial.allowance(runs[0][0] / length) / 12:
        length = min(4 * length, longest)
        runs = [time_run(length)]
    spent = runs[0][0]
    while len(runs) < _MOST_BLOCKS and spent < trial.allowance(runs[0][0] / length) / 3:
        runs.append(time_run(length))
        spent += runs[-1][0]
    return _Timing(spent / len(runs) / length, [errors for _, errors in runs])


_TIMERS = {Cube: _time_cube, UpToSize: _time_capped, Sampling: _time_sample}


def _random_subsets(n: int, rng: np.random.Generator) -> Iterator[int]:
    """Yield random subsets, each followed by its complement, which errs the other way."""
    while True:
        subset = int(rng.integers(2**n))
        yield from (subset, 2**n - 1 - subset)


def _score_blocks(
    scorer: Scorer, rng: np.random.Generator, layout: Layout, scores: int, allowed: float
) -> list[NDArray]:
    """Score random blocks of a store, or a corner of each that has about so many `scores`.

    How well errors compress depends much on a block's shape, and on the features that it fixes.
    """
    width = min(layout.block_size, max(1, scores // min(scorer.splits.count, _LEAST_BLOCK_REPEATS)))
    width = 2 ** (width.bit_length() - 1)
    repeats = range(min(scorer.splits.count, max(_LEAST_BLOCK_REPEATS, scores // width)))
    samples, spent = [], 0.0
    for subset in islice(_random_subsets(scorer.problem.n, rng), _MOST_BLOCKS):
        first = subset - subset % width
        piece = Piece(range(first, first + width), repeats)
        seconds, errors = _timed(partial(scorer.score_piece, piece))
        samples.append(errors)
        spent += seconds
        if len(samples) % 2 == 0 and spent > allowed:
            break
    return samples


def _time_compression(
    case: Case, scorer: Scorer, errors: NDArray, layout: Layout
) -> tuple[float, float]:
    """Return the seconds and the bytes for each value that is stored of errors like these."""
    errors = errors[:, : 2 ** (errors.shape[1].bit_length() - 1)]
    extra_bytes = 0.0
    if case.is_pooled:
        # Each doubling of the repeats that are added up gives the sum one more bit.
        extra_bytes = math.log2(case.repeats / len(errors)) / 8
        errors = errors.sum(axis=0, dtype=stored_type(scorer, pooled=True), keepdims=True)
    layout = layout._replace(block_size=min(layout.block_size, errors.shape[1]))
    seconds, (packed, _) = _timed(partial(layout.compress, errors))
    uncompressed = errors_bytes(case) / case.subsets / case.stored_repeats
    # The time of a small sample is nearly all a fixed cost, which a real block spreads thin.
    seconds_each = seconds / max(errors.size, 2**16)
    return seconds_each, min(len(packed) / errors.size + extra_bytes, uncompressed)


def _timed(work: Callable[[], Result]) -> tuple[float, Result]:
    """Do some work, and return the seconds that it took with its result."""
    wall_start, cpu_start = time.perf_counter(), time.thread_time()
    result = work()
    wall, cpu = time.perf_counter() - wall_start, time.thread_time() - cpu_start
    # A user's model may leave its work to other processes or devices.
    works_elsewhere = wall > 0.1 and cpu < wall / 20
    return (wall if works_elsewhere else cpu), result


def _time_lone_subsets(
    scorer: Scorer, rng: np.random.Generator, allowance: Allowance
) -> tuple[float, NDArray]:
    """Score ever more random subsets, and return the seconds for each with the last errors."""
    n, count = scorer.problem.n, 2
    while True:
        subsets = unpack(rng.integers(0, 256, (count, math.ceil(n / 8)), np.uint8)) % 2**n
        if n <= 62:
            subsets = subsets.astype(np.int64)
        seconds, errors = _timed(partial(scorer.score, subsets, range(1)))
        if seconds > allowance(seconds / count) / 3:
            return seconds / count, errors
        count *= 4


def _time_subcubes(
    scorer: Scorer, rng: np.random.Generator, allowance: Allowance, chunk_bits: int
) -> tuple[float, int]:
    """Return the seconds for each subset of a chunk, with the free bits of those that were timed.

    If a whole chunk would take too long, smaller subcubes are timed, and their growth with each
    more bit is carried on to the chunk's size.
    """
    n = scorer.problem.n

    def time_subcube(subset: int, free_bits: int, turn: int = 0) -> float:
        first, repeat = (subset >> free_bits) << free_bits, turn % scorer.splits.count
        piece = Piece(range(first, first + 2**free_bits), range(repeat, repeat + 1))
        return _timed(partial(scorer.score_piece, piece))[0]

    # Find the largest size that there is time for. 2**n // 3 is 0101..., which takes about as
    # long as a random half of the features.
    for bits in range(min(chunk_bits, 2), chunk_bits + 1):
        seconds = time_subcube(2**n // 3, bits)
        allowed = allowance(seconds / 2**bits)
        if seconds > max(allowed / 6, _LEAST_SECONDS / 2):
            break
    # Time subcubes of that size, and of a quarter of it.
    full_seconds, quarter_seconds = 0.0, 0.0
    for turn, subset in enumerate(islice(_random_subsets(n, rng), _MOST_SUBCUBES)):
        full_seconds += time_subcube(subset, bits, turn)
        if bits < chunk_bits:
            quarter_seconds += time_subcube(subset, bits - 2, turn)
        if turn % 2 == 1 and full_seconds + quarter_seconds > allowed / 2:
            break
    # Small subcubes grow slowly, as their fixed costs weigh more. So the growth is taken as the
    # mean of what was measured and of what large subcubes are known to show.
    measured = np.clip(math.sqrt(full_seconds / quarter_seconds), 1.2, 2) if quarter_seconds else 1
    growth = (measured + (_FORKING_GROWTH if scorer.problem.settings.forks else 2)) / 2
    chunk_seconds = full_seconds / (turn + 1) * growth ** (chunk_bits - bits)
    return chunk_seconds / 2**chunk_bits, bits
