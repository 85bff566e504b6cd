"""Step through the subsets of an `UpToSize` space in compiled code.

A subset is held as its features' positions in rising order, in the first `size` places of an
array. `binomials` and `starts` are the attributes of the space.
"""

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import inline


@inline
def unrank(
    binomials: NDArray[np.int64], starts: NDArray[np.int64], id_: int, features: NDArray[np.int64]
) -> int:
    """Write the features of the subset with an id, and return how many they are."""
    n = binomials.shape[1] - 1
    size = 0
    while starts[size + 1] <= id_:
        size += 1
    rest = id_ - starts[size]
    for place in range(size):
        # Search for the highest bit p for which C(p, k) is no more than the rest.
        k, low, high = size - place, 0, n
        while high - low > 1:
            middle = (low + high) // 2
            if binomials[k, middle] <= rest:
                low = middle
            else:
                high = middle
        rest -= binomials[k, low]
        features[place] = n - 1 - low
    return size


@inline
def rank(
    binomials: NDArray[np.int64], starts: NDArray[np.int64], features: NDArray[np.int64], size: int
) -> int:
    """Return the id of the subset that the first `size` features make."""
    n = binomials.shape[1] - 1
    id_ = starts[size]
    for place in range(size):
        id_ += binomials[size - place, n - 1 - features[place]]
    return id_
