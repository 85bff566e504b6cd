from collections import Counter

import naive_analysis as naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import epsilons, landscapes

import featscape as fs
from featscape.analysis import energy as energy_module
from featscape.analysis import surveying, transitions
from featscape.analysis.survey import Survey


def exact(land, epsilon):
    return naive.energies(land.totals, land.denominator, epsilon, land.with_empty)


def weights(graph):
    return {(i, j): weight for i, j, weight in graph.edges(data="weight")}


@given(landscapes(), epsilons)
def test_optima_equal_brute_force(land, epsilon):
    energy = exact(land, epsilon)
    optima, best = naive.local_optima(energy), naive.global_optima(energy)
    basins = Counter(naive.climb(b, energy) for b in energy)
    table = land.optima(epsilon)

    ranked = sorted(optima, key=lambda b: (energy[b], b.bit_count(), b))
    assert table.subset.tolist() == ranked
    assert table.energy.tolist() == pytest.approx([float(energy[b]) for b in ranked])
    assert table.is_global.tolist() == [b in best for b in ranked]
    assert table.basin_size.tolist() == [basins[b] for b in ranked]
    assert table.basin_size.sum() == len(energy)
    assert table.distance.tolist() == [min((b ^ g).bit_count() for g in best) for b in ranked]
    assert land.optima(epsilon, limit=2).subset.tolist() == ranked[:2]
    assert land.best_subset(epsilon) == ranked[0]
    assert land.counts(epsilon) == {
        "local_optima": len(optima),
        "global_optima": len(best),
        "strict_optima": len(naive.strict_optima(energy)),
        "plateaus": len(naive.plateaus(energy)),
    }


@given(landscapes(), epsilons, st.sampled_from(transitions.EDGE_KINDS), st.integers(1, 3))
def test_networks_equal_brute_force(land, epsilon, edges, distance):
    expected = naive.lon(exact(land, epsilon), edges, distance)
    assert weights(land.lon(epsilon, edges, distance)) == pytest.approx(expected)

    partial = land.lon(epsilon, edges, distance, max_nodes=3)
    assert list(partial) == land.optima(epsilon).subset.tolist()[:3]
    among = {ends: w for ends, w in expected.items() if set(ends) <= set(partial)}
    assert weights(partial) == pytest.approx(among)


@pytest.fixture(scope="module")
def rugged():
    errors = np.random.default_rng(0).integers(0, 40, (1, 2**14), dtype=np.uint8)
    return fs.Landscape(errors, [64])


@pytest.mark.parametrize("edges", ["basin", "escape"])
def test_weights_sum_to_one(rugged, edges):
    graph = rugged.lon(0, edges)
    assert len(graph) > 1024
    assert [w for _, w in graph.out_degree(weight="weight")] == pytest.approx([1] * len(graph))


def test_a_few_nodes_get_the_weights_of_the_whole_network(rugged):
    whole, part = rugged.lon(0), rugged.lon(0, max_nodes=500)
    assert weights(part) == weights(whole.subgraph(part))


def test_a_tie_that_floats_would_break():
    # In floats, 0.2 + 0.1 is not 0.3, and 0.7 + 0.1 is not 0.6 + 2 x 0.1.
    land = fs.Landscape(np.array([[9, 2, 9, 1]], np.uint8), [10])
    assert land.optima(0.1).energy.tolist() == [0.3, 0.3]
    land = fs.Landscape(np.array([[9, 7, 9, 6]], np.uint8), [10])
    assert land.counts(0.1)["global_optima"] == 2


@pytest.mark.parametrize("epsilon", ["0", "1/32", "1/7", "5"])
def test_compact_keys_give_the_same_optima(rugged, epsilon, monkeypatch):
    expected = rugged.energy(epsilon).keys()
    monkeypatch.setattr(energy_module, "_ROOMY", 0)
    keys = rugged.energy(epsilon).keys()
    assert keys.itemsize <= 2
    assert (keys[1:] == expected[1:]).all() and keys[0] > keys[1:].max()


def test_survey_bins_by_the_best_subset_and_survives_a_file(rugged, monkeypatch, tmp_path):
    monkeypatch.setattr(surveying, "MAP_BITS", 3)
    rugged.survey("1/32").save(tmp_path / "survey.npz")
    survey, optima = Survey.load(tmp_path / "survey.npz"), rugged.optima("1/32")

    energy = np.array([np.inf, *map(float, exact(rugged, "1/32").values())])
    assert survey.cells["energy"] == pytest.approx(energy.reshape(8, 16, 8, 16).min(axis=(1, 3)))
    cells = Counter((b >> 11, b >> 4 & 7) for b in optima.subset)
    assert all(count == cells[at] for at, count in np.ndenumerate(survey.cells["local_optima"]))
    assert survey.correlation == pytest.approx(optima.distance.corr(optima.energy))
    held = [optima.bits.str[place].eq("1").mean() for place in range(14)]
    assert survey.shares["local"] == pytest.approx(held)
    near = survey.networks["near"].to_networkx(survey.feature_names)
    assert weights(near) == weights(rugged.lon("1/32", "near", max_nodes=100))


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda land: land.optima(-1), "negative"),
        (lambda land: land.optima("a third"), "not a number"),
        (lambda land: land.lon(edges="far"), "basin, near, escape"),
        (lambda land: land.lon(edges="near", distance=0), "distance"),
        (lambda land: land.from_values([1, 2, 3]), "shape"),
        (lambda land: land.from_values([1, np.nan]), "finite"),
    ],
)
def test_bad_arguments_are_named(rugged, ask, cause):
    with pytest.raises(fs.FeatscapeError, match=cause):
        ask(rugged)
