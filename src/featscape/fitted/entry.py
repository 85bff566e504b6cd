"""Fit the model that a problem's settings name, with the features of one subset.

The model's entry in the registry names its *fitter*. That takes a `Training`, and returns a
`Predictor`, which works on coded cells. An estimator adds the user's columns and labels to it.
"""

import pkgutil

from featscape.core.interrupts import interruptible
from featscape.data.column_form import PLAIN_NUMBERS, ColumnForm
from featscape.data.table_coding import TableCoding
from featscape.fitted.estimators import FittedClassifier, FittedEstimator, FittedRegressor
from featscape.fitted.predictor import Predictor, fit_baseline
from featscape.fitted.training import Training, training_on_all_rows, training_on_split
from featscape.scoring.problem import Problem


@interruptible
def fit(problem: Problem, subset: int, threads: int = 1) -> FittedEstimator:
    """Fit a subset's model to all the rows of a problem, even those that are held out.

    Args:
        problem: The table, and the settings that name the model and its parameters.
        subset: The features to use, beside the columns that are always included.
        threads: How many threads grow a forest. The model is the same for any number.

    Raises:
        FeatscapeError: If the model cannot be made, or cannot be fitted to these rows.
    """
    return _fit(training_on_all_rows(problem, int(subset), threads))


@interruptible
def fit_split(problem: Problem, subset: int, repeat: int = 0, threads: int = 1) -> FittedEstimator:
    """Fit the very model that a scorer tests in one repeat: on its rows, and with its draws."""
    return _fit(training_on_split(problem, int(subset), repeat, threads))


def _fit(training: Training) -> FittedEstimator:
    problem, model = training.problem, training.settings.registered_model
    model.check(training.settings)
    fitter = pkgutil.resolve_name(model.fitter) if problem.column_names else fit_baseline
    predictor: Predictor = fitter(training)
    estimator_class = FittedClassifier if problem.classes else FittedRegressor
    return estimator_class.of(predictor, problem.coding or _plain_coding(problem), training)


def _plain_coding(problem: Problem) -> TableCoding:
    """Return a coding that takes the coded cells themselves, for a problem that has none."""
    forms = [
        ColumnForm(tuple(range(n_levels))) if n_levels else PLAIN_NUMBERS
        for n_levels in problem.levels
    ]
    names = tuple(problem.column_names)
    return TableCoding(names, names, tuple(forms), tuple(range(len(names))), len(names))
