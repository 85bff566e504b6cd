"""The jobs that a run has in SLURM's queue."""

import subprocess

from featscape.pipeline.cases import digest
from featscape.pipeline.paths import RunFolder


def job_prefix(run: RunFolder) -> str:
    """Only this folder's jobs have names that start with it."""
    return f"featscape-{digest(run.path.resolve())[:12]}"


def cancel_jobs(run: RunFolder) -> None:
    """Call this only with the folder's lock, which shows that no live run owns them."""
    command = ["squeue", "--me", "--noheader", "--format=%i %j"]
    queue = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    if jobs := [line.split()[0] for line in queue if f" {job_prefix(run)}_" in line]:
        subprocess.run(["scancel", *jobs])
