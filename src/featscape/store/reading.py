"""A store's errors as an array that is read a block at a time, when it is asked for."""

import weakref
import zlib
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featscape.store import blocks, files

# A store this small is read at once, and its file closed.
_SMALL_BYTES = 2**24
# The blocks that look-ups have read last are kept, up to this size.
_KEPT_BYTES = 2**28


def read_errors(path: Path) -> Any:
    errors = StoredErrors(path)
    return errors if errors.nbytes > _SMALL_BYTES else errors[:, :]


class StoredErrors:
    """Takes `[:, subsets]`, with a slice, an index or an array. Several threads may read.

    The file stays open, so a run may move it meanwhile.
    """

    def __init__(self, path: Path) -> None:
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        dataset = blocks.complete_errors(stack.enter_context(files.reading(path)), path)
        self.shape, self.dtype, self.nbytes = dataset.shape, dataset.dtype, dataset.nbytes
        self._size = size = dataset.chunks[1]

        def read(number: int) -> NDArray:
            try:
                return blocks.expand(blocks.read_block(dataset, number * size), dataset.dtype, size)
            except (zlib.error, OSError, RuntimeError) as error:
                raise files.DamagedFileError(f"{path} is damaged: {error}") from error

        self._read = read
        self._kept = lru_cache(max(1, _KEPT_BYTES * self.shape[1] // self.nbytes // size))(read)

    def __len__(self) -> int:
        return self.shape[0]

    def __reduce__(self) -> tuple:
        return np.asarray, (self[:, :],)

    def __getitem__(self, key: tuple[slice, Any]) -> NDArray:
        (repeats, subsets), size = key, self._size
        if isinstance(subsets, slice):
            start, stop, _ = subsets.indices(self.shape[1])
            found = np.empty((len(self), stop - start), self.dtype)
            for first in range(start - start % size, stop, size):
                part = self._read(first // size)[:, max(start - first, 0) : stop - first]
                found[:, max(first - start, 0) :][:, : part.shape[1]] = part
            return found[repeats]
        if isinstance(subsets, int):
            return self._kept(subsets // size)[repeats, subsets % size]
        flat = np.ravel(subsets)
        found, order = np.empty((len(self), len(flat)), self.dtype), np.argsort(flat)
        for places in np.split(order, np.flatnonzero(np.diff(flat[order] // size)) + 1):
            if len(places):
                found[:, places] = self._kept(int(flat[places[0]]) // size)[:, flat[places] % size]
        return found.reshape(len(self), *np.shape(subsets))[repeats]
