"""Give `run` and `plan` their common flags. Each has the name of its key in a config."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any, get_origin

import typer

from featscape.core.declaring import Option
from featscape.data.dataset_options import DATASET_OPTIONS, MISSING_IN
from featscape.parallel.keeping_repeats import KEEP_REPEATS
from featscape.scoring.study_options import (
    CHOOSING_OPTIONS,
    OUTPUT_OPTIONS,
    RUN_OPTIONS,
    SCORING_OPTIONS,
)


def _flag(value_type: Any, panel: str, text: str, *names: str, form: str | None = None) -> Any:
    """Make the annotation from which Typer builds a flag. Its value is None if it is not given."""
    flag = typer.Option(*names, help=text, rich_help_panel=panel, show_default=False, metavar=form)
    return Annotated[value_type | None, flag]


def _declared_flags(options: Iterable[Option], panel: str) -> dict[str, Any]:
    """Make a flag for each declared option, under one heading of the help."""
    flags = {}
    for option in options:
        value_type, name = option.values.flag_type, option.flag
        if value_type is bool:
            name = f"{name}/--no-{name.removeprefix('--')}"
        flags[option.name] = _flag(value_type, panel, _help(option), name, form=option.flag_form)
    return flags


def _help(option: Option) -> str:
    sentences = [option.help]
    if get_origin(option.values.flag_type) is list:
        sentences.append("May be repeated.")
    if option.study_default:
        sentences.append(f"Default: {option.study_default}.")
    elif isinstance(option.default, str | int | float):
        sentences.append(f"Default: {str(option.default).lower()}.")
    return " ".join(sentences)


_WHERE = "Where it runs"

READING = _declared_flags([*DATASET_OPTIONS, MISSING_IN], "Reading a data file")
STUDY = {
    **_declared_flags(
        [*SCORING_OPTIONS, *CHOOSING_OPTIONS, *RUN_OPTIONS, KEEP_REPEATS], "Scoring a data file"
    ),
    **_declared_flags(OUTPUT_OPTIONS, "Analysing"),
}
RUN = {
    "epsilons": _flag(
        list[str],
        "Analysing",
        "A price of one feature, at which the landscape is analysed. May be repeated. "
        "Default: 0, 1/32, 1/16 and 1/8.",
        "--epsilon",
    ),
}
EXECUTION = {
    "ranks": _flag(int, _WHERE, "MPI ranks per shard. By default, as many as its work needs."),
    "shards": _flag(int, _WHERE, "Shards per dataset. By default, this follows from its size."),
    "launcher": _flag(str, _WHERE, "What starts an MPI job, such as 'srun --mpi=pmix'."),
    "account": _flag(str, _WHERE, "The SLURM account."),
    "partition": _flag(str, _WHERE, "The SLURM partition."),
    "qos": _flag(str, _WHERE, "The SLURM quality of service."),
    "sbatch_options": _flag(
        list[str],
        _WHERE,
        "Any other option for sbatch, such as --constraint=avx2. May be repeated.",
        "--sbatch-option",
    ),
    "nodes": _flag(int, _WHERE, "Nodes per shard, on SLURM."),
    "max_minutes": _flag(int, _WHERE, "The most to ask SLURM for. By default, the partition's."),
    "modules": _flag(list[str], _WHERE, "A module that jobs load.", "--module"),
}


@dataclass(frozen=True)
class Choices:
    """The flags that were given, sorted by the part of a config that each belongs to."""

    reading: dict[str, Any]
    study: dict[str, Any]
    run: dict[str, Any]
    execution: dict[str, Any]


def with_choices(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command all the options above, gathered into its `choices` argument."""
    groups = (READING, STUDY, RUN, EXECUTION)

    @wraps(command)
    def gathered(**arguments: Any) -> None:
        chosen = []
        for group in groups:
            values = {name: arguments.pop(name) for name in group}
            chosen.append({name: value for name, value in values.items() if value is not None})
        command(**arguments, choices=Choices(*chosen))

    # Typer reads a command's flags from its signature and its annotations.
    own = inspect.signature(command).parameters.values()
    parameters = [parameter for parameter in own if parameter.name != "choices"]
    parameters += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        for group in groups
        for name, flag in group.items()
    ]
    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
