"""By default, a recommendation chooses the model too."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import featscape as fs
from featscape.scoring.arguments import make_problem
from featscape.scoring.settings import Settings
from featscape.selection import auto_model
from featscape.selection.auto_model import AutoModel
from featscape.selection.candidates import Candidate
from featscape.selection.choosing import FeatureCosts
from featscape.selection.effort import auto_nesting
from featscape.selection.nested_errors import NestedErrors
from featscape.selection.nesting import outer_split
from featscape.selection.outer_folds import run_fold
from featscape.selection.procedure import Choice

ROWS = 200


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def noise(rng, rows=ROWS, columns=3):
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")


def procedure_for(problem):
    return AutoModel(problem, FeatureCosts(problem.feature_names))


def chosen_from(X, y):
    """Return the subset and the model that all the rows choose, without the folds that test it."""
    point, candidate = procedure_for(make_problem(X, y)).choose(threads=1).chosen
    return f"{point.subset:0{X.shape[1]}b}", candidate.model


@pytest.mark.long_compile
@pytest.mark.parametrize(
    ("signal", "models"),
    [
        (lambda X: X.x0 - X.x2, {"linear"}),
        (lambda X: 2 * np.sin(2 * X.x0) + X.x2**2, {"kernel"}),
        (lambda X: 2 * X.x0 * X.x2, {"kernel"}),
        (lambda X: 4.0 * ((X.x0 > 0) & (X.x2 > 0)), {"tree", "random-forest"}),
    ],
    ids=["line", "curve", "product", "step"],
)
def test_a_number_gets_the_model_that_suits_its_signal(rng, signal, models):
    X = noise(rng)
    bits, model = chosen_from(X, signal(X) + rng.normal(0, 0.5, ROWS))
    assert bits == "101" and model in models


@pytest.mark.long_compile
@pytest.mark.parametrize(
    ("log_odds", "models"),
    [
        (lambda X: 2 * (X.x0 - X.x2), {"logistic", "lda"}),
        (lambda X: 4 * (X.x0**2 + X.x2**2 - 1.4), {"kernel", "random-forest"}),
        (lambda X: 8 * X.x0 * X.x2, {"kernel", "random-forest"}),
    ],
    ids=["line", "ring", "product"],
)
def test_classes_get_the_model_that_suits_their_signal(rng, log_odds, models):
    X = noise(rng)
    bits, model = chosen_from(X, rng.random(ROWS) < expit(log_odds(X)))
    assert bits == "101" and model in models


@pytest.mark.long_compile
def test_categories_are_found_and_the_estimator_predicts_from_raw_cells(rng):
    towns = rng.choice(list("abcdef"), ROWS)
    X = noise(rng, columns=2).assign(town=pd.Series(towns).mask(towns == "f"))
    X.columns = [5, 3, 0]
    y = np.where(np.isin(towns, list("ace")) ^ (rng.random(ROWS) < 0.1), "yes", "no")
    choice = fs.recommend(X, y)
    assert choice.features == [0] and choice.low < 0.1 < choice.high
    estimator = pickle.loads(pickle.dumps(choice.estimator))
    assert estimator.predict(X[choice.features]).tolist() == choice.estimator.predict(X).tolist()
    new_rows = pd.DataFrame({0: ["a", "b", None, "never seen"]})
    assert estimator.predict(new_rows)[:3].tolist() == ["yes", "no", "no"]
    assert estimator.predict_proba(new_rows).sum(axis=1) == pytest.approx(1)


@pytest.mark.long_compile
def test_a_rare_class_is_no_bar(rng):
    X = noise(rng, 600, 2)
    choice = fs.recommend(X, rng.random(600) < expit(X.x1 - 3))
    assert choice.features == ["x1"] and choice.scores.loc["auc", "low"] > 0.5
    assert choice.error == pytest.approx(choice.baseline, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("columns", [3, 200])
def test_noise_mostly_gets_nothing(rng, columns):
    targets = [*(rng.random((4, 60)) < 0.5), *rng.normal(size=(4, 60))]
    choices = [fs.recommend(noise(rng, 60, columns), y, repeats=2) for y in targets]
    empty = [choice for choice in choices if not choice.features]
    assert len(empty) >= 7 and all(choice.error == choice.baseline for choice in empty)


@pytest.mark.long_compile
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_folds_tested_rows_have_no_part_in_its_screening_or_its_choice(rng, task, monkeypatch):
    X = noise(rng, 60, 100)
    y = (X.x7 + X.x50 + rng.normal(0, 0.3, 60)).to_numpy()
    y = y if task == "regression" else y > 0
    problem = make_problem(X, y, repeats=2)
    train, test = outer_split(problem, auto_nesting(problem), 0)
    # Folds are dealt by the target, so this one is held still while its tested rows change.
    for module in ("nesting", "outer_folds"):
        monkeypatch.setattr(f"featscape.selection.{module}.outer_split", lambda *_: (train, test))

    def front_and_predictions(X, y):
        problem = make_problem(X, y, repeats=2)
        fold = run_fold(problem, procedure_for(problem), 0, threads=1)
        options = [fold.choice.chosen, *fold.choice.front]
        front = [(point.subset, model.model, model.params) for point, model in options]
        return front, fold.outcomes[fold.choice.chosen][problem.loss.needs].predictions.tolist()

    scrambled, moved = y.copy(), X.copy()
    scrambled[test], moved.iloc[test] = rng.permutation(y[test]), 50 * noise(rng, len(test), 100)
    front, predictions = front_and_predictions(X, y)
    assert front[0][0] & (1 << (99 - 7))
    assert front_and_predictions(X, scrambled) == (front, predictions)
    assert front_and_predictions(moved, y)[0] == front


@pytest.mark.long_compile("auto")
@pytest.mark.parametrize("model", ["auto", "lda"])
def test_no_estimate_of_time_changes_the_answer(rng, model, monkeypatch):
    X = noise(rng, 60, 2)
    y = X.x0 + rng.normal(size=60) > 0
    expected = fs.recommend(X, y, model=model, repeats=4).as_json()
    monkeypatch.setattr(Settings, "rough_seconds", lambda *_, **__: 1e6)
    assert fs.recommend(X, y, model=model, repeats=4, progress=False).as_json() == expected


@pytest.mark.long_compile
def test_all_the_features_are_tested_under_their_best_model_even_if_a_simpler_is_chosen(rng):
    X = noise(rng, 100, 1)
    problem = make_problem(X, X.x0**2, repeats=2)
    procedure = procedure_for(problem)
    nothing, best = procedure.choose(threads=1).front
    simpler = best._replace(candidate=Candidate("linear"))
    procedure.choose_in_fold = lambda *_: Choice([nothing, simpler], simpler, best)
    errors = NestedErrors(problem, procedure.nesting, [run_fold(problem, procedure, 0, threads=1)])
    assert errors.pool(errors.of_everything).error < errors.pool(errors.of_choices).error / 2


@pytest.mark.long_compile
def test_a_large_table_gets_the_answer_that_a_small_one_would_on_any_threads(rng, monkeypatch):
    X = noise(rng, columns=5)
    y = X.x0 * X.x2 + X.x1 + rng.normal(0, 0.5, ROWS) > 0
    as_small = fs.recommend(X, y).as_json()
    monkeypatch.setattr(auto_model, "_MOST_CELLS_SIDE_BY_SIDE", 0)
    assert fs.recommend(X, y, threads=3).as_json() == as_small
