"""Define `featscape run`, which starts the workflow and shows how it goes."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from featscape.cli.options import Choices, with_choices
from featscape.cli.request import Cores, Out, Request, Slurm, Target, read_request
from featscape.core.errors import FeatscapeError
from featscape.core.host import cores_here

if TYPE_CHECKING:
    from featscape.cli.following import Follower
    from featscape.pipeline.cases import Run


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
    """Recommend features, score landscapes and write a report.

    Arguments after `--` go to Snakemake.
    """
    from featscape.execution.environment import set_for_snakemake
    from featscape.execution.failures import JobFailedError
    from featscape.execution.launch import Snakemake, find_profile
    from featscape.execution.slurm import this_allocation
    from featscape.pipeline.paths import RunFolder

    site = find_profile(profile or "generic") if slurm or profile else None
    if site and allocation:
        raise FeatscapeError("--slurm submits jobs and --allocation runs inside one; choose one")
    set_for_snakemake(RunFolder(out), submits=bool(site))
    snakemake, console = Snakemake(), Console(highlight=False)
    if allocation:
        choices.execution.update(this_allocation() | choices.execution)
        cores = cores or int(os.environ.get("SLURM_CPUS_ON_NODE", 1))
    request = read_request(what, choices, out, cores, bool(site), console)
    if not site:  # a profile may name another partition, so there the workflow checks this
        for case in request.run.cases:
            request.machine.refuse_if_too_large(case)
    options = [*_resource_options(request, cores, allocation), *context.args]

    from featscape.cli.following import Follower

    follower = Follower(request.run, console, verbose, has_own_arguments=bool(context.args))
    has_succeeded = False
    try:
        with follower.progress:
            snakemake.run(request.run.folder, request.config, site, options, follower.follow)
        has_succeeded = True
    except KeyboardInterrupt:
        console.print("Stopped. What is finished is kept, and the same command carries on.")
        raise typer.Exit(130) from None
    except JobFailedError as error:
        if error.output and not verbose:
            follower.show("\n".join(error.output))
        if not follower.has_begun:
            raise
        raise FeatscapeError(
            f"{error}\nWhat is finished is kept, and the same command carries on from there."
        ) from None
    finally:
        _tidy(request.run, follower, has_succeeded)
    follower.conclude()


def _resource_options(request: Request, cores: int | None, allocation: bool) -> list[str]:
    """Return the arguments that tell Snakemake which cores and tasks it has."""
    if request.machine.submits:
        return ["--local-cores", str(cores)] if cores else []
    options = []
    if allocation:
        options += ["--resources", f"tasks={request.machine.execution['max_ranks']}"]
        options += ["--set-resource-scopes", "tasks=global", "--latency-wait", "60"]
    return [*options, "--cores", str(cores or cores_here())]


def _tidy(run: "Run", follower: "Follower", has_succeeded: bool) -> None:
    """Remove what Snakemake could not: its own files, and the plans if it was killed."""
    from featscape.folder.lock import BusyError, locked
    from featscape.folder.tidying import (
        remove_machine_paths,
        remove_partial_files,
        remove_scratch,
        remove_working_files,
    )

    if not run.folder.lock.exists():  # no real run has ever started here
        return
    with suppress(BusyError, OSError), locked(run.folder):
        if follower.has_begun:
            remove_scratch(run.folder)
            remove_partial_files(run.folder)
        # After a failure, Snakemake's logs may be what explains it.
        if has_succeeded:
            remove_machine_paths(run.folder, run.data_files)
            remove_working_files(run.folder)
