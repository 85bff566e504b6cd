"""Test the target code that a category with many levels gets."""

import tracemalloc

import naive_models
import numpy as np
import pandas as pd
import pytest

import featscape as fs
from featscape.execution.resources import rank_mb
from featscape.pipeline.config import complete
from featscape.pipeline.planning import plan_run
from featscape.scoring.arguments import make_problem
from featscape.scoring.preprocessing import preprocess, table_columns
from featscape.scoring.scorer import make_scorer

PREPARING = ["naive-bayes", "lda", "knn", "logistic"]
ZIP, NUMBER, BOTH = 0b01, 0b10, 0b11


def zip_codes(rows, levels, classes=2, signal=2.0):
    """Make a table of a number that tells the class, and a zip code that does by `signal`."""
    rng = np.random.default_rng(0)
    zips, number = rng.permutation(rows) % levels, rng.normal(size=rows)
    scores = np.outer(number, np.linspace(-1, 1, classes))
    scores += signal * rng.normal(size=(levels, classes))[zips]
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return pd.DataFrame({"number": number, "zip": [f"z{code}" for code in zips]}), y


def error_rates(X, y, **options):
    land = fs.evaluate(X, y, keep=["zip"], **options)
    return land.totals / land.denominator


@pytest.mark.parametrize("classes", [2, 3, 21])
@pytest.mark.parametrize("grouped", [False, True])
def test_the_code_equals_the_obvious_one(classes, grouped):
    X, y = zip_codes(400, 60, classes)
    X.loc[::9, "zip"] = None
    problem = make_problem(X, y, keep=["zip"], groups=np.arange(400) // 3 if grouped else None)
    train = make_scorer(problem).splits.get(0).train
    scaled, _ = preprocess(table_columns(problem), train, scale=True)
    scaled = scaled[:, np.ptp(scaled, axis=0) > 0]
    assert scaled.shape[1] > 1
    assert scaled == pytest.approx(naive_models.prepared(problem, [0, 1], train))
    shares, origins = preprocess(table_columns(problem), train, scale=False)
    assert shares[:, origins == 1] == pytest.approx(naive_models.target_code(problem, 1, train))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_code_is_the_weighted_mean_of_a_level_in_the_other_folds(task, weighted):
    X, _ = zip_codes(600, 40)
    rng, levels = np.random.default_rng(1), pd.factorize(X["zip"])[0]
    amounts = 1e9 + rng.normal(size=40)[levels] + rng.normal(size=600)
    y = amounts if task == "regression" else amounts > 1e9 - 0.5
    weights = 50 * rng.exponential(size=600) if weighted else np.ones(600)
    columns = table_columns(make_problem(X, y, keep=["zip"], sample_weight=weights))
    train = np.arange(450)
    hits = (y - y.min()) / np.ptp(y) if task == "regression" else y
    weights /= weights[train].mean()
    overall = np.average(hits[train], weights=weights[train])
    expected = []
    for row in range(600):
        alike = train[levels[train] == levels[row]]
        if row in train:
            alike = alike[columns.folds[alike] != columns.folds[row]]
        expected.append((hits[alike] @ weights[alike] + 10 * overall) / (weights[alike].sum() + 10))
    assert preprocess(columns, train, scale=False)[0][:, 1] == pytest.approx(expected)


def test_a_code_of_numbers_is_constant_for_noise_and_blind_to_the_test_rows():
    X, _ = zip_codes(600, 40)
    rng, train = np.random.default_rng(1), np.arange(450)
    noise, signal = rng.normal(size=600), rng.normal(size=40)[pd.factorize(X["zip"])[0]]

    def code(y):
        problem = make_problem(X, y, keep=["zip"], sample_weight=1 + np.arange(600) % 3)
        return preprocess(table_columns(problem), train, scale=True)[0][:, 1]

    assert np.ptp(code(noise)) == 0 < np.ptp(code(signal + noise))
    assert code(np.r_[(signal + noise)[train], 99 * noise[450:]]) == pytest.approx(
        code(signal + noise)
    )


def test_the_classes_of_the_test_rows_play_no_part():
    X, y = zip_codes(400, 60, 3)
    train, changed = np.arange(300), np.r_[y[:300], (y[300:] + 1) % 3]
    one, other = (
        preprocess(table_columns(make_problem(X, labels, keep=["zip"])), train, scale=True)[0]
        for labels in (y, changed)
    )
    assert (one == other).all()


@pytest.mark.parametrize("model", [*PREPARING, "svm"])
@pytest.mark.parametrize("classes", [2, 20])
def test_signal_lowers_the_error_and_noise_hardly_changes_it(model, classes):
    errors = error_rates(*zip_codes(2000, 100, classes), model=model)
    assert errors[BOTH] < errors[NUMBER] - 0.1
    # With two rows a level, a code that saw its own row's class would pass for the answer.
    errors = error_rates(*zip_codes(2000, 1000, classes, signal=0), model=model, repeats=2)
    assert abs(errors[BOTH] - errors[NUMBER]) < 0.04
    assert errors[ZIP] > errors[0] - 0.03


def test_a_category_that_only_names_the_group_does_no_harm():
    X, y = zip_codes(2000, 200, signal=4)
    errors = error_rates(X, y, model="lda", groups=X["zip"])
    assert errors[BOTH] == errors[NUMBER]


@pytest.mark.long_compile("random-forest")
@pytest.mark.parametrize("model", [*PREPARING, "tree", "random-forest", "sklearn.svm.LinearSVC"])
def test_memory_does_not_grow_with_the_levels(model):
    params = {"n_estimators": 2} if model == "random-forest" else {}
    peaks = []
    for levels in (40, 40, 1000):  # the first loads the kernels
        problem = make_problem(*zip_codes(4000, levels), keep=["zip"], model=model, params=params)
        tracemalloc.start()
        make_scorer(problem).score(np.array([BOTH]))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize(
    ("model", "levels", "version"),
    [("lda", 32, "2.1"), ("lda", 33, "2.1.1"), ("svm", 33, "1.1.1"), ("tree", 33, "1.1")],
)
def test_only_a_target_code_changes_the_version(model, levels, version):
    land = fs.evaluate(*zip_codes(200, levels), keep=["zip"], model=model)
    assert land.info["scorer_version"] == version


def planned(folder, X, y):
    X.assign(y=y).to_csv(folder / "table.csv", index=False)
    config = {
        "datasets": {"table": {"path": "table.csv", "target": "y", "keep": ["zip"]}},
        "studies": {"main": {"datasets": ["table"], "model": "lda"}},
    }
    return plan_run(complete(config, folder), folder / "out", {}).cases[0]


@pytest.mark.parametrize(("levels", "changes"), [(32, False), (33, True)])
def test_the_key_follows_the_version_of_the_code(tmp_path, monkeypatch, levels, changes):
    key = planned(tmp_path, *zip_codes(200, levels)).key
    monkeypatch.setattr("featscape.scoring.levels._CODE_VERSION", 0)
    assert (planned(tmp_path, *zip_codes(200, levels)).key != key) == changes


def test_a_plan_counts_the_prepared_columns(tmp_path):
    one_hot, coded, longer = (
        rank_mb(planned(tmp_path, *zip_codes(20_000, levels))) for levels in (32, 33, 3000)
    )
    assert one_hot > coded == longer
