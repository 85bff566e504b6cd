"""Hypothesis strategies that are rich in ties."""

from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

import featscape as fs

epsilons = st.sampled_from(
    [
        Fraction(text)
        for text in ["0", "1/32", "1/10", "1/20", "1/3", "1/30", "2", "0.1000000000000000000001"]
    ]
)


@st.composite
def landscapes(draw, max_features=6):
    n = draw(st.integers(1, max_features))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    repeats, levels = draw(st.integers(1, 3)), draw(st.sampled_from([1, 2, 4, 11]))
    errors = rng.integers(0, levels, (repeats, 2**n), dtype=np.uint8)
    if draw(st.booleans()):
        return fs.Landscape.from_values(errors[0] / 10)
    return fs.Landscape(errors, [10] * repeats)
