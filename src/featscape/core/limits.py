"""Set how large a job may be. Anything past these limits is refused before work starts."""

import math
from collections.abc import Callable

from featscape.core.errors import FeatscapeError
from featscape.core.host import memory_here

MAX_FEATURES = 36
MAX_SUBSETS = 2**MAX_FEATURES
MAX_SAMPLED_FEATURES = 1000
# With `max_size`, a table may have this many features.
MAX_COLUMNS = 50_000
# A cut's Gini score has a numerator of up to rows**3 / 4, which must fit 64 bits.
MAX_ROWS = 3_000_000
MIN_ROWS = 10
MAX_CLASSES = 10_000
# Weights and numeric targets stay between this and its inverse, so that no square overflows.
MAX_MAGNITUDE = 1e60
MAX_FILE_BYTES = 2 * 2**30
MAX_REPEATS = 10_000
# Balanced error counts in units of 1 / (classes x the least common multiple of their test rows).
MAX_DENOMINATOR = 2**48
# These bound a network or a table that is handed out as Python objects.
MAX_NODES = 100_000
MAX_EDGES = 5_000_000
MAX_FRAME_FEATURES = 24
# This is the most subsets that a sample may score.
MAX_BUDGET = 20_000_000


# This tells whether there is room for the subsets of up to a size.
Fits = Callable[[int], bool]


def _always_fits(max_size: int) -> bool:
    return True


def largest_max_size(n: int, fits: Fits = _always_fits) -> int:
    """Return the largest `max_size` whose subsets are within the limit and fit, or 0 if none."""
    subsets = 1
    for size in range(1, n + 1):
        subsets += math.comb(n, size)
        if subsets > MAX_SUBSETS or not fits(size):
            return size - 1
    return n


def advise_fewer_subsets(n: int, fits: Fits = _always_fits) -> str:
    """Say how to score fewer subsets of n features: by the largest cap that fits, or a sample."""
    ways = []
    if max_size := min(largest_max_size(n, fits), n - 1):
        subsets = sum(math.comb(n, size) for size in range(max_size + 1))
        ways.append(
            f"The largest max_size that fits is {max_size}, with {subsets:,} subsets: pass "
            f"max_size={max_size} or --max-size {max_size}, or a smaller one to save time."
        )
    if n <= MAX_SAMPLED_FEATURES:
        ways.append(
            "To sample the landscape, use fs.sample(X, y, budget=...) in Python, `budget` in a "
            "study, or --budget."
        )
    return " ".join(ways)


def refuse_too_many_features(
    n: int, what: str, max_size: int | None = None, fits: Fits = _always_fits
) -> None:
    """Raise if n features have too many subsets of up to `max_size` to score them all.

    `what` names the table. The message advises only a `max_size` that `fits`.
    """
    if n > MAX_COLUMNS:
        raise FeatscapeError(f"{what} has {n:,} features; the limit is {MAX_COLUMNS:,}")
    if min(max_size or n, n) <= largest_max_size(n):
        return
    if max_size is None or max_size >= n:
        cause = f"or 2^{n} subsets; scoring them all is limited to {MAX_FEATURES} features"
    else:
        cause = f"and over 2^{MAX_FEATURES} subsets of up to {max_size} of them, which is the limit"
    raise FeatscapeError(f"{what} has {n:,} features, {cause}. {advise_fewer_subsets(n, fits)}")


def refuse_too_much_memory(needed: int, what: str, advise: Callable[[], str] | None = None) -> None:
    """Raise if `needed` bytes are more than this process may use.

    `what` names their purpose, and `advise` says how to need fewer.
    """
    available = memory_here()
    if needed > available:
        advice = advise() if advise else "Use fewer features or repeats, or a larger machine."
        raise FeatscapeError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and this machine or job has "
            f"{available / 1e9:,.1f} GB. {advice}"
        )


def fits_in_memory(needed: int) -> bool:
    """Tell whether this process may use so many bytes."""
    return needed <= memory_here()
