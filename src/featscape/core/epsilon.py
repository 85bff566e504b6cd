"""Epsilon, the price of one feature, as an exact fraction."""

import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from featscape.core.errors import FeatscapeError

EpsilonLike = Fraction | int | float | str

PAPER_EPSILONS = ("0", "1/32", "1/16", "1/8")
# About the gain for which a recommendation keeps a feature. A sample for one searches there too.
SELECTION_EPSILON = "1/128"
# Energies are shown as floats, and their squares must not overflow.
_LARGEST = 10**100


def parse_epsilon(value: EpsilonLike) -> Fraction:
    """`"1/32"`, `0.03125` and `Fraction(1, 32)` are the same; `0.1` means exactly a tenth."""
    text = re.sub(r"\s*/\s*", "/", str(value))
    if re.search(r"[eE][-+]?0*[1-9][0-9_]{3}", text):  # Fraction would write out every digit
        raise FeatscapeError(f"epsilon {value} has too many digits")
    try:
        epsilon = Fraction(text)
    except (ValueError, ZeroDivisionError):
        raise FeatscapeError(
            f"epsilon {value!r} is not a number; write it like 1/32 or 0.03125"
        ) from None
    if epsilon < 0:
        raise FeatscapeError(f"epsilon {value} is negative; it must be 0 or more")
    if epsilon > _LARGEST:
        raise FeatscapeError(f"epsilon {value} is too large; at 1, a feature costs any error")
    return epsilon


def scaled_energy(total: Any, size: Any, denominator: int, epsilon: Fraction) -> Any:
    """total / denominator + epsilon x size, times both denominators, which makes it whole."""
    return total * epsilon.denominator + size * (epsilon.numerator * denominator)


def parse_epsilons(epsilons: Iterable[EpsilonLike]) -> list[Fraction]:
    if isinstance(epsilons, str) or not isinstance(epsilons, Iterable):
        raise FeatscapeError(f"epsilons must be a list, such as [{epsilons!r}]")
    if not (distinct := list(dict.fromkeys(map(parse_epsilon, epsilons)))):
        raise FeatscapeError("epsilons is empty; give at least one")
    return distinct


def epsilon_slug(epsilon: Fraction | str) -> str:
    """A spelling that is safe in a file name: 1/32 becomes `1_32`."""
    return str(epsilon).replace("/", "_")
