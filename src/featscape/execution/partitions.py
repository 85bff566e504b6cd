"""Find the most that one job can have in a partition.

SLURM is asked in two ways, as neither tells all. The limits that it states leave out reserved
cores, rules on hyperthreads, and a site's own filters. `sbatch --test-only` knows of those, but by
default it accepts a job that is over the partition's time or memory, and that would wait for ever.
"""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from featscape.core.errors import FeatscapeError
from featscape.execution.sbatch import reason_to_wait, site_options, site_settings, try_request
from featscape.execution.slurm import SlurmError, ask, ask_for_table

# A trial asks for so little of what it does not try out.
_FEW_MINUTES, _LITTLE_MEMORY = "--time=1", "--mem-per-cpu=100"


class Partition(NamedTuple):
    """These are a partition's limits on one job. By default there are as good as none.

    The CPUs and the memory of a node are those of the largest.
    """

    minutes: int = 10**6
    nodes: int = 10**6
    cpus: int = 10**6
    node_cpus: int = 32
    node_mb: int = 10**9

    @property
    def is_known(self) -> bool:
        """Tell whether SLURM has given these limits."""
        return self.cpus != Partition().cpus


class _NodeGroup(NamedTuple):
    """This is one line of `sinfo`, on the nodes of a partition that are alike."""

    partition: str  # the default one ends in *
    time_limit: str
    nodes: str
    cpus: str
    megabytes: str
    job_size: str  # as in 1-16 or 1-infinite

    @property
    def name(self) -> str:
        """Return the name of the partition."""
        return self.partition.rstrip("*")


def find_partition(execution: Mapping[str, Any]) -> Partition:
    """Return the limits on the jobs of a config's `execution`. If SLURM is silent, none."""
    try:
        groups = _node_groups(site_settings(execution).get("partition"))
        if not groups:
            return Partition()
        stated = _stated_limits(groups)
    except SlurmError:
        return Partition()
    return _accepted_limits(stated, site_options(execution))


def _node_groups(wanted: str | None) -> list[_NodeGroup]:
    """List the nodes of the `wanted` partitions, or of the default one."""
    rows = ask_for_table("sinfo", "--exact", fields="%P|%l|%D|%c|%m|%s")
    every = [_NodeGroup(*row) for row in rows]
    if not wanted:
        return [group for group in every if group.partition.endswith("*")]
    groups = [group for group in every if group.name in wanted.split(",")]
    if every and not groups:
        known = ", ".join(dict.fromkeys(group.name for group in every))
        raise FeatscapeError(f"SLURM has no partition {wanted!r}; it has {known}")
    return groups


def _stated_limits(groups: list[_NodeGroup]) -> Partition:
    nodes = sum(_number(group.nodes) for group in groups)
    largest_job = groups[0].job_size.rpartition("-")[2]
    if largest_job.isdigit():
        nodes = min(nodes, int(largest_job))
    node_cpus = max(_number(group.cpus) for group in groups)
    all_cpus = sum(_number(group.nodes) * _number(group.cpus) for group in groups)
    node_mb = max(_number(group.megabytes) for group in groups)
    if node_mb <= 1:  # it is not set
        node_mb = Partition().node_mb
    allowed_mb = max(map(_most_megabytes, {group.name for group in groups}))
    return Partition(
        minutes=max(_minutes(group.time_limit) for group in groups),
        nodes=nodes,
        cpus=min(all_cpus, nodes * node_cpus),
        node_cpus=node_cpus,
        node_mb=min(node_mb, allowed_mb),
    )


def _most_megabytes(partition: str) -> int:
    """Return the partition's MaxMemPerNode, or else the cluster's."""
    for subject in (["partition", partition], ["config"]):
        settings = ask("scontrol", "--all", "show", *subject)
        if found := re.search(r"\bMaxMemPerNode *= *([1-9]\d*)", settings):
            return int(found[1])
    return Partition().node_mb


def _accepted_limits(stated: Partition, site: Sequence[str]) -> Partition:
    """Lower each limit to the most that `sbatch` accepts."""
    if try_request([_FEW_MINUTES, _LITTLE_MEMORY, *site]):
        return stated  # the objection is not to a job's size, so trials would tell nothing

    def most(option: str, limit: int, *others: str) -> int:
        def is_refused(amount: int) -> bool:
            objection = try_request([f"--{option}={amount}", *others, *site])
            return objection is not None and not reason_to_wait(objection)

        if not is_refused(limit):
            return limit
        accepted_amounts = bisect_left(range(1, limit), True, key=is_refused)
        return accepted_amounts or limit

    return stated._replace(
        minutes=most("time", stated.minutes, _LITTLE_MEMORY),
        cpus=most("ntasks", stated.cpus, _FEW_MINUTES, _LITTLE_MEMORY),
        node_cpus=most("ntasks-per-node", stated.node_cpus, _FEW_MINUTES, _LITTLE_MEMORY),
        node_mb=most("mem", stated.node_mb, _FEW_MINUTES),
    )


def _number(text: str) -> int:
    return int(text.rstrip("+"))


def _minutes(limit: str) -> int:
    """Read a time limit of the form [DAYS-][HOURS:]MINUTES:SECONDS. Any other means no limit."""
    found = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)
    if not found:
        return Partition().minutes
    days, hours, minutes = map(int, found.groups("0"))
    return max(1, (days * 24 + hours) * 60 + minutes)
