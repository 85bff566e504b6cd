"""The options that `run` and `plan` share. Each has the name of its key in a config."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any

import typer


def _option(kind: Any, panel: str, text: str, *flags: str) -> Any:
    option = typer.Option(*flags, help=text, rich_help_panel=panel, show_default=False)
    return Annotated[kind | None, option]


_FILE, _STUDY, _WHERE = "Reading a data file", "Scoring a data file", "Where it runs"

READING = {
    "target": _option(str, _FILE, "The column that holds the class: a name, or a position."),
    "ignore": _option(list[str], _FILE, "A column to leave out. May be repeated."),
    "keep": _option(list[str], _FILE, "A column to keep though it looks like an ID."),
    "categorical": _option(list[str], _FILE, "A column to read as categories."),
    "always": _option(list[str], _FILE, "A column that is in every subset."),
    "group_by": _option(str, _FILE, "Rows with the same value here stay on one side of a split."),
    "header": _option(bool, _FILE, "Whether the file has a row of names.", "--header/--no-header"),
    "separator": _option(str, _FILE, "What stands between cells."),
    "decimal": _option(str, _FILE, "The decimal mark."),
    "encoding": _option(str, _FILE, "The text's encoding, such as cp1252."),
    "sheet": _option(str, _FILE, "The sheet of a workbook."),
    "missing": _option(list[str], _FILE, "Text that means a missing cell."),
    "missing_in": _option(list[str], _FILE, "COLUMN=TEXT: the same, in one column only."),
    "drop_incomplete": _option(bool, _FILE, "Drop rows with missing cells.", "--drop-incomplete"),
}
STUDY = {
    "model": _option(
        str, _STUDY, "tree (default), naive-bayes, lda, knn, logistic, random-forest, svm."
    ),
    "params": _option(list[str], _STUDY, "KEY=VALUE, for the model. May be repeated.", "--param"),
    "split": _option(str, _STUDY, "shared (default) or per-subset."),
    "repeats": _option(int, _STUDY, "How many splits (32)."),
    "test_size": _option(float, _STUDY, "The share of rows that a split tests (0.3)."),
    "folds": _option(int, _STUDY, "Use k-fold splits."),
    "stratify": _option(bool, _STUDY, "Keep the classes' shares in each split.", "--stratify"),
    "metric": _option(str, _STUDY, "error (default) or balanced."),
    "holdout": _option(float, _STUDY, "The share of rows kept out, to quote the error on (0)."),
    "costs": _option(list[str], _STUDY, "FEATURE=COST. The others cost 1.", "--cost"),
    "max_size": _option(int, _STUDY, "The most features to recommend."),
    "recommend": _option(
        bool, _STUDY, "Whether to recommend a subset.", "--recommend/--no-recommend"
    ),
    "seed": _option(int, _STUDY, "The seed of all that is random (0)."),
    "budget": _option(int, _STUDY, "Sample: score only this many subsets."),
}
RUN = {
    "epsilons": _option(
        list[str], "Analysing", "A price of one feature, as in 1/32. May be repeated.", "--epsilon"
    ),
}
EXECUTION = {
    "ranks": _option(int, _WHERE, "MPI ranks per shard. By default, as many as its work needs."),
    "shards": _option(int, _WHERE, "Shards per dataset. By default, this follows from its size."),
    "launcher": _option(str, _WHERE, "What starts an MPI job, such as 'srun --mpi=pmix'."),
    "account": _option(str, _WHERE, "The SLURM account."),
    "partition": _option(str, _WHERE, "The SLURM partition."),
    "nodes": _option(int, _WHERE, "Nodes per shard, on SLURM."),
    "max_minutes": _option(int, _WHERE, "The most to ask SLURM for. By default, the partition's."),
    "modules": _option(list[str], _WHERE, "A module that jobs load.", "--module"),
}


@dataclass(frozen=True)
class Choices:
    """The options that were given."""

    reading: dict[str, Any]
    study: dict[str, Any]
    run: dict[str, Any]
    execution: dict[str, Any]


def with_choices(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command all the options above, gathered into its `choices` argument."""
    groups = (READING, STUDY, RUN, EXECUTION)

    @wraps(command)
    def gathered(**given: Any) -> None:
        values = [{name: given.pop(name) for name in group} for group in groups]
        chosen = [{name: v for name, v in group.items() if v is not None} for group in values]
        command(**given, choices=Choices(*chosen))

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "choices"]
    shared = {name: kind for group in groups for name, kind in group.items()}
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in shared.items()
    ]
    gathered.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    gathered.__annotations__ = {p.name: p.annotation for p in [*own, *added]}
    return gathered
