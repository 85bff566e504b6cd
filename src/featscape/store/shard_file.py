"""Write and read the compressed chunks of a shard.

The dataset `packed` holds the bytes of all the blocks, end to end. For each chunk, `chunks` has a
row with its start and stop. `lengths` has the length of each block, chunk after chunk. The
attribute `counts` of `packed` is an empty array, which has the type of the error counts.
"""

from collections.abc import Iterable, Iterator

import h5py
import numpy as np
from numpy.typing import NDArray

from featscape.store import blocks
from featscape.store.seal import SealedFile

_BATCH_BYTES = 2**23
# HDF5 makes `packed` longer in steps of this size.
_GROWTH_BYTES = 2**17


def write_chunks(
    file: SealedFile, results: Iterable[tuple[range, blocks.Compressed]], dtype: np.dtype
) -> None:
    """Write compressed chunks to a shard, in batches, so that one writer can serve many ranks."""
    packed = file.create_dataset(
        "packed", (0,), np.uint8, maxshape=(None,), chunks=(_GROWTH_BYTES,)
    )
    chunks, lengths = [], []
    batch: list[NDArray] = []
    batch_bytes = 0
    for chunk, (stored, block_lengths) in results:
        if batch_bytes > _BATCH_BYTES:
            _append(file, packed, batch)
            batch, batch_bytes = [], 0
        chunks.append((chunk.start, chunk.stop))
        lengths.append(block_lengths)
        batch.append(stored)
        batch_bytes += len(stored)
    _append(file, packed, batch)
    file["chunks"] = chunks
    file["lengths"] = np.concatenate(lengths)
    packed.attrs["counts"] = np.zeros(0, dtype)


def _append(file: SealedFile, packed: h5py.Dataset, batch: list[NDArray]) -> None:
    """Add a batch of bytes to the end of `packed`."""
    added, start = np.concatenate(batch), len(packed)
    packed.resize((start + len(added),))
    packed[start:] = added
    file.raise_if_disk_failed()


def read_chunks(
    file: h5py.File, layout: blocks.Layout
) -> list[tuple[range, Iterator[blocks.Block]]]:
    """List a shard's chunks, each with an iterator that reads its blocks when they are needed."""
    chunks = [range(start, stop) for start, stop in file["chunks"][...].tolist()]
    block_counts = [len(chunk[:: layout.block_size]) for chunk in chunks]
    lengths = np.split(file["lengths"][...].ravel(), np.cumsum(block_counts)[:-1])
    packed, offsets = file["packed"], np.cumsum([0, *map(np.sum, lengths)])

    def read(number: int) -> Iterator[blocks.Block]:
        stored = packed[offsets[number] : offsets[number + 1]]
        yield from layout.split_into_blocks(chunks[number], (stored, lengths[number]))

    return [(chunk, read(number)) for number, chunk in enumerate(chunks)]


def count_dtype(file: h5py.File) -> np.dtype:
    """Return the type of the error counts in a shard."""
    return file["packed"].attrs["counts"].dtype
