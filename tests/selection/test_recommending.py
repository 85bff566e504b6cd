"""The recommendation, and the error that it quotes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import model_selection as sk

import featscape as fs
from featscape.core.spaces import Cube
from featscape.scoring.arguments import make_problem
from featscape.scoring.settings import Settings
from featscape.selection import shortlist
from featscape.selection.choosing import FeatureCosts
from featscape.selection.confidence import estimate
from featscape.selection.nesting import Nesting, outer_split, plan_nesting


def table(seed=0, rows=300):
    """`a` and `b` decide the class, and `twin` is nearly `a`."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 5)), columns=["a", "b", "junk", "more junk", "twin"])
    X["twin"] = X["a"] + 0.03 * X["twin"]
    return X, ((X["a"] > -0.4) & (X["b"] > -0.6)) ^ (rng.random(rows) < 0.1)


def test_it_finds_the_signal_and_its_stand_in():
    choice = fs.recommend(*table(), model="tree")
    assert set(choice.features) in ({"a", "b"}, {"twin", "b"})
    assert {*choice.stand_ins, *sum(choice.stand_ins.values(), ())} == {"a", "twin"}
    assert choice.low < 0.12 < choice.high < choice.baseline
    assert choice.frequency["b"] == 1 and choice.frequency["junk"] < 0.3
    assert choice.params["min_samples_leaf"] > 1
    assert choice.front["size"].tolist() == [0, 1, 2, 3, 4, 5]
    assert choice.front.query("is_chosen")["features"].tolist() == [choice.names]


def test_pure_noise_mostly_gets_nothing_and_the_error_of_guessing():
    rng = np.random.default_rng(0)
    choices = [
        fs.recommend(rng.random((100, 6)), rng.random(100) < 0.5, model="tree", repeats=8)
        for _ in range(20)
    ]
    empty = [choice for choice in choices if not choice.features]
    assert len(empty) >= 17 and all(choice.error == choice.baseline for choice in empty)
    assert "no subset clearly beats guessing" in repr(empty[0])


def test_weak_features_are_all_recommended_if_they_beat_guessing_only_together():
    rng = np.random.default_rng(10)
    X = rng.normal(size=(80, 6))
    choice = fs.recommend(X, X.sum(axis=1) + 2.5 * rng.normal(size=80) > 0, model="lda", repeats=4)
    assert len(choice.features) == 6
    assert choice.error == choice.all_features < choice.procedure_error


def test_costs_and_a_largest_size_change_the_choice():
    X, y = table()
    assert fs.recommend(X, y, model="tree", costs={"a": 50}).features == ["b", "twin"]
    assert fs.recommend(X, y, model="tree", costs={"twin": 50}).features == ["a", "b"]
    assert len(fs.recommend(X, y, model="tree", max_size=1).features) == 1
    with pytest.raises(fs.FeatscapeError, match="no feature 'z' for `costs`"):
        fs.recommend(X, y, costs={"z": 1})


def test_given_parameters_stay_and_threads_change_nothing():
    one, other = (fs.recommend(*table(), max_depth=3, threads=k).as_json() for k in (1, 2))
    assert one == other and one["params"] == {"max_depth": 3}


def test_a_holdout_quotes_the_error_on_its_rows():
    choice = fs.recommend(*table(), model="tree", holdout=0.2)
    assert choice.landscape.info["rows"] == 240 and choice.method == "60 held-out rows"
    assert choice.error * 60 == pytest.approx(round(choice.error * 60))


@given(st.integers(1, 7), st.integers(0, 999), st.booleans(), st.integers(1, 7))
def test_the_front_equals_brute_force(n, seed, by_cost, max_size):
    rng = np.random.default_rng(seed)
    totals, given_costs = rng.integers(0, 6, 2**n), rng.integers(1, 4, n) if by_cost else None
    costs = FeatureCosts([f"x{k}" for k in range(n)], given_costs, max_size)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("featscape.core.subsets.BLOCK", 2**3)
        patch.setattr(shortlist, "_BLOCK_BITS", 3)
        found = shortlist.front_of_all(totals, 10, costs)
    assert shortlist.front_of_some(dict(enumerate(totals / 10)), costs) == found
    points = [costs.point(b, totals[b] / 10) for b in range(2**n) if b.bit_count() <= max_size]
    cheapest = [
        min(p for p in points if p.cost == cost) for cost in sorted({p.cost for p in points})
    ]
    if by_cost:
        cheapest = [
            p for p in cheapest if all(p.error < q.error for q in cheapest if q.cost < p.cost)
        ]
    assert found == cheapest


def test_the_interval_is_wilsons_for_independent_rows_and_as_wide_for_copies_in_groups():
    X, y = table(rows=100)
    wrong = (np.arange(100) < 30) * 1.0
    alone, wilson = estimate(make_problem(X, y), np.arange(100), wrong), binomtest(30, 100)
    assert alone[1:3] == pytest.approx(tuple(wilson.proportion_ci(method="wilson")))
    copies = np.arange(600) // 6
    problem = make_problem(X.iloc[copies], y.iloc[copies], groups=copies)
    assert estimate(problem, np.arange(600), wrong[copies])[1:3] == pytest.approx(
        alone[1:3], abs=0.01
    )


def test_the_interval_reaches_lower_where_more_rows_would_help():
    letters = fs.load_dataset("letter-r")
    X, y = letters.X.iloc[::50, -5:], letters.y[::50]
    choice = fs.recommend(X, y, min_samples_leaf=1, repeats=4)
    losses = np.full(400, choice.error)
    plain = estimate(make_problem(X, y), np.arange(400), losses, Nesting(5, 2, 4).inflation)
    assert choice.high == pytest.approx(plain.high) and 0.01 < plain.low - choice.low < 0.08


def test_folds_test_each_row_once_and_divide_no_group():
    groups = np.arange(300) // 7
    problem = make_problem(*table(), groups=groups)
    splits = [outer_split(problem, Nesting(5, 1, 1), fold) for fold in range(5)]
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(300))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)


@pytest.mark.parametrize("repeats", [2, 3, 7, 32, 100])
def test_the_folds_of_a_large_job_score_no_more_than_the_job(repeats):
    nesting = plan_nesting(Settings(repeats=repeats), 1000, Cube(24))
    assert nesting.searches * nesting.repeats <= repeats


def sorted_rows(shift):
    y = np.repeat([0, 1], [60, 40])
    return np.random.default_rng(0).normal(size=(100, 3)) + np.outer(y, [shift, 0, 0]), y


@pytest.mark.parametrize(
    "splitter", [sk.KFold(20), sk.LeaveOneOut(), sk.LeaveOneGroupOut(), sk.LeavePGroupsOut(2)]
)
def test_many_given_splits_still_test_every_row(splitter):
    groups = np.arange(100) // 5 if "Group" in str(splitter) else None
    choice = fs.recommend(*sorted_rows(3), groups, model="tree", split=splitter)
    assert choice.features == ["x1"] and 0 < choice.error < 0.15
    assert choice.baseline == pytest.approx(0.4)


def test_merged_splits_of_a_time_series_never_train_on_the_future():
    problem = make_problem(*sorted_rows(0), split=sk.TimeSeriesSplit(24))
    folds = [outer_split(problem, Nesting(10, 1, 1), fold) for fold in range(10)]
    assert all(train.max() + 1 == test.min() for train, test in folds)
    assert np.concatenate([test for _, test in folds]).tolist() == list(range(4, 100))


def test_columns_that_are_always_included_are_not_called_guessing():
    choice = fs.recommend(*sorted_rows(4), model="tree", always=[0])
    assert "no subset clearly beats the columns that are always included" in repr(choice)


@pytest.mark.parametrize("subjects", [6, 24, 34])
def test_even_classes_are_guessed_at_chance_and_noise_does_not_beat_that(subjects):
    groups = np.repeat(np.arange(subjects), 10)
    noise = [np.random.default_rng(seed).normal(size=(len(groups), 3)) for seed in range(5)]
    choices = [fs.recommend(X, groups % 2, groups, model="tree", repeats=4) for X in noise]
    assert {choice.baseline for choice in choices} == {0.5}
    assert sum(bool(choice.features) for choice in choices) <= 1
