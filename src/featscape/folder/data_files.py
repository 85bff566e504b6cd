"""Remember which data file each store was scored on, so that `verify` and `predict` can find it.

A results folder may be published, so it must not say where things are on its author's machine.
It records a file that lies in or beside it by a relative path, and any other by its name alone.
The whole path goes in the user's own state folder.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs

from featscape.core.atomic import write_text
from featscape.data.sources import Source
from featscape.pipeline.cases import Case
from featscape.pipeline.paths import RunFolder


def remember_data_files(run: RunFolder, cases: Iterable[Case] = ()) -> None:
    """Record the path of each case's data file, and the options to read it, under its key.

    What the folder has recorded before is written again in the same way.
    """
    sources = _recorded_in(run)
    for case in cases:
        if "path" in case.source:
            sources |= dict.fromkeys(_names_of_records(case.folder.store, case.key), case.source)
    out, publishable = run.path.resolve(), {}
    for key, source in sources.items():
        file = Path(source["path"])
        if file.is_file():
            with suppress(OSError):  # the home may be read-only
                write_text(_users_record(key), json.dumps(source))
        is_nearby = file.is_relative_to(out) or file.parent == out.parent
        publishable[key] = source | {"path": os.path.relpath(file, out) if is_nearby else file.name}
    write_text(run.data_files, json.dumps(publishable))


def find_table_of(store: Path, moved_to: Path | None = None) -> Source | None:
    """Return where a store's table is, with the options to read it if they are known to hold."""
    from featscape.store.files import header_of

    source = find_data_file(store, header_of(store).get("key", ""))
    if moved_to is None:
        return source
    # The recorded options to read it are for a file of the recorded format.
    if source is None or Path(source["path"]).suffix != moved_to.suffix:
        source = {}
    return source | {"path": str(moved_to)}


def find_data_file(store: Path, key: str) -> Source | None:
    """Return the path and the options that a run recorded for a store with this key."""
    found = []
    for name in _names_of_records(store, key):
        for folder in store.absolute().parents:
            if source := _recorded_in(RunFolder(folder)).get(name):
                found.append(source)
        with suppress(OSError, ValueError):
            found.append(json.loads(_users_record(name).read_bytes()))
    for source in found:
        if (file := Path(source["path"])).is_file():
            # A run into another folder may since have read the same file with other options.
            is_same_file = file.name == Path(found[0]["path"]).name
            return found[0] | {"path": source["path"]} if is_same_file else source
    return next(iter(found), None)


def _names_of_records(store: Path, key: str) -> list[str]:
    """List the names under which a store's table is recorded, the most exact first.

    Two datasets have one key if their tables are coded alike, even if they are read differently.
    """
    return [f"{key}-{store.absolute().parent.name}", key]


def _users_record(key: str) -> Path:
    return platformdirs.user_state_path("featscape") / "data-files" / f"{key}.json"


def _recorded_in(run: RunFolder) -> dict[str, Source]:
    """Read a folder's record, with its paths made absolute. An entry may be a bare path."""
    if not run.data_files.is_file():
        return {}
    sources = {}
    for key, entry in json.loads(run.data_files.read_bytes()).items():
        source = entry if isinstance(entry, dict) else {"path": entry}
        sources[key] = source | {"path": os.path.normpath(run.path.resolve() / source["path"])}
    return sources
