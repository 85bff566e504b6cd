"""Write a store. Its bytes depend on the landscape alone, and not on how that was scored."""

from collections.abc import Iterable
from pathlib import Path

from numpy.typing import DTypeLike, NDArray

from featscape.sampling.findings import Findings
from featscape.store import blocks, files
from featscape.store.findings import read_findings, write_findings
from featscape.store.header import Header
from featscape.store.seal import sealed


def write_blocks(
    path: Path, header: Header, dtype: DTypeLike, compressed: Iterable[blocks.Block]
) -> None:
    with sealed(path) as file:
        files.write_header(file, header)
        errors = blocks.create_errors(file, len(header["feature_names"]), header["repeats"], dtype)
        for block in compressed:
            blocks.write_block(errors, *block)
            file.raise_if_disk_failed()


def write_errors(path: Path, header: Header, errors: NDArray) -> None:
    compressed = blocks.compress(errors, len(header["feature_names"]))
    write_blocks(path, header, errors.dtype, blocks.placed(range(errors.shape[1]), compressed))


def write_sample(path: Path, header: Header, findings: Findings) -> None:
    with sealed(path) as file:
        files.write_header(file, header)
        write_findings(file.create_group("sample"), findings)


def upgrade(path: Path, header: Header) -> None:
    """Write a store of format 1 again, with the same errors and without the table."""
    with files.reading(path) as old:
        header = header | {"versions": files.read_header(old)["versions"]}
        if "sampling" in header:
            write_sample(path, header, read_findings(old["sample"]))
        else:
            errors = blocks.complete_errors(old, path)
            write_blocks(path, header, errors.dtype, blocks.read_blocks(errors, 0, errors.shape[1]))
