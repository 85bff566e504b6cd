"""Decide how jobs are started: on this machine, through SLURM's queue, or in one allocation."""

import math
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from featscape.core.errors import FeatscapeError
from featscape.core.host import memory_here
from featscape.execution import resources as needs
from featscape.execution.environment import ONE_THREAD, search_path
from featscape.execution.partitions import Partition, find_partition
from featscape.execution.sbatch import check_options, site_settings
from featscape.pipeline.cases import Case
from featscape.selection.nesting import FOLDS

# One more rank, or one more thread, is worth starting for so many rough seconds of scoring.
_SECONDS_PER_RANK = {"local": 0.5, "allocation": 2, "slurm": 20}
_SECONDS_PER_THREAD = 0.05
_DEFAULT_MAX_RANKS = 32
# A job that needs more than this is large: it leaves a login node, and has a machine to itself.
_LARGE_JOB_MB = 2000
# A longer job than this leaves a login node if it recommends, and takes all cores if it analyses.
_LONG_JOB_SECONDS = 15
_MOST_DRAWING_THREADS = 8
_QUEUED_THREADS = 8
# A job that is the first on its kind of CPU also compiles.
_COMPILER_MB = 500


class Machine:
    """A machine gives each job its ranks, threads, memory and time.

    Attributes:
        execution: The `execution` part of the config.
        cores: The cores that Snakemake may use on this node.
        mode: `local`, `slurm` to submit jobs, or `allocation` to run inside one SLURM job.
        launcher: The command that starts an MPI job.
        has_mpi: Whether both that command and mpi4py are at hand.
    """

    def __init__(self, execution: dict[str, Any], cores: int | None) -> None:
        self.execution, self.cores = execution, cores or 1
        self.mode = execution.get("mode", "local")
        check_options(execution.get("sbatch_options", []))
        usual_launcher = "mpiexec" if self.mode == "local" else "srun --mpi=pmi2"
        self.launcher = execution.get("launcher") or usual_launcher
        program = shlex.split(self.launcher)[0]
        # With modules, the launcher may only appear once a job has loaded them.
        is_found = bool(shutil.which(program, path=search_path()) or execution.get("modules"))
        self.has_mpi = is_found and find_spec("mpi4py") is not None
        needs_mpi = execution.get("ranks", 1) > 1 or ("launcher" in execution and not is_found)
        if needs_mpi and not self.has_mpi:
            missing = (
                "mpi4py is not installed" if is_found else f"the launcher {program!r} was not found"
            )
            raise FeatscapeError(f"MPI was asked for, but {missing}; see docs/cluster.md")

    @property
    def submits(self) -> bool:
        """Tell whether jobs can go to SLURM's queue."""
        return self.mode == "slurm"

    @cached_property
    def partition(self) -> Partition:
        """Return the limits of the partition that jobs go to. With no queue, there are none."""
        found = find_partition(self.execution) if self.submits else Partition()
        minutes = min(found.minutes, self.execution.get("max_minutes", found.minutes))
        return found._replace(minutes=minutes)

    @property
    def megabytes(self) -> int:
        """Return the most memory that one job can have on one node."""
        return self.partition.node_mb if self.submits else memory_here() // 10**6

    def ranks(self, case: Case) -> int:
        """Decide how many MPI ranks score each shard of a case."""
        if "ranks" in self.execution:
            return self.execution["ranks"]
        if not self.has_mpi:
            return 1
        is_local, given_nodes = self.mode == "local", self.execution.get("nodes", 1)
        useful = math.ceil(case.shard_seconds / _SECONDS_PER_RANK[self.mode])
        wanted = max(1 if is_local else 2, useful, given_nodes)
        allowed = self.execution.get("max_ranks", self.cores if is_local else _DEFAULT_MAX_RANKS)
        return min(wanted, allowed, self.partition.cpus, self._ranks_in_memory(case))

    def _ranks_in_memory(self, case: Case) -> int:
        """Count the ranks that the memory of all the nodes of a job can hold."""
        rank_mb = needs.rank_mb(case)
        if self.mode == "allocation" and int(os.environ.get("SLURM_MEM_PER_CPU", 0)) >= rank_mb:
            return self.execution["max_ranks"]  # however few of the CPUs this node has
        nodes = self.partition.nodes if self.submits else self.execution.get("nodes", 1)
        return nodes * max(1, self.megabytes // rank_mb)

    def launch(self, ranks: int) -> str:
        """Return the words that go before a shard's command, to start it on so many ranks."""
        words = shlex.split(self.launcher)
        is_srun = Path(words[0]).name == "srun"
        if is_srun:
            # By default, the others would wait for a rank that has died until the time is up.
            words += ["--kill-on-bad-exit=1", "--cpus-per-task=1"]
        if is_srun and self.mode == "allocation":
            # Take only the CPUs that the ranks need, and claim no memory from other shards.
            words += ["--exact", "--mem=0", "--nodes", f"1-{min(ranks, self.execution['nodes'])}"]
        elif ranks == 1:
            return ""
        return shlex.join([*words, "-n", str(ranks)])

    def shard_threads(self, case: Case) -> int:
        """Return the cores of this node that Snakemake must reserve for a shard."""
        return self.ranks(case) if self.mode == "local" else 1

    def shard_resources(self, case: Case, is_main: bool) -> dict[str, Any]:
        """Return Snakemake's resources for a shard. `is_main` is false within a queued job."""
        ranks = self.ranks(case)
        if not self.submits:
            return {"tasks": ranks}

        def minutes() -> int:
            from featscape.execution.forecast import shard_minutes

            # A job that is running reads the rules again, and has no use for a forecast.
            return shard_minutes(case, ranks) if is_main else 1

        nodes = min(self.execution.get("nodes", ranks), ranks)
        ranks_per_node = math.ceil(ranks / min(nodes, self.partition.nodes))
        resources = self._queue_resources(minutes) | {
            "tasks": ranks,
            "mpi": self.launcher if ranks > 1 else "",
            "mem_mb_per_cpu": self._memory_request(needs.rank_mb(case), ranks_per_node),
        }
        if "nodes" in self.execution:
            resources["nodes"] = nodes
        return resources

    def job_resources(self, case: Case, megabytes: int) -> dict[str, Any]:
        """Return Snakemake's resources for any job of a case that is not a shard."""
        if not self.submits:
            return {}
        # With a key `mpi`, even an empty one, Snakemake starts no srun of its own, which would
        # lack SLURM_CONF.
        memory = {"mem_mb": self._memory_request(megabytes, 1), "mpi": ""}
        return self._queue_resources(lambda: needs.handling_minutes(case)) | memory

    def _queue_resources(self, minutes: Callable[[], int]) -> dict[str, Any]:
        """Return the resources that say where a job goes, and for how long."""
        keys = {"account": "slurm_account", "partition": "slurm_partition", "qos": "qos"}
        site = {keys[name]: value for name, value in site_settings(self.execution).items()}
        options = self.execution.get("sbatch_options", [])
        if qos := self.execution.get("qos"):
            # These options come last, so that it also beats a profile's `slurm-qos`.
            options = [f"--qos={qos}", *options]
        if options:
            site["slurm_extra"] = shlex.join(options)
        return site | {"runtime": _doubling(minutes, self.partition.minutes)}

    def _memory_request(self, megabytes: int, tasks_per_node: int) -> Callable[..., int]:
        return _doubling(lambda: megabytes + _COMPILER_MB, self.megabytes // tasks_per_node)

    def scoring_threads(self, case: Case) -> int:
        """Return the threads of a job that scores without MPI."""
        return 1 if self.submits else min(self.cores, 1 + int(case.seconds / _SECONDS_PER_THREAD))

    def queues_recommending(self, case: Case) -> bool:
        """Tell whether the job that recommends is submitted, as it is long or large."""
        is_long = needs.recommending_seconds(case) > _LONG_JOB_SECONDS
        return (self.submits and is_long) or self.queues(needs.recommending_mb(case))

    def recommending_threads(self, case: Case) -> int:
        """Return the threads of the job that recommends, as many as its memory allows."""
        if not case.chooses_model or (self.submits and not self.queues_recommending(case)):
            return self.scoring_threads(case)
        cores = self.partition.node_cpus if self.submits else self.cores
        threads = min(cores, FOLDS + 1)  # it chooses without each fold, and with all the rows
        while threads > 1 and needs.recommending_mb(case, threads) > self.megabytes / 2:
            threads -= 1
        return threads

    def drawing_threads(self, jobs: int) -> int:
        """Return the processes for each of so many jobs that draw, so that all cores are busy."""
        return 1 if self.submits else min(math.ceil(self.cores / jobs), _MOST_DRAWING_THREADS)

    def queues(self, megabytes: int) -> bool:
        """Tell whether a job that needs this much memory is submitted, and not run here."""
        return self.submits and megabytes > _LARGE_JOB_MB

    def analysis_threads(self, megabytes: int, seconds: float = 0) -> int:
        """Return the threads of an analysis whose passes take so many core-seconds.

        A long one takes all the cores, and so does a large one, to be alone in memory.
        """
        if self.submits:
            return min(_QUEUED_THREADS, self.partition.node_cpus) if self.queues(megabytes) else 1
        if seconds > _LONG_JOB_SECONDS:
            return self.cores
        share_of_machine = megabytes / min(_LARGE_JOB_MB, self.megabytes / 2)
        return min(self.cores, math.ceil(self.cores * share_of_machine))

    def why_too_large(self, case: Case) -> str | None:
        """Say why a case does not fit in memory and what would make it fit, or return None."""
        job, needed = needs.largest_job(case)
        if needed <= self.megabytes:
            return None
        where = {
            "local": "this machine",
            "allocation": "this job's first node",
            "slurm": "the largest node",
        }
        remedies = ["more memory", *needs.ways_to_fit(case, self.megabytes)]
        return (
            f"{job} {case.name} needs about {needed / 1000:,.1f} GB of memory, and "
            f"{where[self.mode]} has {self.megabytes / 1000:,.1f} GB. "
            f"It would fit with {', or '.join(remedies)}"
        )

    def refuse_if_too_large(self, case: Case) -> None:
        """Refuse a case that needs more memory, or more ranks, than a job can have."""
        if cause := self.why_too_large(case):
            raise FeatscapeError(cause)
        if (ranks := self.execution.get("ranks", 1)) > self.partition.cpus:
            raise FeatscapeError(
                f"{ranks} ranks would wait for ever: a job gets at most {self.partition.cpus} CPUs"
            )

    @property
    def forks_jobs(self) -> bool:
        """Whether a `JobServer` starts the scripts. Only Linux forks safely after such imports."""
        # It would idle on a login node, and `module load` needs a shell.
        return sys.platform == "linux" and not self.submits and not self.execution.get("modules")

    def shell_prefix(self) -> str:
        """Return the shell commands that every job starts with."""
        commands = ["set -eo pipefail"]  # and not -u, under which `module` breaks
        if modules := self.execution.get("modules"):
            commands.append(f"module load {shlex.join(modules)}")
        commands += [f"export {name}={value}" for name, value in ONE_THREAD.items()]
        return "".join(f"{command}; " for command in commands)


def _doubling(amount: Callable[[], int], most: int) -> Callable[..., int]:
    """Make a resource that doubles with each retry, up to the `most` that SLURM would grant."""
    # Snakemake passes these two arguments by name.
    return lambda wildcards, attempt: min(amount() * 2 ** (attempt - 1), most)
