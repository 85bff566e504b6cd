"""Show how far a run has come, and how long it has left."""

import re
import threading
import time
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from featscape.pipeline import resources as needs
from featscape.pipeline.cases import Run
from featscape.pipeline.progress import share_done

_JOB_SECONDS = 1.2
_SECONDS_BETWEEN_LINES = 10


class RunProgress:
    """Work is in rough seconds: those of the shards and analyses to do, and a little per job."""

    def __init__(self, run: Run, console: Console, hidden: bool) -> None:
        self._console, self._hidden = console, hidden
        self._heavy: dict[Path, float] = {}
        self._run = run
        self._jobs = self._finished = 0
        self._began = time.monotonic()
        self._bar = Progress(
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.description}"),
            console=console,
            transient=True,
            disable=hidden or not console.is_terminal,
        )
        self._task = self._bar.add_task("planning", total=1)
        self._ended = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> "RunProgress":
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if not self._bar.disable:
            self._bar.stop()

    def begin(self) -> None:
        """Call this once the run has made room, when the files that exist are its own."""
        heavy = {}
        for case in self._run.scored_cases:
            for shard in [] if case.folder.store.exists() else case.shard_files:
                heavy[shard] = case.shard_seconds
            for epsilon in [] if case.fold_of else self._run.epsilons:
                heavy[case.folder.optima(epsilon)] = needs.analysis_seconds(case)
        self._heavy = {path: work for path, work in heavy.items() if not path.exists()}
        if not self._hidden:
            self._watcher.start()

    def read(self, line: str) -> None:
        """Take in a line of Snakemake's output."""
        if found := re.match(r"total +(\d+)$", line):
            self._jobs = int(found[1])
        elif found := re.match(r"(\d+) of (\d+) steps", line):
            self._finished, self._jobs = int(found[1]), int(found[2])

    def _watch(self) -> None:
        next_line = 2.0
        while not self._ended.wait(1):
            if not self._jobs:
                continue
            done = sum(work * share_done(path) for path, work in self._heavy.items())
            total = sum(self._heavy.values())
            share = (done + _JOB_SECONDS * self._finished) / (total + _JOB_SECONDS * self._jobs)
            elapsed = time.monotonic() - self._began
            told = (
                f"{self._finished} of {self._jobs} jobs, {timedelta(seconds=round(elapsed))} gone"
            )
            if share > 0.02 or (done and elapsed > 20):
                told += f", about {timedelta(seconds=round(elapsed / share - elapsed))} left"
            self._bar.update(self._task, completed=share, description=told)
            if self._bar.disable and elapsed > next_line:
                next_line = elapsed + max(_SECONDS_BETWEEN_LINES, elapsed / 20)
                self._console.print(f"{share:4.0%} {told}", highlight=False)
