from fractions import Fraction

import pytest

from featscape import FeatscapeError
from featscape.core.epsilon import parse_epsilon


@pytest.mark.parametrize("given", ["1/32", " 1 / 32 ", 0.03125, "3.125e-2", Fraction(1, 32)])
def test_the_spellings_of_one_epsilon(given):
    assert parse_epsilon(given) == Fraction(1, 32)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        *((text, "not a number") for text in ("1 1/2", "0.1 2", float("inf"), "1/0")),
        ("1e400", "too large"),
        ("1e999999999", "too many digits"),
        ("-1/8", "negative"),
    ],
)
def test_what_is_no_epsilon_is_named(given, cause):
    with pytest.raises(FeatscapeError, match=cause):
        parse_epsilon(given)
