"""Capped spaces, and the swap neighbourhood on any space, against brute force."""

import pickle
from collections import Counter
from contextlib import contextmanager
from fractions import Fraction
from itertools import combinations, pairwise

import naive_layers as naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_analysis import pearson, share
from strategies import epsilons, landscapes

import featscape as fs
from featscape.analysis.layered.capped_survey import survey_capped
from featscape.analysis.layered.layers import BYTES_PER_HELD
from featscape.analysis.stability import draw_resamples
from featscape.analysis.survey import Survey
from featscape.core.spaces import UpToSize
from featscape.core.subsets import default_names

pytestmark = pytest.mark.filterwarnings("error")


def capped(errors, n, max_size, test_sizes, with_empty=False):
    info = {"max_size": max_size}
    return fs.Landscape(errors, test_sizes, default_names(n), with_empty=with_empty, info=info)


def cut(whole, max_size):
    errors = whole.errors[:, naive.subsets_up_to(whole.n, max_size)]
    return capped(errors, whole.n, max_size, whole.test_sizes, whole.with_empty)


def noise(n, max_size, levels=40, repeats=1):
    shape = (repeats, UpToSize(n, max_size).size)
    errors = np.random.default_rng(n).integers(0, levels, shape, np.uint8)
    return capped(errors, n, max_size, [levels] * repeats)


@st.composite
def whole_and_cap(draw):
    n = draw(st.integers(2, 7))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    unit = draw(st.sampled_from([1, 2**28]))
    errors = rng.integers(0, draw(st.sampled_from([1, 2, 4, 11])), (2, 2**n), np.uint32) * unit
    whole = fs.Landscape(errors, [10 * unit] * 2, with_empty=draw(st.booleans()))
    return whole, draw(st.integers(1, n - 1))


capped_landscapes = whole_and_cap().map(lambda pair: cut(*pair))
cases = st.one_of(
    st.tuples(capped_landscapes, st.sampled_from(["flip", "swap"])),
    st.tuples(landscapes(), st.just("swap")),
)


def weights(graph):
    return {(i, j): weight for i, j, weight in graph.edges(data="weight")}


def assert_optima(land, neighbourhood, epsilon):
    slow = naive.Terrain(land, epsilon, neighbourhood)
    table, basins = land.optima(epsilon, neighbourhood=neighbourhood), Counter(slow.basin.values())
    assert table.subset.tolist() == slow.optima
    assert table.energy.tolist() == pytest.approx([float(slow.energy[b]) for b in slow.optima])
    assert table.is_global.tolist() == [b in slow.best for b in slow.optima]
    assert table.is_strict.tolist() == [slow.is_strict(b) for b in slow.optima]
    assert table.basin_size.tolist() == [basins[b] for b in slow.optima]
    assert table.distance.tolist() == [slow.distance(b) for b in slow.optima]
    assert land.best_subset(epsilon) == slow.ranked[0]
    assert land.best(epsilon, 5).subset.tolist() == slow.ranked[:5]
    counts = {
        "local_optima": len(slow.optima),
        "global_optima": len(slow.best),
        "strict_optima": sum(map(slow.is_strict, slow.optima)),
        "plateaus": slow.plateaus(),
    }
    if land.is_capped:
        at_cap = [b.bit_count() == land.space.max_size for b in slow.optima]
        assert table.at_cap.tolist() == at_cap
        counts["at_cap"] = sum(at_cap)
    assert land.counts(epsilon, neighbourhood) == counts


def assert_networks(land, neighbourhood, epsilon, edges, distance):
    slow = naive.Terrain(land, epsilon, neighbourhood)
    expected = slow.lon(edges, distance)
    for max_nodes in (None, 2):
        graph = land.lon(epsilon, edges, distance, max_nodes, neighbourhood)
        assert list(graph) == slow.optima[:max_nodes]
        among = {ends: weight for ends, weight in expected.items() if set(ends) <= set(graph)}
        assert weights(graph) == pytest.approx(among)


def assert_sweep(land, neighbourhood, epsilon):
    optima = naive.Terrain(land, epsilon, neighbourhood).optima
    table = land.epsilon_intervals(neighbourhood)
    assert set(table.subset[(table.low <= epsilon) & (epsilon <= table.high)]) == set(optima)
    steps = land.optima_by_epsilon(neighbourhood)
    step = steps[steps.epsilon <= epsilon].iloc[-1]
    assert len(optima) == (step.optima_at if step.epsilon == epsilon else step.optima_after)


def assert_metrics(land, neighbourhood, epsilon):
    slow = naive.Terrain(land, epsilon, neighbourhood)
    energy, far = slow.energy, {b: slow.distance(b) for b in slow.energy}
    moves = [(b, other) for b in energy for other in slow.neighbours[b]]
    expected = {
        "fdc": pearson([(energy[b], far[b]) for b in energy]),
        "autocorrelation": pearson([(energy[b], energy[o]) for b, o in moves]),
        "neutrality": share([energy[b] == energy[o] for b, o in moves]),
        "global_basin": share([slow.basin[b] in slow.best for b in energy]),
        "deception": share([far[o] > far[b] for b, o in moves if energy[o] < energy[b]]),
    }
    found = land.metrics(epsilon, neighbourhood)[list(expected)].to_dict()
    assert found == pytest.approx(expected, abs=1e-7, nan_ok=True)


@settings(max_examples=40)
@given(cases, epsilons)
def test_optima_equal_brute_force(case, epsilon):
    assert_optima(*case, epsilon)


@settings(max_examples=20)
@given(cases, epsilons, st.sampled_from(["basin", "near", "escape"]), st.integers(1, 3))
def test_networks_equal_brute_force(case, epsilon, edges, distance):
    assert_networks(*case, epsilon, edges, distance)


@settings(max_examples=12)
@given(cases, st.sampled_from(["0", "1/20", "1/10", "2"]).map(Fraction))
def test_the_sweep_and_the_metrics_equal_brute_force(case, epsilon):
    assert_sweep(*case, epsilon)
    assert_metrics(*case, epsilon)


@contextmanager
def as_if_huge(sparse):
    """Small blocks on three threads, few optima ranked at first, and a narrow or sparse table."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("featscape.core.subsets.BLOCK", 32)
        patch.setattr("featscape.core.passes.threads", 3)
        patch.setattr("featscape.analysis.layered.layers._BATCH", 7)
        patch.setattr("featscape.analysis.layered.layered_terrain._MIN_RANKED", 1)
        patch.setattr("featscape.analysis.layered.edge_counts._MAX_WIDE_CELLS", 0)
        if sparse:
            patch.setattr("featscape.analysis.layered.edge_counts._MAX_FULL_NODES", 0)
        yield


@pytest.mark.slow
@settings(max_examples=100)
@given(cases, st.sampled_from(["0", "1/20", "1/30", "1/10"]).map(Fraction), st.booleans())
def test_all_of_it_holds_across_the_edges_of_blocks(case, epsilon, sparse):
    with as_if_huge(sparse):
        for check in (assert_optima, assert_sweep, assert_metrics):
            check(*case, epsilon)
        for edges in ("basin", "escape"):
            assert_networks(*case, epsilon, edges, 2)


@pytest.mark.slow
@pytest.mark.parametrize("neighbourhood", ["flip", "swap"])
@pytest.mark.parametrize(("n", "max_size"), [(64, 2), (14, 4)])
def test_long_runs_and_wide_indices(n, max_size, neighbourhood):
    land = noise(n, max_size)
    assert_optima(land, neighbourhood, Fraction(1, 40))
    assert_networks(land, neighbourhood, Fraction(1, 40), "near", 3)


@settings(max_examples=20)
@given(whole_and_cap(), epsilons, st.sampled_from(["flip", "swap"]))
def test_what_a_capped_space_proves_holds_in_the_whole(pair, epsilon, neighbourhood):
    whole, max_size = pair
    land = cut(whole, max_size)
    found, true = (each.optima(epsilon, neighbourhood=neighbourhood) for each in (land, whole))
    assert found.subset[~found.at_cap].tolist() == true.subset[true["size"] < max_size].tolist()
    lowest = min(naive.Terrain(land, epsilon, "flip").energy.values())
    assert land.is_certified(epsilon) == (epsilon * (max_size + 1) > lowest)
    if land.is_certified(epsilon):
        assert found.subset[found.is_global].tolist() == true.subset[true.is_global].tolist()
    columns = ["subset", "size", "error", "ties", "is_pareto"]
    by_size = whole.best_by_size()[columns].query("size <= @max_size")
    pd.testing.assert_frame_equal(land.best_by_size()[columns], by_size)


def test_a_tie_with_the_bound_certifies_nothing():
    land = capped(np.array([[9, 5, 2]], np.uint8), 2, 1, [10])
    assert not land.is_certified("0.2")
    assert land.is_certified("0.2000000000000000000001")


def test_look_ups_and_the_frame_agree_with_the_whole():
    whole = fs.Landscape(np.random.default_rng(0).integers(0, 9, (2, 32), np.uint8), [10, 10])
    land = cut(whole, 2)
    for subset in (5, "00101", ["x3", "x5"], [0, 0, 1, 0, 1]):
        assert land.energy(subset, "1/8") == whole.energy(5, "1/8")
    expected = whole.to_frame("1/8").loc[naive.subsets_up_to(5, 2)].reset_index(drop=True)
    pd.testing.assert_frame_equal(land.to_frame("1/8"), expected, check_dtype=False)


def test_stability_and_contenders_of_a_capped_space():
    errors = np.random.default_rng(1).integers(3, 9, (4, 64), np.uint8)
    errors[:, 3] = [2, 3, 3, 4]
    whole = fs.Landscape(errors, [10] * 4)
    land = cut(whole, 3)
    table, stays = land.stability("1/32", resamples=5), Counter()
    for draws in draw_resamples(4, 5, 0):
        drawn = capped(np.repeat(land.errors, draws, axis=0), 6, 3, [10] * 4)
        stays.update(naive.Terrain(drawn, "1/32", "flip").optima)
    assert table.stability.tolist() == [stays[b] / 5 for b in table.subset]
    expected = whole.contenders().query("size <= 3")
    assert 1 < len(expected) == land.contenders(limit=1).attrs["total"]
    pd.testing.assert_frame_equal(land.contenders(), expected)


def test_the_pairs_show_features_that_help_only_together():
    subsets = naive.subsets_up_to(30, 2)
    strong, hidden = [1 << 29, 1 << 20], (1 << 10) | 1
    errors = [
        10 if b == hidden else 20 if b & sum(strong) else 50 + (b & hidden > 0) for b in subsets
    ]
    land = capped(np.array([errors], np.uint8), 30, 2, [100])
    table = land.pairs(4)
    assert list(zip(table["first"], table.second, strict=True)) == list(
        combinations(["x1", "x10", "x20", "x30"], 2)
    )
    assert table.error.tolist() == [0.2] * 5 + [0.1]
    assert table.gain.tolist() == [0] * 5 + [0.41]
    pd.testing.assert_frame_equal(land.pairs(["x30", "x1", "x20", "x10"]), table)
    whole = fs.Landscape(np.random.default_rng(0).integers(0, 9, (1, 64), np.uint8), [10])
    pd.testing.assert_frame_equal(whole.pairs(), cut(whole, 2).pairs())


@pytest.mark.parametrize("neighbourhood", ["flip", "swap"])
def test_surveys_agree_with_the_single_questions(neighbourhood, tmp_path):
    land = noise(9, 3)
    for epsilon, made in zip([0, "1/4"], land.surveys([0, "1/4"], neighbourhood), strict=True):
        made.save(tmp_path / "survey.h5")
        survey = Survey.load(tmp_path / "survey.h5")
        optima = land.optima(epsilon, neighbourhood=neighbourhood)
        assert (survey.neighbourhood, survey.max_size) == (neighbourhood, 3)
        assert survey.is_certified == land.is_certified(epsilon) == (epsilon != 0)
        assert survey.counts == land.counts(epsilon, neighbourhood)
        assert survey.best["subset"].tolist() == optima.subset.tolist()
        assert survey.pairs["gain"].tolist() == land.pairs().gain.tolist()
        held = [optima.bits.str[place].eq("1").mean() for place in range(9)]
        assert survey.shares["local"] == pytest.approx(held)
        for edges in ("basin", "near", "escape"):
            graph = survey.networks[edges].to_networkx(survey.feature_names)
            assert weights(graph) == weights(land.lon(epsilon, edges, None, 100, neighbourhood))


def test_a_survey_of_a_cube_under_swaps():
    land = fs.Landscape(np.random.default_rng(0).integers(0, 40, (1, 256), np.uint8), [64])
    survey = land.survey(0, "swap")
    optima = naive.Terrain(land, 0, "swap").optima
    assert (survey.neighbourhood, survey.is_capped, survey.is_certified) == ("swap", False, True)
    assert np.flatnonzero(survey.cells["local_optima"]).tolist() == sorted(optima)


def test_subsets_of_20000_features_print_in_short_form(tmp_path):
    land = noise(20_000, 1, levels=250)
    best, table = land.best_subset(), land.optima(limit=3)
    number = int(table.features[0][0].removeprefix("x"))
    assert best == 1 << (20_000 - number)
    assert str(pickle.loads(pickle.dumps(best))) == table.bits[0] == f"{number} of 20000"
    assert land.error(table.bits).tolist() == land.error(table.subset).tolist() == [0, 0, 0]
    assert all(len(text) < 1000 for text in (table.to_string(), table.to_csv()))
    land.survey(max_optima=3, max_nodes=3).save(tmp_path / "survey.h5")
    loaded = Survey.load(tmp_path / "survey.h5").best["subset"]
    assert loaded.tolist() == table.subset.tolist() and str(loaded[0]) == str(best)
    for wrong in (2**20_000, "gene", "20001 of 20000", "1+2 of 20000"):
        with pytest.raises(fs.FeatscapeError) as caught:
            land.error(wrong)
        assert len(str(caught.value)) < 400


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        *[
            (getattr(fs.Landscape, name), f"{name} needs every subset")
            for name in ("shapley", "interactions", "walsh_spectrum", "funnels", "searches")
        ],
        (lambda land: land.shuffled(), "shuffled needs every subset"),
        (lambda land: fs.compare({"a": land, "b": land}), "has a max_size"),
        (lambda land: land.error(7), "3 features was not scored, since max_size is 2"),
        (lambda land: land.counts(0, "jump"), "flip, swap"),
        (lambda land: land.optima(limit=1.5), "limit must be a whole number"),
        (lambda land: land.pairs(1), "features must be"),
        (lambda land: noise(4, 1).pairs(), "no pairs"),
        (lambda land: capped(land.errors, 7, 2, [40]), "22 errors for the 29 subsets"),
    ],
)
def test_what_a_capped_space_cannot_do_is_named(ask, cause):
    with pytest.raises(fs.FeatscapeError, match=cause):
        ask(noise(6, 2))


def test_optima_that_are_too_many_to_list_are_still_counted(monkeypatch):
    monkeypatch.setattr("featscape.analysis.listing._MAX_LISTED_BITS", 12 * 20)
    land = noise(12, 3, levels=1)
    for ask in (land.optima, land.epsilon_intervals, land.to_frame, land.lon):
        with pytest.raises(fs.FeatscapeError, match="over 20 "):
            ask()
    survey = land.survey(max_nodes=5)
    assert (survey.counts["local_optima"], len(survey.best["subset"])) == (298, 20)


def test_optima_that_do_not_fit_in_memory_give_the_cap_that_would(monkeypatch):
    """Of 12 features, 79 subsets lie below a cap of 3, and 299 below one of 4."""
    monkeypatch.setattr("featscape.core.limits.memory_here", lambda: 100 * BYTES_PER_HELD)
    land = noise(12, 5)
    with pytest.raises(
        fs.FeatscapeError, match=r"a max_size of 3\. best, best_by_size and is_cert"
    ):
        land.optima()
    assert land.best(limit=1).error[0] == land.best_by_size().error.min()
    assert land.is_certified(1)
    assert noise(12, 3).counts()["local_optima"] > 0


def test_many_look_ups_by_name_do_not_each_search_all_the_names():
    compared = []

    class Name(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            compared.append(other)
            return str.__eq__(self, other)

    land = noise(300, 2)
    pairs = [[Name(first), Name(second)] for first, second in pairwise(land.feature_names)]
    expected = land.error([0b11 << bit for bit in reversed(range(299))])
    assert land.error(pairs).tolist() == expected.tolist()
    assert len(compared) < 10 * len(pairs)


def test_surveys_of_many_epsilons_hold_only_four_large_terrains_at_once(monkeypatch):
    prices = [Fraction(step, 64) for step in range(9)]
    together = list(noise(7, 3).surveys(prices))
    batches = []

    def recording(terrains, *others):
        batches.append(len(terrains))
        return survey_capped(terrains, *others)

    monkeypatch.setattr("featscape.landscape.local_optima.survey_capped", recording)
    monkeypatch.setattr("featscape.analysis.layered.layers._SMALL_TERRAINS_BYTES", 0)
    for one, other in zip(together, noise(7, 3).surveys(prices), strict=True):
        assert (one.epsilon, one.counts) == (other.epsilon, other.counts)
        assert pd.DataFrame(one.best).equals(pd.DataFrame(other.best))
    assert batches == [4, 4, 1]
