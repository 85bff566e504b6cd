"""Views that line up neighbours, so that NumPy can compare them all a bit at a time."""

from numpy.typing import NDArray


def halves(array: NDArray, bit: int) -> tuple[NDArray, NDArray]:
    """The entries of the subsets that lack `bit`, and those of the same subsets with it."""
    paired = array.reshape(-1, 2, 1 << bit)
    return paired[:, 0], paired[:, 1]
