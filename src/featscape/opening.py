"""Open a store, or an accuracy table from elsewhere."""

from pathlib import Path
from typing import Any

import h5py

from featscape.data.accuracies import read_accuracies
from featscape.errors import FeatscapeError
from featscape.landscape import Landscape
from featscape.store import blocks, files
from featscape.store.samples import read_findings


def open(path: str | Path) -> Any:
    """The `Landscape` in a `fitness.h5` or an accuracy table; a `Sample` if it was sampled."""
    path = Path(path).expanduser()
    if not is_store(path):
        table = read_accuracies(path)
        return Landscape(
            table.errors, table.test_sizes, table.feature_names, with_empty=table.with_empty
        )
    with files.reading(path) as file:
        header = files.read_header(file)
        if "sampling" in header:
            from featscape.sampling.sample import Sample

            return Sample(read_findings(file["sample"]), header)
        written, expected = blocks.count_blocks(file["errors"])
        if written != expected:
            raise FeatscapeError(f"{path} is incomplete: it has {written} of {expected} blocks")
        errors = file["errors"][...]
    names, with_empty = header["feature_names"], header["with_empty"]
    return Landscape(errors, header["test_sizes"], names, with_empty=with_empty, info=header)


def is_store(path: Path) -> bool:
    if not h5py.is_hdf5(path):
        return False
    try:
        with h5py.File(path, "r", locking=False) as file:
            return "accuracies" not in file
    except OSError as error:
        raise FeatscapeError(f"{path} is damaged: {error}") from error
