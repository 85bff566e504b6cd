"""Show how far a run has come, and how long it has left."""

import json
import math
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from featscape.core.atomic import write_text
from featscape.execution import events
from featscape.execution.workload import Workload
from featscape.pipeline.cases import Run

# Lines come this often at first, and then ever less often.
_SECONDS_BETWEEN_LINES = 10
# With only rough estimates, the time left is not shown until this share of the work is done.
_LEAST_SHARE_TO_FORECAST = 0.3
_MOST_RULES_NAMED = 2


class RunProgress:
    """Progress is a bar in a terminal, or else lines. `featscape status` reads it from a file."""

    def __init__(self, run: Run, console: Console, hidden: bool) -> None:
        self._run, self._console = run, console
        self._workload, self._workload_lock = Workload(run), threading.Lock()
        self._prints_lines = not hidden and not console.is_terminal
        self._bar = Progress(
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.description}"),
            console=console,
            transient=True,
            disable=hidden or not console.is_terminal,
        )
        self._task = self._bar.add_task("planning", total=1)
        self._began = time.monotonic()
        # This clock stands still while all the jobs wait in SLURM's queue.
        self._working_seconds = 0.0
        self._shown_share = 0.0
        self._waiting = Counter[str]()
        self._is_idle = False
        self._ended = threading.Event()
        self._watcher: threading.Thread | None = None

    def __enter__(self) -> "RunProgress":
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._ended.set()
        if self._watcher:
            self._watcher.join(1)
            if isinstance(error, KeyboardInterrupt):
                self._record(ending="Stopped.")
            else:
                self._record(ending=f"Failed: {error}" if error else "Finished.")
        if not self._bar.disable:
            self._bar.stop()

    @property
    def rules_left(self) -> list[str]:
        """Name the rules that have jobs still to finish."""
        return list(self._workload.left)

    def follow(self, event: events.Event) -> None:
        """Take in one of Snakemake's events. The display starts with the first job."""
        with self._workload_lock:
            self._workload.follow(event, self._working_seconds)
            if isinstance(event, events.QueueSeen):
                self._waiting = Counter(event.waiting)
                self._is_idle = bool(event.waiting) and not event.running
        if isinstance(event, events.WorkBegan) and not self._watcher:
            self._watcher = threading.Thread(target=self._watch, daemon=True)
            self._watcher.start()

    def _record(self, **status: str) -> None:
        with suppress(OSError):
            write_text(self._run.folder.status, json.dumps(status))

    def _watch(self) -> None:
        """Bring the display up to date once a second, until the run ends."""
        next_line, reasons_told = 2.0, set[str]()
        while not self._ended.wait(1):
            elapsed = time.monotonic() - self._began
            if not self._is_idle:
                self._working_seconds += 1
            with self._workload_lock:
                words = self._describe(elapsed)
            self._record(progress=f"{self._shown_share:.0%}, {words}")
            self._bar.update(self._task, completed=self._shown_share, description=words)
            if self._prints_lines and (elapsed > next_line or set(self._waiting) - reasons_told):
                next_line = elapsed + max(_SECONDS_BETWEEN_LINES, elapsed / 20)
                reasons_told = set(self._waiting)
                line = f"{self._shown_share:4.0%} {words}"
                self._console.print(line, highlight=False, soft_wrap=True)

    def _describe(self, elapsed: float) -> str:
        """Bring the share that is shown up to date, and say the rest of the progress in words."""
        workload = self._workload
        done, total = workload.done_and_total(self._working_seconds)
        share = done / total if total else 0
        self._shown_share = max(self._shown_share, min(share, 0.99))  # it never goes back
        jobs = workload.finished + workload.left.total()
        words = f"{workload.finished} of {jobs} jobs, {timedelta(seconds=round(elapsed))} gone"
        can_forecast = workload.is_measured or share > _LEAST_SHARE_TO_FORECAST
        if 0 < share < 1 and can_forecast and not self._is_idle:
            seconds_left = math.ceil(self._working_seconds * (1 - share) / share)
            words += f", about {timedelta(seconds=seconds_left)} left"
        if self._waiting:
            words += f"; {self._waiting.total()} waiting in the queue ({', '.join(self._waiting)})"
        elif 0 < len(workload.running) <= _MOST_RULES_NAMED:
            words += f"; now {', '.join(workload.running)}"
        return words
