"""Check a store: its bytes, that nothing is missing, and that the numbers are right."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from featscape.errors import FeatscapeError
from featscape.sampling.findings import unpack
from featscape.scoring.scorer import make_scorer
from featscape.store import blocks, files
from featscape.store.seal import is_intact


def verify(path: Path, samples: int, seed: int | None = None) -> Iterator[str]:
    """Yield a line for each check that passes, and raise at the first that fails."""
    with files.reading(path) as file:
        if not is_intact(path):
            raise FeatscapeError(f"{path} is damaged: its checksum does not match")
        yield "The checksum matches."
        header = files.read_header(file)
        errors = file["sample/errors" if "sampling" in header else "errors"]
        if "sampling" not in header:
            written, expected = blocks.count_blocks(errors)
            if written != expected:
                raise FeatscapeError(f"{path} is incomplete: {written} of {expected} blocks")
        yield f"All {errors.shape[1]:,} subsets are there."
        if "data" not in file:
            yield "It was imported from a table, so there is nothing to rescore."
            return
        problem = files.read_problem(file)
        if problem.data_digest() != header["data_digest"]:
            raise FeatscapeError(f"{path} holds other data than it was scored on")
        places = _choose(errors, samples, seed)
        subsets = unpack(file["sample/subsets"][places]) if "sampling" in header else places
        stored = np.column_stack([errors[:, place] for place in places])
    wrong = (make_scorer(problem).score(subsets) != stored).any(axis=0)
    if wrong.any():
        raise FeatscapeError(
            f"{path} is wrong for {wrong.sum()} of {len(subsets)} subsets, "
            f"such as {subsets[wrong][0]}"
        )
    yield f"{len(subsets):,} random subsets, rescored one at a time, give the same errors."


def _choose(errors: h5py.Dataset, samples: int, seed: int | None) -> NDArray[np.int64]:
    count = errors.shape[1]
    return np.sort(np.random.default_rng(seed).choice(count, min(samples, count), replace=False))
