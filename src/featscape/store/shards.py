"""Score one shard on the ranks of an MPI job."""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featscape.parallel.gathering import score_chunks
from featscape.parallel.ranks import Ranks
from featscape.parallel.shards import shard_pieces
from featscape.parallel.workers import Watched
from featscape.sampling.findings import Findings
from featscape.sampling.tasks import SamplingPlan
from featscape.scoring.scorer import make_scorer
from featscape.store import blocks, files
from featscape.store.findings import write_findings
from featscape.store.journal import Journal
from featscape.store.seal import SealedFile, sealed

_BATCH = 2**23


def score_shard(
    plan: Path,
    path: Path,
    shard: int,
    shards: int,
    ranks: Ranks,
    tell: Callable[[float], Any] = lambda share: None,
) -> None:
    began = time.monotonic()
    with files.reading(plan) as file:
        header, scorer = files.read_header(file), make_scorer(files.read_problem(file))
    problem, journal = scorer.problem, Journal(ranks, path)
    workers = Watched(journal, tell)
    results: Iterator[tuple[Any, Any]]
    if sampling := header.get("sampling"):
        tasks = SamplingPlan(scorer, **sampling)
        results = workers.share(tasks.run, range(shard, tasks.tasks, shards))
    else:
        pieces = shard_pieces(problem.size, problem.settings, shard, shards, workers.size)
        results = score_chunks(
            scorer, pieces, workers, lambda chunk, errors: blocks.compress(errors, problem.n)
        )
    if ranks.rank > 0:
        list(results)
        return
    with sealed(path) as file:
        if sampling:
            for task, findings in results:
                write_findings(file.create_group(str(task)), Findings(*findings))
                file.raise_if_disk_failed()
        else:
            write_chunks(file, results, scorer.dtype)
        place = {"key": header["key"], "sampling": sampling, "shard": shard, "shards": shards}
        effort = {"workers": sorted(ranks.used), "seconds": time.monotonic() - began}
        files.write_header(file, place | effort)
    journal.discard()


def write_chunks(
    file: SealedFile, results: Iterable[tuple[range, blocks.Compressed]], dtype: np.dtype
) -> None:
    """Their bytes go end to end, in batches, so that one writer serves many ranks."""
    packed = file.create_dataset("packed", (0,), np.uint8, maxshape=(None,), chunks=(_BATCH // 64,))
    chunks, lengths, size, written = [], [], 0, 0
    batch: list[NDArray] = []

    def flush() -> None:
        start = len(packed)
        packed.resize((size,))
        packed[start:] = np.concatenate(batch)
        batch.clear()
        file.raise_if_disk_failed()

    for chunk, (data, block_lengths) in results:
        if size - written > _BATCH:
            flush()
            written = size
        chunks.append((chunk.start, chunk.stop))
        lengths.append(block_lengths)
        batch.append(data)
        size += len(data)
    flush()
    file["chunks"], file["lengths"], packed.attrs["counts"] = chunks, lengths, np.zeros(0, dtype)
