"""Test the compiled kNN on numbers, probabilities and weights."""

import naive_models
import naive_neighbours
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import featscape as fs
from featscape.scoring.arguments import make_problem
from featscape.scoring.models.knn import knn_scorer
from featscape.scoring.models.knn.averaging import round_for_exact_sums
from featscape.scoring.piece import Piece
from featscape.scoring.scorer import make_scorer

pytestmark = pytest.mark.filterwarnings("ignore:kNN takes no sample_weight")

REGRESSION = ["squared", "absolute"]
METRICS = ["error", "balanced", "brier", "log-loss", "auc", *REGRESSION]
SPLITS = [{}, {"split": "per-subset"}, {"folds": 3}, {"always": ["c1"]}]


def tying_table(metric, seed, rows, n):
    """Make a table with ties, duplicates, gaps, categories and, if it may, a class of one row."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=rows)
    kinds = [
        lambda: np.round(signal + rng.normal(size=rows)) * 0.1,
        lambda: signal + rng.normal(size=rows),
        lambda: pd.Categorical((signal > 0) + rng.integers(0, 2, rows)),
        lambda: np.where(rng.random(rows) < 0.2, np.nan, rng.normal(signal, 0.2)),
        lambda: rng.integers(0, 2, rows) * 1.0,
    ]
    X = pd.DataFrame({f"c{column}": kinds[column % len(kinds)]() for column in range(n)})
    if metric in REGRESSION:
        return X, 1e6 + np.exp(2 * signal)
    n_classes = 2 if metric == "auc" else 2 + seed % 3
    y = signal.argsort().argsort() * n_classes // rows
    if metric not in ("auc", "balanced"):
        y[-1] = n_classes
    return X, y


def scorer_of(X, y, metric, k=5, weighted=False, **options):
    if weighted:
        options["sample_weight"] = np.random.default_rng(0).lognormal(size=len(y))
    options |= {"task": "regression" if metric in REGRESSION else "classification", "keep": list(X)}
    problem = make_problem(X, y, model="knn", metric=metric, params={"n_neighbors": k}, **options)
    scorer = make_scorer(problem)
    assert isinstance(scorer, knn_scorer.NeighboursScorer)
    return scorer


def prepared_split(scorer, subset):
    """Return the training rows, the test rows, and a subset's prepared columns."""
    train, test, _ = scorer.splits.get(0, subset)
    columns = np.flatnonzero(scorer.problem.columns_of(np.array([subset]))[0])
    return train, test, naive_models.prepared(scorer.problem, columns, train)


def error_of(scorer, subset):
    return scorer.score(np.array([subset]), range(1))[0, 0] / scorer.units.denominators[0]


@pytest.mark.long_compile
@pytest.mark.parametrize("metric", ["brier", "log-loss", "auc", *REGRESSION])
@pytest.mark.parametrize("seed", range(8))
def test_predictions_and_losses_equal_the_obvious_model(metric, seed):
    X, y = tying_table(metric, seed, 41 + 13 * seed, 5)
    k = [1, 5, 2, 12, 3, 4, 7, 23][seed]
    scorer = scorer_of(X, y, metric, k, weighted=seed >= 4, **SPLITS[seed % 4])
    n_subsets = 2**scorer.problem.n
    for subset in (0, 1, 5, n_subsets // 2, n_subsets - 1):
        train, test, Z = prepared_split(scorer, subset)
        if metric in REGRESSION:
            expected = naive_neighbours.means(Z[train], y[train] - 1e6, Z[test], k) + 1e6
        else:
            expected = naive_neighbours.probabilities(Z[train], y[train], Z[test], k, y.max() + 1)
            expected = expected[:, 1].round(12) if metric == "auc" else expected
        np.testing.assert_allclose(scorer.predict(subset), expected, rtol=0, atol=1e-9)
        loss = scorer.units.loss.value(scorer.problem.target.take(test), expected)
        assert error_of(scorer, subset) == pytest.approx(loss, abs=2e-6)


@pytest.mark.long_compile("brier", "log-loss", "auc", "squared", "absolute")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("metric", [metric for metric in METRICS if metric != "balanced"])
def test_losses_equal_scikit_learns_where_nothing_ties(metric, weighted):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(150, 6))).add_prefix("c")
    y = (X["c0"] + X["c5"] + rng.normal(size=len(X))).to_numpy()
    y = y if metric in REGRESSION else (y > 0).astype(int)
    scorer = scorer_of(X, y, metric, weighted=weighted)
    errors = scorer.score_piece(Piece(range(64), range(1), (0, 1)))[0]
    for subset in (1, 33, 42, 63):
        train, test, Z = prepared_split(scorer, subset)
        weights = scorer.problem.weights[test] if weighted else None
        if metric in REGRESSION:
            predicted = KNeighborsRegressor().fit(Z[train], y[train]).predict(Z[test])
        else:
            predicted = KNeighborsClassifier().fit(Z[train], y[train]).predict_proba(Z[test])[:, 1]
        measure, given = {
            "error": (metrics.zero_one_loss, predicted > 0.5),
            "brier": (metrics.brier_score_loss, predicted),
            "log-loss": (metrics.log_loss, predicted.clip(1e-6, 1 - 1e-6)),
            "auc": (metrics.roc_auc_score, -predicted),
            "squared": (metrics.mean_squared_error, predicted),
            "absolute": (metrics.mean_absolute_error, predicted),
        }[metric]
        expected = measure(y[test], given, sample_weight=weights) / scorer.units.loss.scale
        assert errors[subset] / scorer.units.denominators[0] == pytest.approx(expected, abs=2e-6)


@pytest.mark.parametrize("metric", ["error", "balanced"])
def test_weights_change_what_a_mistake_counts_and_no_label(metric):
    X, y = tying_table(metric, 1, 120, 5)
    plain, weighted = scorer_of(X, y, metric), scorer_of(X, y, metric, weighted=True)
    truth = weighted.problem.target.take(weighted.splits.get(0).test)
    for subset in (1, 5, 31):  # Under the first two, most test rows are duplicates.
        labels = plain.predict(subset)
        assert (weighted.predict(subset) == labels).all()
        expected = weighted.units.loss.value(truth, labels)
        assert error_of(weighted, subset) == pytest.approx(expected, abs=2e-6)


@pytest.mark.long_compile
def test_the_user_is_told_that_weights_act_only_in_testing():
    X, y = tying_table("squared", 0, 40, 2)
    with pytest.warns(UserWarning, match="count in testing, and not in training"):
        fs.evaluate(X, y, model="knn", task="regression", sample_weight=np.arange(1, 41))


@pytest.mark.long_compile("brier", "log-loss", "auc", "squared", "absolute")
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("rows", "n", "free", "parts", "k", "weighted"),
    [
        (19, 1, 1, 1, 5, False),
        (45, 6, 3, 2, 1, True),
        (64, 4, 4, 1, 5, False),
        (97, 8, 8, 3, 5, True),
        (160, 9, 6, 1, 43, False),
        # These have so many voters that they are dropped lane by lane.
        (331, 7, 7, 2, 4, False),
        (400, 6, 5, 1, 23, True),
    ],
)
def test_a_subcube_equals_its_lone_subsets(metric, rows, n, free, parts, k, weighted):
    scorer = scorer_of(*tying_table(metric, rows, rows, n), metric, k, weighted)
    chunk = range(2**n - 2**free, 2**n)
    pieces = [scorer.score_piece(Piece(chunk, range(1), (part, parts))) for part in range(parts)]
    assert (scorer.join_pieces(sum(pieces)) == scorer.score(np.array(chunk), range(1))).all()


def tall_table(rows):
    """Make columns that are hard on a k-d tree in float32."""
    rng = np.random.default_rng(rows)
    X = pd.DataFrame(rng.normal(size=(rows, 7))).add_prefix("c")
    X["c0"] += 1e7 * rng.integers(0, 3, rows)  # Float32 cannot tell a far cluster's rows apart.
    X["c1"] = np.exp(3 * X["c1"])
    X["c2"] = X["c2"].round()
    X["c3"] = np.sort(X["c3"])
    return X, rng


# A tree has one level of nodes up to 3,072 training rows, and two up to 49,152.
@pytest.mark.long_compile
@pytest.mark.parametrize(
    ("n_train", "k", "n_classes"),
    [(33, 33, 2), (513, 1, 3), (3072, 5, 900), (3073, 17, 2), (4100, 70, 9), (49_153, 5, 3)],
)
def test_a_tall_table_gets_the_obvious_neighbours(n_train, k, n_classes):
    n_test = 25
    X, rng = tall_table(n_train + n_test)
    y = rng.permutation(len(X)) % n_classes
    scorer = scorer_of(X, y, "brier", k, test_size=n_test / len(X))
    for subset in (0, 0b1000000, 0b0100000, 0b0010000, 0b0011000, 0b0001111, 0b1111111):
        train, test, Z = prepared_split(scorer, subset)
        assert len(train) == n_train
        expected = naive_neighbours.probabilities(Z[train], y[train], Z[test], k, n_classes)
        np.testing.assert_allclose(scorer.predict(subset), expected, rtol=0, atol=1e-9)


@pytest.mark.long_compile("brier", "log-loss", "auc", "squared", "absolute")
@pytest.mark.parametrize("metric", METRICS)
def test_a_tall_subcube_gets_the_same_errors_by_trees_and_by_the_walk(metric, monkeypatch):
    X, rng = tall_table(1600)
    y = (X["c4"] + X["c6"] + rng.normal(size=len(X))).to_numpy()
    y = y if metric in REGRESSION else (y > 1).astype(int)
    # The splits train on ever more rows, so the tree is at first much smaller than its memory.
    scorer = scorer_of(X, y, metric, weighted=True, time=np.arange(len(X)), folds=2)
    piece = Piece(range(16, 24), range(2), (0, 1))
    monkeypatch.setattr(knn_scorer, "knn_by_walk", lambda *_: 0)
    by_walk = scorer.score_piece(piece)
    monkeypatch.setattr(knn_scorer, "knn_by_walk", lambda *_: np.inf)
    assert (scorer.score_piece(piece) == by_walk).all()


@pytest.mark.long_compile
def test_a_subcube_with_too_many_scores_is_cut_up(monkeypatch):
    scorer = scorer_of(*tying_table("auc", 0, 80, 9), "auc")
    piece = Piece(range(256, 512), range(1), (0, 1))
    whole = scorer.score_piece(piece)
    monkeypatch.setattr(knn_scorer, "_MAX_SCORES", 1)
    sizes, counter = [], scorer.counter

    def noting_counter(cubes, *rows):
        sizes.append((len(cubes.keys), cubes.free))
        return counter(cubes, *rows)

    monkeypatch.setattr(scorer, "counter", noting_counter)
    assert (scorer.score_piece(piece) == whole).all()
    assert sizes == [(4, 6)]


def test_rounded_numbers_add_up_alike_in_any_order():
    numbers = np.random.default_rng(0).lognormal(0, 3, 1000)
    rounded = round_for_exact_sums(numbers)
    assert numbers.cumsum()[-1] != numbers[::-1].cumsum()[-1]
    assert rounded.cumsum()[-1] == rounded[::-1].cumsum()[-1] == np.sort(rounded).cumsum()[-1]
    assert np.abs(rounded - numbers).max() < 1e-15 * numbers.sum()
