"""Join shards into one self-contained store."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from featscape.core.errors import FeatscapeError
from featscape.store import files
from featscape.store.forms import form_of
from featscape.store.seal import is_intact

DAMAGED = "is damaged, or was edited: its checksum does not match"
_OTHER_FORMAT = "is in another format"


def shard_fault(path: Path, key: str, shard: int, shards: int) -> str | None:
    """Say why a file is not the given shard of the case with this key, or return None if it is."""
    if not is_intact(path):
        return DAMAGED
    try:
        with files.reading(path) as file:
            if file.attrs["format_version"] != files.COUNTS_FORMAT:
                return _OTHER_FORMAT
            header = files.read_header(file)
    except FeatscapeError:
        return _OTHER_FORMAT
    if header.get("key") != key:
        return "was made with other settings or data"
    if (header.get("shard"), header.get("shards")) != (shard, shards):
        return "holds another part of the space"
    return None


def merge_shards(plan: Path, shards: Sequence[Path], store: Path) -> None:
    """Write the store of a plan from all its shards, which are given in order.

    Raises:
        FeatscapeError: A shard is damaged or belongs to another case, or some work is missing.
    """
    header = files.header_of(plan)
    for shard, path in enumerate(shards):
        if fault := shard_fault(path, header["key"], shard, len(shards)):
            raise FeatscapeError(f"shard {path} {fault}; run the same command again to redo it")
    with ExitStack() as stack:
        shard_files = [stack.enter_context(files.reading(path)) for path in shards]
        form_of(header).merge(store, shard_files)
