"""Write and read what a store holds, with a class for each of its two forms.

A cube and a capped space are stored as a table of errors by id. A sample is stored as its findings.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from featscape.core.errors import FeatscapeError
from featscape.core.spaces import Listed, Space, space_of
from featscape.sampling.findings import Findings, join_findings, unpack
from featscape.store import blocks
from featscape.store.header import Header
from featscape.store.sample_group import read_findings, write_findings
from featscape.store.seal import SealedFile
from featscape.store.shard_file import count_dtype, read_chunks, write_chunks
from featscape.store.writing import write_blocks, write_errors, write_sample


class TableForm:
    """This form has a dataset `errors`, in blocks. Its shards hold compressed chunks."""

    def __init__(self, header: Header) -> None:
        self._header = header

    def write(self, path: Path, errors: Any) -> None:
        """Write a store from its errors."""
        write_errors(path, self._header, errors)

    def write_shard(self, file: SealedFile, results: Iterable, dtype: np.dtype) -> None:
        """Write each chunk's compressed errors, which are of type `dtype`."""
        write_chunks(file, results, dtype)

    def merge(self, path: Path, shards: list[h5py.File]) -> None:
        """Write a store from shards, if they cover the space exactly."""
        write_blocks(path, self._header, count_dtype(shards[0]), self._blocks_in_order(shards))

    def errors_in(self, file: h5py.File, path: Path) -> h5py.Dataset:
        """Return a store's errors by [repeat, id], or raise if any are missing."""
        return blocks.complete_errors(file, path)

    def space_in(self, file: h5py.File) -> Space:
        """Return the subsets that a store holds."""
        return space_of(len(self._header["feature_names"]), self._header.get("max_size"))

    def _blocks_in_order(self, shards: list[h5py.File]) -> Iterator[blocks.Block]:
        layout = blocks.layout_of(self._header)
        chunks = [pair for file in shards for pair in read_chunks(file, layout)]
        chunks.sort(key=lambda pair: pair[0].start)
        starts = [chunk.start for chunk, _ in chunks]
        stops = [chunk.stop for chunk, _ in chunks]
        # Each chunk must start where the one before it stops.
        if [*starts, layout.subsets] != [0, *stops]:
            raise FeatscapeError("the shards do not cover every subset exactly once")
        for _, chunk_blocks in chunks:
            yield from chunk_blocks


class SampleForm:
    """This form has a group `sample`. Its shards have a group for each task, named by number."""

    def __init__(self, header: Header) -> None:
        self._header = header

    def write(self, path: Path, findings: Any) -> None:
        """Write a store from its findings."""
        write_sample(path, self._header, findings)

    def write_shard(self, file: SealedFile, results: Iterable, dtype: np.dtype) -> None:
        """Write each task's findings, whose arrays have their own types."""
        for task, findings in results:
            write_findings(file.create_group(str(task)), Findings(*findings))
            file.raise_if_disk_failed()

    def merge(self, path: Path, shards: list[h5py.File]) -> None:
        """Write a store from shards, if they hold each task exactly once."""
        tasks = [(int(name), file[name]) for file in shards for name in file]
        tasks.sort(key=lambda task: task[0])
        if [number for number, _ in tasks] != list(range(len(tasks))):
            raise FeatscapeError("the shards do not cover every sampling task exactly once")
        self.write(path, join_findings([read_findings(group) for _, group in tasks]))

    def errors_in(self, file: h5py.File, path: Path) -> h5py.Dataset:
        """Return a store's errors by [repeat, id]."""
        return file["sample/errors"]

    def space_in(self, file: h5py.File) -> Space:
        """Return the subsets that a store holds."""
        return Listed(len(self._header["feature_names"]), unpack(file["sample/subsets"][...]))


def form_of(header: Header) -> TableForm | SampleForm:
    """Return the form of the store that has this header."""
    return SampleForm(header) if "sampling" in header else TableForm(header)
