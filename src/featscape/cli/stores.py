"""Define `featscape verify` and `featscape export`, the commands that take a store."""

from pathlib import Path
from typing import Annotated

import typer

import featscape
from featscape.core.errors import FeatscapeError

Store = Annotated[Path, typer.Argument(help="A fitness.h5.")]


def verify(
    store: Store,
    samples: Annotated[int, typer.Option(min=1, help="How many subsets to rescore.")] = 200,
    seed: Annotated[int | None, typer.Option(min=0, help="Pick the same ones each time.")] = None,
    data: Annotated[
        Path | None, typer.Option(help="The table that was scored. By default, where it was then.")
    ] = None,
) -> None:
    """Check a store's checksums and completeness, and rescore random subsets."""
    from featscape.folder.data_files import find_table_of
    from featscape.store.verify import verify

    for line in verify(store, samples, seed, find_table_of(store, data)):
        print(line)


def export(
    store: Store,
    to: Annotated[Path, typer.Argument(help="The file to write: .h5, .csv or .parquet.")],
    force: Annotated[bool, typer.Option("--force", help="Replace that file if it exists.")] = False,
) -> None:
    """Write a landscape as a table of accuracies, each of which is 1 less an error."""
    from featscape.data.accuracies import write_accuracies
    from featscape.data.accuracy_table import TableLoss, with_room_for

    if to.exists() and to.samefile(store):
        raise FeatscapeError(f"{to} is the store itself; name another file")
    if to.exists() and not force:
        raise FeatscapeError(f"{to} exists already; name another file, or add --force")
    land = featscape.open(store)
    if not isinstance(land, featscape.Landscape):
        raise FeatscapeError(f"{store} is a sample, and a table of accuracies needs every subset")
    if land.is_capped:
        raise FeatscapeError(
            f"{store} holds only the subsets of up to {land.space.max_size} features, and a table "
            "of accuracies needs every subset. In Python, featscape.open gives their errors"
        )
    loss = TableLoss(land.task, **land.info["loss"]) if "loss" in land.info else None
    if loss is not None and land.test_sizes is not None:
        loss = with_room_for(loss, land.stored_errors, land.test_sizes)
    names = land.feature_names
    write_accuracies(to, land.stored_errors, land.test_sizes, names, land.with_empty, loss)
    print(f"Wrote {to}.")
