"""Score one shard on the ranks of an MPI job."""

import time
from pathlib import Path

from featscape.execution.scoring_progress import reporting_progress
from featscape.folder.placing import written_beside
from featscape.parallel.divisions import ShardJob, division_of
from featscape.parallel.gathering import stored_type
from featscape.parallel.ranks import Ranks
from featscape.parallel.workers import ReportingWorkers
from featscape.pipeline.paths import RunFolder
from featscape.sampling.scopes import scope_of
from featscape.scoring.scorer import make_scorer
from featscape.store import files
from featscape.store.blocks import layout_of
from featscape.store.forms import form_of
from featscape.store.journal import Journal
from featscape.store.seal import sealed


def score_shard(
    run: RunFolder, plan: Path, path: Path, shard: int, shards: int, ranks: Ranks
) -> None:
    """Score one of a plan's `shards`, and write it to `path`. Every rank must call this."""
    began = time.monotonic()
    with files.reading(plan) as file:
        header, scorer = files.read_header(file), make_scorer(files.load_problem(file))
    problem, scope, journal = scorer.problem, scope_of(header), Journal(ranks, path)
    pooled = header.get("pooled", False)
    job = ShardJob(shard, shards, pooled, layout_of(header).compress, journal.replace)
    division = division_of(scope, problem.size, problem.settings)
    with reporting_progress(path, ranks.size) as report:
        results = division.score_shard(scorer, ReportingWorkers(journal, report), job)
        if ranks.rank > 0:
            list(results)  # this does the rank's tasks, whose results go to rank 0
            return
        with written_beside(run, path) as unfinished, sealed(unfinished) as file:
            form_of(header).write_shard(file, results, stored_type(scorer, pooled))
            case = {"key": header["key"], "sampling": header.get("sampling")}
            effort = {"workers": sorted(ranks.used), "seconds": time.monotonic() - began}
            files.write_header(file, case | {"shard": shard, "shards": shards} | effort)
    journal.discard()
