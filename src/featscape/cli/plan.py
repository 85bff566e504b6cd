"""Define `featscape plan`, which says what a run will take and how to ask a cluster for it."""

import os
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table

from featscape.cli.options import Choices, with_choices
from featscape.cli.request import Cores, Out, Slurm, Target, read_request
from featscape.pipeline.home import PROFILES

if TYPE_CHECKING:
    from featscape.execution.allocation import Allocation
    from featscape.execution.machine import Machine
    from featscape.pipeline.cases import Case, Run

_START_UP_SECONDS_PER_CASE = 3


@with_choices
def plan(
    what: Target,
    out: Out = Path("results"),
    cores: Cores = None,
    slurm: Slurm = False,
    *,
    choices: Choices,
) -> None:
    """Time a small sample, and say what the whole run will take. Writes nothing."""
    from featscape.execution.allocation import plan_allocation
    from featscape.execution.resources import analysis_seconds, recommending_seconds

    console = Console(highlight=False)
    run, machine, _ = read_request(what, choices, out, cores, slurm, console)
    table, scoring = _table_of_cases(run, machine)
    console.print(table)
    analysis = len(run.epsilons) * sum(map(analysis_seconds, run.cases))
    start_up = _START_UP_SECONDS_PER_CASE * len(run.cases)
    lines = [
        "Core-time is for scoring, on cores like this one. Memory is that of the largest job.",
        f"On {machine.cores} core(s), scoring takes about {_duration(scoring / machine.cores)}"
        f", and analysis {_duration((analysis + start_up) / machine.cores)}.",
    ]
    for case in run.cases:
        if case.chooses_model:
            seconds, threads = recommending_seconds(case), machine.recommending_threads(case)
            lines.append(
                f"Choosing the model and the features of {case.name} takes roughly "
                f"{_duration(seconds)} of core-time more, on {threads} thread(s)."
            )
            analysis += seconds  # which, like the analysis, stays on one node
    causes = _why_too_large(run, machine)
    lines += [f"Too large: {cause}." for cause in causes]
    say = partial(console.print, markup=False, emoji=False, soft_wrap=True)
    say("\n".join(lines))
    if not (causes and slurm):  # what is too large for this machine may fit on a cluster
        say(_how_to_submit(plan_allocation(run, machine, scoring, analysis)))


def _table_of_cases(run: "Run", machine: "Machine") -> tuple[Table, float]:
    """Forecast each case, and return a table of them with the core-seconds of all."""
    from featscape.execution.disk import unfinished_bytes
    from featscape.execution.forecast import forecast
    from featscape.execution.resources import largest_job, recommending_mb

    table = Table(box=box.SIMPLE_HEAD, padding=0, show_edge=False)
    table.add_column("study/dataset", overflow="fold")
    for heading in ("scorer", "subsets", "shards", "core-time", "memory", "disk"):
        table.add_column(heading, justify="right", no_wrap=True)
    all_seconds = all_disk = 0.0
    for case in run.cases:
        seconds, disk = forecast(case, machine.ranks(case))
        seconds *= 1 + case.nested_work
        if case.folds:  # those have stores too
            disk *= 1 + case.nested_work
        disk += unfinished_bytes(case, machine)
        all_seconds, all_disk = all_seconds + seconds, all_disk + disk
        megabytes = largest_job(case)[1]
        if case.chooses_model:
            megabytes = max(megabytes, recommending_mb(case, machine.recommending_threads(case)))
        table.add_row(
            case.name,
            _scorer(case),
            f"{case.subsets:,}",
            str(case.shards or 1),
            _duration(seconds),
            decimal(megabytes * 10**6),
            decimal(int(disk)),
        )
    table.add_section()
    table.add_row("in all", "", "", "", _duration(all_seconds), "", decimal(int(all_disk)))
    return table, all_seconds


def _scorer(case: "Case") -> str:
    if case.is_imported:
        return "none"
    return "compiled" if case.settings.registered_model.estimator is None else "scikit-learn"


def _why_too_large(run: "Run", machine: "Machine") -> list[str]:
    """List the reasons why the run would not fit in memory or on the disk."""
    from featscape.execution.disk import why_disk_is_too_small
    from featscape.folder.inventory import find_all_scored

    causes = [machine.why_too_large(case) for case in run.cases]
    causes.append(why_disk_is_too_small(run, find_all_scored(run), machine))
    return [cause for cause in causes if cause]


def _how_to_submit(allocation: "Allocation") -> str:
    """Return the command that submits the run as one allocation, under a heading."""
    script = PROFILES / "run.sbatch"
    words = ["sbatch", *allocation.options, min(str(script), os.path.relpath(script), key=len)]
    command = shlex.join([*words, *(word for word in sys.argv[2:] if word != "--slurm")])
    if allocation.times > 1:
        command += f"  # up to {allocation.times} times, as it may outlast the time limit"
    if allocation.unchecked:
        verdict = f"SLURM has not checked this line: {allocation.unchecked}"
    else:
        verdict = "SLURM accepts this line"
    return f"\nTo run it on a cluster ({verdict}):\n{command}"


def _duration(seconds: float) -> str:
    """Write a time in seconds, minutes or hours, with two digits or more."""
    if seconds < 100:
        amount, unit = seconds, "s"
    elif seconds < 100 * 60:
        amount, unit = seconds / 60, "min"
    else:
        amount, unit = seconds / 3600, "h"
    return f"{amount:,.0f} {unit}" if amount >= 10 else f"{max(amount, 0.1):.1f} {unit}"
