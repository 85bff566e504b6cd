"""Where no check can tell a leak, the answer gives the error on such new rows too."""

import json

import leaky_tables as tables
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import featscape as fs
from featscape.leaks.guarding import guard_against_leaks
from featscape.scoring.arguments import make_problem

DAYS = pd.date_range("2020-01-01", periods=400)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def in_runs(rng):
    return np.repeat(rng.permutation(20) % 2, 20) ^ (rng.random(400) < 0.08)


def test_a_column_that_may_be_subjects_gets_both_errors(rng):
    owners = rng.integers(0, 10, 400)
    X = tables.noise(rng, 400, 1).assign(who=np.char.add("s", owners.astype(str)))
    choice = fs.recommend(X, (owners % 2) ^ (rng.random(400) < 0.15), model="tree")
    (spot,) = choice.blind_spots
    assert (spot.apart, spot.column) == ("values", "who")
    assert choice.error < 0.2 < 0.4 < spot.error
    assert f"{choice.error:.1%} holds for rows with the values of who" in choice.notes[0]
    assert f"For new values it is {spot.error:.1%}" in choice.notes[0]
    assert json.loads(json.dumps(choice.as_json()))["blind_spots"][0]["apart"] == "values"


@pytest.mark.parametrize("shuffled", [False, True])
def test_runs_along_an_integer_date_get_a_note_that_names_the_time(rng, shuffled):
    X, y = tables.noise(rng, 400, 1).assign(day=DAYS.strftime("%Y%m%d").astype(int)), in_runs(rng)
    rows = rng.permutation(400) if shuffled else np.arange(400)
    choice = fs.recommend(X.iloc[rows], y[rows], model="tree")
    (spot,) = choice.blind_spots
    assert (spot.apart, spot.column) == ("stretches", "day")
    assert spot.error > 0.35 and "--time-by" in choice.notes[0]


@pytest.mark.parametrize("is_sorted", [False, True])
def test_honest_measurements_and_ratings_get_no_note(rng, is_sorted):
    X = tables.noise(rng, 400, 1).assign(rating=rng.integers(0, 12, 400))
    y = (X.m0 + X.rating / 3 + rng.normal(0, 0.3, 400) > 2).to_numpy()
    rows = np.argsort(y, kind="stable") if is_sorted else np.arange(400)
    choice = fs.recommend(X.iloc[rows], y[rows], model="tree")
    assert (choice.features, choice.notes) == (["m0", "rating"], [])


@pytest.mark.parametrize(
    "index", [DAYS, DAYS.to_period(), pd.MultiIndex.from_arrays([np.zeros(400), DAYS])]
)
def test_an_index_of_dates_stops_a_recommendation(rng, index):
    X, y = tables.noise(rng, 400, 1).set_axis(index), in_runs(rng)
    with pytest.raises(fs.FeatscapeError, match=r"(?s)time=X\.index.*reset_index"):
        fs.recommend(X, y)
    assert fs.recommend(X, y, model="tree", time=X.index.get_level_values(-1)).features == []


def test_a_selector_with_an_epsilon_stops_at_neither_dates_nor_subjects(rng):
    X, y, owners = tables.subjects(rng, 80, 5)
    X = X.assign(who=owners, day=DAYS).set_axis(DAYS)
    assert fs.ExhaustiveSelector(epsilon=0).fit(X, y).best_error_ < 0.3


def test_a_selector_keeps_a_record_batch(rng):
    X = tables.noise(rng, 100)
    batch = pa.RecordBatch.from_pandas(X)
    kept = fs.ExhaustiveSelector(epsilon=0.01).fit(batch, X.m1 > 0).transform(batch)
    assert kept.equals(batch.select(["m1"]))


@pytest.mark.parametrize(
    "rounded", [lambda X: X.round(6), lambda X: X.astype(np.float32), lambda X: X]
)
@pytest.mark.parametrize("time", [None, np.arange(400)])
def test_rows_that_agree_to_six_digits_are_copies_with_or_without_time(rng, rounded, time):
    X, y = tables.noise(rng, 200), np.tile(rng.integers(0, 2, 200), 2)
    choice = fs.recommend(pd.concat([X, rounded(X)], ignore_index=True), y, model="tree", time=time)
    assert (choice.copies, choice.features, choice.giveaways) == (200, [], {})
    assert choice.notes[0].startswith("200 rows are copies")


def test_the_advice_for_a_panel_leads_somewhere(rng):
    X, y, owners = tables.subjects(rng, 60, 10)
    X, visits = X.assign(pid=owners), np.tile(np.arange(10), 60)
    with pytest.raises(fs.FeatscapeError, match=r"leave out `time_by`(?s:.*)add: --keep pid$"):
        guard_against_leaks(make_problem(X, y, time=visits), from_file=True)
    with pytest.raises(fs.FeatscapeError, match=r"leave out the groups, and list .* `keep`"):
        fs.recommend(X, y, owners, time=visits)
    guard_against_leaks(make_problem(X, y, time=visits, keep="pid"))
