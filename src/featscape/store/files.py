"""Read and write what plans, shards and stores have in common: a format version and a header."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.scoring.problem import Problem
from featscape.scoring.settings import Settings
from featscape.store.header import Header

# Format 1 differs from this only in its header, and in that its stores hold the table as plans do.
COUNTS_FORMAT = 2
# A reader of format 2 would take a loss for a rate of at most 1, and add its repeats up wrongly.
LOSSES_FORMAT = 3
# A reader of format 3 would take the ids of a capped space for the indices of a cube.
CAPPED_FORMAT = 4
_READABLE_VERSIONS = (1, COUNTS_FORMAT, LOSSES_FORMAT, CAPPED_FORMAT)
FILTERS = {"shuffle": True, "compression": "gzip", "compression_opts": 2, "fletcher32": True}

_PROBLEM_ARRAYS = (
    "X",
    "y",
    "weights",
    "categorical",
    "feature_of",
    "row_groups",
    "times",
    "held_out",
)


class UnknownFormatError(FeatscapeError):
    """A file is not featscape's, or has a format version that this featscape cannot read."""


class DamagedFileError(FeatscapeError):
    """A file of featscape's cannot be read as it was written."""


@contextmanager
def _open_without_lock(path: Path) -> Iterator[h5py.File]:
    """Open an HDF5 file for reading, and take no lock on it.

    These files never change once they have their names, and locks fail on some NFS mounts. With
    `locking=False` in place of a file object, HDF5 would refuse a file that the user has open.
    """
    with path.open("rb") as stream, h5py.File(stream, "r") as file:
        yield file


@contextmanager
def reading(path: Path) -> Iterator[h5py.File]:
    """Open a plan, a shard or a store for reading.

    Raises:
        FeatscapeError: There is no such file.
        UnknownFormatError: It is not featscape's, or is of a later format.
        DamagedFileError: HDF5 cannot read it, now or inside the `with` block.
    """
    if not path.is_file():
        raise FeatscapeError(f"there is no file {path}")
    try:
        with _open_without_lock(path) as file:
            found = file.attrs.get("format_version")
            if found is None:
                raise UnknownFormatError(f"{path} is not a featscape store")
            if not any(np.array_equal(found, version) for version in _READABLE_VERSIONS):
                raise UnknownFormatError(
                    f"{path} has format version {found}, and this featscape reads up to "
                    f"{max(_READABLE_VERSIONS)}; upgrade featscape to open it"
                )
            yield file
    except (OSError, KeyError, RuntimeError) as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise  # The system is at fault, as with a full disk, and not the file.
        raise DamagedFileError(f"{path} is damaged: {error}") from error


def is_store(path: Path) -> bool:
    """Return whether a file should be opened as a store, and not as a table of accuracies."""
    if not h5py.is_hdf5(path):
        return False
    try:
        with _open_without_lock(path) as file:
            return "accuracies" not in file
    except OSError as error:
        raise DamagedFileError(f"{path} is damaged: {error}") from error


def header_of(path: Path) -> Header:
    """Return the header of the plan, shard or store at `path`."""
    with reading(path) as file:
        return read_header(file)


def format_of(header: Header) -> int:
    """Return the earliest format whose readers understand a file with this header."""
    if "max_size" in header:
        return CAPPED_FORMAT
    return LOSSES_FORMAT if "loss" in header or "scored_repeats" in header else COUNTS_FORMAT


def write_header(file: h5py.File, header: Header) -> None:
    """Write the format version and the header into a new file."""
    file.attrs["format_version"] = format_of(header)
    _write_json(file, "header", header)


def read_header(file: h5py.File) -> Header:
    """Return the header of an open file."""
    return json.loads(file.attrs["header"])


def _write_json(owner: h5py.Group, name: str, value: dict[str, Any]) -> None:
    # HDF5 checksums strings of fixed length, and not those of variable length.
    owner.attrs[name] = np.bytes_(json.dumps(value, sort_keys=True, default=str))


def write_array(group: h5py.Group, name: str, array: NDArray) -> None:
    """Write an array as a compressed dataset with a checksum."""
    # HDF5 cannot compress an empty dataset.
    filters = FILTERS if array.size else {}
    group.create_dataset(name, data=array, **filters)


def save_problem(file: h5py.File, problem: Problem) -> None:
    """Write a problem's coded table into the group `data` of a plan."""
    group = file.create_group("data")
    _write_json(group, "names", {"columns": problem.column_names, "classes": problem.classes})
    for name in _PROBLEM_ARRAYS:
        array = getattr(problem, name)
        if array is not None:
            write_array(group, name, array)


def load_problem(file: h5py.File) -> Problem:
    """Return the problem that a plan, or a store of format 1, holds."""
    group, header = file["data"], read_header(file)
    names = json.loads(group.attrs["names"])
    return Problem(
        classes=names["classes"],
        column_names=names["columns"],
        feature_names=header["feature_names"],
        settings=Settings.from_json(header["settings"]),
        **{name: group[name][...] for name in _PROBLEM_ARRAYS if name in group},
    )
