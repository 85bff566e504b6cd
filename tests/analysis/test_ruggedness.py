"""The extended measures equal their definitions, and what theory says of known landscapes."""

import naive_ruggedness as naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known_landscapes import additive, bits, exact, needle, nk
from strategies import landscapes

import featscape as fs

pytestmark = pytest.mark.filterwarnings("error")


def close(expected):
    return pytest.approx(expected, rel=1e-6, abs=1e-7, nan_ok=True)


def assert_measures(land, epsilon):
    energy = exact(land, epsilon)
    expected = naive.extended_measures(energy)
    found = land.metrics(epsilon).iloc[10:].to_dict()
    if land.denominator >= 2**20:
        # These nearly tie, and a spread below a millionth of the effects counts as none.
        assert found.pop("idiosyncrasy") == pytest.approx(
            expected.pop("idiosyncrasy"), abs=1e-5, nan_ok=True
        )
        for name in ("diminishing_returns", "increasing_costs"):
            trend, exactly = found.pop(name), expected.pop(name)
            assert np.isnan(trend) or trend == pytest.approx(exactly, abs=1e-3)
    assert found == close(expected)
    assert land.bypasses(epsilon).to_dict() == close(naive.bypasses(energy))


@settings(max_examples=40)
@given(landscapes(max_features=5), st.sampled_from(["0", "1/32", "1/10", "1/20", "2"]))
def test_the_measures_equal_brute_force(land, epsilon):
    assert_measures(land, epsilon)


@pytest.mark.parametrize(("with_empty", "epsilon"), [(False, "1/16"), (True, "1/48")])
def test_they_hold_across_words_and_blocks(with_empty, epsilon, monkeypatch):
    monkeypatch.setattr("featscape.core.subsets.BLOCK", 64)
    errors = np.random.default_rng(0).integers(0, 12, (1, 2**8), dtype=np.uint8)
    assert_measures(fs.Landscape(errors, [32], with_empty=with_empty), epsilon)


def test_a_price_beyond_the_digits_of_a_float_breaks_ties():
    land = fs.Landscape(np.random.default_rng(0).integers(0, 3, (1, 32)), [10])
    assert land.metrics("0.1").tied_squares > 0
    epsilon = "0.1000000000000000000001"
    expected = naive.epistasis(exact(land, epsilon))
    assert expected["tied_squares"] == 0
    assert land.metrics(epsilon)[list(expected)].to_dict() == close(expected)


def test_counts_that_epsilon_makes_flat_have_no_shape():
    metrics = fs.Landscape(np.array([[1, 1, 1, 0]]), [20]).metrics("1/20")
    assert metrics[["idiosyncrasy", "skewness", "kurtosis"]].isna().all()


def test_an_additive_landscape_has_no_epistasis_and_straight_paths():
    metrics = additive([0.1, -0.2, 0.3, 0.7, -1.1, 1.3, 1.7, -1.9]).metrics()
    ones = ["magnitude_epistasis", "gamma", "gamma_star", "accessibility"]
    zeros = ["positive_epistasis", "negative_epistasis", "roughness_over_slope", "idiosyncrasy"]
    assert metrics[ones + zeros].tolist() == close([1] * 4 + [0] * 4)
    assert (metrics.evolvability_enhancing, metrics.mean_path_length) == (0, 4)


def test_parity_is_all_reciprocal_and_has_no_slope():
    metrics = fs.Landscape.from_values(bits(7).sum(axis=1) % 2).metrics()
    assert (metrics.reciprocal_sign_epistasis, metrics.gamma, metrics.gamma_star) == (1, -1, -1)
    assert metrics.roughness_over_slope == np.inf


def test_no_path_crosses_a_plateau():
    metrics = needle(7).metrics()
    assert (metrics.accessibility, metrics.mean_path_length) == (8 / 128, 7 / 8)
    assert metrics.tied_squares == 1 and np.isnan(metrics.sign_epistasis)


def test_pure_noise_has_a_third_of_each_kind():
    metrics = fs.Landscape.from_values(np.random.default_rng(0).random(2**13)).metrics()
    names = ["magnitude_epistasis", "sign_epistasis", "gamma", "idiosyncrasy"]
    assert metrics[names].tolist() == pytest.approx([1 / 3, 1 / 3, 0, 1], abs=0.02)


def test_a_large_landscape_has_them_only_on_request(monkeypatch):
    land = nk(6, 2)
    usual = land.metrics()
    assert land.metrics(extended=False).equals(usual.iloc[:10])
    monkeypatch.setattr("featscape.landscape.structure.MAX_EXTENDED_BY_DEFAULT", 5)
    assert land.metrics().equals(usual.iloc[:10]) and land.metrics(extended=True).equals(usual)


def test_the_limits_are_named(monkeypatch):
    with pytest.raises(fs.FeatscapeError, match="flip neighbourhood"):
        nk(4, 1).metrics(neighbourhood="swap", extended=True)
    with pytest.raises(fs.FeatscapeError, match="up to 16 features; this landscape has 17"):
        fs.Landscape.from_values(np.zeros(2**17)).bypasses()
    monkeypatch.setattr("featscape.core.limits.memory_here", lambda: 100)
    with pytest.raises(fs.FeatscapeError, match="extended=True needs"):
        nk(4, 1).metrics(extended=True)


@pytest.mark.parametrize("max_size", [None, 2])
def test_no_look_up_of_energy_goes_below_the_global_optimum(max_size):
    # Guessing is wrong once, and any feature makes it worse.
    errors = np.array([[1, 3, 4, 5, 6, 7, 8, 9]])[:, : 7 if max_size else 8]
    land = fs.Landscape(errors, [10], list("abc"), info={"max_size": max_size})
    assert land.error([]) == 0.1 and land.energy([], "1/32") == land.energy([0, 0, 0]) == np.inf
    assert land.energy(["000", "001"]).tolist() == [np.inf, 0.3]
    assert land.to_frame("1/32").energy.min() == land.optima("1/32").energy[0]
    assert fs.Landscape(errors[:, :4], [10], with_empty=True).energy(0, "1/32") == 0.1
