"""Score one shard. Every rank of the MPI job runs this."""

from featscape.jobs import folder_of
from featscape.layout import RunFolder
from featscape.run.case import read_case
from featscape.store.ranks import join_ranks
from featscape.store.shard import run_shard


def score(run: RunFolder, name: str, shard: str, expected_ranks: str) -> None:
    with join_ranks(int(expected_ranks)) as ranks:
        case, folder = read_case(run, name), folder_of(run, name)
        path = folder.shard(case.key, shard, case.shards)
        run_shard(folder.plan(case.key), path, int(shard), case.shards, ranks)
