from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from known_landscapes import additive
from matplotlib.figure import Figure

import featscape as fs
from featscape.analysis.noise import COLUMNS, summarise_noise
from featscape.pipeline.paths import DIFFICULTY_TABLES, FEATURE_TABLES, REPEAT_TABLES, CaseFolder
from featscape.plots import difficulty, repeats_figure, sweep, typography
from featscape.report import case_tables
from featscape.report.insight_figures import draw_insight

pytestmark = pytest.mark.filterwarnings("error")
EPSILONS = [Fraction(0), Fraction(1, 32), Fraction(1, 8)]
NAMES = ["=1+1", "NA", "007", r"$\frac$", "a, b"]


@pytest.fixture(scope="module")
def land():
    errors = np.random.default_rng(0).integers(0, 12, (4, 32), dtype=np.uint8)
    return fs.Landscape(errors, [16] * 4, NAMES)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def save(land, epsilons, folder):
    names = FEATURE_TABLES + DIFFICULTY_TABLES + (REPEAT_TABLES if len(land.errors) > 1 else ())
    case = CaseFolder(folder)
    land.save(case.store)
    paths = {name: case.insight(name) for name in names}
    case_tables.save_insights(land, list(map(Fraction, epsilons)), paths, "toy")
    return case


def test_tables_hold_what_the_library_gives(land, tmp_path):
    save(land, EPSILONS, tmp_path)
    metrics = pd.read_csv(tmp_path / "insights/metrics.csv", index_col=["case", "epsilon"])
    assert metrics.loc["toy", "1/32"].to_dict() == pytest.approx(land.metrics("1/32").to_dict())
    path = pd.read_csv(tmp_path / "insights/global-path.csv", dtype=str)
    assert list(map(Fraction, path.low)) == land.global_path().low.tolist()
    assert path.high.iloc[-1] == "inf"
    pairs = pd.read_csv(tmp_path / "insights/interactions.csv", index_col=[0, 1]).interaction
    assert pairs["'=1+1", "a, b"] == pytest.approx(land.interactions().loc["=1+1", "a, b"])


def test_long_tables_are_cut_but_keep_the_given_epsilons(land, tmp_path, monkeypatch):
    monkeypatch.setattr(case_tables, "MAX_SUBSETS", 2)
    monkeypatch.setattr(case_tables, "MAX_STEPS", 2)
    save(land, ["1/16"], tmp_path)
    steps = pd.read_csv(tmp_path / "insights/optima-by-epsilon.csv", dtype=str)
    assert len(steps) == 3
    assert Fraction(steps.epsilon[1]) <= Fraction(1, 16) < Fraction(steps.next_epsilon[1])
    assert len(pd.read_csv(tmp_path / "insights/stability.csv")) == 2
    assert (
        pd.read_csv(tmp_path / "insights/contenders.csv").total.tolist()
        == [len(land.contenders())] * 2
    )


def test_names_survive_the_tables(land, tmp_path):
    figure = draw_insight("sweep", save(land, EPSILONS, tmp_path), EPSILONS, "$toy$")
    labels = [label.get_text() for label in figure.axes[1].get_yticklabels()]
    assert labels == list(map(typography.literal, NAMES))


@pytest.mark.parametrize(
    "plain", [additive([0, 0, 0]), fs.Landscape(np.array([[3, 1], [3, 2]], np.uint8), [5, 5])]
)
def test_flat_and_tiny_landscapes_are_drawn(plain, tmp_path):
    tables = save(plain, [0], tmp_path)
    for name in ("sweep", "difficulty"):
        draw_insight(name, tables, [Fraction(0)], "plain").draw_without_rendering()
    assert "nan" not in (tmp_path / "insights/metrics.csv").read_text()


def test_marks_lie_at_the_direct_counts(land, ax):
    epsilons = [*EPSILONS, "1/7"]
    assert sweep.optima_by_epsilon(land.optima_by_epsilon(), epsilons, ax) is ax
    marks = [line.get_xydata()[0].tolist() for line in ax.lines[-4:]]
    assert marks == [[float(Fraction(e)), land.counts(e)["local_optima"]] for e in epsilons]


def test_the_path_shows_each_stages_features(ax):
    land = additive([-1, 2, -3])
    sweep.global_path(land.global_path(), land.feature_names, ax)
    assert [(bar.get_x(), round(bar.get_center()[1])) for bar in ax.patches] == [
        (0, 0),
        (0, 2),
        (1, 2),
    ]


def test_shapley_bars_have_the_values(land, ax):
    difficulty.shapley(land.shapley(), ax)
    assert [bar.get_width() for bar in ax.patches] == (100 * land.shapley()).tolist()


def test_the_noise_figure_has_a_panel_per_dataset_and_epsilon(tmp_path):
    settings = product(["a", "b"], [7], ["shared", "per-subset"], [1, 4], [0, 1], ["0"])
    counts = pd.DataFrame([(*row, 8 // row[3] + row[4]) for row in settings], columns=COLUMNS)
    counts.to_csv(tmp_path / "counts.csv", index=False)
    case_tables.save_noise([tmp_path / "counts.csv"], tmp_path / "noise.csv")
    assert len(pd.read_csv(tmp_path / "noise.csv")) == 8
    _, panel = repeats_figure.noise_figure(summarise_noise(counts)).axes
    assert [list(line.get_ydata()) for line in panel.lines] == [[8.5, 2.5], [8.5, 2.5], [16, 16]]
    with pytest.raises(fs.FeatscapeError, match="one dataset"):
        repeats_figure.optima_by_repeats(summarise_noise(counts), panel)


def test_pure_noise_is_drawn_only_where_features_are_free():
    counts = pd.DataFrame([("a", 7, "shared", 1, 0, e, 5) for e in ("0", "1/8")], columns=COLUMNS)
    free, priced = repeats_figure.noise_figure(summarise_noise(counts)).axes
    assert [list(line.get_ydata()) for line in free.lines] == [[5], [16, 16]]
    assert [list(line.get_ydata()) for line in priced.lines] == [[5]]
