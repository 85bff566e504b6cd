"""The scikit-learn transformer."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator

import featscape as fs

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(120, 5)), columns=list("abcde"))
Y = np.digitize(TABLE["a"] + TABLE["c"] + RNG.normal(0, 0.3, 120), [-1.5, 1])


def test_it_passes_the_estimator_checks():
    results = check_estimator(fs.ExhaustiveSelector(repeats=2), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35


def test_by_default_it_keeps_what_is_recommended():
    selector, choice = fs.ExhaustiveSelector().fit(TABLE, Y), fs.recommend(TABLE, Y)
    assert selector.best_features_ == choice.features == ("a", "c")
    assert selector.recommendation_.error == choice.error


def test_it_keeps_names_groups_and_fixed_columns():
    selector = fs.ExhaustiveSelector(
        epsilon="1/32", always=["e"], feature_groups={"ac": ["a", "c"]}
    )
    kept = selector.set_output(transform="pandas").fit_transform(TABLE, Y)
    assert list(kept.columns) == ["a", "c", "e"] and selector.best_features_ == ("ac",)
    assert selector.landscape_.feature_names == ["ac", "b", "d"]


def test_a_budget_makes_a_wide_table_work():
    wide = np.c_[TABLE, RNG.normal(size=(120, 65))]
    selector = fs.ExhaustiveSelector(budget=5000, repeats=4).fit(wide, wide[:, 66] > 0)
    assert selector.get_support(indices=True).tolist() == [66]


def test_pipelines_around_it_and_inside_it_get_names_and_types():
    table = TABLE[["a", "b"]].assign(shade=pd.Categorical(np.array(["dark", "mid", "pale"])[Y]))
    coding = (OneHotEncoder(), make_column_selector(dtype_include="category"))
    model = make_pipeline(
        make_column_transformer(coding, remainder="passthrough"), LogisticRegression()
    )
    whole = make_pipeline(fs.ExhaustiveSelector(model, epsilon=0, repeats=1), model).fit(table, Y)
    assert whole[0].best_features_ == ("shade",) and whole.score(table, Y) == 1
