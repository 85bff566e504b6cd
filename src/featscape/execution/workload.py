"""Keep count of a run's jobs, and estimate what share of their work is done.

Each job starts with a rough estimate of its core-seconds. A job that scores reports its progress,
which corrects the estimate of all the jobs of its rule. A job that takes longer than its estimate
is taken to be two-thirds done, so a run never stands still just short of its end.
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from featscape.execution import events
from featscape.execution.resources import analysis_seconds, recommending_seconds
from featscape.execution.scoring_progress import Report, read_report
from featscape.execution.tasks import batches, drawing_task
from featscape.pipeline.cases import Run

_START_UP_SECONDS = 1.2
_FIGURE_SECONDS = 0.3
_OVERDUE_SHARE = 2 / 3
# A job's rate is trusted once its reports span this long.
_LEAST_MEASURED_SECONDS = 2


@dataclass
class _RunningJob:
    """This is a job that has started. `first_report` has the time and the share of its first."""

    rule: str
    threads: int
    began: float
    output: Path | None
    first_report: tuple[float, float] | None = None
    share: float = 0


class Workload:
    """A workload follows Snakemake's events. Its times may come from any steady clock.

    Attributes:
        left: For each rule, how many of its jobs have not finished.
        is_measured: Whether some job's reports have corrected the rough estimates.
    """

    def __init__(self, run: Run) -> None:
        self._cases = {case.name: case for case in run.scored_cases}
        self._folder = run.folder.path
        self._seconds = _rough_seconds(run)
        self._running: dict[int, _RunningJob] = {}
        self._finished = Counter[str]()
        self.left = Counter[str]()
        self.is_measured = False

    @property
    def finished(self) -> int:
        """Count the jobs that have finished."""
        return self._finished.total()

    @property
    def running(self) -> list[str]:
        """Name the rules of the jobs that have started and not ended."""
        return list(dict.fromkeys(job.rule for job in self._running.values()))

    def follow(self, event: events.Event, now: float) -> None:
        """Take in one of Snakemake's events."""
        match event:
            case events.JobsPlanned(counts):
                self.left, self._running = Counter(counts), {}
            case events.JobStarted(job, rule, threads, shard):
                self._running[job] = _RunningJob(rule, threads, now, self._scores(rule, shard))
            case events.JobFinished(job) if job in self._running:
                rule = self._running.pop(job).rule
                self.left -= Counter([rule])
                self._finished[rule] += 1
            case events.JobFailed(job):
                self._running.pop(job, None)

    def done_and_total(self, now: float) -> tuple[float, float]:
        """Read the jobs' reports, and return the core-seconds that are done and those in all."""
        for job in self._running.values():
            if job.output and (report := read_report(job.output)):
                self._learn_from(job, report, now)
        done = sum(jobs * self._estimate(rule) for rule, jobs in self._finished.items())
        total = done + sum(jobs * self._estimate(rule) for rule, jobs in self.left.items())
        for job in self._running.values():
            estimate = self._estimate(job.rule)
            if job.output and not job.output.exists():  # it is still scoring, or waits in a queue
                done += job.share * estimate
            else:
                spent = (now - job.began) * job.threads
                done += spent
                total += max(0, spent / _OVERDUE_SHARE - estimate)
        return done, total

    def _estimate(self, rule: str) -> float:
        return self._seconds.get(rule, _START_UP_SECONDS)

    def _learn_from(self, job: _RunningJob, report: Report, now: float) -> None:
        if report.share <= job.share:
            return
        job.share, job.first_report = report.share, job.first_report or (now, report.share)
        then, first_share = job.first_report
        if now - then > _LEAST_MEASURED_SECONDS:
            self._seconds[job.rule] = (now - then) * report.workers / (report.share - first_share)
            self.is_measured = True

    def _scores(self, rule: str, shard: str | None) -> Path | None:
        """Return the shard or the store that a job scores, or None if it does something else."""
        stage, _, name = rule.partition("/")
        if shard is not None:
            return self._folder / shard
        return self._cases[name].folder.store if stage == "evaluate" else None


def _rough_seconds(run: Run) -> dict[str, float]:
    """Estimate the core-seconds of one job of each rule that does more than start Python."""
    work = {"overview": 10 * _FIGURE_SECONDS, "report": _FIGURE_SECONDS * len(run.cases)}
    for case in run.scored_cases:
        work[f"score/{case.name}"] = work[f"evaluate/{case.name}"] = case.shard_seconds
        work[f"recommend/{case.name}"] = recommending_seconds(case)
    for case in run.cases:
        for batch in batches(run, case, is_scored=False):
            epsilons = len(batch.epsilons or run.epsilons)
            work[f"analyse{batch.suffix}/{case.name}"] = analysis_seconds(case) * epsilons
            figures = drawing_task(case, batch).count
            work[f"figures{batch.suffix}/{case.name}"] = _FIGURE_SECONDS * figures
    return {rule: _START_UP_SECONDS + seconds for rule, seconds in work.items()}
