"""Subsets as numbers: the first feature is the most significant bit."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

# Read when it is used, so that tests can shrink it.
BLOCK = 2**20


def bitstring(subset: int, n: int) -> str:
    return format(subset, f"0{n}b")


def features_of(subset: int, names: Sequence[str]) -> tuple[str, ...]:
    bits = bitstring(subset, len(names))
    return tuple(name for name, bit in zip(names, bits, strict=True) if bit == "1")


def default_names(n: int) -> list[str]:
    return [f"x{position}" for position in range(1, n + 1)]


def hinge(n: int) -> tuple[int, int]:
    """How many bits make the x and the y of a hinged bitstring map."""
    return n - n // 2, n // 2


def bit_table(bits: int) -> NDArray[np.float64]:
    """A row of 0s and 1s for each subset of that many features."""
    return (np.arange(2**bits)[:, np.newaxis] >> np.arange(bits)[::-1] & 1).astype(np.float64)


def blocks(length: int, size: int | None = None) -> Iterator[slice]:
    """Slices that cover a long array, so that temporary arrays stay small."""
    size = size or BLOCK
    for start in range(0, length, size):
        yield slice(start, min(start + size, length))
