"""Open a landscape or a sample that is saved in a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from featscape.analysis import pooling
from featscape.landscape import Landscape

if TYPE_CHECKING:
    from featscape.samples import Sample


# With `Sample` in place of `Any`, a type checker would have every user of a landscape test for one.
def open(path: str | Path, *, pooled: bool = False) -> Landscape | Any:
    """Open a store, such as a run's `fitness.h5`, or a table of accuracies.

    A large store is read only as it is needed, and stays open while its landscape is in use.

    Args:
        path: A store, or an accuracy table in HDF5, CSV or Parquet.
        pooled: Add the repeats up into one, which takes less memory. Error rates that are not
            counts are averaged. Each subset's error stays the same, and `info["pooled"]` is true.
            What compares repeats, such as `stability` and `contenders`, is then not available.

    Returns:
        A `Sample` if the store is that of a sampled study, and otherwise a `Landscape`.

    Raises:
        FeatscapeError: The file is missing, damaged or incomplete, is of a later format, or is
            neither a store nor an accuracy table.
    """
    from featscape.sampling.scopes import Sampling, scope_of
    from featscape.store import files
    from featscape.store.reading import read_errors

    path = Path(path).expanduser()
    if files.is_store(path):
        header = files.header_of(path)
        if isinstance(scope_of(header), Sampling):
            return _open_sample(path, pooled)
        errors: Any = read_errors(path)  # A large store's errors only stand in for an array.
        land = Landscape.from_header(errors, header)
    else:
        land = _open_accuracy_table(path)
    return _pool_landscape(land) if pooled else land


def _open_accuracy_table(path: Path) -> Landscape:
    from featscape.data.accuracies import read_accuracies
    from featscape.store.header import describe_imported_loss

    table = read_accuracies(path)
    return Landscape(
        table.errors,
        table.test_sizes,
        table.feature_names,
        with_empty=table.with_empty,
        info=describe_imported_loss(table),
    )


def _open_sample(path: Path, pooled: bool) -> "Sample":
    from featscape.samples import Sample
    from featscape.store import files, sample_group

    with files.reading(path) as file:
        header = files.read_header(file)
        findings = sample_group.read_findings(file["sample"])
    if not pooled:
        return Sample(findings, header)
    totals = pooling.pooled(findings.errors, np.array(header["test_sizes"]))
    test_sizes = [sum(header["test_sizes"])]
    return Sample(findings._replace(errors=totals[np.newaxis]), _pooled_header(header, test_sizes))


def _pool_landscape(land: Landscape) -> Landscape:
    """Return the landscape whose one repeat holds the totals of all the repeats of `land`."""
    test_sizes = None if land.test_sizes is None else [land.denominator]
    return Landscape(
        land.totals[np.newaxis],
        test_sizes,
        land.feature_names,
        with_empty=land.with_empty,
        info=_pooled_header(land.info, test_sizes),
    )


def _pooled_header(header: Mapping[str, Any], test_sizes: list[int] | None) -> dict[str, Any]:
    """Return the header of the same errors once they are pooled.

    `settings` still says how they were scored, so that they can be verified. The case's `key` is
    dropped, so that a run never takes a pooled store for the one that has all the repeats.
    """
    kept = {name: value for name, value in header.items() if name != "key"}
    return kept | {"pooled": True, "repeats": 1, "test_sizes": test_sizes}
