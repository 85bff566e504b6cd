"""Epsilon, the price of one feature, as an exact fraction."""

from collections.abc import Iterable
from fractions import Fraction

from featscape.errors import FeatscapeError

EpsilonLike = Fraction | int | float | str

PAPER_EPSILONS = ("0", "1/32", "1/16", "1/8")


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


def parse_epsilons(epsilons: Iterable[EpsilonLike]) -> list[Fraction]:
    if isinstance(epsilons, str) or not isinstance(epsilons, Iterable):
        raise FeatscapeError(f"epsilons must be a list, such as [{epsilons!r}]")
    if not (distinct := list(dict.fromkeys(map(parse_epsilon, epsilons)))):
        raise FeatscapeError("epsilons is empty; give at least one")
    return distinct


def epsilon_slug(epsilon: Fraction | str) -> str:
    """A spelling that is safe in a file name: 1/32 becomes `1_32`."""
    return str(epsilon).replace("/", "_")


def epsilon_from_slug(slug: str) -> Fraction:
    return Fraction(slug.replace("_", "/"))
