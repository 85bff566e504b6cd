"""Get a folder ready for a real run. All is checked first, and only then does anything move."""

import atexit
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from featscape.core.errors import FeatscapeError
from featscape.data.phrases import listed
from featscape.folder.carrying_on import record_inherited_keys
from featscape.folder.data_files import remember_data_files
from featscape.folder.inventory import Scored
from featscape.folder.ledger import Ledger
from featscape.folder.lock import locked
from featscape.folder.notes import note
from featscape.folder.previous import Previous, move
from featscape.folder.tidying import remove_partial_files, remove_scratch
from featscape.pipeline.cases import Case, Run

_held_until_exit = ExitStack()
atexit.register(_held_until_exit.close)


def start(run: Run, scored: Mapping[str, Scored], ledger: Ledger, paths: Sequence[Path]) -> None:
    """Lock the folder for the rest of this process, check it, and make room for the run.

    Args:
        run: The run that is about to start.
        scored: What is scored already, by the names of the cases and folds.
        ledger: The folder's ledger.
        paths: The outputs and the logs of all the jobs that are about to run.

    Raises:
        FeatscapeError: If the run would harm a file that it did not make. Nothing has moved then.
    """
    _held_until_exit.enter_context(locked(run.folder))
    replacing = [case for case in run.cases if scored[case.name].replaces]
    _refuse_to_lose_data_files(run, replacing, paths)
    _refuse_foreign_files(run, scored, ledger, paths)
    for case in replacing:
        if not (case.is_imported or scored[case.name].files):
            _try_scoring(case)

    ledger.join_parts()
    record_inherited_keys(run)
    remember_data_files(run.folder, run.cases)
    remove_scratch(run.folder)
    run.folder.status.unlink(missing_ok=True)
    _make_room(run, scored, ledger)
    remove_partial_files(run.folder, {path.parent for path in paths})


def _refuse_to_lose_data_files(run: Run, replacing: list[Case], paths: Sequence[Path]) -> None:
    """Refuse a run that would write over one of its own inputs, or move one to `previous`."""
    overwritten = {path.resolve() for path in paths if path.exists()}
    for file in run.data_files:
        if file in overwritten:
            raise FeatscapeError(f"the run would write over its input {file}; choose another --out")
        for case in replacing:
            if file.is_relative_to(case.folder.path.resolve()):
                raise FeatscapeError(
                    f"{file} lies in the folder of {case.name}, which must move to previous/; "
                    "move the file out, or choose another --out"
                )


def _refuse_foreign_files(
    run: Run, scored: Mapping[str, Scored], ledger: Ledger, paths: Sequence[Path]
) -> None:
    """Refuse a run that would write over a file that no run made, or that was edited since."""
    # Stores and shards carry seals in place of entries in the ledger. `scored` has judged those.
    sealed = {path for case in run.scored_cases for path in (case.folder.store, *case.shard_files)}
    foreign = []
    for path in paths:
        if path in sealed or path.is_relative_to(run.folder.scratch):
            continue
        file = _file_that_will_be_at(path, run, scored)
        if file is not None and os.path.lexists(file) and not ledger.is_ours(path, file):
            foreign.append(file)
    folders = {folder for path in paths for folder in path.parents}
    foreign += sorted(each for each in folders if os.path.lexists(each) and not each.is_dir())
    if foreign:
        raise FeatscapeError(
            "the run would write over what featscape did not make, or what was edited since: "
            f"{listed([path.absolute() for path in foreign])}. Move it, or choose another --out"
        )


def _file_that_will_be_at(path: Path, run: Run, scored: Mapping[str, Scored]) -> Path | None:
    """Return where the file lies now that will have this path once the cases have moved."""
    parts = path.relative_to(run.folder.path).parts
    found = scored.get("/".join(parts[:2]))
    if found is None:  # it is in no case's folder
        return path
    if found.earlier:
        return found.earlier.joinpath(*parts[2:])
    return None if found.replaces else path


def _try_scoring(case: Case) -> None:
    """Score one subset, so that settings that cannot work fail before old results have moved."""
    from featscape.pipeline.problems import read_problem
    from featscape.scoring.scorer import make_scorer
    from featscape.selection.effort import auto_nesting
    from featscape.selection.outer_folds import try_folds

    try:
        problem, _ = read_problem(case)
        make_scorer(problem).score(np.array([2**case.scope.max_size - 1], object), range(1))
        if case.recommends:
            try_folds(problem, auto_nesting(problem) if case.chooses_model else case.nesting)
    except FeatscapeError as error:
        raise FeatscapeError(f"{case.name}: {error}") from None


def _make_room(run: Run, scored: Mapping[str, Scored], ledger: Ledger) -> None:
    """Move replaced and damaged results to `previous`, and fetch back those that serve again."""
    previous = Previous(run.folder)
    if any(scored[case.name].replaces for case in run.cases):
        # These would speak of results that are gone until the run has ended.
        for page in (run.folder.summary, run.folder.report):
            if ledger.is_ours(page):
                previous.keep(page)
    for case in run.cases:
        _swap_folder(case, scored[case.name], previous)
    for case in run.scored_cases:
        for path, fault in scored[case.name].faulty.items():
            if path.exists():
                note(f"{path} {fault}; it has moved to {previous.keep(path).absolute()}")


def _swap_folder(case: Case, scored: Scored, previous: Previous) -> None:
    """Move a case's folder away if it holds other results, and fetch its own back if it has any."""
    folder = case.folder.path
    if scored.replaces:
        kept = previous.keep(folder)
        note(f"the earlier results of {case.name} have moved to {kept.absolute()}")
        if scored.files and not scored.earlier:  # some of its own shards lay among them
            shards = scored.files[0].parent
            move(kept / shards.relative_to(folder), shards)
    if scored.earlier:
        move(scored.earlier, folder)
        note(
            f"{case.name} was scored this way before, and is back from {scored.earlier.absolute()}"
        )
