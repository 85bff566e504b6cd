"""Subjects are found by evidence, and honest categories and ratings are let through."""

import leaky_tables as tables
import naive_leaks
import numpy as np
import pandas as pd
import pytest

import featscape as fs
from featscape.leaks.level_errors import level_errors, sample_levels
from featscape.leaks.subjects import find_subjects
from featscape.leaks.value_codes import level_codes


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def named(X, y, kept=(), **options):
    return [found.columns for found in find_subjects(tables.problem(X, y, **options), kept)]


@pytest.mark.parametrize("seed", range(5))
def test_the_errors_of_levels_equal_their_slow_twin(seed):
    rng = np.random.default_rng(seed)
    codes, y = level_codes(rng.integers(0, 30, 80)), rng.integers(0, 2 + seed, 80)
    assert level_errors(codes, y) == pytest.approx(naive_leaks.level_errors(codes, y))


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("changing", [0, 0.1])
@pytest.mark.parametrize("shape", [(100, 40), (12, 20), (14, 40), (100, 2), (60, 3)])
def test_subjects_are_found_by_a_label_a_number_or_an_exact_age(rng, shape, changing, shuffled):
    X, y, owners = tables.subjects(rng, *shape, changing, shuffled)
    ages = rng.uniform(20, 80, shape[0])
    for values in (np.char.add("s", owners.astype(str)), owners, ages[owners]):
        assert named(X.assign(colour=values), y) == [("colour",)]


def test_the_evidence_is_both_errors(rng):
    X, y, owners = tables.subjects(rng, 100, 10)
    (found,) = find_subjects(tables.problem(X.assign(who=owners), y))
    assert (found.levels, found.mixed_error) == (100, 0)
    assert found.apart_error == pytest.approx(50 / 99)


def test_ids_given_out_class_by_class_are_subjects(rng):
    X, _, owners = tables.subjects(rng, 60, 5)
    assert named(X.assign(who=owners), owners >= 30) == [("who",)]


def test_subjects_are_found_beside_real_signal(rng):
    X, y, owners = tables.subjects(rng, 50, 8, shuffled=True)
    assert named(X.assign(who=owners, signal=X.m0 + 8 * y), y) == [("who",)]


def test_subjects_with_every_class_are_found_if_their_measurements_cluster(rng):
    X, _, owners = tables.subjects(rng, 20, 30)
    y = np.arange(600) % 3
    assert named(X.assign(who=owners), y) == []
    voices = rng.normal(0, 20, (20, 3, 3))
    assert named((X + voices[owners, y]).assign(who=owners), y) == [("who",)]


def test_subjects_are_found_by_several_coarse_columns(rng):
    X, y, owners = tables.subjects(rng, 300, 4, shuffled=True)
    levels = {"age": 15, "height": 15, "site": 6, "sex": 2}
    constants = {name: rng.integers(0, count, 300)[owners] for name, count in levels.items()}
    (columns,) = named(X.assign(visit=rng.integers(0, 10, 1200), **constants), y)
    assert {"age", "height"} <= set(columns) <= set(levels)


def test_groups_that_keep_the_subjects_together_settle_it(rng):
    X, y, owners = tables.subjects(rng, 40, 12)
    X = X.assign(age=rng.uniform(20, 80, 40)[owners])
    assert named(X, y, groups=owners) == []
    assert named(X, y, groups=owners // 2) == []
    assert named(X, y, groups=np.arange(480) // 3) == [("age",)]


def test_given_splits_that_keep_the_subjects_together_settle_it(rng):
    X, y, owners = tables.subjects(rng, 40, 12)
    X, rows = X.assign(who=owners), np.arange(480)
    assert named(X, y, split=[(rows[owners < 30], rows[owners >= 30])]) == []
    assert named(X, y, split=[(rows[::2], rows[1::2])]) == [("who",)]


def test_keep_vouches_for_a_column_and_for_its_subjects_constants(rng):
    X, y, owners = tables.subjects(rng, 40, 12)
    X = X.assign(who=owners, age=rng.uniform(20, 80, 40)[owners])
    assert sorted(named(X, y)) == [("age",), ("who",)]
    assert named(X, y, kept=["who"]) == []
    assert len(named(X, y, kept=["m0"])) == 2


HONEST = {
    "three kinds of customer": (3, lambda rng, key: key == 1),
    "a threshold on a rating": (12, lambda rng, key: key > 5),
    "a threshold on an age": (60, lambda rng, key: key > 30),
    "a key that often tells": (12, lambda rng, key: (key % 2) ^ (rng.random(len(key)) < 0.12)),
    "a region": (50, lambda rng, key: rng.logistic(size=len(key)) < rng.normal(size=50)[key]),
}


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("kind", HONEST)
def test_an_honest_column_is_let_through_whatever_its_name(rng, kind, is_sorted):
    levels, classes_of = HONEST[kind]
    key = rng.integers(0, levels, 1000)
    y = classes_of(rng, key)
    X = tables.noise(rng, 1000).assign(patient_id=key)
    order = np.argsort(y, kind="stable") if is_sorted else np.arange(1000)
    assert named(X.iloc[order], y[order]) == []


@pytest.mark.parametrize("name", ["zoo", "breast-w", "credit-a", "glass", "heart-c"])
def test_real_tables_are_let_through(name):
    data = fs.load_dataset(name)
    assert named(data.X, data.y) == []


def test_a_large_table_is_sampled_by_whole_subjects(rng):
    owners = rng.permutation(np.repeat(np.arange(10_000), 3))
    sampled = owners[sample_levels(owners, 3000, rng)]
    assert np.unique(sampled, return_counts=True)[1].tolist() == [3] * 1000


def test_ids_given_out_class_by_class_are_subjects_though_some_drop_out(rng):
    owners = np.repeat(np.arange(50), np.where(np.arange(50) % 7, 12, 2))
    assert named(tables.noise(rng, len(owners)).assign(who=owners), owners >= 25) == [("who",)]


@pytest.mark.parametrize(("count", "shuffled"), [(6, False), (7, False), (20, True), (40, True)])
def test_few_or_uneven_subjects_are_found_though_their_class_changes(rng, count, shuffled):
    owners = np.repeat(np.arange(count), rng.integers(5, 60, count) if shuffled else 40)
    if shuffled:
        owners = rng.permutation(owners)
    y = (rng.permutation(count) % 2)[owners] ^ (rng.random(len(owners)) < 0.1)
    X = tables.noise(rng, len(y)).assign(who=np.char.add("s", owners.astype(str)))
    assert named(X, y) == [("who",)]


def lookalike(kind, rng):
    """Return an honest column that is laid out as subjects are, and each row's rate of a class."""
    if kind == "varieties":
        return np.repeat(list("qwertyuiop"), 50), np.repeat(np.linspace(0.05, 0.95, 10), 50)
    if kind == "prices":
        prices = rng.choice([5, 10, 15, 20, 30, 50, 60, 100, 150, 200], 600)
        return prices, np.where((prices > 12) & (prices < 55), 0.97, 0.03)
    days = pd.date_range("2021-01-01", periods=730 if kind == "month names" else 365)
    months = days.month_name() if kind == "month names" else days.month
    return months, np.where(days.month.isin([6, 7, 8, 9]), 0.95, 0.05)


@pytest.mark.parametrize("kind", ["month names", "month numbers", "varieties", "prices"])
def test_calendars_trials_and_bands_are_let_through(rng, kind):
    cells, rates = lookalike(kind, rng)
    X = tables.noise(rng, len(cells)).assign(column=cells)
    assert named(X, rng.random(len(cells)) < rates) == []
