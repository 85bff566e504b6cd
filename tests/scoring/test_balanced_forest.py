"""Test the forest that draws its bootstrap samples by the weights of the classes."""

import naive_models
import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score

from featscape.scoring.arguments import make_problem
from featscape.scoring.scorer import make_scorer
from featscape.scoring.settings import Settings


def forest_scorer(X, y, n_trees, class_weight, **options):
    params = {"n_estimators": n_trees, "class_weight": class_weight}
    return make_scorer(make_problem(X, y, model="random-forest", params=params, **options))


@pytest.mark.long_compile
@pytest.mark.parametrize("split_rule", ["shared", "per-subset"])
@pytest.mark.parametrize("seed", range(3))
def test_it_equals_the_obvious_one(seed, split_rule):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat([0, 1, 2], [5, 25, 10]))
    X = rng.normal(y[:, None], 1.5, (len(y), 4)).round(1)
    scorer, subset = forest_scorer(X, y, 3, "balanced", split=split_rule, seed=seed), 0b1111
    split = scorer.splits.get(0, subset)
    state = naive_models.model_state(seed, subset if split_rule == "per-subset" else 0, 0)
    classes = naive_models.in_tie_order(y, split.train, state)
    votes = naive_models.forest(scorer.problem, range(4), split, classes, state, 3, balanced=True)
    assert (scorer.predict(subset) == np.array(classes)[votes.argmax(axis=1)]).all()


@pytest.mark.long_compile
def test_it_beats_the_unweighted_one_by_as_much_as_scikit_learns():
    errors = {None: [], "balanced": [], "scikit-learn": []}
    for seed in range(6):
        X, y = make_classification(1500, 8, n_informative=4, weights=[0.9], random_state=seed)
        for class_weight in (None, "balanced"):
            scorer = forest_scorer(X, y, 25, class_weight, test_size=0.6, seed=seed)
            train, test, _ = scorer.splits.get(0)
            errors[class_weight].append(1 - balanced_accuracy_score(y[test], scorer.predict(255)))
        theirs = RandomForestClassifier(25, class_weight="balanced", random_state=seed)
        predicted = theirs.fit(X[train], y[train]).predict(X[test])
        errors["scikit-learn"].append(1 - balanced_accuracy_score(y[test], predicted))
    assert np.mean(errors["balanced"]) < np.mean(errors[None]) - 0.02
    assert np.mean(errors["balanced"]) < np.mean(errors["scikit-learn"]) + 0.01


@pytest.mark.parametrize(
    ("options", "version"),
    [({}, "2"), ({"metric": "balanced"}, "3"), ({"params": {"class_weight": "balanced"}}, "3")],
)
def test_only_its_stores_are_outdated(options, version):
    assert Settings(model="random-forest", **options).scorer_version.split(".")[0] == version
