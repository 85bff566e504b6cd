"""Ask SLURM about a run's jobs, and about the allocation that this process runs in."""

import os
import re
import subprocess
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from featscape.core.errors import FeatscapeError
from featscape.execution.environment import ALLOCATION_SHAPE
from featscape.pipeline.digests import digest
from featscape.pipeline.paths import RunFolder

_MOST_SECONDS_TO_ANSWER = 120
# A user's own defaults for these commands could hide a job or a partition.
_FILTERING_VARIABLES = ("SQUEUE_", "SINFO_", "SCANCEL_")
_TRIES, _SECONDS_BETWEEN_TRIES = 4, 2
# In any other state, a job runs or may yet run.
_FINAL_STATES = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}
# A job in one of these states has been stopped, and stays so until something releases it.
_HALTED_STATES = {"REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT", "STOPPED", "SUSPENDED"}
_THREADS_PER_CORE = (1, 2, 4, 8)


class SlurmError(FeatscapeError):
    """One of SLURM's commands has failed. The message is what the command said."""


class QueuedJob(NamedTuple):
    """A queued job is one line of `squeue`. SLURM keeps it for a short while after it has ended."""

    id: str
    state: str
    reason: str
    partitions: str
    name: str

    @property
    def is_live(self) -> bool:
        """Tell whether the job runs, or may yet run."""
        return self.state not in _FINAL_STATES

    @property
    def waits_for(self) -> str | None:
        """Return why a live job is not at work, or None if it is."""
        if self.state == "PENDING":
            return self.reason
        return self.state if self.state in _HALTED_STATES else None


def ask(*command: str, without: Collection[str] = ()) -> str:
    """Run one of SLURM's commands, with no shell and `without` some variables, for its output.

    Raises:
        SlurmError: If the command is missing, fails or takes too long.
    """
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_FILTERING_VARIABLES) and name not in without
    }
    if clusters := variables.get("SBATCH_CLUSTERS"):  # look for jobs where they are sent
        variables["SLURM_CLUSTERS"] = clusters
    try:
        answer = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=variables,
            timeout=_MOST_SECONDS_TO_ANSWER,
        )
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command[0]} timed out") from None
    except OSError as error:
        raise SlurmError(f"{command[0]}: {error.strerror}") from None
    if answer.returncode != 0:
        said = "; ".join(answer.stderr.replace("\x1b[K", "").strip().splitlines())
        raise SlurmError(said or f"{command[0]} failed")
    return answer.stdout


def ask_for_table(*command: str, fields: str) -> list[list[str]]:
    """Run `squeue` or `sinfo`, and return its rows. `fields` is a format such as `%i|%T`."""
    count = fields.count("|") + 1
    lines = ask(*command, "--all", "--noheader", "--noconvert", f"--format={fields}").splitlines()
    rows = [line.split("|", count - 1) for line in lines]
    return [row for row in rows if len(row) == count]


def job_prefix(run: RunFolder) -> str:
    """Return the start of the names of this folder's jobs, which no other folder's have."""
    return f"featscape-{digest(run.path.resolve())[:12]}_"


def users_jobs() -> list[QueuedJob]:
    """List all of this user's jobs that SLURM has, oldest first, also in hidden partitions.

    Raises:
        SlurmError: If `squeue` fails, which says nothing about the jobs.
    """
    rows = ask_for_table("squeue", "--me", "--states=all", "--sort=i", fields="%i|%T|%r|%P|%j")
    return [QueuedJob(*row) for row in rows]


def cancel(ids: Iterable[str]) -> None:
    """Ask SLURM to cancel jobs. Only `users_jobs` can tell that they have ended."""
    if ids := list(ids):
        with suppress(SlurmError):
            ask("scancel", *ids)


def cancel_jobs(run: RunFolder) -> None:
    """Cancel a folder's jobs. Call this only with its lock, which shows that no run owns them.

    Raises:
        SlurmError: If `squeue` or `scancel` fails several times.
    """
    prefix = job_prefix(run)
    for tries_left in reversed(range(_TRIES)):
        try:
            jobs = [job for job in users_jobs() if job.is_live and job.name.startswith(prefix)]
            if jobs:
                # With --quiet, a job that has ended in the meantime is no error.
                ask("scancel", "--quiet", *(job.id for job in jobs))
            return
        except SlurmError as error:
            if not tries_left:
                raise SlurmError(f"SLURM does not answer: {error}") from None
            time.sleep(_SECONDS_BETWEEN_TRIES)


def this_allocation() -> dict[str, Any]:
    """Describe the SLURM job that this runs in as a config's `execution`, with a rank per CPU."""
    if "SLURM_JOB_CPUS_PER_NODE" not in os.environ:
        raise FeatscapeError("--allocation works inside a SLURM job: use sbatch slurm/run.sbatch")
    # It reads like 32(x3),16.
    groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ["SLURM_JOB_CPUS_PER_NODE"])
    cpus = [int(each) for each, times in groups for _ in range(int(times or 1))]
    return {"mode": "allocation", "nodes": len(cpus), "max_ranks": _most_tasks(cpus)}


def _most_tasks(cpus_of_nodes: list[int]) -> int:
    """Find how many tasks `srun` will start, by trying. A job may allow only one for each core."""
    if "SLURM_JOB_ID" in os.environ:  # or srun would submit a job of its own
        step = ["srun", "--overlap", "--exact", "--mem=0", "--mpi=none", "--cpus-per-task=1"]
        for threads in _THREADS_PER_CORE:
            tasks = sum(max(1, cpus // threads) for cpus in cpus_of_nodes)
            with suppress(SlurmError):
                ask(*step, f"--ntasks={tasks}", "true", without=ALLOCATION_SHAPE)
                return tasks
    return sum(cpus_of_nodes)
