"""Define the events that Snakemake's logger plug-in sends to `featscape run`, as lines of JSON."""

import json
from dataclasses import asdict, dataclass
from typing import get_args

# This variable tells the plug-in the descriptor of the pipe to write to.
PIPE_VARIABLE = "FEATSCAPE_EVENTS"
# A record of Snakemake's log carries an event of featscape's own in this field.
LOG_FIELD = "featscape_event"


@dataclass(frozen=True)
class JobsPlanned:
    """Snakemake has worked out how many jobs of each rule it must run."""

    counts: dict[str, int]


@dataclass(frozen=True)
class WorkBegan:
    """Snakemake is starting jobs, so this is a real run, and its folder has passed the checks."""


@dataclass(frozen=True)
class JobStarted:
    """A job has been started or submitted.

    One that scores a shard has that shard's path within the run's folder. A number would not do,
    since a profile may divide a case in another way than the command has planned.
    """

    job: int
    rule: str
    threads: int
    shard: str | None = None


@dataclass(frozen=True)
class JobFinished:
    """A job has made all its outputs."""

    job: int


@dataclass(frozen=True)
class JobFailed:
    """A job has failed. It may be started again."""

    job: int


@dataclass(frozen=True)
class SlurmJobFailed:
    """SLURM has refused a job, or no longer has one whose work is undone. It may have a log."""

    job: int
    cause: str
    log: str | None


@dataclass(frozen=True)
class QueueSeen:
    """So many of the run's jobs wait for SLURM, by their reasons, and so many do not."""

    waiting: dict[str, int]
    running: int


Event = JobsPlanned | WorkBegan | JobStarted | JobFinished | JobFailed | SlurmJobFailed | QueueSeen
_KINDS = {kind.__name__: kind for kind in get_args(Event)}


def encode(event: Event) -> str:
    """Write an event as one line."""
    return json.dumps([type(event).__name__, asdict(event)]) + "\n"


def decode(line: str) -> Event:
    """Read a line that `encode` wrote."""
    kind, fields = json.loads(line)
    return _KINDS[kind](**fields)
