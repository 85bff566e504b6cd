"""A space numbers its subsets as sorting them would."""

import numba
import numpy as np
import pytest

from featscape.core.combinations import rank, unrank
from featscape.core.spaces import ABSENT, NO_FEATURE, Cube, UpToSize, space_of


@pytest.mark.parametrize(("n", "max_size"), [(2, 1), (5, 2), (9, 4), (9, 8)])
def test_a_capped_space_is_the_cube_by_size_and_then_by_index(n, max_size):
    space = UpToSize(n, max_size)
    small = [subset for subset in range(2**n) if subset.bit_count() <= max_size]
    expected = sorted(small, key=lambda subset: (subset.bit_count(), subset))
    ids = np.arange(space.size)
    assert space.subsets(ids).tolist() == expected
    assert space.ids(expected).tolist() == ids.tolist()
    assert space.sizes(ids).tolist() == Cube(n).sizes(expected).tolist()
    assert (space.members(ids) == Cube(n).members(expected)[:, :max_size]).all()
    assert space.ids([2**n - 1]).tolist() == [ABSENT]


def test_a_wide_space_keeps_its_indices_exact():
    space = UpToSize(50_000, 2)
    ids = [0, 1, 50_000, space.size - 1]
    assert space.subsets(ids).tolist() == [0, 1, 2**49_999, 2**49_999 + 2**49_998]
    assert space.ids(space.subsets(ids)).tolist() == ids


def test_a_cap_that_leaves_nothing_out_gives_the_cube():
    assert space_of(4, 4) == space_of(4) == Cube(4) and space_of(4, 3) == UpToSize(4, 3)


def test_compiled_code_numbers_the_subsets_in_the_same_way():
    @numba.njit
    def there_and_back(binomials, starts, id_, features):
        return rank(binomials, starts, features, unrank(binomials, starts, id_, features))

    space = UpToSize(8, 3)
    for id_, members in enumerate(space.members(np.arange(space.size))):
        features = np.full(3, NO_FEATURE)
        assert there_and_back(space.binomials, space.starts, id_, features) == id_
        assert (features == members).all()
