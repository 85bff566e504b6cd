"""The curves come from the tested rows, and a recommendation's plain values hold none of those."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import featscape as fs
from featscape import plots
from featscape.plots.run_figures import of_recommendation
from featscape.selection.curves import summarise_predictions

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 2))
AMOUNT = X[:, 0] + RNG.normal(size=200)
WEIGHTS = np.where(X[:, 0] * AMOUNT < 0, 4.0, 1.0)


@cache
def choice_of(classes):
    if not classes:
        return fs.recommend(X, AMOUNT, model="linear", repeats=2)
    y = pd.qcut(AMOUNT, classes, labels=False)
    return fs.recommend(X, y, model="lda", repeats=2, sample_weight=WEIGHTS)


def draw(function, choice):
    return function(choice, ax=Figure().subplots())


@pytest.mark.parametrize("classes", [2, 3])
def test_the_area_under_the_drawn_curves_is_the_quoted_auc(classes):
    choice = choice_of(classes)
    ax = draw(plots.roc, json.loads(json.dumps(choice.as_json())))
    curves = [line.get_data() for line in ax.lines if line.get_label().startswith("Class")]
    assert len(curves) == {2: 1, 3: 3}[classes]
    area = np.mean([np.trapezoid(y, x) for x, y in curves])
    assert area == pytest.approx(choice.scores.loc["auc", "value"], abs=0.005)


def test_calibration_bins_count_each_row_once_with_its_weight():
    # Rows 0 to 19 get 0.1 and a quarter are positive. The others get 0.9, and are tested twice.
    rows = np.r_[0:20, 20:60, 20:40]
    tests = pd.DataFrame(
        {
            "row": rows,
            "fold": np.arange(80) // 60,
            "weight": np.where(rows < 5, 3.0, 1.0),
            "truth": np.where((rows < 5) | ((rows >= 20) & (rows < 40)), "b", "a"),
            "probability_b": np.where(rows < 20, 0.1, 0.9),
        }
    )
    bins = summarise_predictions(tests, ["a", "b"])["calibration"]["b"]
    assert sum(each["rows"] for each in bins) == 60
    assert [(each["predicted"], each["observed"]) for each in bins] == [
        pytest.approx((0.1, 0.5)),
        pytest.approx((0.9, 0.5)),
    ]


@pytest.mark.parametrize("rows", [4, 7, 45, 400])
def test_no_bin_is_so_small_as_to_show_a_row(rows):
    predicted = np.r_[np.zeros(rows - 2), 1, 2]
    tests = pd.DataFrame({"row": range(rows), "weight": 1, "truth": 0, "predicted": predicted})
    sizes = [each["rows"] for each in summarise_predictions(tests, [])["predicted"]]
    assert sizes == ([rows] if rows > 4 else [])


def test_rows_are_drawn_only_from_a_recommendation_itself():
    choice = choice_of(0)
    whole, from_file = (draw(plots.predicted_against_true, c) for c in (choice, choice.as_json()))
    assert sorted(whole.collections[0].get_offsets()[:, 1]) == pytest.approx(sorted(AMOUNT))
    assert len(from_file.collections) == len(whole.collections) - 1
    predicted, observed = from_file.lines[0].get_data()
    assert len(observed) == 10 and np.mean(observed) == pytest.approx(AMOUNT.mean(), abs=0.02)
    assert np.corrcoef(predicted, observed)[0, 1] > 0.8


def test_a_figure_that_does_not_apply_says_why():
    with pytest.raises(fs.FeatscapeError, match="is a number, so draw `predicted_against_true`"):
        draw(plots.roc, choice_of(0))
    with pytest.raises(fs.FeatscapeError, match="is a class"):
        draw(plots.predicted_against_true, choice_of(2))
    labels_only = replace(choice_of(2), predictions=choice_of(2).predictions.iloc[:, :5])
    with pytest.raises(fs.FeatscapeError, match="no probabilities"):
        draw(plots.calibration, labels_only)
    (notice,) = of_recommendation("roc", labels_only.as_json(), "t").texts
    assert notice.get_text() == "t: there is no curve to draw"


def test_each_size_is_marked_by_its_model():
    record = choice_of(2).as_json()
    record["front"] = [
        record["front"][0] | {"size": size, "cost": size, "model": model, "is_chosen": size == 1}
        for size, model in enumerate(["lda", "knn", "tree", "knn"])
    ]
    ax = plots.recommendation(record, ax=Figure().subplots(), legend=True)
    sizes = {line.get_label(): list(line.get_xdata()) for line in ax.lines}
    assert (sizes["knn"], sizes["tree"]) == ([1, 3], [2]) and "lda" not in sizes
    assert [text.get_text() for text in ax.get_legend().texts][-2:] == ["knn", "tree"]
