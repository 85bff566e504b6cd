"""Pareto local optima, their networks and the hypervolume, against brute force."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_layers import subsets_up_to
from naive_objectives import Objectives
from strategies import landscapes

import featscape as fs
from featscape.core.subsets import default_names

pytestmark = pytest.mark.filterwarnings("error")
NEIGHBOURHOODS = ["flip", "swap"]


def falling(n, max_size, levels, seed=0, with_empty=False, dtype=np.uint8):
    """Return noise that falls with size, so that optima of many sizes are neighbours."""
    subsets = subsets_up_to(n, max_size) if max_size < n else range(2**n)
    lacking = np.array([max_size - subset.bit_count() for subset in subsets])
    errors = lacking + np.random.default_rng(seed).integers(0, levels, len(lacking))
    info = {"max_size": max_size} if max_size < n else {}
    errors = errors[np.newaxis].astype(dtype)
    return fs.Landscape(errors, [20], default_names(n), with_empty=with_empty, info=info)


sloping = st.builds(
    falling, st.just(6), st.integers(1, 6), st.integers(1, 6), st.integers(0, 999), st.booleans()
)


def assert_as_brute_force(land, neighbourhood):
    slow = Objectives(land, neighbourhood)
    table = land.pareto_optima(neighbourhood, with_network=True)
    assert table.subset.tolist() == slow.optima
    assert table["rank"].tolist() == [slow.rank[b] for b in slow.optima]
    assert table.error.tolist() == pytest.approx([float(slow.error[b]) for b in slow.optima])
    assert set(table.subset[table.is_pareto]) == set(slow.front)
    assert set(table.subset[table.reaches_front]) == slow.reaching
    assert table.is_sink.tolist() == [slow.leader[b] in slow.sinks for b in slow.optima]
    components = {frozenset(part) for _, part in table.groupby("component").subset}
    assert components == set(map(frozenset, nx.connected_components(slow.network)))
    assert land.pareto_metrics(neighbourhood).to_dict() == pytest.approx(slow.metrics())
    assert land.hypervolume(0.25) == pytest.approx(slow.hypervolume(0.25))

    whole = land.pareto_network(neighbourhood, compressed=False)
    assert list(whole) == slow.optima
    assert set(map(frozenset, whole.edges)) == set(map(frozenset, slow.network.edges))
    compressed = land.pareto_network(neighbourhood)
    assert dict(compressed.nodes(data="optima")) == Counter(slow.leader.values())
    assert [list(compressed)[group] for group in table.group] == [
        slow.leader[b] for b in slow.optima
    ]
    assert nx.get_edge_attributes(compressed, "weight") == slow.weights


def assert_density(land):
    subsets = land.to_frame().iloc[0 if land.with_empty else 1 :]
    density = land.density()
    assert density.subsets.sum() == len(subsets)
    for size, low, high, count in density.itertuples(index=False):
        # A float at the very edge of a band may be counted on either side.
        errors, slack = subsets.error[subsets["size"] == size], 1e-9 * (high - low)
        assert errors.between(low + slack, high - slack).sum() <= count
        assert count <= errors.between(low - slack, high + slack).sum()


@settings(max_examples=40)
@given(st.one_of(landscapes(), sloping), st.sampled_from(NEIGHBOURHOODS))
def test_optima_networks_and_measures_equal_brute_force(land, neighbourhood):
    assert_as_brute_force(land, neighbourhood)


@settings(max_examples=15)
@given(st.one_of(landscapes(4), sloping))
def test_the_density_counts_every_solution_in_its_band(land):
    assert_density(land)


@pytest.mark.parametrize("max_size", [3, 7])
def test_small_blocks_change_nothing(max_size, monkeypatch):
    monkeypatch.setattr("featscape.core.subsets.BLOCK", 32)
    monkeypatch.setattr("featscape.analysis.layered.layers._BATCH", 7)
    monkeypatch.setattr("featscape.analysis.objectives.pareto_network._OPTIMA_AT_ONCE", 5)
    land = falling(7, max_size, levels=3)
    for neighbourhood in NEIGHBOURHOODS:
        assert_as_brute_force(land, neighbourhood)
    assert_density(land)


@pytest.mark.slow
def test_the_narrow_counts_of_a_large_cube_may_fill_their_type(monkeypatch):
    monkeypatch.setattr("featscape.analysis.moves.MAX_SMALL_SPACE", 0)
    errors = np.random.default_rng(0).choice(np.uint8([0, 254, 255]), (1, 2**6))
    for neighbourhood in NEIGHBOURHOODS:
        assert_as_brute_force(fs.Landscape(errors, [255]), neighbourhood)


def test_a_front_in_two_pieces_is_worked_by_hand():
    # The best single feature is 001, and the best pair, 110, lacks it.
    land = fs.Landscape(np.uint8([[0, 4, 6, 4, 5, 7, 1, 1]]), [10])
    table = land.pareto_optima()
    assert table.bits.tolist() == ["001", "110", "100", "010"]
    assert table["rank"].tolist() == [1, 1, 2, 3]
    assert set(land.pareto_network().edges) == {(0b100, 0b110), (0b010, 0b110)}
    assert land.pareto_metrics()["front_components"] == 2
    assert land.pareto_optima("swap").bits.tolist() == ["001", "110"]
    assert land.hypervolume() == pytest.approx(0.6 / 3 + 0.9 / 3)


def test_a_limit_keeps_the_best_and_the_total():
    land = falling(6, 6, levels=3)
    best, every = land.pareto_optima(limit=3), land.pareto_optima()
    assert best.equals(every.head(3))
    assert best.attrs["total"] == len(every) > 3


def test_a_wide_table_has_networks_that_graphml_holds(tmp_path):
    land = falling(70, 1, levels=3)
    assert_as_brute_force(land, "swap")
    for compressed in (True, False):
        graph = land.pareto_network("swap", compressed)
        nx.write_graphml(graph, tmp_path / "network.graphml")
        read = nx.read_graphml(tmp_path / "network.graphml", node_type=int)
        assert dict(read.nodes(data=True)) == dict(graph.nodes(data=True))


def test_bad_arguments_and_large_results_are_refused(monkeypatch):
    land = falling(6, 6, levels=3)
    with pytest.raises(fs.FeatscapeError, match="one of flip, swap, not 'swaps'"):
        land.pareto_network("swaps")
    with pytest.raises(fs.FeatscapeError, match="limit must be a whole number"):
        land.pareto_optima(limit=0)
    with pytest.raises(fs.FeatscapeError, match="finite number, not nan"):
        land.hypervolume(float("nan"))
    monkeypatch.setattr("featscape.landscape.two_objectives.MAX_NODES", 2)
    with pytest.raises(fs.FeatscapeError, match="pareto_metrics measures it"):
        land.pareto_network()
    monkeypatch.setattr("featscape.analysis.objectives.pareto_optima.MAX_PARETO_OPTIMA", 2)
    with pytest.raises(fs.FeatscapeError, match="over 2 Pareto local optima"):
        land.pareto_optima("swap")
