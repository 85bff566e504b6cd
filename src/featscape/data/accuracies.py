"""Import and export tables that hold an accuracy for every feature subset."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from featscape.core.atomic import replacing
from featscape.core.errors import FeatscapeError
from featscape.data.accuracy_table import AccuracyTable
from featscape.data.cells import blaming

__all__ = ["AccuracyTable", "read_accuracies", "write_accuracies"]

_HDF5 = (".h5", ".hdf5")
_WRITABLE = (*_HDF5, ".csv", ".parquet")


def read_accuracies(path: str | Path, *, encoding: str | None = None) -> AccuracyTable:
    """Read an HDF5 file of `accuracies`, or a table with `index` and `mean_accuracy` columns.

    Accuracies become counts where a test size explains them all, and are else taken as they are
    written. Unless the file has the empty subset, the worst possible error marks it as unknown.
    """
    path = Path(path).expanduser()
    with blaming(path):
        if path.suffix.lower() in _HDF5:
            from featscape.data.accuracy_hdf5 import read_hdf5

            return read_hdf5(path)
        from featscape.data.accuracy_rows import read_rows

        return read_rows(path, encoding)


def write_accuracies(
    path: str | Path,
    errors: np.ndarray,
    test_sizes: np.ndarray | Sequence[int] | None,
    feature_names: Sequence[str] | None,
    with_empty: bool = False,
) -> None:
    """Write HDF5, CSV or Parquet, by the suffix, so that `read_accuracies` gives the same back.

    `errors` has shape (repeats, 2**n): counts, or rates if `test_sizes` is None. It is read a
    block at a time, so it may be an HDF5 dataset.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in _WRITABLE:
        raise FeatscapeError(f"{path}: The name must end in one of {', '.join(_WRITABLE)}.")
    table = AccuracyTable(
        errors,
        None if test_sizes is None else np.asarray(test_sizes, dtype=np.int64),
        None if feature_names is None else [str(name) for name in feature_names],
        with_empty,
    )
    _check_writable(table)
    try:
        with replacing(path) as partial:
            if suffix in _HDF5:
                from featscape.data.accuracy_hdf5 import write_hdf5

                write_hdf5(partial, table)
            else:
                from featscape.data.accuracy_rows import write_rows

                write_rows(partial, table)
    except OSError as error:
        raise FeatscapeError(f"{path}: It cannot be written: {error.strerror or error}.") from None


def _check_writable(table: AccuracyTable) -> None:
    shape, sizes, names = table.errors.shape, table.test_sizes, table.feature_names
    if len(shape) != 2 or shape[0] < 1 or shape[1] < 2 or shape[1].bit_count() != 1:
        raise FeatscapeError(f"errors must have shape (repeats, 2**n), not {shape}.")
    if names is not None and len(names) != table.n_features:
        raise FeatscapeError(f"There are {len(names)} names for {table.n_features} features.")
    if sizes is not None and (sizes.shape != shape[:1] or sizes.min() < 1):
        raise FeatscapeError(f"test_sizes must be {shape[0]} positive numbers, one per repeat.")
    worst = 1 if sizes is None else sizes[:, None]
    for _, block in table.blocks(first=0):
        if not ((block >= 0) & (block <= worst)).all():
            raise FeatscapeError("These errors are not accuracies: some would lie outside 0..1.")
        if sizes is not None and block.dtype.kind == "f" and (block % 1).any():
            raise FeatscapeError("With test_sizes, errors must be counts of rows.")
