"""Let Snakemake run its jobs through a `Submitter`, in place of its SLURM plug-in's executor.

That executor waits for ever for a job that was pre-empted or that SLURM has forgotten, and spends
a retry whenever `sbatch` says no. This one takes its place under the name `slurm`, so profiles are
as usual. The plug-in still turns a job's resources into options, and runs the job on its node.
"""

import os
import shlex
import threading
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from snakemake_executor_plugin_slurm.submit_string import get_submit_command
from snakemake_executor_plugin_slurm.utils import get_job_wildcards, set_gres_string
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.executors.remote import RemoteExecutor
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from featscape.execution import events, slurm
from featscape.execution.submissions import Failure, Outcome, Submission, Submitter
from featscape.pipeline.paths import RunFolder

# The pause between two looks at the queue is this share of the time since a job came or went.
_PAUSE_SHARE, _LONGEST_PAUSE_SECONDS = 0.1, 30
_MOST_LATENCY_SECONDS = 60


def replace_slurm_executor() -> None:
    """Make `executor: slurm` mean this module's. Call it before Snakemake starts any job."""
    ExecutorPluginRegistry().get_plugin("slurm").executor = Executor


class Executor(RemoteExecutor):
    """The executor takes jobs from Snakemake's scheduler, and follows them in another thread."""

    def __init__(self, workflow: Any, logger: Any) -> None:
        # The base class starts that thread, so all that it uses is set first.
        self._folder = RunFolder(Path(workflow.config["out"]))
        latency_seconds = min(workflow.execution_settings.latency_wait, _MOST_LATENCY_SECONDS)
        self._submitter = Submitter(self._folder, latency_seconds)
        self._last_change = time.monotonic()
        self._has_news = threading.Event()
        super().__init__(workflow, logger)

    def additional_general_args(self) -> str:
        """Return the arguments with which Snakemake runs a job on its node."""
        return "--executor slurm-jobstep --jobs 1"

    def run_jobs(self, jobs: list[Any]) -> None:
        """Take on the jobs that are ready, and have them submitted at once."""
        super().run_jobs(jobs)
        self._last_change = time.monotonic()
        self._has_news.set()

    def run_job(self, job: Any) -> None:
        """Take on one job, which is submitted after the next look at the queue."""
        logs = self._folder.snakemake / "slurm_logs" / f"rule_{job.name}" / get_job_wildcards(job)
        submission = Submission(
            options=self._sbatch_options(job),
            command=self.format_job_exec(job),
            outputs=[Path(path) for path in job.output],
            logs=logs.resolve(),
            is_last_try=job.attempt > job.restart_times,
        )
        self.report_job_submission(SubmittedJobInfo(job, aux={"submission": submission}))

    def _sbatch_options(self, job: Any) -> list[str]:
        """Return a job's options as words. No shell sees them, so a user's text stays text."""
        unused = ("run_uuid", "slurm_logfile", "account", "partition")
        fields = dict.fromkeys(unused, "")
        fields |= {"comment_str": f"rule_{job.name}", "workdir": self.workflow.workdir_init}
        line = get_submit_command(job, fields, self.executor_settings) + set_gres_string(job)
        words = shlex.split(line)
        words = words[words.index("--comment") :]  # the submitter gives those before it
        if "--clusters" in words:  # a profile's resource; squeue must look there too
            os.environ["SBATCH_CLUSTERS"] = words[words.index("--clusters") + 1]
        for name in ("account", "partition"):
            if value := job.resources.get(f"slurm_{name}"):
                words.append(f"--{name}={value}")
        return words

    async def check_active_jobs(
        self, active_jobs: list[SubmittedJobInfo]
    ) -> AsyncIterator[SubmittedJobInfo]:
        """Report the jobs that are over, and yield the others."""
        if not active_jobs:
            return
        queue_before = self._submitter.queue
        outcomes = self._submitter.advance([_submission(info) for info in active_jobs])
        if (queue := self._submitter.queue) != queue_before:
            self._send(queue, f"SLURM runs {queue.running} job(s). Waiting: {queue.waiting}")
        for info in active_jobs:
            if outcome := outcomes.get(_submission(info)):
                self._report(info, outcome)
            else:
                yield info

    def _report(self, info: SubmittedJobInfo, outcome: Outcome) -> None:
        """Tell Snakemake how a job has ended."""
        self._last_change = time.monotonic()
        info.external_jobid = _submission(info).id
        if isinstance(outcome, Failure):
            log = str(outcome.log) if outcome.log else None
            self._send(events.SlurmJobFailed(info.job.jobid, outcome.cause, log), outcome.cause)
            self.report_job_error(info, aux_logs=[log] if log else [])
            return
        if not self.executor_settings.keep_successful_logs:
            for path in _submission(info).logs.glob("*.log"):
                path.unlink(missing_ok=True)
        self.report_job_success(info)

    def _send(self, event: events.Event, message: str) -> None:
        """Log a message, and pass an event to `featscape run` with it."""
        self.logger.info(message, extra={events.LOG_FIELD: event})

    async def sleep(self) -> None:
        """Wait until it is time to look at the queue again, or until there is news."""
        shortest = self.executor_settings.init_seconds_before_status_checks
        pause = min(_PAUSE_SHARE * (time.monotonic() - self._last_change), _LONGEST_PAUSE_SECONDS)
        self._has_news.wait(max(shortest, pause))
        self._has_news.clear()

    def shutdown(self) -> None:
        """End the thread that follows the jobs, without waiting for its pause to end."""
        self.wait = False
        self._has_news.set()
        super().shutdown()

    def cancel(self) -> None:
        """Cancel the jobs. The thread is ended first, since it might submit another."""
        self.shutdown()
        self.cancel_jobs(self.active_jobs)

    def cancel_jobs(self, active_jobs: list[SubmittedJobInfo]) -> None:
        """Cancel those of the jobs that have been submitted."""
        ids = [_submission(info).id for info in active_jobs]
        slurm.cancel(number for number in ids if number)


def _submission(info: SubmittedJobInfo) -> Submission:
    assert info.aux is not None
    return info.aux["submission"]
