"""Remove what must not stay in a folder: copies of the table, and paths of the user's machine.

Call these functions only with the folder's lock.
"""

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import featscape
from featscape.core.atomic import PARTIAL_PREFIX, write_text
from featscape.core.errors import FeatscapeError
from featscape.folder.ledger import is_our_log
from featscape.folder.notes import show_left_notes
from featscape.pipeline.home import HOME
from featscape.pipeline.paths import CaseFolder, RunFolder

# These are the names of half-written files, and of the files that report a job's progress.
_PARTIAL = re.compile(re.escape(PARTIAL_PREFIX) + r"([0-9a-f]{8}-.*|progress-(\d+-of-\d+|fitness))")
# This matches the folders of an absolute path, up to the name of its file.
_FOLDERS = re.compile(rb"(?<![\w./])/(?:[^\s/'\"]+/)+")
_ELLIPSIS = b".../"
# Snakemake's files hold one of these if they are from featscape's workflow: the script that starts
# it, the name of a case's rule, or a script's first import. The folder may also serve a workflow of
# the user's, whose files stay.
_OUR_WORKFLOW = re.compile(
    rb"start_snakemake\.py|rule (evaluate|prepare|score|merge|analyse\S*|recommend\S*)/\S+/\S+:"
    rb"|from featscape\.\w+\.job import running"
)
# They do so within their first lines.
_ENOUGH_BYTES = 2**20


def has_plans(run: RunFolder) -> bool:
    """Tell whether a stopped run has left plans, each of which holds a whole table."""
    return any(run.scratch.rglob("*.h5"))


def remove_scratch(run: RunFolder) -> None:
    """Remove the plans and the unfinished outputs, after showing the notes that jobs left there."""
    show_left_notes(run)
    for plan in run.scratch.glob("*/*/plan.h5"):
        _keep_header_beside_shards(plan, run.case(*plan.parts[-3:-1]))
    shutil.rmtree(run.scratch, ignore_errors=True)


def _keep_header_beside_shards(plan: Path, case: CaseFolder) -> None:
    """Save what a plan says of its unmerged shards, which do not say what they were scored on."""
    from featscape.store.files import header_of

    with suppress(FeatscapeError, OSError):
        header = header_of(plan)
        if (case.shards / header["key"]).is_dir():
            write_text(case.header_of_shards(header["key"]), json.dumps(header))


def partial_files(run: RunFolder, more_folders: Iterable[Path] = ()) -> list[Path]:
    """List what killed jobs have left half written, where they score and in `more_folders`."""
    folders = set(more_folders)
    for pattern in ("*/*/", "*/*/folds/*/"):
        for case in map(CaseFolder, run.path.glob(pattern)):
            folders |= {case.path, *case.shards.glob("*/")}
    hidden = [path for folder in folders for path in folder.glob(f"{PARTIAL_PREFIX}*")]
    return sorted(path for path in hidden if _PARTIAL.fullmatch(path.name) and path.is_file())


def remove_partial_files(run: RunFolder, more_folders: Iterable[Path] = ()) -> None:
    """Remove the `partial_files`."""
    for path in partial_files(run, more_folders):
        path.unlink()


def remove_machine_paths(run: RunFolder, data_files: Iterable[Path] = ()) -> None:
    """Cut the paths in the logs down to file names, as in .../table.csv."""
    package = Path(featscape.__file__).parent
    known = [run.path, HOME, package, Path(sys.prefix), Path(sys.base_prefix), Path.home()]
    known += [Path(tempfile.gettempdir()), *(file.parent for file in data_files)]
    # A pattern cannot tell where a path with spaces ends, so the known folders go first.
    prefixes = {os.fsencode(folder.resolve()) + b"/" for folder in known} - {b"//"}
    longest_first = sorted(prefixes, key=len, reverse=True)
    known_folders = re.compile(rb"(?<![\w.])(?:%s)" % b"|".join(map(re.escape, longest_first)))
    for log in run.logs.rglob("*.log"):
        if log.is_file() and not log.is_symlink() and is_our_log(log):
            text = log.read_bytes()
            shortened = _FOLDERS.sub(_ELLIPSIS, known_folders.sub(_ELLIPSIS, text))
            if shortened != text:
                log.write_bytes(shortened)


def remove_working_files(run: RunFolder) -> None:
    """Remove the caches, and the configs and logs of Snakemake, once it has ended.

    All of them name paths of this machine, and none is needed to carry a run on.
    """
    shutil.rmtree(run.cache, ignore_errors=True)
    for pattern in ("config-*.yaml", "now"):
        for path in run.snakemake.glob(pattern):
            path.unlink()
    for pattern in ("log/*.log", "slurm_logs/**/*.log", "scripts/*.py"):
        for path in run.snakemake.glob(pattern):
            with path.open("rb") as file:
                is_ours = _OUR_WORKFLOW.search(file.read(_ENOUGH_BYTES))
            if is_ours:
                path.unlink()
    for folder, _, _ in os.walk(run.snakemake, topdown=False):
        with suppress(OSError):  # it is not empty
            Path(folder).rmdir()
