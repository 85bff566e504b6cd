"""With times, every split trains on the past, and a recommendation is told what its dates are."""

import h5py
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import featscape as fs
from featscape.pipeline.config import complete
from featscape.pipeline.planning import plan_run
from featscape.scoring.arguments import make_problem
from featscape.scoring.holdout import held_out_split, hold_out
from featscape.scoring.splits import Splits
from featscape.selection.confidence import estimate
from featscape.selection.predicting import fit_and_test
from featscape.store import files
from featscape.store.header import describe

ROWS = 240


def table(rows_per_time=1, seed=0):
    """Only `dose` matters, and the rows are in no order."""
    rng = np.random.default_rng(seed)
    days = pd.to_timedelta(np.arange(ROWS) // rows_per_time, "D")
    X = pd.DataFrame(
        {
            "when": pd.Timestamp("2024-01-01") + days,
            "noise": rng.normal(size=ROWS),
            "dose": rng.normal(size=ROWS),
        }
    ).sample(frac=1, random_state=seed)
    return X, X["dose"] + 0.3 * rng.normal(size=ROWS) > 0


def windows(**options):
    """Each split's count of training rows, and its first and last test row, for 100 times."""
    X, y = table()
    splits = Splits(make_problem(X[["dose"]][:100], y[:100], time=np.arange(100), **options))
    listed = map(splits.get, range(splits.count))
    return [(len(train), test.min(), test.max()) for train, test, _ in listed]


def test_repeats_test_size_and_folds_give_rolling_origins():
    assert windows() == [(70, 70, 99)]
    expected = [(80, 80, 99), (60, 60, 79), (70, 70, 89), (50, 50, 69)]
    assert windows(test_size=0.2, repeats=4) == expected
    assert windows(folds=3) == [(25, 25, 49), (50, 50, 74), (75, 75, 99)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"holdout": 0.2},
        {"folds": 3},
        {"metric": "balanced"},
        {"budget": 200},
        {"groups": "weekly"},
        {"groups": "weekly", "holdout": 0.25},
        pytest.param({"model": "auto"}, marks=pytest.mark.long_compile),
    ],
    ids=str,
)
def test_every_split_of_a_recommendation_trains_on_the_past(options, monkeypatch):
    X, y = table(rows_per_time=7)
    if "groups" in options:
        options = options | {"groups": X.index // 10}
    seen, init = [], Splits.__init__

    def record(problem, train, test):
        groups = problem.row_groups
        is_apart = groups is None or set(groups[test]).isdisjoint(groups[train])
        seen.append(is_apart and problem.times[train].max() < problem.times[test].min())

    def recording_init(splits, problem):
        init(splits, problem)
        for train, test, _ in map(splits.get, range(splits.count)):
            if len(train) < len(problem.y):  # An estimator trains on all that it is given.
                record(problem, train, test)

    def recording_fit(problem, option, train, test, needs):
        record(problem, train, test)
        return fit_and_test(problem, option, train, test, needs)

    monkeypatch.setattr(Splits, "__init__", recording_init)
    for module in ("outer_folds", "held_out_errors"):
        monkeypatch.setattr(f"featscape.selection.{module}.fit_and_test", recording_fit)
    choice = fs.recommend(X, y, time="when", **{"model": "tree"} | options)
    assert list(choice.features) == ["dose"]
    assert len(seen) > 100 and all(seen)
    assert "time" in choice.method


def test_the_errors_are_those_of_the_same_rows_given_by_hand():
    X, y = table()
    in_order = np.argsort(X["when"].to_numpy())
    by_hand = fs.evaluate(X[["noise", "dose"]], y, split=[(in_order[:168], in_order[168:])])
    assert fs.evaluate(X, y, time="when").errors.tolist() == by_hand.errors.tolist()


def test_the_order_of_the_rows_and_the_threads_make_no_difference():
    X, y = table(rows_per_time=3)
    in_order = fs.recommend(X.sort_index(), y.sort_index(), model="tree", time="when", threads=2)
    shuffled = fs.recommend(X, y, model="tree", time="when")
    assert in_order.landscape.errors.tolist() == shuffled.landscape.errors.tolist()
    for name in ("error", "low", "high", "baseline"):
        assert getattr(in_order, name) == pytest.approx(getattr(shuffled, name))


def test_all_ways_to_give_the_time_agree():
    X, y = table()
    rest, when = X.drop(columns="when"), X["when"]
    data = fs.read_table(X.assign(y=y), "y", time_by="when")
    landscapes = [
        fs.evaluate(X, y, time=0),
        fs.evaluate(X, y, time=when),
        fs.evaluate(rest, y, time=when.dt.strftime("%Y-%m-%d").tolist()),
        fs.evaluate(rest, y, time=when.dt.date),
        fs.evaluate(rest, y, time=when.dt.tz_localize("UTC")),
        fs.evaluate(rest, y, time=when.dt.to_period("D")),
        fs.evaluate(rest, y, time=X.index),
        fs.evaluate(data.X, data.y, time=data.time),
    ]
    expected = fs.evaluate(X, y, time="when")
    for land in landscapes:
        assert land.feature_names == ["noise", "dose"]
        assert land.errors.tolist() == expected.errors.tolist()
    assert expected.info["distinct_times"] == ROWS
    assert "distinct_times" not in fs.evaluate(X, y).info
    with pytest.raises(fs.FeatscapeError, match=r"time=data\.time"):
        fs.evaluate(data.X, data.y)


def test_the_selector_and_a_pipeline_do_without_the_time_column():
    X, y = table()
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier(max_depth=1))
    selector = fs.ExhaustiveSelector(model, epsilon="1/32", repeats=1).fit(X, y, time="when")
    assert selector.support_.tolist() == [False, False, True]
    assert list(selector.transform(X)) == ["dose"]
    assert fs.evaluate(X, y, time="when", always=[1]).feature_names == ["dose"]


def test_the_held_out_rows_are_the_latest_whole_moments():
    X, y = table(rows_per_time=20)
    _, test = held_out_split(hold_out(make_problem(X, y, time="when"), 0.2))
    assert sorted(X.index[test]) == list(range(200, ROWS))


def test_the_guess_is_learnt_from_the_past():
    X, _ = table()
    is_early = X.index < 0.6 * ROWS
    # The commonest class of the whole table is wrong for every held-out row.
    assert fs.recommend(X, is_early, model="tree", time="when", holdout=0.4).baseline == 1
    # The late class is the commoner one in all, but only the last folds have seen enough of it.
    assert fs.recommend(X, X.index < 0.45 * ROWS, model="tree", time="when").baseline > 0.9
    # Under a balanced error, guessing is wrong half the time whatever the past was.
    in_runs = X.index // 25 % 2
    assert fs.recommend(X, in_runs, model="tree", time="when", metric="balanced").baseline == 0.5


def test_mistakes_that_come_in_runs_widen_the_interval():
    X, y = table()
    problem, rows = make_problem(X, y, time="when"), np.arange(ROWS)
    spread = estimate(problem, rows, X.index.to_numpy() % 4 == 0)
    in_a_run = estimate(problem, rows, X.index.to_numpy() < ROWS / 4)
    assert spread.error == in_a_run.error == 0.25
    assert in_a_run.high - in_a_run.low > 2 * (spread.high - spread.low)


def test_a_plan_and_a_digest_hold_the_times(tmp_path):
    X, y = table()
    X, codes = X[["dose"]], np.arange(ROWS) // 2
    problem = make_problem(X, y, time=codes)
    with h5py.File(tmp_path / "plan.h5", "w") as plan:
        files.write_header(plan, describe(problem, Splits(problem)))
        files.save_problem(plan, problem)
        assert files.load_problem(plan).times.tolist() == codes.tolist()
    others = [{}, {"groups": codes}, {"time": -codes}]
    digests = {make_problem(X, y, **options).data_digest() for options in others}
    assert len(digests | {problem.data_digest()}) == 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stratify": True}, "stratify does not go with time"),
        ({"split": "per-subset"}, "need split: shared"),
        ({"split": KFold(3)}, "does not go with given splits"),
        ({"folds": 3, "repeats": 2}, "repeats must be 1"),
        ({"groups": np.arange(ROWS) % 5}, "both time and groups"),
        ({"time": np.zeros(ROWS)}, "the same time"),
        ({"time": np.arange(ROWS) % 3}, "needs 4 distinct times"),
        ({"time": np.arange(ROWS) % 5, "folds": 5}, "need 6 distinct times"),
        ({"time": [np.nan, *range(1, ROWS)]}, "time 'time' is missing"),
        ({"time": ["spring", "autumn"] * (ROWS // 2)}, "dates, times or numbers"),
        ({"time": "hour"}, "hour"),
        ({"time": "dose", "always": ["dose"]}, "is the time"),
        ({"time": "dose", "keep": ["dose"]}, "both time and keep"),
    ],
)
def test_what_cannot_go_with_time_is_named(options, cause):
    X, y = table()
    with pytest.raises(fs.FeatscapeError, match=cause):
        fs.recommend(X.drop(columns="when"), y, **{"time": X["when"]} | options)


def test_balanced_error_names_a_class_that_is_only_in_the_past():
    X, y = table()
    with pytest.raises(fs.FeatscapeError, match="'old' has no row in the times"):
        fs.evaluate(X, np.where(X.index < 20, "old", y), time="when", metric="balanced")


def test_subjects_stop_a_recommendation_only_if_they_return_later():
    rng = np.random.default_rng(0)
    subject = np.arange(800) // 20
    X = pd.DataFrame({"age": rng.normal(size=40)[subject], "noise": rng.normal(size=800)})
    y = rng.integers(2, size=40)[subject]
    with pytest.raises(fs.FeatscapeError, match="identify subjects"):
        fs.recommend(X, y, time=np.arange(800) % 20)
    assert not fs.recommend(X, y, model="tree", time=np.arange(800)).features


def test_copies_at_other_times_are_not_tested():
    X, _ = table()
    y = np.random.default_rng(1).integers(2, size=ROWS)
    again = X.assign(when=X["when"] + pd.Timedelta(days=30))
    choice = fs.recommend(pd.concat([X, again]), np.tile(y, 2), model="tree", time="when")
    assert not choice.features and choice.all_features > 0.35


def test_rows_with_no_time_can_be_dropped():
    X, y = table()
    frame = X.assign(y=y, when=X["when"].mask(X.index < 5))
    assert len(fs.read_table(frame, "y", time_by="when", drop_incomplete=True).time) == ROWS - 5


def test_a_recommendation_must_be_told_what_a_date_is():
    X, y = table()
    data = fs.read_table(X.assign(y=y), "y")
    for call in (fs.recommend, fs.ExhaustiveSelector().fit):
        for features in (X, data.X):
            with pytest.raises(fs.FeatscapeError, match=r"(?s)time='when'.*keep=\['when'\].*drop"):
                call(features, y.to_numpy())
    with pytest.raises(fs.FeatscapeError, match="'born' holds dates"):
        fs.recommend(X.assign(born=X["when"]), y, time="when")

    kept = fs.read_table(X.assign(y=y), "y", keep="when")
    assert fs.recommend(kept.X, kept.y, model="tree").landscape.n == 3
    assert fs.recommend(X, y, model="tree", keep=["when"]).landscape.n == 3
    assert fs.recommend(data.X, data.y, model="tree", time="when").landscape.n == 2
    assert fs.evaluate(X, y).n == 3


def test_a_run_must_be_told_too_and_its_key_covers_the_answer(tmp_path):
    X, y = table()
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)

    def key(recommend=True, **options):
        config = {
            "datasets": {"t": {"path": "t.csv", "target": "y", **options}},
            "studies": {"s": {"datasets": ["t"], "recommend": recommend}},
        }
        (case,) = plan_run(complete(config, tmp_path), tmp_path / "out", {}).cases
        return case.key

    with pytest.raises(fs.FeatscapeError, match=r"(?s)--time-by when.*--keep when.*--ignore when"):
        key()
    keys = {key(time_by="when"), key(keep=["when"]), key(ignore=["when"]), key(recommend=False)}
    assert len(keys) == 4


def test_a_class_that_comes_in_runs_gets_no_recommendation(shared):
    data = fs.read_table(shared / "inputs" / "time-ordered.parquet", "verdict", time_by="when")
    choice = fs.recommend(data.X, data.y, model="tree", time=data.time)
    assert not choice.features
    assert choice.low < 0.5 < choice.high
