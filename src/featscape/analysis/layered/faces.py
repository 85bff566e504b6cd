"""Pass values between subsets and their faces, in time that follows their size and not n.

A *run* of consecutive ids shares all but its last feature. The face without that feature is the
same for the whole run, and the ids of each other face are consecutive too. So only the first subset
of a run is taken apart, and the loops over the rest are simple enough for vector instructions.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.combinations import unrank
from featscape.core.compiling import inline, kernel
from featscape.core.spaces import UpToSize

# This is the count of a neighbour that does not exist. A few times as much still fits 64 bits.
NO_COUNT = 2**60


class Runs(NamedTuple):
    """Runs divide an array of ids into stretches that share all but their last feature.

    Attributes:
        bounds: Where each run starts in the array, and after those the array's length.
        sizes: How many features the subsets of each run have.
        faces: The faces of each run's first subset, from the one without its first feature on.
    """

    bounds: NDArray[np.int64]
    sizes: NDArray[np.int64]
    faces: NDArray[np.int64]


def find_runs(space: UpToSize, ids: NDArray[np.int64]) -> Runs:
    """Divide some distinct ids, in rising order, into runs."""
    bounds, sizes = np.empty((2, len(ids) + 1), np.int64)
    faces = np.empty((len(ids), space.max_size), np.int64)
    features = np.empty(space.max_size, np.int64)
    count = _find_runs(space.binomials, space.starts, ids, features, bounds, sizes, faces)
    return Runs(bounds[: count + 1], sizes[:count], faces[:count])


@kernel
def _find_runs(
    binomials: NDArray,
    starts: NDArray,
    ids: NDArray,
    features: NDArray,
    bounds: NDArray,
    sizes: NDArray,
    faces: NDArray,
) -> int:
    """Fill in the arrays of `Runs`, and return the number of runs.

    The feature at a place adds C(its bit, size - place) to an id. In a face, each feature before
    the dropped one adds C(its bit, size - place - 1), and each one after it adds what it did.
    """
    n = binomials.shape[1] - 1
    run = first = 0
    while first < len(ids):
        size = unrank(binomials, starts, ids[first], features)
        before, after = 0, ids[first] - starts[size]
        for place in range(size):
            bit = n - 1 - features[place]
            after -= binomials[size - place, bit]
            faces[run, place] = starts[size - 1] + before + after
            before += binomials[size - place - 1, bit]
        # The last feature moves left until it meets the one before it.
        length = 1
        if size > 0:
            length = features[size - 1] - (features[size - 2] if size > 1 else -1)
        length = min(length, len(ids) - first)
        if ids[first + length - 1] != ids[first] + length - 1:  # the ids have a gap
            length = 1
        bounds[run], sizes[run] = first, size
        run += 1
        first += length
    bounds[run] = first
    return run


@inline
def face_of(faces: NDArray, run: int, size: int, place: int, offset: int) -> np.uint64:
    """Return the face that lacks the feature at `place`, of the subset `offset` into a run."""
    return np.uint64(faces[run, place] + (offset if place < size - 1 else 0))


def lowest_of_faces(runs: Runs, values: NDArray[np.int64]) -> tuple[NDArray, NDArray]:
    """Return each subset's lowest value among its faces, and that face.

    Of equal faces, the one without the leftmost feature wins. The empty subset gets `NO_COUNT`.
    """
    lowest, face = np.empty((2, runs.bounds[-1]), np.int64)
    _find_lowest(*runs, values, lowest, face)
    return lowest, face


@kernel
def _find_lowest(
    bounds: NDArray,
    sizes: NDArray,
    faces: NDArray,
    values: NDArray,
    lowest: NDArray,
    lowest_face: NDArray,
) -> None:
    """Set lowest[s] to the minimum of values[f] over the faces f of s."""
    for run in range(len(sizes)):
        start, size = bounds[run], sizes[run]
        length = bounds[run + 1] - start
        shared_face = faces[run, size - 1] if size > 0 else 0
        shared_value = values[shared_face] if size > 0 else NO_COUNT
        for offset in range(length):
            lowest[np.uint64(start + offset)] = shared_value
            lowest_face[np.uint64(start + offset)] = shared_face
        for place in range(size - 2, -1, -1):
            first_face = faces[run, place]
            for offset in range(length):
                subset, face = np.uint64(start + offset), first_face + offset
                value, so_far = values[np.uint64(face)], lowest[subset]
                face_so_far = lowest_face[subset]
                lowest[subset] = min(value, so_far)
                lowest_face[subset] = face if value <= so_far else face_so_far


class Extensions(NamedTuple):
    """These arrays say, for each subset below the cap, what is best among its extensions.

    Attributes:
        lowest: Their lowest value.
        second: Their second lowest, which equals the lowest if two share that.
        best: The id of the one with the lowest value, and of several the one that adds the
            leftmost feature.
    """

    lowest: NDArray[np.int64]
    second: NDArray[np.int64]
    best: NDArray[np.int64]

    @classmethod
    def unknown(cls, held: int) -> "Extensions":
        """Return the arrays for that many subsets, before any extension is offered."""
        return cls(*np.full((3, held), NO_COUNT))

    def offer(self, ids: NDArray[np.int64], runs: Runs, values: NDArray[np.int64]) -> None:
        """Offer the values of some subsets to their faces. Later calls must have higher ids."""
        _offer_to_faces(*runs, ids, values, *self)


@kernel
def _offer_to_faces(
    bounds: NDArray,
    sizes: NDArray,
    faces: NDArray,
    ids: NDArray,
    values: NDArray,
    lowest: NDArray,
    second: NDArray,
    best: NDArray,
) -> None:
    """Update the arrays of `Extensions`. A later id adds a feature further left, so wins a tie."""
    for run in range(len(sizes)):
        start, size = bounds[run], sizes[run]
        for place in range(size):
            for offset in range(bounds[run + 1] - start):
                face = face_of(faces, run, size, place, offset)
                value = values[np.uint64(start + offset)]
                if value <= second[face]:  # seldom, once a face has seen a few
                    second[face] = max(value, lowest[face])
                    if value <= lowest[face]:
                        lowest[face], best[face] = value, ids[start + offset]
