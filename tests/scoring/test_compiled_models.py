"""Test each compiled model against its slow twin, scikit-learn, and itself under any division."""

import os
import signal
import sys
import time

import naive_models
import numpy as np
import pytest
from awkward_tables import awkward, fit_of, off_the_vector_width
from hypothesis import given, settings
from hypothesis import strategies as st
from running import ENVIRONMENT, featscape, finish, start
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import featscape as fs
from featscape.scoring.arguments import make_problem
from featscape.scoring.piece import Piece
from featscape.scoring.scorer import make_scorer

# For each: its twin, and how close two scores may be for either class to win.
TWINS = {
    "naive-bayes": (naive_models.naive_bayes, 1e-4),
    "lda": (naive_models.lda, 1e-4),
    "knn": (naive_models.knn, 0),
    "logistic": (naive_models.logistic, 2e-3),
}
PARAMS = dict.fromkeys(TWINS, None) | {"random-forest": {"n_estimators": 3}}
SEEDS = st.integers(0, 2**31)


@pytest.mark.parametrize("model", TWINS)
@settings(max_examples=25)
@given(seed=SEEDS)
def test_predictions_equal_the_obvious_model(model, seed):
    X, y, options = awkward(seed)
    params = {"knn": {"n_neighbors": 1 + seed % 12}, "logistic": {"C": 10.0 ** (seed % 3 - 1)}}.get(
        model, {}
    )
    scorer = make_scorer(make_problem(X, y, model=model, params=params, **options))
    twin, slack = TWINS[model]
    for subset in (0, seed % 2**scorer.problem.n, 2**scorer.problem.n - 1):
        (train, test, _), columns, classes, _ = fit_of(scorer, subset)
        Z = naive_models.prepared(scorer.problem, columns, train)
        scores = twin(Z[train], y[train], Z[test], classes, "metric" in options, **params)
        found = np.array([classes.index(label) for label in scorer.predict(subset)])
        gaps = scores.max(axis=1) - scores[np.arange(len(test)), found]
        assert (gaps <= slack * (1 + 1e-3 * np.abs(scores).max(axis=1))).all()
        assert (columns and slack) or (found == scores.round(5).argmax(axis=1)).all()


@pytest.mark.parametrize("model", TWINS)
@pytest.mark.parametrize("classes", [2, 3, 19])
def test_predictions_from_a_target_code_equal_the_obvious_model(model, classes):
    X, y, options = off_the_vector_width(400, classes, 3, 50)
    scorer, (twin, slack) = make_scorer(make_problem(X, y, model=model, **options)), TWINS[model]
    (train, test, _), columns, labels, _ = fit_of(scorer, 7)
    Z = naive_models.prepared(scorer.problem, columns, train)
    assert Z.shape[1] > 2
    scores = twin(Z[train], y[train], Z[test], labels, False)
    found = [labels.index(label) for label in scorer.predict(7)]
    assert (scores.max(axis=1) - scores[np.arange(len(test)), found] <= slack).all()


@pytest.mark.long_compile
@settings(max_examples=10)
@given(seed=SEEDS)
def test_a_forest_equals_the_obvious_one(seed):
    X, y, options = awkward(seed)
    options.pop("metric", None)
    problem = make_problem(
        X[:30], y[:30], model="random-forest", params={"n_estimators": 3}, **options
    )
    scorer, subset = make_scorer(problem), (seed % 2**problem.n) | 1
    split, columns, classes, state = fit_of(scorer, subset)
    votes = naive_models.forest(problem, columns, split, classes, state, 3)
    assert (scorer.predict(subset) == np.array(classes)[votes.argmax(axis=1)]).all()


def sizes_that_reach_all_vector_code(model):
    """Yield tables, with the number of free features, for the code that small tables miss."""
    more_passes = {"params": {"n_neighbors": 43}} if model == "knn" else {}
    for size, free, options in [
        # There are fewer rows than lanes, and one feature.
        ((11, 2, 1), 1, {}),
        # The rows fill several batches and leaves, and there are more classes than lanes.
        ((1003, 19, 3, 17), 3, {}),
        # Two classes have code of their own, and more test rows than a tally or a batch holds.
        ((2201, 2, 2), 2, {}),
        # The rows are exactly whole vectors, so no padding hides a step too far.
        ((320, 3, 6), 6, {"metric": "balanced", **more_passes}),
        # The prepared columns fill more than one band of the Hessian.
        ((301, 3, 5, 25, 23, 23), 5, {}),
        # A category gets a target code of one column, and one in which classes take turns.
        ((301, 2, 3, 71), 3, {"split": "per-subset"}),
        ((301, 19, 3, 71, 40), 3, {}),
        ((131, 5, 4, 9), 4, {"split": "per-subset", **more_passes}),
    ]:
        X, y, keep = off_the_vector_width(*size)
        yield X, y, keep | options, free
    if model == "naive-bayes":  # Only so many features fill all the words of its bitsets.
        yield *off_the_vector_width(23, 3, 17), 17


def assert_sharing_changes_nothing(model, X, y, options, free, parts, seed):
    scorer = make_scorer(make_problem(X, y, model=model, **{"params": PARAMS[model], **options}))
    size = 2 ** min(free, scorer.problem.n)
    first = (seed % 2**scorer.problem.n) // size * size
    chunk, parts = range(first, first + size), min(parts, size)
    shared = sum(scorer.score_piece(Piece(chunk, range(1), (k, parts))) for k in range(parts))
    step = size // 1024 + 1 if size > 1024 else 1
    lone = scorer.score(np.array(chunk[::step]), range(1))
    assert (shared[:, ::step] == lone).all()
    truth = y[scorer.splits.get(0, first).test]
    assert (
        scorer.splits.units.mistake_weights[truth[scorer.predict(first) != truth]].sum()
        == lone[0, 0]
    )


@pytest.mark.long_compile("random-forest")
@pytest.mark.parametrize("model", PARAMS)
def test_sharing_work_changes_nothing(model, monkeypatch):
    """test_bounds.py runs this with all indexes checked, so it must reach all vector code."""
    # Otherwise kNN would score the subcubes of the taller tables subset by subset.
    monkeypatch.setattr("featscape.scoring.models.knn.knn_scorer.knn_by_walk", lambda *_: 0)

    @settings(max_examples=15)
    @given(seed=SEEDS, n=st.integers(4, 10), free=st.integers(0, 10), parts=st.integers(1, 3))
    def on_random_tables(seed, n, free, parts):
        assert_sharing_changes_nothing(model, *awkward(seed, n), free, parts, seed)

    on_random_tables()
    for X, y, options, free in sizes_that_reach_all_vector_code(model):
        assert_sharing_changes_nothing(model, X, y, options, free, parts=1, seed=0)
    # A feature that is constant adds no column, which has code of its own.
    X, y, options = off_the_vector_width(45, 3, 6)
    assert_sharing_changes_nothing(model, X.assign(c2=1.0), y, options, 6, parts=2, seed=0)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("model", "theirs"),
    [
        ("naive-bayes", GaussianNB()),
        ("lda", LinearDiscriminantAnalysis(solver="lsqr")),
        ("knn", KNeighborsClassifier(1)),
        ("logistic", LogisticRegression(tol=1e-10, max_iter=10_000)),
    ],
)
def test_errors_equal_scikit_learns_where_nothing_ties(model, theirs, classes):
    X, y = make_classification(
        1200, 5, n_informative=4, n_redundant=0, n_classes=classes, random_state=0
    )
    params = {"n_neighbors": 1} if model == "knn" else {}
    land, problem = fs.evaluate(X, y, model=model, params=params), make_problem(X, y)
    train, test, _ = make_scorer(problem).splits.get(0)
    for subset in range(1, 32, 3):
        Z = naive_models.prepared(
            problem, np.flatnonzero(problem.columns_of(np.array([subset]))), train
        )
        assert (
            land.errors[0, subset]
            == (theirs.fit(Z[train], y[train]).predict(Z[test]) != y[test]).sum()
        )


@pytest.mark.long_compile
def test_a_forest_is_as_good_as_scikit_learns():
    data, options = fs.load_dataset("glass"), {"always": ["RI", "Na", "Mg", "Si", "K", "Fe"]}
    ours = fs.evaluate(
        data.X, data.y, model="random-forest", params={"n_estimators": 30}, repeats=6, **options
    )
    theirs = fs.evaluate(data.X, data.y, model=RandomForestClassifier(30), repeats=6, **options)
    assert abs(ours.totals.mean() - theirs.totals.mean()) / ours.denominator < 0.015


@pytest.mark.long_compile("random-forest")
@pytest.mark.parametrize("model", PARAMS)
def test_ties_favour_no_class(model):
    X, y = np.arange(80)[:, None] // 2 % 2 * 1.0, np.arange(80) % 2
    split, wins = [(np.arange(40), np.arange(40, 80))], []
    for seed in range(60):
        params = PARAMS[model] and {"bootstrap": False, "n_estimators": 1}
        problem = make_problem(X, y, model=model, params=params, split=split, seed=seed)
        wins.append(make_scorer(problem).predict(1).mean())
    assert 0.3 < np.mean(wins) < 0.7


@pytest.mark.parametrize("model", TWINS)
def test_the_names_of_classes_and_the_order_of_columns_do_not_matter(model):
    data = fs.load_dataset("zoo")
    X, y = data.X.iloc[:, :6], np.unique(data.y, return_inverse=True)[1]
    mirrored = [int(f"{subset:06b}"[::-1], 2) for subset in range(64)]
    one, other = fs.evaluate(X, y, model=model), fs.evaluate(X.iloc[:, ::-1], 9 - y, model=model)
    assert (one.errors[:, mirrored] == other.errors).all()


def test_parameters_that_a_compiled_scorer_lacks_go_to_scikit_learn():
    X, y = make_classification(60, 4, random_state=0)
    for params, scorer in [
        ({"n_neighbors": 3}, "Neighbours"),
        ({"weights": "distance"}, "Estimator"),
    ]:
        found = make_scorer(make_problem(X, y, model="knn", params=params))
        assert type(found).__name__.startswith(scorer)
    for params, cause in [({"n_neighbors": 50}, "only 42 rows"), ({"neighbours": 3}, "neighbours")]:
        with pytest.raises(fs.FeatscapeError, match=cause):
            fs.evaluate(X, y, model="knn", params=params)


@pytest.mark.parametrize("params", [{"criterion": "entropy"}, {"min_samples_leaf": 0.1}])
def test_a_tree_that_is_not_compiled_is_scikit_learns(params):
    X, y = make_classification(200, 4, flip_y=0.2, random_state=0)
    land, problem = fs.evaluate(X, y, params=params), make_problem(X, y)
    train, test, _ = make_scorer(problem).splits.get(0)
    for subset in range(1, 16):
        cells = X[:, problem.columns_of(np.array([subset]))[0]]
        tree = DecisionTreeClassifier(random_state=0, **params).fit(cells[train], y[train])
        assert land.errors[0, subset] == (tree.predict(cells[test]) != y[test]).sum()
    assert (land.errors != fs.evaluate(X, y).errors).any()


@pytest.mark.parametrize(
    "params", [{"criterion": "gini"}, {"max_depth": None}, {"class_weight": "balanced"}]
)
def test_a_tree_stays_compiled_where_it_can(params):
    X, y = make_classification(60, 4, random_state=0)
    problem = make_problem(X, y, params=params)
    assert type(make_scorer(problem)).__name__ == "TreeScorer"
    assert problem.settings.scorer_version == "1.1"


def test_a_tree_with_balanced_class_weights_is_the_tree_of_balanced_error():
    X, y = make_classification(300, 4, weights=[0.85], flip_y=0.2, random_state=0)
    split = [(np.arange(200), np.arange(200, 300))]
    weighted, balanced, plain = (
        make_scorer(make_problem(X, y, split=split, max_depth=3, **options)).predict(15)
        for options in ({"params": {"class_weight": "balanced"}}, {"metric": "balanced"}, {})
    )
    assert (weighted == balanced).all() and (weighted != plain).any()


@pytest.mark.parametrize(
    ("model", "params", "cause"),
    [
        ("tree", {"depth": 3}, "takes criterion, .*max_depth.*not 'depth'"),
        ("tree", {"criterion": "ginny"}, "'criterion' .* 'ginny'"),
        ("tree", {"max_depth": 0}, "'max_depth' .* Got 0"),
        ("tree", {"max_depth": "3"}, "'max_depth' .* Got '3'"),
        ("tree", {"max_depth": True}, "max_depth .* cannot be True"),
        ("tree", {"criterion": "entropy", "max_depth": True}, "max_depth .* cannot be True"),
        ("tree", {"min_samples_leaf": 1.5}, "'min_samples_leaf' .* Got 1.5"),
        ("tree", {"min_samples_leaf": None}, "'min_samples_leaf' .* Got None"),
        ("logistic", {"C": -1}, "'C' .* Got -1"),
    ],
)
def test_a_bad_parameter_is_refused_before_any_fit(model, params, cause):
    X, y = make_classification(60, 4, random_state=0)
    with pytest.raises(fs.FeatscapeError, match=cause):
        make_scorer(make_problem(X, y, model=model, params=params))


DIGESTS = """
import zlib, featscape as fs
data = fs.load_dataset("credit-a")
for model in ("tree", "naive-bayes", "lda", "knn", "logistic", "random-forest"):
    params = {"n_estimators": 3} if "forest" in model else {}
    print(zlib.crc32(fs.evaluate(data.X.iloc[:, :9], data.y, model=model, params=params).errors))
"""


@pytest.mark.slow
def test_another_cpu_gives_the_same_errors():
    here = featscape("-c", DIGESTS, program=sys.executable)
    generic = ENVIRONMENT | {"NUMBA_CPU_NAME": "generic"}
    assert featscape("-c", DIGESTS, program=sys.executable, env=generic) == here


ENDLESS = """
import sys, numpy as np, featscape as fs
X, y = np.random.default_rng(0).normal(size=(30_000, 24)), np.arange(30_000) % 3
fs.evaluate(X[:, :1], y, model=sys.argv[1])
print("begun", flush=True)
fs.evaluate(X, y, model=sys.argv[1])
"""


@pytest.mark.slow
@pytest.mark.parametrize("model", ["tree", *PARAMS])
def test_ctrl_c_stops_a_job_that_would_take_hours(model):
    process = start("-c", ENDLESS, model, program=sys.executable)
    assert process.stdout.readline() == "begun\n"
    time.sleep(1)
    os.kill(process.pid, signal.SIGINT)
    process.wait(30)
    assert "KeyboardInterrupt" in finish(process, fails=True)
