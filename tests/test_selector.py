"""The scikit-learn transformer."""

import pickle
from contextlib import suppress
from unittest import SkipTest

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import estimator_checks_generator

import featscape as fs

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(120, 5)), columns=list("abcde"))
Y = np.digitize(TABLE["a"] + TABLE["c"] + RNG.normal(0, 0.3, 120), [-1.5, 1])


@pytest.mark.long_compile
@pytest.mark.parametrize("model", ["tree", "auto"])
def test_it_passes_the_estimator_checks(model):
    passed = []
    for selector, check in estimator_checks_generator(fs.ExhaustiveSelector(model, repeats=2)):
        name = check.func.__name__
        # These checks have a table of 30 columns, which takes a budget.
        wide = {"model": "naive-bayes", "budget": 500} if "weight_equivalence" in name else {}
        with suppress(SkipTest):
            check(clone(selector).set_params(**wide))
            passed.append(name)
    assert len(passed) > 35 and "check_sample_weight_equivalence_on_dense_data" in passed


def test_with_a_named_model_it_keeps_what_is_recommended():
    selector = fs.ExhaustiveSelector("tree").fit(TABLE, Y)
    choice = fs.recommend(TABLE, Y, model="tree")
    assert list(selector.best_features_) == choice.features == ["a", "c"]
    assert selector.recommendation_.error == choice.error


@pytest.mark.long_compile
def test_by_default_it_keeps_what_is_recommended_with_any_threads_and_pickles():
    table = TABLE[["a", "c", "e"]]
    selector, choice = fs.ExhaustiveSelector(threads=2).fit(table, Y), fs.recommend(table, Y)
    assert list(selector.best_features_) == choice.features == ["a", "c"]
    copy = pickle.loads(pickle.dumps(selector))
    assert copy.recommendation_.as_json() == choice.as_json()
    pd.testing.assert_frame_equal(copy.transform(table), table[choice.features])


def test_it_keeps_names_groups_and_fixed_columns():
    selector = fs.ExhaustiveSelector(
        epsilon="1/32", always=["e"], feature_groups={"ac": ["a", "c"]}
    )
    kept = selector.set_output(transform="pandas").fit_transform(TABLE, Y)
    assert list(kept.columns) == ["a", "c", "e"] and selector.best_features_ == ("ac",)
    assert selector.landscape_.feature_names == ["ac", "b", "d"]


@pytest.mark.parametrize(
    "labels", [[450, 550, 650, 750, 850], pd.MultiIndex.from_product([["m"], list("abcde")])]
)
def test_columns_whose_labels_are_not_text_are_found_in_any_order(labels):
    table = TABLE.set_axis(labels, axis=1)
    selector = fs.ExhaustiveSelector(epsilon="1/32").fit(table, Y)
    assert selector.best_features_ == (labels[0], labels[2])
    pd.testing.assert_frame_equal(selector.transform(table.iloc[:, ::-1]), table.iloc[:, [0, 2]])
    with pytest.raises(fs.FeatscapeError, match="lacks the column"):
        selector.transform(table.set_axis(range(5), axis=1))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_a_polars_or_arrow_frame_stays_one(convert):
    table = TABLE.assign(day=pd.Timestamp("2024-01-01").date())
    selector = fs.ExhaustiveSelector(epsilon="1/32", keep=["day"])
    assert selector.fit_transform(convert(table), Y).equals(convert(table).select(["a", "c"]))
    assert selector.get_feature_names_out().tolist() == ["a", "c"]


def test_a_sparse_matrix_stays_one():
    kept = fs.ExhaustiveSelector(epsilon="1/32").fit_transform(sparse.csr_array(TABLE), Y)
    np.testing.assert_array_equal(kept.toarray(), TABLE[["a", "c"]])


def test_keeping_nothing_of_a_frame_warns():
    noise = TABLE[["b", "d"]]
    selector = fs.ExhaustiveSelector("lda").fit(noise, Y)
    with pytest.warns(UserWarning, match="No features were selected"):
        assert selector.transform(noise).shape == (120, 0)


def test_a_budget_makes_a_wide_table_work():
    wide = np.c_[TABLE, RNG.normal(size=(120, 65))]
    selector = fs.ExhaustiveSelector("tree", budget=5000, repeats=4).fit(wide, wide[:, 66] > 0)
    assert selector.get_support(indices=True).tolist() == [66]


def test_pipelines_around_it_and_inside_it_get_names_and_types():
    table = TABLE[["a", "b"]].assign(shade=pd.Categorical(np.array(["dark", "mid", "pale"])[Y]))
    coding = (OneHotEncoder(), make_column_selector(dtype_include="category"))
    model = make_pipeline(
        make_column_transformer(coding, remainder="passthrough"), LogisticRegression()
    )
    whole = make_pipeline(fs.ExhaustiveSelector(model, epsilon=0, repeats=1), model).fit(table, Y)
    assert whole[0].best_features_ == ("shade",) and whole.score(table, Y) == 1
