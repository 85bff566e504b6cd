"""The `errors` dataset. Ranks compress its blocks, so the writer and the merge only copy bytes."""

import io

import h5py
import numpy as np
from numpy.typing import DTypeLike, NDArray

from featscape.store.files import FILTERS
from featscape.store.partition import block_bits

Block = tuple[int, bytes]  # its first subset, and its bytes as HDF5 stores them


def create_errors(file: h5py.File, n: int, repeats: int, dtype: DTypeLike) -> h5py.Dataset:
    block = (repeats, 2 ** block_bits(n, repeats))
    return file.create_dataset("errors", (repeats, 2**n), dtype, chunks=block, **FILTERS)


def compress(errors: NDArray, first: int, n: int) -> list[Block]:
    """The blocks of a chunk that starts at subset `first`."""
    size = 2 ** block_bits(n, len(errors))
    with h5py.File(io.BytesIO(), "w") as memory:
        dataset = memory.create_dataset(
            "errors", data=errors, chunks=(len(errors), size), **FILTERS
        )
        memory.flush()
        return [(first + at, read_block(dataset, at)) for at in range(0, errors.shape[1], size)]


def read_block(dataset: h5py.Dataset, first: int) -> bytes:
    return dataset.id.read_direct_chunk((0, first))[1]


def write_block(dataset: h5py.Dataset, first: int, compressed: bytes) -> None:
    dataset.id.write_direct_chunk((0, first), compressed)


def count_blocks(dataset: h5py.Dataset) -> tuple[int, int]:
    """How many are written, and how many there should be. HDF5 reads the others as zeros."""
    return dataset.id.get_num_chunks(), dataset.shape[1] // dataset.chunks[1]


def read_totals(dataset: h5py.Dataset, denominator: int) -> NDArray:
    """Errors pooled over the repeats, without holding all the repeats in memory."""
    totals = np.empty(dataset.shape[1], np.min_scalar_type(denominator))
    step = 64 * dataset.chunks[1]
    for first in range(0, len(totals), step):
        dataset[:, first : first + step].sum(0, totals.dtype, out=totals[first : first + step])
    return totals
