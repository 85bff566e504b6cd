"""Run Snakemake as a child of `featscape run`, and follow it to its end."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import yaml

from featscape.core.atomic import write_text
from featscape.core.errors import FeatscapeError
from featscape.execution import events
from featscape.execution.failures import Causes
from featscape.execution.processes import PARENT_VARIABLE, kill_descendants
from featscape.execution.sbatch import check_folder
from featscape.execution.slurm import SlurmError, cancel_jobs
from featscape.folder.lock import BusyError, locked
from featscape.folder.notes import note
from featscape.pipeline.digests import digest
from featscape.pipeline.home import HOME, PROFILES
from featscape.pipeline.paths import RunFolder

# A line that Snakemake printed, or an event from its logger.
Message = str | events.Event
# On a busy login node, a killed Snakemake may hold the folder's lock for so long.
_SECONDS_TO_DIE = 10


def find_profile(name: str) -> Path:
    """Return the folder of a Snakemake profile, given its path or the name of a shipped one."""
    for folder in (Path(name), PROFILES / name):
        if (folder / "config.yaml").is_file():
            return folder.resolve()
    raise FeatscapeError(f"there is no profile {name!r}; give generic, idun, or a profile's folder")


class Snakemake:
    """This is a Snakemake process that starts at once, and waits to be told what to run.

    It takes a second or two to import, which it does while the command reads the user's table. It
    ends by itself if the command does so first.
    """

    def __init__(self) -> None:
        self._event_pipe, writing_end = os.pipe()
        variables = {
            PARENT_VARIABLE: str(os.getpid()),
            events.PIPE_VARIABLE: str(writing_end),
            "PYTHONIOENCODING": "utf-8",
        }
        # Without -P, Python would import a select.py or a random.py from the current folder.
        self._process = subprocess.Popen(
            [sys.executable, "-P", HOME / "scripts" / "start_snakemake.py"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[writing_end],
            encoding="utf-8",
            errors="surrogateescape",
            env=os.environ | variables,
        )
        os.close(writing_end)

    def run(
        self,
        folder: RunFolder,
        config: dict[str, Any],
        profile: Path | None,
        options: Sequence[str],
        follow: Callable[[Message], None],
    ) -> None:
        """Run the workflow, and return when it has ended.

        Args:
            folder: The run's folder, which Snakemake works in.
            config: The config to hand to the workflow.
            profile: The profile of a cluster to submit jobs to, if any.
            options: More of Snakemake's arguments.
            follow: Is given each line and each event as it comes.

        Raises:
            JobFailedError: If Snakemake fails.
        """
        if profile and not shutil.which("sbatch"):
            raise FeatscapeError("sbatch was not found; --slurm is for a cluster's login node")
        if profile:
            check_folder(folder.path.resolve())
        arguments = [*_arguments(folder, config, profile), *options]
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        causes = Causes()
        try:
            assert self._process.stdin is not None
            with suppress(BrokenPipeError), self._process.stdin as pipe:
                pipe.write("\0".join(arguments))
            for message in self._messages():
                causes.read(message)
                follow(message)
            has_failed = self._process.wait() != 0
        except KeyboardInterrupt:
            _stop(folder, cancels=bool(profile))
            raise
        if has_failed:
            raise causes.error()

    def _messages(self) -> Iterator[Message]:
        """Yield the printed lines and the events as they come, until both pipes are closed."""
        assert self._process.stdout is not None
        queue: SimpleQueue[Message | None] = SimpleQueue()

        def forward(lines: Iterable[str], parse: Callable[[str], Message]) -> None:
            try:
                for line in lines:
                    queue.put(parse(line))
            finally:
                queue.put(None)

        pipes = [(self._process.stdout, str.rstrip), (os.fdopen(self._event_pipe), events.decode)]
        for pipe in pipes:
            threading.Thread(target=forward, args=pipe, daemon=True).start()
        for _ in pipes:
            while (message := queue.get()) is not None:
                yield message


def _arguments(folder: RunFolder, config: dict[str, Any], profile: Path | None) -> list[str]:
    """Write the config where Snakemake's jobs can read it, and return Snakemake's arguments."""
    text = yaml.safe_dump(config | {"out": "."}, sort_keys=False)
    config_file = folder.snakemake.resolve() / f"config-{digest(text)}.yaml"
    write_text(config_file, text)
    arguments = ["--snakefile", str(HOME / "Snakefile"), "--configfile", str(config_file)]
    arguments += ["--directory", str(folder.path.resolve()), "--profile", str(profile or "none")]
    arguments += ["--workflow-profile", str(HOME / "profiles" / "default" / "config.yaml")]
    return [*arguments, "--logger=featscape"]  # one word, or it would take a target as well


def _stop(folder: RunFolder, cancels: bool) -> None:
    """End Snakemake and all its jobs after Ctrl-C, also those in SLURM's queue if `cancels`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Every file is written whole or not at all, so no job needs time to clean up.
    kill_descendants()
    if cancels:
        try:
            with locked(folder, _SECONDS_TO_DIE):
                cancel_jobs(folder)
        except (BusyError, SlurmError) as error:
            note(f"jobs may be left in the queue, until the next run cancels them: {error}")
