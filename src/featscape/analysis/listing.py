"""Bound the tables of a capped space, which may have billions of rows, each with n bits."""

from featscape.core.errors import FeatscapeError
from featscape.core.limits import MAX_FRAME_FEATURES

_MAX_LISTED_BITS = 2**30


def max_listed(n: int) -> int:
    """Return the most subsets of n features that one table may list."""
    return min(2**MAX_FRAME_FEATURES, _MAX_LISTED_BITS // n)


def refuse_long_list(rows: int, n: int, what: str, remedy: str) -> None:
    """Raise if a table would list too many subsets. `what` names them, as in "optima"."""
    if rows > max_listed(n):
        raise FeatscapeError(
            f"there are over {max_listed(n):,} {what}, the most that a table lists for {n:,} "
            f"features; {remedy}"
        )
