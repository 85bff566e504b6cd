"""The `errors` dataset. Ranks compress its blocks, so the writer and the merge only copy bytes."""

import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import DTypeLike, NDArray

from featscape.core.errors import FeatscapeError
from featscape.parallel.shards import block_bits
from featscape.store.files import FILTERS

Block = tuple[int, Any]  # its first subset, and its bytes as HDF5 stores them
Compressed = tuple[NDArray, NDArray]  # the bytes of a chunk's blocks, and how many each has


def create_errors(file: h5py.File, n: int, repeats: int, dtype: DTypeLike) -> h5py.Dataset:
    block = (repeats, 2 ** block_bits(n, repeats))
    return file.create_dataset("errors", (repeats, 2**n), dtype, chunks=block, **FILTERS)


def compress(errors: NDArray, n: int) -> Compressed:
    size = min(2 ** block_bits(n, len(errors)), errors.shape[1])
    with h5py.File(io.BytesIO(), "w") as memory:
        dataset = memory.create_dataset(
            "errors", data=errors, chunks=(len(errors), size), **FILTERS
        )
        memory.flush()
        stored = [block for _, block in read_blocks(dataset, 0, errors.shape[1])]
    return np.frombuffer(b"".join(stored), np.uint8), np.array(list(map(len, stored)))


def placed(chunk: range, compressed: Compressed) -> Iterator[Block]:
    packed, lengths = compressed
    parts = np.split(packed, lengths.cumsum()[:-1])
    return zip(chunk[:: len(chunk) // len(lengths)], parts, strict=True)


def expand(stored: bytes, dtype: np.dtype, size: int) -> NDArray:
    """Undo the filters, which unlike HDF5 several threads can do at once. zlib has a checksum."""
    planes = np.frombuffer(zlib.decompress(stored[:-4]), np.uint8).reshape(dtype.itemsize, -1)
    return np.ascontiguousarray(planes.T).view(dtype).reshape(-1, size)


def read_blocks(dataset: h5py.Dataset, start: int, stop: int) -> Iterator[Block]:
    return ((first, read_block(dataset, first)) for first in range(start, stop, dataset.chunks[1]))


def read_block(dataset: h5py.Dataset, first: int) -> bytes:
    return dataset.id.read_direct_chunk((0, first))[1]


def write_block(dataset: h5py.Dataset, first: int, compressed: bytes) -> None:
    dataset.id.write_direct_chunk((0, first), compressed)


def complete_errors(file: h5py.File, path: Path) -> h5py.Dataset:
    """HDF5 would read the blocks that were never written as zeros."""
    errors = file["errors"]
    written, expected = errors.id.get_num_chunks(), errors.shape[1] // errors.chunks[1]
    if written != expected:
        raise FeatscapeError(f"{path} is incomplete: it has {written} of {expected} blocks")
    return errors
