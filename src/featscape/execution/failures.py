"""Find why a job failed, among all that featscape, SLURM and MPI have printed."""

import re
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from featscape.core.errors import FeatscapeError
from featscape.execution import events

_OWN_ERROR = re.compile(r"^error: (.*)")
_LAUNCHER_ERROR = re.compile(
    # From SLURM 25.05, a step's messages start with the time, and no longer with `slurmstepd:`.
    r"(?:(?:srun|sbatch|slurmstepd\S*):|\[[^][]*\d\d:\d\d[^][]*\]) (?:error|fatal): .*"
    r"|^.*: command not found|Lmod has detected.*|EXIT STRING: .*|\b\w+ noticed that process rank.*"
)
_KILLED = re.compile(
    r"exit status 137|SIGKILL|tasks? [-,0-9]+: (?:Killed|Out Of Memory)|oom[-_]kill event"
    r"|Killed \(signal 9|signal 9 "
)
_MOST_CAUSES, _LAST_LINES = 3, 40


class JobFailedError(FeatscapeError):
    """A job of the workflow has failed.

    Attributes:
        output: The end of Snakemake's output, if nothing in it said what went wrong.
    """

    def __init__(self, message: str, output: Sequence[str]) -> None:
        super().__init__(message)
        self.output = output


class Causes:
    """This collects the lines and events of a run that may explain a failure."""

    def __init__(self) -> None:
        # These two are sets that keep their order.
        self._own_errors: dict[str, None] = {}
        self._launcher_errors: dict[str, None] = {}
        self._slurm_failures: dict[int, events.SlurmJobFailed] = {}  # the last of each job
        self._was_killed = False
        self._last_lines = deque[str](maxlen=_LAST_LINES)

    def read(self, message: str | events.Event) -> None:
        """Take in one line of output, or one event."""
        match message:
            case str(line):
                self._last_lines.append(line)
                self._own_errors |= dict.fromkeys(_OWN_ERROR.findall(line))
                self._launcher_errors |= dict.fromkeys(_LAUNCHER_ERROR.findall(line))
                self._was_killed |= bool(_KILLED.search(line))
            case events.SlurmJobFailed(job):
                self._slurm_failures[job] = message
            case events.JobFinished(job):
                self._slurm_failures.pop(job, None)

    def error(self) -> JobFailedError:
        """Make the error to show, after reading the logs of the jobs that failed on SLURM."""
        failures = list(self._slurm_failures.values())
        logs = [Path(failure.log) for failure in failures if failure.log]
        for log in logs:
            with suppress(OSError):  # a job that never started has written none
                for line in log.read_text("utf-8", errors="replace").splitlines():
                    self.read(line)
        causes = list(self._own_errors or self._launcher_errors)[:_MOST_CAUSES]
        was_refused = bool(failures) and not logs
        output = [] if causes or self._was_killed or was_refused else self._last_lines
        if not self._own_errors:
            for failure in failures[-1:]:  # a refusal quotes what sbatch said
                causes = [*(line for line in causes if line not in failure.cause), failure.cause]
            if self._was_killed:
                causes.append("A process was killed, most often for want of memory.")
        return JobFailedError("\n".join(causes or ["a job failed"]), output)
