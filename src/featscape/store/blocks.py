"""Compress, read and write the blocks of a store's `errors` dataset.

The ranks that score a block also compress it, so the writer and the merge only copy bytes.
"""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from numpy.typing import DTypeLike, NDArray

from featscape.core.errors import FeatscapeError
from featscape.parallel.shards import block_size
from featscape.sampling.scopes import scope_of
from featscape.store.byte_planes import deflate_planes, inflate_planes
from featscape.store.files import COUNTS_FORMAT, FILTERS, format_of
from featscape.store.header import Header

# A block's first subset, and its bytes as HDF5 stores them.
Block = tuple[int, bytes | NDArray[np.uint8]]
# The bytes of a chunk's blocks, end to end, and the length of each block.
Compressed = tuple[NDArray[np.uint8], NDArray[np.int64]]

# zlib's own checksum covers these blocks.
_PLANE_FILTERS = {"shuffle": True, "compression": "gzip", "compression_opts": 1}


class Layout(NamedTuple):
    """A layout says how the errors of a store are divided into blocks and compressed.

    Attributes:
        subsets: How many subsets the store holds.
        block_size: How many subsets a block holds. Zeros fill up the last one.
        by_planes: Whether `byte_planes` compresses the blocks, as from format 3 on, and not HDF5.
    """

    subsets: int
    block_size: int
    by_planes: bool

    def compress(self, errors: NDArray) -> Compressed:
        """Compress a chunk's errors into the blocks that the store would hold."""
        if not self.by_planes:
            return _compress_by_hdf5(errors, self.block_size)
        return _pack([deflate_planes(block) for block in self._whole_blocks(errors)])

    def split_into_blocks(self, chunk: range, compressed: Compressed) -> Iterator[Block]:
        """Yield each block of a compressed chunk, with the block's first subset."""
        packed, lengths = compressed
        stored = np.split(packed, lengths.cumsum()[:-1])
        return zip(chunk[:: self.block_size], stored, strict=True)

    def _whole_blocks(self, errors: NDArray) -> Iterator[NDArray]:
        for first in range(0, errors.shape[1], self.block_size):
            block = errors[:, first : first + self.block_size]
            missing = self.block_size - block.shape[1]
            yield np.pad(block, [(0, 0), (0, missing)]) if missing else block


def layout_of(header: Header) -> Layout:
    """Return the layout of the store that has this header."""
    subsets = scope_of(header).size
    # A pooled block is as narrow as any other, since its repeats are in memory as it is scored.
    repeats = header.get("scored_repeats") or header["repeats"]
    return Layout(subsets, block_size(subsets, repeats), format_of(header) != COUNTS_FORMAT)


def create_errors(file: h5py.File, header: Header, dtype: DTypeLike) -> h5py.Dataset:
    """Create the empty `errors` dataset of the store that has this header."""
    layout, repeats = layout_of(header), header["repeats"]
    filters = _PLANE_FILTERS if layout.by_planes else FILTERS
    return file.create_dataset(
        "errors", (repeats, layout.subsets), dtype, chunks=(repeats, layout.block_size), **filters
    )


def _compress_by_hdf5(errors: NDArray, block_size: int) -> Compressed:
    """Compress a chunk's errors into the blocks that a store of format 2 holds."""
    repeats, subsets = errors.shape
    block_shape = (repeats, min(block_size, subsets))
    with h5py.File(io.BytesIO(), "w") as memory:
        dataset = memory.create_dataset("errors", data=errors, chunks=block_shape, **FILTERS)
        memory.flush()
        return _pack([block for _, block in read_blocks(dataset, 0, subsets)])


def _pack(stored: list[bytes]) -> Compressed:
    lengths = np.array([len(block) for block in stored], np.int64)
    return np.frombuffer(b"".join(stored), np.uint8), lengths


def decompress(stored: bytes, dtype: np.dtype, block_size: int) -> NDArray:
    """Return the errors in a stored block, with shape (repeats, block_size).

    Several threads can do this at once, which HDF5 does not allow. HDF5's checksum is skipped,
    because zlib checks its own.
    """
    return inflate_planes(stored, dtype).reshape(-1, block_size)


def read_blocks(dataset: h5py.Dataset, start: int, stop: int) -> Iterator[tuple[int, bytes]]:
    """Yield the blocks of the subsets from `start` up to `stop`, still compressed."""
    for first in range(start, stop, dataset.chunks[1]):
        yield first, read_block(dataset, first)


def read_block(dataset: h5py.Dataset, first: int) -> bytes:
    """Return the stored bytes of the block that begins at subset `first`."""
    _, stored = dataset.id.read_direct_chunk((0, first))
    return stored


def write_block(dataset: h5py.Dataset, first: int, stored: bytes | NDArray[np.uint8]) -> None:
    """Write the compressed block that begins at subset `first`."""
    dataset.id.write_direct_chunk((0, first), stored)


def complete_errors(file: h5py.File, path: Path) -> h5py.Dataset:
    """Return a store's `errors` dataset, or raise if any block is missing.

    HDF5 would read a block that was never written as zeros.
    """
    errors = file["errors"]
    written = errors.id.get_num_chunks()
    expected = math.ceil(errors.shape[1] / errors.chunks[1])
    if written != expected:
        raise FeatscapeError(f"{path} is incomplete: it has {written} of {expected} blocks")
    return errors
