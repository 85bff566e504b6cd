"""Keep a run's folder true: one run at a time, and no file that is not what its name says."""

import json
import shutil
import sys
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from featscape import layout
from featscape.atomic import PARTIAL_PREFIX, write_text
from featscape.errors import FeatscapeError
from featscape.layout import RunFolder
from featscape.run.case import Case
from featscape.run.planning import Run
from featscape.run.processes import end_with_parent
from featscape.run.sources import load_source, pose_source
from featscape.store import files
from featscape.store.merge import shard_fault
from featscape.store.seal import is_intact

_held_until_exit = ExitStack()


def lock(folder: RunFolder) -> FileLock:
    """The system frees this lock when its process dies, so it never needs unlocking by hand."""
    folder.private.mkdir(parents=True, exist_ok=True)
    held = FileLock(folder.private / "lock", thread_local=False)
    try:
        held.acquire(timeout=1)
    except Timeout:
        raise FeatscapeError(
            f"another run is using {folder.path.resolve()}; wait for it, or choose another --out"
        ) from None
    return held


def _refuse_foreign(folder: RunFolder) -> None:
    """A run replaces these files, so they must be an earlier run's."""
    if folder.cases.exists() or _is_manifest(folder.manifest):
        return
    for path in (folder.manifest, folder.summary, folder.report):
        if path.exists():
            raise FeatscapeError(
                f"{path} was not made by featscape; move it, or choose another --out"
            )


def _is_manifest(path: Path) -> bool:
    try:
        return {"config", "cases", "epsilons"} <= set(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return False


def inspect(run: Run) -> tuple[list[Path], list[Path]]:
    """Set bad files aside. List the plans and shards that the run needs, and outdated stores."""
    _refuse_foreign(run.folder)
    wanted, outdated = [], []
    for case in run.cases.values():
        store, plan = run.folder_of(case).store, run.plan_file(case)
        key = _stored_key(store) if store.exists() else None
        if store.exists() and key is None:
            _set_aside(store, "is damaged: its checksum does not match")
        elif key not in (None, case.key) and plan.exists():
            _set_aside(store, "was made with other settings or data")
        if plan.exists() and not is_intact(plan):
            _set_aside(plan, "is damaged: its checksum does not match")
        for number, shard in enumerate(run.shard_files(case)):
            if shard.exists() and (fault := shard_fault(shard, case.key, number, case.shards)):
                _set_aside(shard, fault)
            if key != case.key or _aside(shard).exists():
                wanted.append(shard)
        if key != case.key:
            wanted.append(plan)
        if key != case.key and store.exists():
            outdated.append(store)
    # A missing input does not outdate a target that exists. A newer one does.
    if run.folder.path.is_dir():
        missing = [stamp for stamp in run.stamps.values() if not stamp.exists()]
        for stamp in [*missing, run.folder.changed] if outdated else missing:
            write_text(stamp, "")
    return wanted, outdated


def begin(run: Run) -> None:
    """Take the lock, clear away what other settings left, and tell the jobs what to do."""
    end_with_parent()
    _held_until_exit.callback(lock(run.folder).release)
    outdated = [case for case in run.cases.values() if not _is_current(run, case)]
    for case in outdated:
        if run.folder_of(case).store.exists() and not case.is_imported:
            _try_out(case)
    for case in outdated:
        _remove_results(run, case)
    for case in run.cases.values():
        for partial in run.folder_of(case).path.rglob(f"{PARTIAL_PREFIX}*"):
            partial.unlink(missing_ok=True)
    for stamp in set(run.folder.private.glob("*.stamp")) - set(run.stamps.values()):
        stamp.unlink()
    write_text(run.folder.manifest, json.dumps(run.manifest, indent=1))
    write_text(run.folder.cases, json.dumps({name: asdict(c) for name, c in run.cases.items()}))


def _try_out(case: Case) -> None:
    """Settings that cannot work must fail before the results that they would replace are gone."""
    from featscape.scoring.holdout import hold_out
    from featscape.scoring.scorer import make_scorer

    try:
        problem = pose_source(case.source, load_source(case.source), case.scoring)
        scorer = make_scorer(hold_out(problem, case.holdout))
        scorer.score(np.array([2**case.n - 1], object), range(1))
    except FeatscapeError as error:
        raise FeatscapeError(f"{case.name}: {error}") from None


def _stored_key(store: Path) -> str | None:
    """None if the store is damaged. One in an unknown format is refused, and left as it is."""
    try:
        with files.reading(store) as file:
            key = files.read_header(file)["key"]
    except files.DamagedFileError:
        return None
    return key if is_intact(store) else None


def _is_current(run: Run, case: Case) -> bool:
    if not (store := run.folder_of(case).store).exists():
        return False
    with files.reading(store) as file:
        return files.read_header(file)["key"] == case.key


def _aside(path: Path) -> Path:
    return path.with_suffix(".bad")


def _set_aside(path: Path, fault: str) -> None:
    print(f"warning: {path} {fault}; it will be redone", file=sys.stderr)
    path.replace(_aside(path))


def _remove_results(run: Run, case: Case) -> None:
    """The old shards stay until new ones are merged, so a slip in the config costs no scoring."""
    folder = run.folder_of(case)
    for made in [*folder.path.glob(folder.at("*").name), folder.insights]:
        shutil.rmtree(made, ignore_errors=True)
    compared = [
        path for name in layout.COMPARISON_FIGURES for path in folder.path.glob(f"{name}.*")
    ]
    tables = [
        folder.about,
        folder.honest,
        folder.noise,
        folder.estimates,
        folder.page,
    ]
    for made in [folder.store, *compared, *tables, run.folder.summary, run.folder.report]:
        made.unlink(missing_ok=True)
