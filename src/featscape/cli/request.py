"""Turn the arguments that `run` and `plan` share into a planned run."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer
from rich.console import Console

from featscape.cli.options import Choices
from featscape.core.host import cores_here
from featscape.pipeline.home import SHIPPED_CONFIGS

if TYPE_CHECKING:
    from featscape.execution.machine import Machine
    from featscape.pipeline.cases import Run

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


class Request(NamedTuple):
    """A request is a planned run, the machine for it, and the config to hand to Snakemake."""

    run: "Run"
    machine: "Machine"
    config: dict[str, Any]


def read_request(
    target: str, choices: Choices, out: Path, cores: int | None, slurm: bool, console: Console
) -> Request:
    """Check the arguments, read the tables, and say on the console what was read."""
    # These take long to import, and `featscape --help` needs none of them.
    from featscape.execution.machine import Machine
    from featscape.folder.carrying_on import plan_in_folder
    from featscape.pipeline.config import complete
    from featscape.pipeline.target import config_for

    given, base = config_for(target, choices.reading, choices.study)
    given |= choices.run
    given["execution"] = complete(given, base)["execution"] | choices.execution
    if slurm:
        given["execution"]["mode"] = "slurm"
    config = complete(given, base)
    known: dict[str, Any] = {}
    say = partial(console.print, markup=False, emoji=False, soft_wrap=True)
    machine = Machine(config["execution"], cores or cores_here())
    run = plan_in_folder(config, out, known, say, machine.why_too_large)
    for case in run.cases:
        if case.holdout:
            say(f"{case.name}: {case.holdout:.0%} of the rows are held out for testing.")
        if case.cap_notice:
            say(f"{case.name}: {case.cap_notice}")
        if case.is_pooled and case.keep_repeats is None:
            say(
                f"{case.name}: its {case.repeats} repeats would be large, so only their sum is "
                "stored, and stability and contenders are left out. --keep-repeats keeps them."
            )
    # Snakemake works in another folder, so it gets the datasets with their absolute paths.
    return Request(run, machine, given | {"datasets": config["datasets"], "known": known})
