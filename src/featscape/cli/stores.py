"""The commands that take a store: verify and export."""

import json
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
    from featscape.store.verify import verify

    for line in verify(store, samples, seed, data or _data_file(store)):
        print(line)


def _data_file(store: Path) -> Path | None:
    from featscape.pipeline.paths import RunFolder
    from featscape.store.files import header_of

    key = header_of(store).get("key")
    for folder in store.absolute().parents:
        if (record := RunFolder(folder).data_files).is_file():
            path = json.loads(record.read_bytes()).get(key)
            return Path(path) if path else None
    return None


def export(
    store: Store,
    to: Annotated[Path, typer.Argument(help="The file to write: .h5, .csv or .parquet.")],
    force: Annotated[bool, typer.Option("--force", help="Replace that file if it exists.")] = False,
) -> None:
    """Write a landscape as a table of accuracies."""
    from featscape.data.accuracies import write_accuracies

    if to.exists() and to.samefile(store):
        raise FeatscapeError(f"{to} is the store itself; name another file")
    if to.exists() and not force:
        raise FeatscapeError(f"{to} exists already; name another file, or add --force")
    land = featscape.open(store)
    if not isinstance(land, featscape.Landscape):
        raise FeatscapeError(f"{store} is a sample, and a table of accuracies needs every subset")
    write_accuracies(to, land.stored_errors, land.test_sizes, land.feature_names, land.with_empty)
    print(f"Wrote {to}.")
