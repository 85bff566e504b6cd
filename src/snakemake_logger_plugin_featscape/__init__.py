"""This logger plug-in passes Snakemake's events on jobs to `featscape run`.

Snakemake finds it by the name of its package, and uses it when given `--logger featscape`.
"""

import os
from contextlib import suppress
from logging import LogRecord

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from featscape.execution import events


class LogHandler(LogHandlerBase):
    """The handler writes a line for each event to the pipe that the command has opened."""

    # Snakemake goes on printing its own messages, and hands every record to `emit` as it is.
    writes_to_stream = writes_to_file = needs_rulegraph = False
    has_filter = has_formatter = True

    def __post_init__(self) -> None:
        # The variable is removed, since Snakemake's jobs do not inherit the pipe.
        descriptor = os.environ.pop(events.PIPE_VARIABLE, None)
        self._pipe = None if descriptor is None else os.fdopen(int(descriptor), "w", buffering=1)

    def emit(self, record: LogRecord) -> None:
        """Pass a record on, if it is about the jobs."""
        event = _translate(vars(record))
        if event is not None and self._pipe:
            with suppress(BrokenPipeError):  # the command has been killed
                self._pipe.write(events.encode(event))


def _translate(fields: dict) -> events.Event | None:
    match fields.get("event"):
        case LogEvent.RUN_INFO:
            counts = {rule: jobs for rule, jobs in fields["stats"].items() if rule != "total"}
            return events.JobsPlanned(counts)
        case LogEvent.JOB_STARTED:
            return events.WorkBegan()
        case LogEvent.JOB_INFO:
            shard = fields["output"][0] if "shard" in fields["wildcards"] else None
            return events.JobStarted(fields["jobid"], fields["rule_name"], fields["threads"], shard)
        case LogEvent.JOB_FINISHED:
            return events.JobFinished(fields["job_id"])
        case LogEvent.JOB_ERROR:
            return events.JobFailed(fields["jobid"])
    return fields.get(events.LOG_FIELD)
