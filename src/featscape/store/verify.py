"""Check a store: that its bytes are intact, that no subset is missing, and that its errors hold."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.core.spaces import members_of
from featscape.data.sources import Source, digest_source, load_source
from featscape.leaks.guarding import keep_copies_together
from featscape.scoring.holdout import hold_out, problem_from
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import make_scorer
from featscape.scoring.settings import FIRST_SCORER_VERSION, Settings
from featscape.store import files
from featscape.store.forms import form_of
from featscape.store.header import Header, digest_splits
from featscape.store.seal import is_intact


class CannotRescoreError(Exception):
    """The store may well be right, but what made it is not at hand. The message says why."""


def verify(
    path: Path, samples: int, seed: int | None = None, data: Source | None = None
) -> Iterator[str]:
    """Check a store, and yield a line for each check.

    Args:
        path: The store.
        samples: How many random subsets to score again.
        seed: Decides which those are.
        data: The `path` of the user's file that was scored. If it also has a `target`, it holds
            all the options to read that file, in place of those in the store's header.

    Raises:
        FeatscapeError: At the first check that fails.
    """
    with files.reading(path) as file:
        if not is_intact(path):
            raise FeatscapeError(f"{path} is damaged: its checksum does not match")
        yield "The checksum matches."
        header = files.read_header(file)
        count = form_of(header).errors_in(file, path).shape[1]
        yield f"All {count:,} subsets are there."
        try:
            problem = problem_that_was_scored(file, header, data)
            yield "The table has the digest of the one that was scored."
            _require_same_method(header, problem)
        except CannotRescoreError as reason:
            yield f"Cannot rescore: {reason}."
            return
    places = np.sort(np.random.default_rng(seed).choice(count, min(samples, count), replace=False))
    wrong = wrong_subsets(path, problem, places)
    if len(wrong):
        features = members_of(wrong[:1], problem.n, int(wrong[0]).bit_count())[0]
        example = ", ".join(problem.feature_names[feature] for feature in features)
        raise FeatscapeError(
            f"{path} is wrong for {len(wrong)} of {len(places)} subsets, such as {{{example}}}"
        )
    yield f"{len(places):,} random subsets, rescored one at a time, give the same errors."


def wrong_subsets(path: Path, problem: Problem, places: NDArray[np.int64]) -> NDArray:
    """Score the subsets at some rising places of a store again, and return those that differ."""
    with files.reading(path) as file:
        header = files.read_header(file)
        form = form_of(header)
        errors, subsets = form.errors_in(file, path), form.space_in(file).subsets(places)
        stored = np.column_stack([errors[:, place] for place in places])
    rescored = make_scorer(problem).score(subsets)
    if header.get("pooled"):
        rescored = rescored.sum(axis=0, keepdims=True)
    return subsets[(rescored != stored).any(axis=0)]


def problem_that_was_scored(file: h5py.File, header: Header, data: Source | None) -> Problem:
    """Return the problem that was scored. A store of format 1 holds it, and others name it."""
    if header.get("shuffled") is not None:
        raise CannotRescoreError("its errors were shuffled among the subsets")
    if "data" in file:
        problem = files.load_problem(file)
        if problem.data_digest() != header["data_digest"]:
            raise CannotRescoreError("the table that it holds is not the one that was scored")
        return problem
    source = find_source(header, data)
    try:
        settings = Settings.from_json(header["settings"])
        problem = problem_from(source, load_source(source), settings, holdout=0)
        if header.get("copies"):
            problem = keep_copies_together(problem)
        problem = hold_out(problem, header["holdout"])
    except FeatscapeError as error:
        options = {name: value for name, value in source.items() if name != "path"}
        cause = (
            f"{str(error).rstrip('.')}. It was read with the options that the run had: {options}"
        )
        raise CannotRescoreError(cause) from None
    if problem.data_digest() != header["data_digest"]:
        raise CannotRescoreError(_why_another_table(header, source))
    return problem


def find_source(header: Header, data: Source | None) -> Source:
    """Return where the table is now, with the options to read it."""
    source = header.get("source")
    if source is None:
        raise CannotRescoreError("it does not say which table and rows it was scored on")
    if "path" not in source:
        return source
    if data is None or not Path(data["path"]).is_file():
        where = f", and there is no file {data['path']}" if data else ""
        raise CannotRescoreError(f"a store holds no rows{where}. Give the table as --data")
    return data if "target" in data else source | data


def _why_another_table(header: Header, source: Source) -> str:
    """Say whether it is the file or the reader that has changed since the store was made."""
    table, made_by = source.get("path", "the table"), header["versions"]["featscape"]
    if "path" not in source or digest_source(source) == header.get("source_digest"):
        return (
            f"{table} is unchanged, but this featscape reads it differently from version "
            f"{made_by}, which made the store. `featscape run` scores it again"
        )
    if "source_digest" in header:
        return f"{table} is not the table that was scored: it has changed. Give that as --data"
    return (
        f"either {table} has changed, or this featscape reads it differently from version "
        f"{made_by}, which made the store. Give the original as --data, or run it again"
    )


def _require_same_method(header: Header, problem: Problem) -> None:
    """Refuse to rescore with a scorer or with splits other than those that made the store."""
    settings = problem.settings
    version = header.get("scorer_version", FIRST_SCORER_VERSION)
    if version != problem.scorer_version:
        raise CannotRescoreError(
            f"version {version} of the {settings.model} scorer made it, and this featscape has "
            f"version {problem.scorer_version}, whose errors may differ"
        )
    if "splits_digest" in header and header["splits_digest"] != digest_splits(problem):
        raise CannotRescoreError(
            "these versions of featscape and scikit-learn split the rows differently from those "
            "that made it. `featscape run` scores it again"
        )
