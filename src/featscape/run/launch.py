"""Run Snakemake on a run, and see it to its end."""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from featscape.atomic import write_text
from featscape.errors import FeatscapeError
from featscape.run import upkeep
from featscape.run.home import HOME, PROFILES
from featscape.run.planning import Run
from featscape.run.processes import PARENT_VARIABLE, kill_descendants
from featscape.run.progress import RunProgress

_CAUSE = re.compile(r"^error: (.*)", re.MULTILINE)
_SLURM_ENDING = re.compile(r"SLURM-job '\d+' failed, SLURM status is: '\w+'")


def find_profile(name: str) -> Path:
    for folder in (Path(name), PROFILES / name):
        if (folder / "config.yaml").is_file():
            return folder.resolve()
    raise FeatscapeError(f"there is no profile {name!r}; give generic, idun, or a profile's folder")


def launch(
    run: Run,
    given: dict[str, Any],
    profile: Path | None,
    options: Sequence[str],
    console: Console,
    verbose: bool,
) -> None:
    """`given` is the config to hand to Snakemake. With `verbose`, show Snakemake's own output."""
    if profile and not shutil.which("sbatch"):
        raise FeatscapeError("sbatch was not found; --slurm is for a cluster's login node")
    upkeep.lock(run.folder).release()
    out = run.folder.path.resolve()
    text = json.dumps(given | {"out": "."}, default=str)
    config = out / run.folder.private.name / f"config.{_short_digest(text)}.json"
    write_text(config, text)
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(HOME / "Snakefile")]
    command += ["--configfile", str(config), "--directory", str(out)]
    command += ["--workflow-profile", str(HOME / "profiles" / "default" / "config.yaml")]
    job_prefix = f"featscape-{_short_digest(str(out))}"
    if profile:
        command += ["--profile", str(profile), "--slurm-jobname-prefix", job_prefix]
        _cancel_jobs(job_prefix)  # those of a run that was killed

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _follow([*command, *options], run, console, verbose)
    except KeyboardInterrupt:
        # Every file is written whole or not at all, so no job needs time to clean up.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        kill_descendants()
        if profile:
            _cancel_jobs(job_prefix)
        raise


def _follow(command: list[str], run: Run, console: Console, verbose: bool) -> None:
    began = time.time()
    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {PARENT_VARIABLE: str(os.getpid())},
    )
    assert process.stdout is not None
    last_lines: deque[str] = deque(maxlen=40)
    causes: dict[str, None] = {}
    endings: dict[str, None] = {}
    with RunProgress(run, console, hidden=verbose) as progress:
        for line in process.stdout:
            line = line.rstrip()
            last_lines.append(line)
            progress.read(line)
            if verbose or line.startswith("warning: "):
                console.print(line, markup=False, highlight=False, soft_wrap=True)
            causes |= dict.fromkeys(_CAUSE.findall(line))
            endings |= dict.fromkeys(_SLURM_ENDING.findall(line))
    if process.wait() == 0:
        return
    # A job that went to the queue has its messages in a file.
    for log in (run.folder.path / ".snakemake" / "slurm_logs").rglob("*.log"):
        if log.stat().st_mtime >= began:
            causes |= dict.fromkeys(_CAUSE.findall(log.read_text("utf-8", errors="replace")))
    causes = causes or endings
    if not causes and not verbose:
        console.print("\n".join(last_lines), markup=False, highlight=False, soft_wrap=True)
    raise FeatscapeError(
        "\n".join([*list(causes)[:3]] or ["a job failed"])
        + "\nWhat is finished is kept, and the same command carries on from there."
    )


def _short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _cancel_jobs(prefix: str) -> None:
    """Only this folder's jobs have this prefix."""
    queue = subprocess.run(
        ["squeue", "--me", "--noheader", "--format=%i %j"], capture_output=True, text=True
    )
    jobs = [line.split()[0] for line in queue.stdout.splitlines() if f" {prefix}_" in line]
    if jobs:
        subprocess.run(["scancel", *jobs])
