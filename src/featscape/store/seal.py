"""HDF5 files that appear whole or not at all, and carry a checksum of every byte.

The checksum sits in HDF5's user block, which other readers skip. It is checked without HDF5,
which may crash or hang on a damaged file.
"""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from featscape.core.atomic import replacing

_USER_BLOCK = 512
_MARK = b"featscape sha256 "


class _Disk(io.BufferedRandom):
    """Holds a failed write back, since HDF5 cannot even close a file once one has failed."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        unwritten = memoryview(data).cast("B")
        start, size = self.tell(), len(unwritten)
        try:
            while unwritten and not self.failure:
                unwritten = unwritten[
                    os.pwrite(self.fileno(), unwritten, start + size - len(unwritten)) :
                ]
        except OSError as error:
            self.failure = error
        self.seek(start + size)
        return size

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.failure else super().truncate(size)


class SealedFile(h5py.File):
    def __init__(self, disk: _Disk) -> None:
        super().__init__(disk, "w", libver=("v110", "v110"), userblock_size=_USER_BLOCK)
        self._disk = disk

    def raise_if_disk_failed(self) -> None:
        if self._disk.failure:
            raise self._disk.failure


@contextmanager
def sealed(path: Path) -> Iterator[SealedFile]:
    with replacing(path) as partial, _Disk(io.FileIO(partial, "w+"), 1) as disk:
        try:
            with SealedFile(disk) as file:
                yield file
        finally:
            if disk.failure:
                raise OSError(disk.failure.errno, disk.failure.strerror, str(path))
        with partial.open("r+b") as finished:
            seal = _seal_of(finished)
            finished.seek(0)
            finished.write(seal)
            finished.flush()
            os.fsync(finished.fileno())


def has_seal(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MARK)) == _MARK


def is_intact(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(_USER_BLOCK) == _seal_of(file)


def _seal_of(file: io.BufferedIOBase) -> bytes:
    file.seek(_USER_BLOCK)
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    return (_MARK + f"{digest}\n".encode()).ljust(_USER_BLOCK, b"\0")
