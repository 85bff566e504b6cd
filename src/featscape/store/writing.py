"""Write a store. Its bytes depend on the landscape alone, and not on how that was scored."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from numpy.typing import DTypeLike, NDArray

from featscape.core.passes import by_block
from featscape.sampling.findings import Findings
from featscape.store import blocks, files
from featscape.store.header import Header
from featscape.store.reading import StoredErrors, release_store
from featscape.store.sample_group import write_findings
from featscape.store.seal import SealedFile, sealed

# About this many counts are compressed in one step.
_COUNTS_AT_ONCE = 2**22


@contextmanager
def _new_store(path: Path, header: Header) -> Iterator[SealedFile]:
    """Yield a file with this header, which replaces `path` even if a landscape has that open."""
    with sealed(path) as file:
        files.write_header(file, header)
        yield file
        file.raise_if_disk_failed()
        release_store(path)


def write_blocks(
    path: Path, header: Header, dtype: DTypeLike, compressed: Iterable[blocks.Block]
) -> None:
    """Write a store from blocks that are compressed already, and come by rising subset."""
    with _new_store(path, header) as file:
        errors = blocks.create_errors(file, header, dtype)
        for first, stored in compressed:
            blocks.write_block(errors, first, stored)
            file.raise_if_disk_failed()


def write_errors(path: Path, header: Header, errors: NDArray | StoredErrors) -> None:
    """Write a store from errors of shape (repeats, subsets), reading a few blocks at a time."""
    layout, repeats = blocks.layout_of(header), len(errors)
    # Both are powers of two, unless there is only one block, so each step takes whole blocks.
    subsets_at_once = max(layout.block_size, _COUNTS_AT_ONCE >> repeats.bit_length())

    def compress(subsets: slice) -> Iterator[blocks.Block]:
        compressed = layout.compress(errors[:, subsets])
        return layout.split_into_blocks(range(subsets.start, subsets.stop), compressed)

    steps = by_block(compress, layout.subsets, subsets_at_once)
    write_blocks(path, header, errors.dtype, chain.from_iterable(steps))


def write_sample(path: Path, header: Header, findings: Findings) -> None:
    """Write the store of a sampled study."""
    with _new_store(path, header) as file:
        write_findings(file.create_group("sample"), findings)
