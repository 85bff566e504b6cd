"""The commands that take a config or a data file: run, plan and init."""

import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import psutil
import typer
from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table

from featscape.cli.options import Choices, with_choices
from featscape.core.errors import FeatscapeError
from featscape.pipeline.home import SHIPPED_CONFIGS, TEMPLATE

if TYPE_CHECKING:
    from featscape.pipeline.cases import Run
    from featscape.pipeline.machine import Machine

Target = Annotated[
    str,
    typer.Argument(
        metavar="TARGET",
        help=f"A config, a data file, an accuracy table, or one of {', '.join(SHIPPED_CONFIGS)}.",
    ),
]
Out = Annotated[Path, typer.Option(help="The folder for the results.")]
Cores = Annotated[int | None, typer.Option(min=1, help="Cores to use here. By default, all.")]
Slurm = Annotated[bool, typer.Option("--slurm", help="Submit each shard to SLURM as an MPI job.")]


@with_choices
def run(
    context: typer.Context,
    what: Target,
    out: Out = Path("results"),
    cores: Cores = None,
    slurm: Slurm = False,
    profile: Annotated[
        str | None, typer.Option(help="For --slurm: generic, idun, or a Snakemake profile.")
    ] = None,
    allocation: Annotated[
        bool, typer.Option("--allocation", help="Use all nodes of the SLURM job this runs in.")
    ] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show Snakemake's output.")] = False,
    *,
    choices: Choices,
) -> None:
    """Score, analyse, draw and report. Arguments after `--` go to Snakemake."""
    from featscape.pipeline.launch import JobFailedError, find_profile, launch, start_snakemake

    snakemake = start_snakemake()
    console, options = Console(highlight=False), []
    site = find_profile(profile or "generic") if slurm or profile else None
    if site and allocation:
        raise FeatscapeError("--slurm submits jobs and --allocation runs inside one; choose one")
    if allocation:
        choices.execution.update(_allocation() | choices.execution)
        cores = cores or int(os.environ.get("SLURM_CPUS_ON_NODE", 1))
        options = ["--resources", f"tasks={choices.execution['max_ranks']}"]
        options += ["--set-resource-scopes", "tasks=global", "--latency-wait", "60"]
    planned, _, given = _plan(what, choices, out, cores, bool(site), console)
    if not site:
        options += ["--cores", str(cores or _all_cores())]
    elif cores:
        options += ["--local-cores", str(cores)]

    from featscape.cli.following import Follower
    from featscape.report.console import print_choices, print_places, print_results
    from featscape.report.results import Results

    answers: dict[tuple, Callable[[], None]] = {
        ("evaluate", "recommend"): lambda: print_choices(Results(planned), console),
        ("analyse",): lambda: print_results(Results(planned), console),
    }
    # With targets of the user's own, the other files may be missing or stale.
    follower = Follower(planned, console, verbose, {} if context.args else answers)
    try:
        with follower.progress:
            launch(snakemake, planned, given, site, [*options, *context.args], follower.read)
    except KeyboardInterrupt:
        console.print("Stopped. What is finished is kept, and the same command carries on.")
        raise typer.Exit(130) from None
    except JobFailedError as error:
        if error.output and not verbose:
            follower.show("\n".join(error.output))
        kept = "\nWhat is finished is kept, and the same command carries on from there."
        raise FeatscapeError(f"{error}{kept * follower.has_started}") from None
    if context.args and not follower.has_started:
        follower.show("\n".join(follower.unshown))  # a dry run, say
    elif not context.args or follower.has_finished:
        follower.answer_the_rest()
        for answer in answers.values() if context.args else ():
            answer()
        print_places(planned.folder, console)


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
    from featscape.pipeline import resources as needs
    from featscape.pipeline.forecast import forecast

    console = Console(highlight=False)
    planned, machine, _ = _plan(what, choices, out, cores, slurm, console, must_fit=False)
    table = Table(box=box.SIMPLE_HEAD, padding=0, show_edge=False)
    table.add_column("study/dataset", overflow="fold")
    for heading in ("subsets", "shards", "ranks", "core-hours", "memory", "disk"):
        table.add_column(heading, justify="right", no_wrap=True)
    hours = disk = 0.0
    for case in planned.cases:
        ranks = machine.ranks(case)
        expected = forecast(case, ranks)
        hours, disk = hours + expected.core_seconds / 3600, disk + expected.disk_bytes
        table.add_row(
            case.name,
            f"{case.subsets:,}",
            str(case.shards or 1),
            str(ranks if case.shards else 1),
            _hours(expected.core_seconds / 3600),
            decimal(needs.analysis_mb(case) * 10**6),
            decimal(int(expected.disk_bytes)),
        )
    table.add_section()
    table.add_row("in all", "", "", "", _hours(hours), "", decimal(int(disk)))
    console.print(table)
    console.print(
        f"Scoring takes about {hours * 60:,.1f} minutes on one core like this one. Memory is the "
        "most that one analysis job asks for; disk is for the shards and the stores."
    )


def init(
    path: Annotated[Path, typer.Argument(help="The file to write.")] = Path("featscape.yaml"),
) -> None:
    """Write a commented config to start from."""
    if path.exists():
        raise FeatscapeError(f"{path} exists already; name another file")
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(TEMPLATE, path)
    print(f"Wrote {path}. Set `path` and `target` in it, then give it to `featscape run`.")


def _plan(
    what: str,
    choices: Choices,
    out: Path,
    cores: int | None,
    slurm: bool,
    console: Console,
    must_fit: bool = True,
) -> "tuple[Run, Machine, dict[str, Any]]":
    """Check everything and say what was read. Also gives the config to hand to Snakemake."""
    from featscape.pipeline.config import complete
    from featscape.pipeline.machine import Machine
    from featscape.pipeline.planning import plan_run
    from featscape.pipeline.target import config_for

    given, base = config_for(what, choices.reading, choices.study)
    given |= choices.run
    execution = complete(given, base)["execution"] | choices.execution
    given["execution"] = execution | ({"mode": "slurm"} if slurm else {})
    config, shapes = complete(given, base), {}  # type: ignore[var-annotated]
    say = partial(console.print, markup=False, emoji=False, soft_wrap=True)
    planned = plan_run(config, out, shapes, say)
    machine = Machine(config["execution"], cores or _all_cores())
    for case in planned.cases:
        if must_fit:
            machine.refuse_if_too_large(case)
        if case.holdout:
            console.print(f"{case.name}: {case.holdout:.0%} of the rows are held out for testing.")
    return planned, machine, given | {"datasets": config["datasets"], "shapes": shapes}


def _allocation() -> dict[str, Any]:
    if "SLURM_JOB_ID" not in os.environ:
        raise FeatscapeError("--allocation works inside a SLURM job: use sbatch slurm/run.sbatch")
    nodes = int(os.environ["SLURM_JOB_NUM_NODES"])
    return {
        "mode": "allocation",
        "nodes": nodes,
        "max_ranks": int(os.environ.get("SLURM_NTASKS", nodes)),
    }


def _all_cores() -> int:
    """Those that this process may use, where the system can say."""
    process = psutil.Process()
    return (
        len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
    )


def _hours(hours: float) -> str:
    return f"{hours:,.0f}" if hours >= 100 else f"{hours:.2g}" if hours >= 1e-4 else "<0.0001"
