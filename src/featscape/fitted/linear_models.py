"""Fit the models that are a weighted sum of the prepared columns: linear, logistic and LDA."""

from dataclasses import replace

import numpy as np

from featscape.fitted.preparation import prepare_varying
from featscape.fitted.training import Training
from featscape.fitted.weighted_sum import WeightedSum
from featscape.scoring.models import discriminants
from featscape.scoring.models.class_scores import Grader
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.design import Design
from featscape.scoring.models.linear import cross_products
from featscape.scoring.models.logistic import logistic_scorer


def fit_linear(training: Training) -> WeightedSum:
    """Fit least squares or ridge. Collinear columns get the smallest coefficients."""
    preparation, prepared = prepare_varying(training)
    weights, target = training.weights, training.target.values
    means = np.average(prepared, axis=0, weights=weights)
    target_mean = np.average(target, weights=weights)
    roots = np.sqrt(weights)
    left, singular, right = np.linalg.svd(
        (prepared - means) * roots[:, np.newaxis], full_matrices=False
    )
    penalty = max(training.params["alpha"], cross_products._MIN_PENALTY * weights.sum())
    # With the centred columns as U S V', slopes = V S / (S^2 + penalty) U' (centred target).
    projections = left.T @ ((target - target_mean) * roots)
    slopes = right.T @ (projections * singular / (singular**2 + penalty))
    intercept = target_mean - means @ slopes
    return WeightedSum(
        preparation, slopes[:, np.newaxis], np.array([intercept]), training.class_order
    )


def fit_lda(training: Training) -> WeightedSum:
    """Fit linear discriminant analysis."""
    preparation, prepared = prepare_varying(training)
    weights, classes = training.weights, training.target.values
    means = np.zeros((len(training.problem.classes), prepared.shape[1]))
    for each in training.class_order:
        means[each] = np.average(prepared[classes == each], 0, weights[classes == each])
    centred = prepared - means[classes]
    covariance = (centred.T * weights) @ centred / weights.sum()
    covariance += np.diag(discriminants.RIDGE * prepared.var(axis=0))
    # With m a class's mean and x a row, both measured from the first class's mean,
    #   score = log prior + (x - m / 2)' covariance^-1 m
    origin = means[training.class_order[0]]
    gaps = (means[training.class_order] - origin).T
    slopes = np.linalg.solve(covariance, gaps)
    intercepts = training.log_priors - origin @ slopes - (gaps * slopes).sum(axis=0) / 2
    coefficients = np.vstack([intercepts, slopes])
    fitted = WeightedSum.of_classes(preparation, coefficients, training.class_order, len(means))
    return replace(fitted, tie_margin=discriminants.TIE_MARGIN)


class _KeepingScorer(logistic_scorer.LogisticScorer):
    """This scorer keeps the memory of its latest fit."""

    def make_room(
        self, cubes: Cubes, n_train: int, n_test: int
    ) -> tuple[Design, logistic_scorer.Work, Grader | None]:
        self.design, self.work, grader = super().make_room(cubes, n_train, n_test)
        return self.design, self.work, grader


def fit_logistic(training: Training) -> WeightedSum:
    """Fit logistic regression, by scoring the subset once and reading the solver's result."""
    preparation, _ = prepare_varying(training)
    scorer = _KeepingScorer(training.problem)
    scorer.score(np.array([training.subset], object))
    n_classes = len(training.class_order)
    depth = np.flatnonzero(scorer.work.fitted_subsets >= 0)[-1]
    solved = scorer.work.coefficients[depth, : scorer.work.n_coefficients[depth]]
    solved = solved.reshape(-1, n_classes if n_classes > 2 else 1)
    if n_classes == 2:
        solved = np.hstack([np.zeros_like(solved), solved])
    # The solver has the intercept first, and then the columns in the order of their features.
    features = training.problem.feature_of[preparation.origins[preparation.is_kept]]
    coefficients = solved.copy()
    coefficients[1 + features.argsort(kind="stable")] = solved[1:]
    classes = scorer.design.class_of[:n_classes]
    fitted = WeightedSum.of_classes(
        preparation, coefficients, classes, training.problem.size.classes
    )
    return replace(fitted, class_order=training.class_order, tie_margin=logistic_scorer._TIE_MARGIN)
