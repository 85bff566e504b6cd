"""What sampling has found, as flat arrays. Subsets may have any number of bits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Findings(NamedTuple):
    """Other arrays point at a subset by its row in `subsets`."""

    subsets: NDArray[np.uint8]  # [row, byte]: the subset's index, most significant byte first
    errors: NDArray  # [repeat, row]
    probes: NDArray[np.int64]  # uniform draws, whose neighbours were all scored too
    # A row for each climb of a search that reached a local optimum: which of the search's
    # epsilons it was at, the optimum it was kicked from (-1 at the start), and where it ended.
    climbs: NDArray[np.int64]


def pack(subsets: Sequence[int], n: int) -> NDArray[np.uint8]:
    width = -(-n // 8)
    packed = b"".join(subset.to_bytes(width) for subset in subsets)
    return np.frombuffer(packed, np.uint8).reshape(-1, width)


def unpack(packed: NDArray[np.uint8]) -> NDArray:
    return np.array([int.from_bytes(row.tobytes()) for row in packed], object)


def join_findings(parts: Sequence[Findings]) -> Findings:
    """All the findings together, with each subset once and in rising order."""
    packed = np.concatenate([part.subsets for part in parts])
    as_bytes = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, row_of = np.unique(as_bytes, return_index=True, return_inverse=True)
    probes, climbs, offset = [], [], 0
    for part in parts:
        probes.append(row_of[part.probes + offset])
        ends = np.where(part.climbs[:, 1:] < 0, -1, row_of[part.climbs[:, 1:] + offset])
        climbs.append(np.c_[part.climbs[:, 0], ends])
        offset += len(part.subsets)
    errors = np.hstack([part.errors for part in parts])[:, first]
    return Findings(packed[first], errors, np.concatenate(probes), np.concatenate(climbs))
