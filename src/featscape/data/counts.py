"""Turn accuracies that were stored as floats into errors, and into counts where they were such."""

from decimal import Decimal

import numpy as np

from featscape.core import limits
from featscape.data.accuracy_table import count_type

_FALSE_ALARM_RATE = 1e-3
_SIEVE_VALUES = 64
# A mean of floats is off by a few units in its last place.
_SLACK = 4


def errors_of(
    accuracies: np.ndarray, sizes: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Counts with each repeat's test size, or else rates with None."""
    sizes = recover_test_sizes(accuracies) if sizes is None else sizes
    errors = np.empty(accuracies.shape, np.float64 if sizes is None else count_type(sizes))
    for repeat, row in enumerate(accuracies):
        if sizes is None:
            # As decimals, since 1 - 0.9 is not the float that prints as 0.1.
            values, places = np.unique(row, return_inverse=True)
            errors[repeat] = np.array([float(1 - Decimal(str(value))) for value in values])[places]
        else:
            errors[repeat] = np.rint((1 - row.astype(np.float64)) * sizes[repeat])
    return errors, sizes


def recover_test_sizes(accuracies: np.ndarray) -> np.ndarray | None:
    """Return each repeat's test size, or None if the accuracies are not evidently counts."""
    distinct = [np.unique(repeat) for repeat in accuracies]
    own = []
    for values in distinct:
        if (size := _smallest_size(values)) is None:
            break
        own.append(size)
    complete = len(own) == len(distinct)
    # Folds differ by a few rows. A repeat whose counts share a factor seems half the size or less.
    if complete and max(own) < 1.5 * min(own):
        return np.array(own)
    if (common := _smallest_size(np.unique(np.concatenate(distinct)))) is not None:
        return np.full(len(distinct), common)
    return np.array(own) if complete else None


def _smallest_size(distinct: np.ndarray) -> int | None:
    """Find the least size of which every value is a whole share, if that is no coincidence."""
    distinct = distinct[(distinct > 0) & (distinct < 1)]
    values, single = distinct.astype(np.float64), distinct.astype(np.float32)
    if not len(values):
        return 1
    rounding = np.full(len(values), _SLACK * np.finfo(np.float64).eps)
    if (single == values).all():
        rounding = np.spacing(single).astype(np.float64)
    elif (single[:_SIEVE_VALUES].astype(str).astype(np.float64) == values[:_SIEVE_VALUES]).all():
        rounding = _written_rounding(values)

    def explains(sizes: np.ndarray | int, chosen: int | slice) -> np.ndarray:
        counts = values[chosen] * sizes
        return np.abs(counts - np.rint(counts)) <= rounding[chosen] * sizes

    start = 1
    while start <= limits.MAX_ROWS:
        stop = min(16 * start, limits.MAX_ROWS + 1)
        sizes = np.arange(start, stop)
        for chosen in np.linspace(0, len(values) - 1, _SIEVE_VALUES, dtype=int):
            sizes = sizes[explains(sizes, chosen)]
        for size in map(int, sizes):
            if explains(size, slice(None)).all():
                # Any value fits with odds 2 * rounding * size, and `size` sizes were tried.
                log_odds = np.log(size) + np.log(np.minimum(1, 2 * rounding * size)).sum()
                return size if log_odds < np.log(_FALSE_ALARM_RATE) else None
        start = stop
    return None


def _written_rounding(values: np.ndarray) -> np.ndarray:
    """Of short decimals. Up to five places are exact. More may be rounded, or a float32."""
    places = next((k for k in range(1, 10) if (values.round(k) == values).all()), 9)
    if places < 6:
        return np.full(len(values), np.finfo(np.float64).eps)
    return np.spacing(values.astype(np.float32)).astype(np.float64) + 10.0**-places / 2
