"""Epsilon, the price of one feature, as an exact fraction."""

from fractions import Fraction

from featscape.errors import FeatscapeError

EpsilonLike = Fraction | int | float | str


def parse_epsilon(value: EpsilonLike) -> Fraction:
    """`"1/32"`, `0.03125` and `Fraction(1, 32)` are the same; `0.1` means exactly a tenth."""
    try:
        epsilon = Fraction(str(value).replace(" ", ""))
    except (ValueError, ZeroDivisionError):
        raise FeatscapeError(
            f"epsilon {value!r} is not a number; write it like 1/32 or 0.03125"
        ) from None
    if epsilon < 0:
        raise FeatscapeError(f"epsilon {value} is negative; it must be 0 or more")
    return epsilon


def epsilon_slug(epsilon: Fraction | str) -> str:
    """A spelling that is safe in a file name: 1/32 becomes `1_32`."""
    return str(epsilon).replace("/", "_")


def epsilon_from_slug(slug: str) -> Fraction:
    return Fraction(slug.replace("_", "/"))
