"""Join a case's shards into its store."""

import shutil

from featscape.jobs import folder_of
from featscape.layout import RunFolder
from featscape.run.case import read_case
from featscape.store.merge import merge_shards


def merge(run: RunFolder, name: str) -> None:
    case, folder = read_case(run, name), folder_of(run, name)
    plan = folder.plan(case.key)
    shards = [folder.shard(case.key, shard, case.shards) for shard in range(case.shards)]
    merge_shards(plan, shards, folder.store)
    # What other settings left, and bad files that have now been redone.
    for other in set(folder.shards.iterdir()) - {plan.parent}:
        shutil.rmtree(other, ignore_errors=True)
    for spent in {*plan.parent.iterdir(), folder.store.with_suffix(".bad")} - {plan, *shards}:
        spent.unlink(missing_ok=True)
