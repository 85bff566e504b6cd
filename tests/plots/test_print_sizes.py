"""From one column to a poster, no text overlaps another or leaves the page."""

import re
from functools import cache
from itertools import combinations

import matplotlib as mpl
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from running import ROOT

import featscape as fs
from featscape import plots

DRAWINGS = {
    **{
        f.__name__: f for f in (plots.hbm, plots.hexbin, plots.scatter, plots.lon, plots.lon_on_hbm)
    },
    "counts": lambda land, ax: plots.optima_counts({"one": land, "two": land}, ax=ax),
    "choice": lambda land, ax: plots.recommendation(choice(), ax=ax),
    "roc": lambda land, ax: plots.roc(choice(), ax=ax),
    "calibration": lambda land, ax: plots.calibration(choice(), ax=ax),
    "energies": plots.best_energies,
    "sweep": lambda land, ax: plots.sweep.optima_by_epsilon(land.optima_by_epsilon(), ax=ax),
    "path": lambda land, ax: plots.sweep.global_path(land.global_path(), land.feature_names, ax),
    "shapley": lambda land, ax: plots.difficulty.shapley(land.shapley(), ax),
    "interactions": lambda land, ax: plots.difficulty.interactions(land.interactions(), ax),
    "walsh": lambda land, ax: plots.difficulty.walsh_spectrum(land.walsh_spectrum(), ax),
}


@cache
def choice():
    data = fs.load_dataset("seeds")
    return fs.recommend(data.X, data.y, repeats=2)


@pytest.fixture(scope="module")
def land():
    data = fs.load_dataset("glass")
    return fs.evaluate(data.X, data.y, split="per-subset")


def drawn_texts(figure, monkeypatch):
    """The boxes of those that are really drawn, which ticks outside the limits are not."""
    found, draw = {}, Text.draw

    def note(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            found[text] = text.get_window_extent(renderer).padded(
                -0.12 * text.get_size() * figure.dpi / 72
            )

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", note)
        figure.draw(canvas.get_renderer())
    return found


def assert_tidy(figure, monkeypatch):
    boxes, page = drawn_texts(figure, monkeypatch), figure.bbox
    assert len(boxes) > 2
    assert [
        t.get_text() for t, b in boxes.items() if (b.p0 < page.p0).any() or (b.p1 > page.p1).any()
    ] == []
    assert [
        (a.get_text(), b.get_text())
        for a, b in combinations(boxes, 2)
        if boxes[a].overlaps(boxes[b])
    ] == []


@pytest.mark.long_compile("choice", "roc", "calibration")
@pytest.mark.parametrize("name", DRAWINGS)
@pytest.mark.parametrize(
    ("size", "font"), [((3.3, 2.8), 8), ((24, 18), 32)], ids=["column", "poster"]
)
def test_every_figure_fits(land, name, size, font, monkeypatch):
    with mpl.rc_context({"font.size": font}):
        ax = DRAWINGS[name](land, ax=Figure(figsize=size, dpi=100).subplots())
        assert_tidy(ax.figure, monkeypatch)
    assert ax.xaxis.label.get_size() == font and ax.bbox.width > 0.5 * ax.figure.bbox.width


@pytest.mark.parametrize("width", [3.3, 7])
def test_juxtapositions_fit_a_column_and_a_page(land, width, monkeypatch):
    for draw in (plots.juxtapose_hbm, plots.juxtapose_hexbin):
        assert_tidy(draw(land, [0, "1/8"], width=width)[0].figure, monkeypatch)
    panels = plots.juxtapose_lon(land, "1/8", width=width, subtitle=False)
    assert_tidy(panels[0].figure, monkeypatch)
    assert panels[1].get_title("left") == "(b) near, ε = 1/8"


@pytest.mark.parametrize("font", [7, 10])
@pytest.mark.parametrize("layout", [None, "constrained"])
@pytest.mark.filterwarnings("error")
def test_six_panels_fit_seven_inches(land, layout, font, monkeypatch):
    with mpl.rc_context({"font.size": font}):
        figure = Figure(figsize=(7, 4.4), layout=layout)
        for row, epsilon in zip(figure.subplots(2, 3), (0, "1/8"), strict=True):
            for ax, draw in zip(row, (plots.hbm, plots.hexbin, plots.lon), strict=True):
                draw(land, epsilon, ax=ax)
        assert_tidy(figure, monkeypatch)
    assert (
        min(min(ax.bbox.size) for ax in figure.axes) > (0.85 if font == 10 else 1.05) * figure.dpi
    )


@pytest.mark.parametrize(
    ("draw", "label"),
    [(plots.hbm, "Energy"), (plots.hexbin, "Optima"), (plots.lon, "Basin")],
    ids=["hbm", "hexbin", "lon"],
)
def test_three_panels_in_a_text_width_keep_their_bars_labels(land, draw, label, monkeypatch):
    with mpl.rc_context({"font.size": 8}):
        figure = Figure(figsize=(4.8, 1.7), dpi=100)
        for ax in figure.subplots(1, 3):
            draw(land, ax=ax)
        assert_tidy(figure, monkeypatch)
        assert [text.get_text() for text in drawn_texts(figure, monkeypatch)].count(label) == 3


def test_the_six_panels_of_the_docs(monkeypatch, tmp_path):
    section = (ROOT / "docs/figures.md").read_text("utf-8").split("## For print")[1]
    monkeypatch.chdir(tmp_path)
    names = {"fs": fs, "plots": plots}
    exec(re.search(r"```python\n(.*?)```", section, re.S)[1], names)
    assert names["figure"].get_size_inches().tolist() == [7, 4.4]
    assert_tidy(names["figure"], monkeypatch)
    pyplot.close("all")


@pytest.mark.parametrize("draw", [plots.juxtapose_hbm, plots.juxtapose_hexbin, plots.juxtapose_lon])
def test_a_juxtaposition_takes_a_width(land, draw, monkeypatch):
    axes = draw(land, width=7, title="glass", managed=False)
    assert axes[0].figure.get_figwidth() == pytest.approx(7)
    assert all(re.search(r"glass, (\w+, )?ε = ", ax.get_title("left")) for ax in axes)
    assert_tidy(axes[0].figure, monkeypatch)


def test_a_suffix_says_which_file_to_write(land, tmp_path):
    figure = plots.hbm(land, ax=Figure().subplots(), cmap="viridis").figure
    for name in ("a.svg", "b.svg", "c.png", "d.PDF"):
        plots.save_figure(figure, tmp_path / name)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.svg", "b.svg", "c.png", "d.PDF"]
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()
