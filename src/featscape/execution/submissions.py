"""Submit a run's jobs to SLURM, and see each of them to its end.

There is one rule. While SLURM has a live job for a piece of work, the run waits. Once SLURM has
none, whatever became of it, the disk says whether the work is done. An answer that does not come
decides nothing.

A shard never has two writers. A job is submitted only just after `squeue` has answered, and only
if the folder has no live job that the run does not know of. Each has a name of its own, by which
it is found if the answer of `sbatch` is lost.
"""

import re
import secrets
import shlex
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from featscape.execution import events, slurm
from featscape.execution.sbatch import NO_ANSWER, reason_to_wait
from featscape.execution.slurm import QueuedJob, SlurmError
from featscape.folder.notes import note
from featscape.pipeline.paths import RunFolder
from featscape.store.journal import journal_of

# A job that ended in one of these states was not at fault. None means that SLURM has forgotten it.
_CUT_SHORT = {"TIMEOUT", "NODE_FAIL", None}
# SLURM names a limit that is shared with other users like AssocGrpSubmitJobsLimit.
_SHARED_LIMIT = re.compile("Grp|PerAccount")
# No waiting gets a job under a limit on each job or node, or under the partition's time limit.
_TOO_LARGE = re.compile("PerJob|PerNode|PartitionTimeLimit")
_EARLIER_JOB = "an earlier job is still ending"


@dataclass(frozen=True)
class Success:
    """A job has done its work."""


@dataclass(frozen=True)
class Failure:
    """A job has not done its work. One that was never started has no log."""

    cause: str
    log: Path | None = None


Outcome = Success | Failure


class Submission:
    """A submission is one try at one of Snakemake's jobs. It may take several of SLURM's.

    Attributes:
        options: The options for `sbatch`, without the job's name and its log.
        command: The shell command that the job runs.
        logs: The folder for the logs of its jobs.
        is_last_try: Whether Snakemake would give up if this one failed.
        name: The name of the present job, or None if `sbatch` has not been called for it.
        is_accepted: Whether SLURM is known to have taken that job.
        id: SLURM's number for that job, or None if that is not known.
        missing_since: When `squeue` first answered without that job.
    """

    def __init__(
        self,
        options: Sequence[str],
        command: str,
        outputs: Sequence[Path],
        logs: Path,
        is_last_try: bool,
    ) -> None:
        self.options, self.command = options, command
        self.logs, self.is_last_try = logs, is_last_try
        self._outdated = {path: _version(path) for path in outputs}
        self.start_again()

    def start_again(self) -> None:
        """Forget the present job, so that another is submitted."""
        self.name: str | None = None
        self.is_accepted = False
        self.id: str | None = None
        self.missing_since: float | None = None
        self._saved_before = self._saved_pieces()

    @property
    def is_done(self) -> bool:
        """Tell whether all the outputs are on disk. A file that was there before is not one."""
        return all(_version(path) not in (None, old) for path, old in self._outdated.items())

    @property
    def has_got_further(self) -> bool:
        """Tell whether the present job has saved pieces that the next need not score."""
        return bool(self._saved_pieces() - self._saved_before)

    def _saved_pieces(self) -> set[Path]:
        return {piece for path in self._outdated for piece in journal_of(path).glob("[0-9]*")}


def _version(path: Path) -> tuple[int, int] | None:
    """Return what tells a file from the one that it has replaced, or None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


class Submitter:
    """A submitter brings SLURM's queue into line with the work that a run waits for.

    Attributes:
        queue: What the last look at the queue showed.
    """

    def __init__(self, run: RunFolder, latency_seconds: float) -> None:
        """Make a submitter. A node's files may take `latency_seconds` to show here."""
        self._prefix, self._latency_seconds = slurm.job_prefix(run), latency_seconds
        self.queue = events.QueueSeen(waiting={}, running=0)

    def advance(self, submissions: Sequence[Submission]) -> dict[Submission, Outcome]:
        """Look at the queue once, submit what is due, and return the submissions that are over."""
        try:
            users_jobs = slurm.users_jobs()
        except SlurmError:
            self.queue = events.QueueSeen({NO_ANSWER: len(submissions)}, self.queue.running)
            return {}
        jobs = self._own_jobs(users_jobs, submissions)
        outcomes: dict[Submission, Outcome] = {}
        for submission in submissions:
            if submission.id is None:  # sbatch may have worked, though its answer was lost
                named = (job.id for job in jobs.values() if job.name == submission.name)
                submission.id = next(named, None)
                submission.is_accepted |= submission.id is not None
            if outcome := self._judge(submission, jobs.get(submission.id or "")):
                outcomes[submission] = outcome

        unfinished = [submission for submission in submissions if submission not in outcomes]
        known_ids = {submission.id for submission in unfinished}
        live = [job for job in jobs.values() if job.is_live]
        unknown_ids = [job.id for job in live if job.id not in known_ids]
        slurm.cancel(unknown_ids)
        waiting = Counter(job.waits_for for job in live if job.waits_for)
        running = len(live) - waiting.total()

        obstacle = _EARLIER_JOB if unknown_ids else None
        for submission in unfinished:
            if not submission.is_accepted and not obstacle:
                try:
                    self._submit(submission)
                except SlurmError as error:
                    obstacle = _obstacle(error, users_jobs)
                    if not obstacle:
                        outcomes[submission] = _refusal(submission, error)
            if not submission.is_accepted and obstacle:
                waiting[obstacle] += 1
        self.queue = events.QueueSeen(dict(waiting), running)
        return outcomes

    def _own_jobs(
        self, users_jobs: list[QueuedJob], submissions: Sequence[Submission]
    ) -> dict[str, QueuedJob]:
        """Return the folder's jobs by their numbers, also those that a site has renamed."""
        ids = {submission.id for submission in submissions}
        jobs: dict[str, QueuedJob] = {}
        for job in users_jobs:
            if job.name.startswith(self._prefix):
                # A federation lists a job that has moved twice: as revoked, and as it is.
                if job.state != "REVOKED" or job.id not in jobs:
                    jobs[job.id] = job
            elif job.id in ids:
                jobs.setdefault(job.id, job)
        return jobs

    def _judge(self, submission: Submission, job: QueuedJob | None) -> Outcome | None:
        """Return the outcome of a submission, or None if it goes on. `job` is what SLURM has."""
        if job and job.is_live:
            submission.missing_since = None
            return _never_starts(job)
        # Snakemake itself waits for the files of a job that SLURM calls completed.
        if submission.is_done or (job and job.state == "COMPLETED"):
            return Success()
        if not submission.is_accepted or (job is None and not self._stays_missing(submission)):
            return None
        if submission.id is None:
            options = shlex.join(submission.options)
            return Failure(f"sbatch accepted `{options}`, but squeue shows no such job.")

        state = job.state if job else None
        ending = f"its SLURM status is: '{state}'" if state else "SLURM no longer has it"
        # Snakemake's own retries come first, since those ask for more time and memory.
        carries_on = submission.is_last_try and state in _CUT_SHORT and submission.has_got_further
        if state == "PREEMPTED" or carries_on:
            note(f"job {submission.id} was cut short ({ending}); another carries on from the disk")
            submission.start_again()
            return None
        log = submission.logs / f"{submission.id}.log"
        return Failure(f"Job {submission.id} did not finish, and {ending}.", log)

    def _stays_missing(self, submission: Submission) -> bool:
        """Tell whether several answers have lacked the job, for as long as its files may take."""
        if submission.missing_since is None:
            submission.missing_since = time.monotonic()
            return False
        return time.monotonic() - submission.missing_since >= self._latency_seconds

    def _submit(self, submission: Submission) -> None:
        """Call `sbatch`, and note the number that it gives the job."""
        submission.name = submission.name or f"{self._prefix}{secrets.token_hex(6)}"
        submission.logs.mkdir(parents=True, exist_ok=True)
        log = str(submission.logs).replace("%", "%%") + "/%j.log"
        own = ["--parsable", "--export=ALL", f"--job-name={submission.name}", f"--output={log}"]
        # If a request whose answer was lost arrives late, its twin must not run beside it.
        options = ["--dependency=singleton", *submission.options, *own]
        answer = slurm.ask("sbatch", *options, f"--wrap={submission.command}")
        submission.is_accepted = True
        # A site may print more than the number. The job is then found by its name.
        numbers = re.findall(r"^(\d+)(?:;\S+)?$", answer, re.M)
        if len(numbers) == 1:
            submission.id = numbers[0]


def _never_starts(job: QueuedJob) -> Failure | None:
    """Return the failure of a job that is over a limit that no waiting can mend."""
    # With several partitions, the reason may hold for only one of them.
    if job.state == "PENDING" and _TOO_LARGE.search(job.reason) and "," not in job.partitions:
        return Failure(
            f"Job {job.id} would wait for ever ({job.reason}). "
            "Ask for less, with --max-minutes or --ranks, or choose another --qos or --partition."
        )
    return None


def _refusal(submission: Submission, error: SlurmError) -> Failure:
    """Return the failure of a job that `sbatch` has refused, with what was asked for."""
    return Failure(f"SLURM refused a job with `{shlex.join(submission.options)}`: {error}")


def _obstacle(error: SlurmError, jobs_before: list[QueuedJob]) -> str | None:
    """Return what a job that `sbatch` did not take must wait for, or None if it is refused."""
    reason = reason_to_wait(error)
    if reason and reason != NO_ANSWER and not _SHARED_LIMIT.search(reason):
        with suppress(SlurmError):
            if not any(job.is_live for job in [*jobs_before, *slurm.users_jobs()]):
                return None  # no job takes up this user's limit, so it is 0
    return reason
