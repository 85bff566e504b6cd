"""Join shards into one self-contained store."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import h5py
import numpy as np

from featscape.atomic import replacing
from featscape.errors import FeatscapeError
from featscape.sampling.findings import pool
from featscape.store import blocks, files
from featscape.store.samples import read_findings, write_findings
from featscape.store.seal import SealedFile, is_intact, sealed


def shard_fault(path: Path, key: str, shard: int, shards: int) -> str | None:
    """Why the file is not that shard of the job with that key, or None if it is."""
    if not is_intact(path):
        return "is damaged: its checksum does not match"
    try:
        with files.reading(path) as file:
            header = files.read_header(file)
    except FeatscapeError:
        return "is in another format"
    if header.get("key") != key:
        return "was made with other settings or data"
    if (header.get("shard"), header.get("shards")) != (shard, shards):
        return "holds another part of the space"
    return None


def merge_shards(plan: Path, shards: Sequence[Path], store: Path) -> None:
    """The store's bytes do not depend on how the work was divided."""
    if not is_intact(plan):
        raise FeatscapeError(f"{plan} is damaged; run the same command again to redo it")
    if not shards:  # an imported table
        with replacing(store) as partial:
            shutil.copyfile(plan, partial)
        return
    with files.reading(plan) as file:
        header, problem = files.read_header(file), files.read_problem(file)
    for shard, path in enumerate(shards):
        if fault := shard_fault(path, header["key"], shard, len(shards)):
            raise FeatscapeError(f"shard {path} {fault}; run the same command again to redo it")
    with ExitStack() as stack, sealed(store) as file:
        parts = [stack.enter_context(files.reading(path)) for path in shards]
        files.write_header(file, header)
        files.write_problem(file, problem)
        if "sampling" in header:
            _merge_findings(parts, file)
        else:
            _merge_errors(parts, problem.n, file)


def _merge_errors(parts: list[h5py.File], n: int, file: SealedFile) -> None:
    sources = [part["errors"] for part in parts]
    chunks = sorted(
        (start, stop, shard)
        for shard, part in enumerate(parts)
        for start, stop in part["chunks"][...].tolist()
    )
    starts, stops, _ = np.array(chunks).T
    if [*starts, 2**n] != [0, *stops]:
        raise FeatscapeError("the shards do not cover every subset exactly once")
    errors = blocks.create_errors(file, n, len(sources[0]), sources[0].dtype)
    size = errors.chunks[1]
    for start, stop, shard in chunks:
        for first in range(start, stop, size):
            blocks.write_block(errors, first, blocks.read_block(sources[shard], first))
        file.raise_if_disk_failed()


def _merge_findings(parts: list[h5py.File], file: SealedFile) -> None:
    tasks = sorted(((int(name), part[name]) for part in parts for name in part), key=lambda t: t[0])
    if [number for number, _ in tasks] != list(range(len(tasks))):
        raise FeatscapeError("the shards do not cover every sampling task exactly once")
    write_findings(file.create_group("sample"), pool([read_findings(group) for _, group in tasks]))
