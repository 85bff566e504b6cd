"""Score one shard on the ranks of an MPI job."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featscape.layout import progress_file
from featscape.sampling.tasks import SamplingPlan
from featscape.scoring.pieces import Piece
from featscape.scoring.scorer import Scorer, make_scorer
from featscape.store import blocks, files
from featscape.store.partition import shard_pieces
from featscape.store.ranks import Done, Ranks
from featscape.store.samples import write_findings
from featscape.store.seal import SealedFile, sealed

# The tasks, what a rank does with one, and how the writer stores the results.
Job = tuple[Sequence[Any], Callable[[Any], Any], Callable[[SealedFile, Iterator[Done]], None]]


def run_shard(plan: Path, path: Path, shard: int, shards: int, ranks: Ranks) -> None:
    with files.reading(plan) as file:
        header, scorer = files.read_header(file), make_scorer(files.read_problem(file))
    if "sampling" in header:
        tasks, work, write = _sampling(SamplingPlan(scorer, **header["sampling"]), shard, shards)
    else:
        tasks, work, write = _enumerating(scorer, shard, shards, ranks.size)
    results = ranks.share(work, tasks)
    if ranks.rank > 0:
        list(results)
        return
    workers: set[tuple[int, str]] = set()
    with sealed(path) as file:
        write(file, _watch(results, len(tasks), file, path, workers))
        described = {"key": header["key"], "shard": shard, "shards": shards}
        files.write_header(file, described | {"ranks": ranks.size, "workers": sorted(workers)})
    nodes = ", ".join(sorted({node for _, node in workers}))
    print(f"{path}: {len(tasks)} tasks on {ranks.size} rank(s), on {nodes}")


def _watch(
    results: Iterator[Done], tasks: int, file: SealedFile, path: Path, workers: set
) -> Iterator[Done]:
    """Pass the results on, noting who did the work and how far it has come."""
    told = time.monotonic()
    for finished, done in enumerate(results, 1):
        workers.add((done.rank, done.node))
        yield done
        file.raise_if_disk_failed()
        if time.monotonic() - told > 0.5:
            told = time.monotonic()
            with suppress(OSError):
                progress_file(path).write_text(f"{finished / tasks:.4f}")
    progress_file(path).unlink(missing_ok=True)


def _enumerating(scorer: Scorer, shard: int, shards: int, ranks: int) -> Job:
    n, repeats = scorer.problem.n, scorer.splits.count
    pieces = shard_pieces(n, len(scorer.problem.y), scorer.problem.settings, shard, shards, ranks)
    missing = Counter(piece.chunk for piece in pieces)
    whole_chunks = len(missing) == len(pieces)

    def work(piece: Piece) -> Any:
        errors = scorer.score_piece(piece)
        return blocks.compress(errors, piece.chunk.start, n) if whole_chunks else errors

    def write(file: SealedFile, results: Iterator[Done]) -> None:
        errors = blocks.create_errors(file, n, repeats, scorer.dtype)
        sums: dict[range, NDArray] = {}
        seconds: dict[range, float] = defaultdict(float)
        for done in results:
            (chunk, some, _), finished = pieces[done.task], done.result
            seconds[chunk] += done.seconds
            missing[chunk] -= 1
            if not whole_chunks:
                if chunk not in sums:
                    sums[chunk] = np.zeros((repeats, len(chunk)), scorer.dtype)
                sums[chunk][some.start : some.stop] += done.result
                finished = (
                    [] if missing[chunk] else blocks.compress(sums.pop(chunk), chunk.start, n)
                )
            for block in finished:
                blocks.write_block(errors, *block)
        file["chunks"] = [(chunk.start, chunk.stop) for chunk in seconds]
        file["seconds"] = list(seconds.values())

    return pieces, work, write


def _sampling(plan: SamplingPlan, shard: int, shards: int) -> Job:
    numbers = range(shard, plan.tasks, shards)

    def write(file: SealedFile, results: Iterator[Done]) -> None:
        for done in results:
            write_findings(file.create_group(str(numbers[done.task])), done.result)

    return numbers, plan.run, write
