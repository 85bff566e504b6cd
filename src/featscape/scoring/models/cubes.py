"""Describe the subsets that one call of a kernel scores.

They come in groups that share work. Each group fixes some features, and leaves others *free*:

- A *subcube* has every choice of its free features. A subset's number is its free bits.
- A *fan* has one subset for each free feature, which is the fixed ones and that one. These are the
  extensions of a subset in a capped space. Subset i is the one with the i-th free feature.

A subset holds a column if its *code* has all of the column's bits. A fixed column has none.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import inline
from featscape.scoring.losses.fixed_point import CompiledLoss


class Cubes(NamedTuple):
    """One call of a kernel scores these subcubes or fans, each with room for 2**free subsets."""

    keys: NDArray[np.uint64]  # [cube]: what its own split would be drawn from
    columns: NDArray[np.int64]  # [cube, place]: those of its subsets, in the scorer's order
    bits: NDArray[np.int64]  # [cube, place]: that column's bit, or 0 if it is not free
    n_columns: NDArray[np.int64]  # [cube]
    n_subsets: NDArray[np.int64]  # [cube]: 2**free, unless it is a fan with fewer
    are_fans: bool
    free: int  # how many bits a subset's number has
    part: int  # which part of the work to do
    parts: int  # how many parts the work is divided into
    loss: CompiledLoss
    # A kernel writes the test rows' predictions into one of these two, unless it is empty.
    predictions: NDArray[np.int32]  # [row of the table]: its class
    outputs: NDArray[np.float64]  # [row, class]: a probability; or [row, 0]: a score or a value
    stopped: NDArray[np.bool_]  # the thread's stop flag; a kernel returns soon after it is set


def most_prepared_columns(cubes: Cubes, widths: NDArray[np.int64]) -> int:
    """Return the most prepared columns of any subcube, given how many each column becomes."""
    is_listed = np.arange(cubes.columns.shape[1]) < cubes.n_columns[:, np.newaxis]
    return int((widths[cubes.columns] * is_listed).sum(axis=1).max())


@inline
def code_of(cubes: Cubes, subset: int) -> int:
    """Return the code of the subset with a number. Its lowest `free` bits are that number."""
    if cubes.are_fans:
        return (1 << (cubes.free + subset)) | subset
    return subset


@inline
def own_subsets(cubes: Cubes, cube: int) -> tuple[int, int]:
    """Return where this part's subsets begin and end, if workers divide the subsets."""
    n_subsets = cubes.n_subsets[cube]
    return n_subsets * cubes.part // cubes.parts, n_subsets * (cubes.part + 1) // cubes.parts
