"""The figures of capped spaces and of swaps show the numbers that the landscape gives."""

from dataclasses import replace
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from matplotlib.figure import Figure

import featscape as fs
from featscape import plots

pytestmark = pytest.mark.filterwarnings("error")


def scored(columns, max_size):
    """The third column gives the class only with the second, which is its noise."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, columns)), np.arange(60) % 2
    X[:, 1] *= 20
    X[:, 2] = X[:, 1] + y
    return fs.evaluate(X, y, model="lda", max_size=max_size, repeats=2)


@pytest.fixture(scope="module")
def capped():
    return scored(8, 2)


@pytest.fixture(scope="module")
def whole():
    return fs.Landscape.from_values(np.random.default_rng(0).random(64))


def new_axes():
    return Figure(figsize=(6, 6)).add_subplot()


def words(ax):
    legend = ax.get_legend().get_texts() if ax.get_legend() else []
    return [ax.get_title("left"), *(text.get_text() for text in (*ax.texts, *legend))]


@pytest.mark.parametrize("epsilon", [0, "1/3"])
def test_each_row_has_the_features_and_the_error_of_an_optimum(capped, epsilon):
    ax, optima = plots.best_subsets(capped, epsilon, ax=new_axes()), capped.optima(epsilon, 15)
    names = [label.get_text() for label in ax.get_xticklabels()]
    held = [{names[column] for column in line.get_xdata()} for line in ax.lines]
    assert held == list(map(set, optima.features))
    assert [line.get_mfc() == "white" for line in ax.lines] == optima.at_cap.tolist()
    assert words(ax)[2 : 2 + len(optima)] == [f"{error:.1%}" for error in optima.error]
    assert ("Global optimum" in words(ax)) == (epsilon != 0) == capped.is_certified(epsilon)


def test_the_features_of_few_subsets_share_a_column():
    ax = plots.best_subsets(scored(70, 1), limit=40, ax=new_axes())
    assert ax.get_xticklabels()[-1].get_text() == "any of 11 others"
    assert [line.get_xdata()[0] for line in ax.lines] == [*range(29), *[29] * 11]


@pytest.mark.parametrize("is_survey", [False, True])
def test_each_cell_has_the_gain_of_its_pair(capped, is_survey):
    ax = plots.pairs(capped.survey() if is_survey else capped, ax=new_axes())
    names = [label.get_text() for label in ax.get_xticklabels()]
    gains = ax.collections[0].get_array()
    assert gains.count() == 28
    for (column, one), (row, other) in combinations(enumerate(names), 2):
        alone = min(capped.error([one]), capped.error([other]))
        assert gains[row, column] == pytest.approx(100 * (alone - capped.error([one, other])))
    assert {names[int(place)] for place in ax.lines[0].get_xydata()[0]} == {"x2", "x3"}


def test_the_best_is_certified_exactly_above_the_threshold():
    land = scored(8, 1)
    threshold = land.certified_above
    assert land.best(threshold, 1).energy[0] == pytest.approx(2 * threshold)
    assert not land.survey(threshold).is_certified
    assert land.survey(threshold + Fraction(1, 10**6)).is_certified


def test_maps_refuse_a_capped_landscape_and_name_what_to_draw(capped):
    for draw in (plots.hbm, plots.lon_on_hbm, plots.juxtapose_hbm):
        with pytest.raises(fs.FeatscapeError, match=r"plots\.best_subsets or plots\.pairs"):
            draw(capped)
    with pytest.raises(fs.FeatscapeError, match=r"plots\.lon"):
        plots.overlay_lon(scored(70, 1), ax=new_axes())
    with pytest.raises(fs.FeatscapeError, match="max_size of 2 or more"):
        plots.pairs(scored(8, 1).survey())


def test_networks_mark_the_cap_and_do_without_escape_edges(capped):
    survey = capped.survey("1/32")
    survey = replace(survey, networks={kind: survey.networks[kind] for kind in ("basin", "near")})
    basin, _ = plots.juxtapose_lon(survey, managed=False)
    (dots,) = (marks for marks in basin.collections if marks.get_gid() == "at-cap")
    assert 0 < len(dots.get_offsets()) == survey.counts["at_cap"] < survey.counts["local_optima"]
    with pytest.raises(fs.FeatscapeError, match="use edges='basin' or 'near'"):
        plots.lon(survey, edges="escape")


def test_a_hexbin_says_if_it_holds_only_the_best_optima(capped):
    ax = plots.hexbin(capped.survey(max_optima=3), ax=new_axes())
    assert words(ax)[1].startswith(f"Best 3 of {capped.counts()['local_optima']} local optima")


@pytest.mark.parametrize("name", ["hbm", "hexbin", "scatter", "lon", "lon_on_hbm", "best_subsets"])
def test_a_figure_with_swaps_has_their_optima_and_says_so(whole, name):
    title, *others = words(getattr(plots, name)(whole, neighbourhood="swap", ax=new_axes()))
    count = whole.counts(0, "swap")["local_optima"]
    assert 1 < count < whole.counts()["local_optima"] and title == "ε = 0, with swaps"
    assert f"{count} optima" in " ".join(others).replace("local ", "")


def test_the_figures_of_several_epsilons_take_swaps(whole):
    ax = plots.optima_counts(whole, [0], neighbourhood="swap", ax=new_axes())
    assert ax.lines[0].get_ydata()[0] == whole.counts(0, "swap")["local_optima"]
    axes = [ax, plots.best_energies(whole, neighbourhood="swap", ax=new_axes())]
    axes += plots.juxtapose_hbm(whole, [0], neighbourhood="swap", managed=False)
    axes += plots.juxtapose_hexbin([whole], neighbourhood="swap", managed=False)
    axes += plots.juxtapose_lon(whole, neighbourhood="swap", edges=["near"], managed=False)
    assert all("with swaps" in " ".join(words(each)).lower() for each in axes)


def test_a_survey_keeps_its_neighbourhood_and_a_sample_has_no_swaps(whole):
    with pytest.raises(fs.FeatscapeError, match="the survey was taken with 'flip'"):
        plots.lon(whole.survey(), neighbourhood="swap")
    X = np.random.default_rng(0).normal(size=(30, 12))
    sample = fs.sample(X, X[:, 0] > 0, budget=300, model="lda")
    with pytest.raises(fs.FeatscapeError, match="a sample's searches only flip"):
        plots.hexbin(sample, neighbourhood="swap")
