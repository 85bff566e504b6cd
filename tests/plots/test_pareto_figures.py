"""The figures of two objectives show what the landscape's tables and graphs hold."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import featscape as fs

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def land():
    sizes = np.bitwise_count(np.arange(64))
    errors = 6 - sizes + np.random.default_rng(1).integers(0, 5, 64)
    return fs.Landscape(errors[np.newaxis].astype(np.uint8), [20])


@pytest.fixture
def ax():
    return Figure().add_subplot()


def places(points):
    return sorted((round(size), error) for size, error in points)


@pytest.mark.parametrize("neighbourhood", ["flip", "swap"])
def test_the_network_has_the_nodes_and_edges_of_the_graph(land, neighbourhood, ax):
    assert fs.plots.pareto_network(land, neighbourhood, ax=ax) is ax
    graph = land.pareto_network(neighbourhood, compressed=False)
    point = {b: (node["size"], node["error"]) for b, node in graph.nodes(data=True)}
    marks = {line.get_label(): line.get_xydata().tolist() for line in ax.lines}
    drawn = [tuple(xy) for kind in marks.values() for xy in kind]
    assert places(drawn) == sorted(point.values())
    assert len(set(drawn)) == len(drawn)
    assert places(marks["Pareto front"]) == sorted(
        point[b] for b, is_pareto in graph.nodes(data="is_pareto") if is_pareto
    )
    segments = [places(ends) for lines in ax.collections for ends in lines.get_segments()]
    assert sorted(segments) == sorted(sorted([point[a], point[b]]) for a, b in graph.edges)


def test_a_cut_network_says_so(land, ax):
    fs.plots.pareto_network(land, max_nodes=3, ax=ax)
    assert sum(len(line.get_xdata()) for line in ax.lines) == 3
    assert ax.texts[0].get_text().startswith(f"The best 3 of {len(land.pareto_optima())} optima")


def test_the_density_holds_every_subset_under_the_front(land, ax):
    assert fs.plots.pareto_density(land, ax=ax) is ax
    assert ax.collections[0].get_array().sum() == 63
    front = land.pareto_front()[["size", "error"]]
    assert ax.lines[-1].get_xydata().tolist() == front.to_numpy().tolist()


@pytest.mark.parametrize("draw", [fs.plots.pareto_network, fs.plots.pareto_density])
def test_a_flat_landscape_is_drawn_and_a_survey_refused(draw, ax):
    flat = fs.Landscape.from_values([0, 0])
    draw(flat, ax=ax).figure.draw_without_rendering()
    with pytest.raises(fs.FeatscapeError, match="Landscape, not Survey"):
        draw(flat.survey())
