"""Test other models, other splits, balanced error and held-out rows."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

import featscape as fs
from featscape.scoring.arguments import make_problem
from featscape.scoring.holdout import hold_out
from featscape.scoring.models import MODELS
from featscape.scoring.scorer import make_scorer
from featscape.scoring.splits import Splits
from featscape.selection.held_out_errors import score_held_out

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3)) * [1, 100, 0.01]
Y = np.digitize(X[:, 0] + 100 * X[:, 2] + RNG.normal(0, 0.5, 120), [-1.5, 1])
GAPPY = np.where(RNG.random(X.shape) < 0.1, np.nan, X)


def knn():
    return make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), KNeighborsClassifier())


def by_hand(split, columns):
    model = knn().fit(GAPPY[split.train][:, columns], Y[split.train])
    return model.predict(GAPPY[split.test][:, columns])


@pytest.mark.parametrize("split", ["shared", "per-subset"])
@pytest.mark.parametrize("model", ["sklearn.neighbors.KNeighborsClassifier", knn()])
def test_scaling_and_imputation_are_fitted_on_the_training_rows(model, split):
    land, splits = (
        fs.evaluate(GAPPY, Y, model=model, split=split),
        Splits(make_problem(X, Y, split=split)),
    )
    for subset, columns in {0b111: [0, 1, 2], 0b101: [0, 2], 0b010: [1]}.items():
        rows = splits.get(0, subset)
        assert land.errors[0, subset] == (by_hand(rows, columns) != Y[rows.test]).sum()


@pytest.mark.long_compile("random-forest")
@pytest.mark.parametrize(
    ("model", "params"),
    [
        *((name, {}) for name in ("logistic", "naive-bayes", "svm")),
        ("random-forest", {"n_estimators": 7}),
        ("sklearn.ensemble.ExtraTreesClassifier", {"n_estimators": 7}),
    ],
)
def test_every_model_is_seeded_and_learns_from_categories_and_gaps(model, params):
    table = pd.DataFrame({"gappy": GAPPY[:, 1], "word": np.array(["b", "a", "c"])[Y]})
    one, other = (fs.evaluate(table, Y, model=model, params=params, threads=k) for k in (1, 2))
    assert (one.errors == other.errors).all()
    assert one.errors[0, 0b01] == 0 < one.errors[0, 0b10]


def test_balanced_error_is_scikit_learns_as_an_exact_fraction():
    land = fs.evaluate(GAPPY, Y, model=knn(), metric="balanced")
    rows = Splits(make_problem(X, Y, metric="balanced")).get(0)
    predicted, truth = by_hand(rows, [0, 1, 2]), Y[rows.test]
    rates = [
        Fraction(int((predicted[truth == k] != k).sum()), int((truth == k).sum())) for k in range(3)
    ]
    assert Fraction(int(land.totals[7]), land.denominator) == sum(rates) / 3
    assert float(sum(rates) / 3) == pytest.approx(1 - balanced_accuracy_score(truth, predicted))


@pytest.mark.long_compile("random-forest")
@pytest.mark.parametrize("model", [name for name in MODELS if name != "linear"])
def test_under_balanced_error_no_named_model_votes_for_the_majority(model):
    """A sign holds 90% of a rare class and 20% of the rest, who still outnumber it there."""
    rng = np.random.default_rng(0)
    y = np.arange(600) < 60
    sign = rng.random(600) < np.where(y, 0.9, 0.2)
    params = {"knn": {"n_neighbors": 40}, "random-forest": {"n_estimators": 9}}.get(model)
    land = fs.evaluate(sign[:, None] * 1.0, y, model=model, params=params, metric="balanced")
    assert land.error(1) < 0.25 and land.error(0) == 0.5


class WantsNumbers(GaussianNB):
    def fit(self, X, y):
        assert set(y) == set(range(len(set(y))))
        return super().fit(X, y)


def test_a_model_gets_the_labels_0_to_k_less_1_even_if_a_class_is_only_tested():
    y = np.array(["a", *np.array(["b", "c", "d"])[Y[1:]]])
    split = [(np.arange(30, 120), np.arange(30))]
    wrong = GaussianNB().fit(X[30:], y[30:]).predict(X[:30]) != y[:30]
    assert fs.evaluate(X, y, model=WantsNumbers(), split=split).errors[0, 7] == wrong.sum()


def test_class_weights_name_the_users_classes():
    y, split = np.array(["no", "yes"])[Y % 2], [(np.arange(30, 120), np.arange(30))]
    model = LogisticRegression(class_weight={"yes": 1, "no": 9})
    wrong = clone(model).fit(X[30:], y[30:]).predict(X[:30]) != y[:30]
    assert fs.evaluate(X, y, model=model, split=split).errors[0, 7] == wrong.sum()


def test_the_callers_blas_keeps_its_threads():
    with threadpool_limits(2):
        for _ in range(3):
            fs.evaluate(X, Y, model=GaussianNB(), threads=2, repeats=4)
        assert {pool["num_threads"] for pool in threadpool_info()} == {2}


def test_random_splits_have_the_rounded_size_and_favour_no_row():
    splits = Splits(make_problem(X[:15], np.arange(15) % 2, split="per-subset"))
    tests = [splits.get(0, subset).test for subset in range(3000)]
    assert {len(test) for test in tests} == {round(0.3 * 15)}
    assert np.bincount(np.concatenate(tests)) == pytest.approx(np.full(15, 800), rel=0.12)


def test_stratified_folded_and_grouped_splits():
    test = Splits(make_problem(X, Y, stratify=True)).get(0).test
    assert np.abs(np.bincount(Y[test]) - 0.3 * np.bincount(Y)).max() < 1
    folds = Splits(make_problem(X, Y, folds=4, repeats=2))
    assert (np.bincount(np.concatenate([folds.get(k).test for k in range(8)])) == 2).all()
    groups = np.arange(120) // 6
    for options in ({"repeats": 3}, {"folds": 3}, {"folds": 3, "stratify": True}):
        splits = Splits(make_problem(X, Y, groups=groups, **options))
        for train, test, _ in map(splits.get, range(3)):
            assert len(test) and not set(groups[train]) & set(groups[test])


def test_a_scikit_learn_splitter_is_its_pairs():
    land = fs.evaluate(X, Y, split=KFold(3))
    assert (land.errors == fs.evaluate(X, Y, split=list(KFold(3).split(X))).errors).all()
    assert land.test_sizes.tolist() == [40, 40, 40]


def test_held_out_rows_play_no_part_in_the_search():
    problem = hold_out(make_problem(X, Y, repeats=3), 0.2)
    kept = ~problem.held_out
    assert (
        make_scorer(problem).score(np.arange(8)) == fs.evaluate(X[kept], Y[kept], repeats=3).errors
    ).all()
    (tested,) = score_held_out(problem, [0b101])
    pair = [(np.flatnonzero(kept), np.flatnonzero(~kept))]
    assert tested.error == fs.evaluate(X, Y, split=pair).errors[0, 0b101] / 24
    assert tested.effective_rows == 24 and tested.low < tested.error < tested.high


@pytest.mark.parametrize(
    ("X", "y", "options", "cause"),
    [
        (X, np.zeros(120), {}, "only one value"),
        (X, X[:, 0], {"metric": "error"}, "taken as numbers"),
        (X, Y[:5], {}, "120 rows"),
        (np.where(X > 200, np.inf, X), Y, {}, "'x2' has the infinite"),
        (pd.DataFrame({"a": [*map(str, range(119)), "l19"]}), Y, {}, "row 119 has 'l19'"),
        (np.tile(X, 15), Y, {}, r"2\^45 subsets.*fs.sample"),
        (X, ["a", np.nan, "b"] * 40, {}, "'y' is missing in row 1"),
        (X, np.r_[9, Y[1:]], {"metric": "balanced"}, "9 has too few rows"),
        (X, Y, {"feature_groups": [[0, 1]]}, "must map each group's name"),
        (X, Y, {"split": "random"}, "split must be"),
        (X, Y, {"split": 3}, "folds=3"),
        (X, Y, {"split": GroupKFold(3)}, "as `groups`"),
        (X[:12], np.arange(12), {"model": "lda"}, "taken as numbers"),
        (X, Y, {"always": ["x9"]}, "no column 'x9'"),
        (X, Y, {"model": "sklearn.linear_model.Ridge"}, "is for numbers"),
        (X, Y, {"test_size": 0.001}, "too few rows"),
    ],
)
def test_bad_arguments_are_named(X, y, options, cause):
    with pytest.raises(fs.FeatscapeError, match=cause):
        fs.evaluate(X, y, **options)


def test_a_held_out_balanced_error_needs_every_class():
    with pytest.raises(fs.FeatscapeError, match="9 has too few rows to hold one out"):
        hold_out(make_problem(X, np.r_[9, 9, np.arange(118) % 2], metric="balanced"), 0.1)


def test_numpys_integers_are_integers():
    land = fs.evaluate(X, Y, repeats=np.int64(2), folds=np.uint8(3), threads=np.int64(2), always=0)
    assert (land.errors == fs.evaluate(X, Y, repeats=2, folds=3, always=["x1"]).errors).all()
