"""Pages, tables, figures and the terminal speak of a loss in its own words and units."""

import numpy as np
import pytest
from example_answers import report_of
from running import rows_of

import featscape as fs

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3))
AMOUNT = 5000 + 800 * X[:, 0] + 400 * RNG.normal(size=120)


def test_a_regression_is_named_with_its_rmse(tmp_path):
    choice = fs.recommend(X, AMOUNT, model="linear", repeats=2)
    folder, page, printed = report_of(tmp_path, main=choice)
    rmse = f"{np.sqrt(choice.error * AMOUNT.var()):,.0f} (95%"
    for text in (page, printed):
        assert "is a regression" in text and "RMSE to expect" in text
        assert rmse in text and f"{choice.error:.1%}" not in text
    for name in ("table2.md", "table2.tex", "table2.html"):
        table = (folder.tables / name).read_text("utf-8").lower()
        assert "relative squared error" in table and "rmse" in table and "accuracy" not in table
    (row,) = rows_of(folder.summary)
    mean_square = float(row["best_error"]) * AMOUNT.var()
    assert float(row["best_error_in_units"]) == pytest.approx(np.sqrt(mean_square))

    ax = fs.plots.recommendation(choice)
    (right,) = ax.child_axes
    assert (ax.get_ylabel(), right.get_ylabel()) == ("Relative squared error", "RMSE")
    assert right.yaxis.get_major_formatter()(1) == f"{AMOUNT.std():,.0f}"
    values = choice.landscape.shapley()
    bars = fs.plots.difficulty.shapley(values, loss=choice.loss).patches
    assert [bar.get_width() for bar in bars] == pytest.approx(values.tolist())


def test_an_area_under_the_curve_keeps_its_capitals(tmp_path):
    choice = fs.recommend(X, AMOUNT > 5000, model="lda", metric="auc", repeats=2)
    _, page, printed = report_of(tmp_path, main=choice)
    for text in (page, printed):
        assert "1 - AUC to expect" in text and "regression" not in text
        assert f"{choice.error:#.3g}" in text and f"{choice.error:.1%}" not in text
