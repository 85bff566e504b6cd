"""Recover the size of a test set from accuracies that were stored as floats."""

import numpy as np

from featscape.core import limits

_FALSE_ALARM_RATE = 1e-3
_SIEVE_VALUES = 64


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
    rounding = (
        np.spacing(single).astype(np.float64)
        if (single == values).all()
        else np.full(len(values), np.finfo(np.float64).eps)
    )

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
