"""Add up a landscape's repeats. Its errors are an array, or a store's, which are read as needed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from featscape.core import subsets
from featscape.core.passes import for_blocks


def pooled(errors: NDArray, test_sizes: NDArray | None) -> NDArray:
    """Each subset's summed counts, or its mean rate where there are no `test_sizes`."""
    if len(errors) == 1:
        return errors[0]
    if test_sizes is None:
        # Sorted first, so that the same rates in another order still tie.
        return np.sort(errors, axis=0).mean(axis=0)
    return errors.sum(0, np.min_scalar_type(int(np.sum(test_sizes))))


def pool_repeats(errors: Any, test_sizes: NDArray | None) -> NDArray:
    """The same for the whole space, a block at a time."""
    if len(errors) == 1 and isinstance(errors, np.ndarray):
        return errors[0]
    totals = np.empty(errors.shape[1], pooled(errors[:, :1], test_sizes).dtype)

    def pool(block: slice) -> None:
        totals[block] = pooled(errors[:, block], test_sizes)

    for_blocks(pool, len(totals), max(16, 8 * subsets.BLOCK >> len(errors).bit_length()))
    return totals
