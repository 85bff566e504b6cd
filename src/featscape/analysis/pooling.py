"""Add up the errors of a landscape's repeats."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from featscape.core import subsets
from featscape.core.passes import by_block

if TYPE_CHECKING:
    from featscape.store.reading import StoredErrors

# Errors by [repeat, subset]: an array, or a store's, which are read as they are needed.
ErrorTable: TypeAlias = "NDArray | StoredErrors"

# One step of pooling reads up to this many blocks' worth of errors, of no fewer subsets than this.
_BLOCKS_AT_ONCE = 8
_MIN_SUBSETS_AT_ONCE = 16


def header_for(errors: ErrorTable, header: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the header, saying that the repeats are pooled if one row holds several."""
    if len(errors) > 1 or header["test_sizes"] is None or len(header["test_sizes"]) == 1:
        return header
    from featscape.store.header import with_pooled_repeats

    return with_pooled_repeats(header)


def pooled(errors: NDArray, test_sizes: NDArray | None) -> NDArray:
    """Return each subset's summed counts, or its mean rate where there are no `test_sizes`."""
    if len(errors) == 1:
        return errors[0]
    if test_sizes is None:
        # Sorted first, so that the same rates in another order still tie.
        return np.sort(errors, axis=0).mean(axis=0)
    highest_sum = len(errors) * int(errors.max(initial=0))
    totals = errors.sum(axis=0, dtype=np.min_scalar_type(highest_sum))
    return totals.astype(_type_of_totals(totals, test_sizes), copy=False)


def pool_repeats(errors: ErrorTable, test_sizes: NDArray | None) -> NDArray:
    """Pool the errors of the whole space, a block at a time."""
    if len(errors) == 1 and isinstance(errors, np.ndarray):
        return errors[0]

    def pool(block: slice) -> tuple[slice, NDArray]:
        return block, pooled(errors[:, block], test_sizes)

    totals = np.empty(errors.shape[1], _type_of_totals(pool(slice(1))[1], test_sizes))
    for block, found in by_block(pool, len(totals), _subsets_at_once(errors)):
        # The type is widened only if it must be, since few errors come near a loss's ceiling.
        wide_enough = np.promote_types(totals.dtype, _type_of_totals(found, test_sizes))
        totals = totals.astype(wide_enough, copy=False)
        totals[block] = found
    return totals


def pool_range(errors: ErrorTable, test_sizes: NDArray | None, ids: slice) -> NDArray:
    """Pool the errors of consecutive subsets, reading only so many at once however many repeats."""
    start, stop, _ = ids.indices(errors.shape[1])
    step = _subsets_at_once(errors)
    parts = [
        pooled(errors[:, first : min(first + step, stop)], test_sizes)
        for first in range(start, max(stop, start + 1), step)
    ]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _subsets_at_once(errors: ErrorTable) -> int:
    return max(_MIN_SUBSETS_AT_ONCE, (_BLOCKS_AT_ONCE * subsets.BLOCK) >> len(errors).bit_length())


def _type_of_totals(totals: NDArray, test_sizes: NDArray | None) -> np.dtype:
    """Return the smallest type that holds these totals, and that of an error of 1."""
    if test_sizes is None:
        return totals.dtype
    return np.min_scalar_type(max(int(np.sum(test_sizes)), int(totals.max(initial=0))))
