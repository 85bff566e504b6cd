"""Check a store: its bytes, that nothing is missing, and that the numbers are right."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.data.sources import load_source
from featscape.sampling.findings import unpack
from featscape.scoring.holdout import problem_from
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import make_scorer
from featscape.scoring.settings import FIRST_SCORER_VERSION, Settings
from featscape.store import blocks, files
from featscape.store.header import Header
from featscape.store.seal import is_intact


class _CannotRescoreError(Exception):
    pass


def verify(
    path: Path, samples: int, seed: int | None = None, data: Path | None = None
) -> Iterator[str]:
    """Yield a line for each check, and raise at the first that fails.

    `data` is the file that was scored, if that was one of the user's.
    """
    with files.reading(path) as file:
        if not is_intact(path):
            raise FeatscapeError(f"{path} is damaged: its checksum does not match")
        yield "The checksum matches."
        header = files.read_header(file)
        sampled = "sampling" in header
        errors = file["sample/errors"] if sampled else blocks.complete_errors(file, path)
        yield f"All {errors.shape[1]:,} subsets are there."
        try:
            problem = _problem(file, header, data)
            yield "The table has the digest of the one that was scored."
            _require_same_scorer(header, problem.settings)
        except _CannotRescoreError as reason:
            yield f"Cannot rescore: {reason}."
            return
        places = _choose(errors, samples, seed)
        subsets = unpack(file["sample/subsets"][places]) if sampled else places
        stored = np.column_stack([errors[:, place] for place in places])
    wrong = (make_scorer(problem).score(subsets) != stored).any(axis=0)
    if wrong.any():
        raise FeatscapeError(
            f"{path} is wrong for {wrong.sum()} of {len(subsets)} subsets, "
            f"such as {subsets[wrong][0]}"
        )
    yield f"{len(subsets):,} random subsets, rescored one at a time, give the same errors."


def _problem(file: h5py.File, header: Header, data: Path | None) -> Problem:
    if "data" in file:
        problem = files.read_problem(file)
    elif (source := header.get("source")) is None:
        raise _CannotRescoreError("it does not say which table and rows it was scored on")
    else:
        if "path" in source:
            if data is None or not data.is_file():
                where = f", and there is no file {data}" if data else ""
                raise _CannotRescoreError(f"a store holds no rows{where}. Give the table as --data")
            source = source | {"path": str(data)}
        try:
            settings = Settings.from_json(header["settings"])
            problem = problem_from(source, load_source(source), settings, header["holdout"])
        except FeatscapeError as error:
            raise _CannotRescoreError(str(error).rstrip(".")) from None
    if problem.data_digest() != header["data_digest"]:
        raise _CannotRescoreError(
            f"the digest of {data or 'the table'} is not that of the one that was scored, so it "
            "has changed. Give the original as --data"
        )
    return problem


def _require_same_scorer(header: Header, settings: Settings) -> None:
    version = header.get("scorer_version", FIRST_SCORER_VERSION)
    if version != settings.scorer_version:
        raise _CannotRescoreError(
            f"version {version} of the {settings.model} scorer made it, and this featscape has "
            f"version {settings.scorer_version}, whose errors may differ"
        )


def _choose(errors: h5py.Dataset, samples: int, seed: int | None) -> NDArray[np.int64]:
    count = errors.shape[1]
    return np.sort(np.random.default_rng(seed).choice(count, min(samples, count), replace=False))
