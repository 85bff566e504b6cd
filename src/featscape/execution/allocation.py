"""Work out what to ask `sbatch` for, to make a whole run in one allocation."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from featscape.core.errors import FeatscapeError
from featscape.execution.machine import Machine
from featscape.execution.resources import largest_job, rank_mb
from featscape.execution.sbatch import reason_to_wait, site_options, try_request
from featscape.pipeline.cases import Run

# An allocation gets a task for every so many seconds of scoring.
_SECONDS_PER_TASK, _MOST_TASKS = 600, 512
# It asks for so many times the forecast, and for this memory beside the largest job's.
_TIME_MARGIN, _SNAKEMAKE_MB = 3, 1500
# Analysis gains little from more cores than these.
_ANALYSIS_CORES = 4
# Where SLURM places the tasks, each node gets so many or more, as the first must hold the analysis.
_LEAST_TASKS_PER_NODE = 8


class Allocation(NamedTuple):
    """An allocation is a request for one job.

    Attributes:
        options: The words for `sbatch`.
        times: How often it may have to be submitted, if the run outlasts the time limit.
        unchecked: Why SLURM has not said that it accepts the request, or None if it has.
    """

    options: list[str]
    times: int
    unchecked: str | None


class _Shape(NamedTuple):
    """A shape is one way to ask for tasks and memory. `on_first_node` is the least that has."""

    tasks: int
    on_first_node: int
    options: list[str]


def plan_allocation(run: Run, machine: Machine, scoring: float, analysis: float) -> Allocation:
    """Return the best request that SLURM accepts, given the run's core-seconds of each kind.

    Raises:
        FeatscapeError: If SLURM refuses even one task.
    """
    limit = machine.partition.minutes
    for shape in _shapes(run, machine, math.ceil(scoring / _SECONDS_PER_TASK)):
        seconds = scoring / shape.tasks + analysis / min(shape.on_first_node, _ANALYSIS_CORES)
        minutes = 10 + len(run.cases) + math.ceil(_TIME_MARGIN * seconds / 60)
        options = [*shape.options, "--time", str(min(minutes, limit)), "--dependency", "singleton"]
        options += site_options(machine.execution)
        times = math.ceil(minutes / limit)
        if not machine.submits:
            return Allocation(options, times, "that takes --slurm, on the cluster")
        objection = try_request(options)
        if objection is None:
            return Allocation(options, times, None)
        if reason_to_wait(objection) or not machine.partition.is_known:
            return Allocation(options, times, str(objection))
    raise FeatscapeError(f"SLURM refuses even one task, with `{' '.join(options)}`: {objection}")


def _shapes(run: Run, machine: Machine, useful_tasks: int) -> Iterator[_Shape]:
    """Yield ways to ask for the tasks: first the one that leaves most to SLURM, last one task."""
    partition = machine.partition
    tasks = min(max(2, useful_tasks), _MOST_TASKS, partition.cpus)
    largest_job_mb = max(largest_job(case)[1] for case in run.cases)
    task_mb = max(map(rank_mb, run.cases))

    def node_mb(tasks_on_node: int) -> int:
        wanted = max(largest_job_mb, tasks_on_node * task_mb) + _SNAKEMAKE_MB
        return min(wanted, partition.node_mb)

    least = min(_LEAST_TASKS_PER_NODE, partition.node_cpus)
    cpu_mb = math.ceil(node_mb(least) / least)
    # SLURM may fill a node with these tasks, so the node must have the memory for that.
    if tasks > least and partition.node_cpus * cpu_mb <= partition.node_mb:
        memory = ["--mincpus", str(least), "--mem-per-cpu", f"{cpu_mb}M"]
        yield _Shape(tasks, least, ["--ntasks", str(tasks), *memory])

    fit_in_memory = max(1, (partition.node_mb - _SNAKEMAKE_MB) // task_mb)
    for fewer_tasks in _halvings(tasks):
        for most_per_node in _halvings(min(fewer_tasks, partition.node_cpus, fit_in_memory)):
            nodes = min(math.ceil(fewer_tasks / most_per_node), partition.nodes)
            per_node = min(most_per_node, math.ceil(fewer_tasks / nodes))
            if nodes * per_node <= fewer_tasks // 2:
                break  # the next round asks for as many, on fuller nodes
            options = ["--ntasks", str(nodes * per_node), "--ntasks-per-node", str(per_node)]
            yield _Shape(nodes * per_node, per_node, [*options, "--mem", f"{node_mb(per_node)}M"])


def _halvings(number: int) -> list[int]:
    """List a number, its half, its quarter, and so on down to 1."""
    return [number >> times for times in range(number.bit_length())]
