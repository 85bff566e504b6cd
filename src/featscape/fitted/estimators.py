"""Offer a fitted model as a scikit-learn estimator, in the user's own columns and labels."""

from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from featscape.core.errors import FeatscapeError
from featscape.data.frames import to_pandas
from featscape.data.phrases import counted, listed
from featscape.data.table_coding import TableCoding
from featscape.fitted.formulas import Formula
from featscape.fitted.predictor import Constant, Predictor
from featscape.fitted.rules import Rules, rules_of
from featscape.fitted.training import Training
from featscape.scoring.losses import Needs
from featscape.scoring.problem import Problem

# A formula with more terms is not printed.
_MAX_PRINTED_TERMS = 100


class FittedEstimator(BaseEstimator):
    """A fitted estimator predicts new rows from their raw cells.

    It takes a frame that has its columns, among any others, or an array of either all the table's
    columns or only its own. Cells may be missing, and categories may be new.

    Attributes:
        model_name: The name of the model.
        model_params: The parameters that it was given.
        n_training_rows: How many rows it was trained on.
        feature_names_in_: The names of the columns that it needs.
        n_features_in_: How many they are.
        coding: How it codes their cells.
        predictor: The model itself, which takes coded cells.
    """

    model_name: str
    model_params: dict[str, Any]
    n_training_rows: int
    coding: TableCoding
    predictor: Predictor
    _classes: list
    _fitted_under: dict[str, str]

    @classmethod
    def of(cls, predictor: Predictor, coding: TableCoding, training: Training) -> Self:
        """Wrap the predictor that a training gave."""
        estimator = cls()
        estimator.model_name = training.settings.registered_model.name
        estimator.model_params = dict(training.settings.params)
        estimator._fitted_under = {
            "metric": training.settings.as_json()["metric"],
            "version": training.settings.scorer_version,
        }
        estimator.n_training_rows = len(training.rows)
        estimator.feature_names_in_ = np.array(coding.names, object)
        estimator.n_features_in_ = len(coding.names)
        estimator.coding, estimator.predictor = coding, predictor
        estimator._classes = training.problem.own_classes
        return estimator

    def fit(self, X: Any, y: Any = None, **params: Any) -> NoReturn:
        """Refuse to be fitted again, since scores on the rows that chose it would flatter it.

        Raises:
            FeatscapeError: Always.
        """
        raise FeatscapeError(
            "this estimator is fitted already. To cross-validate or to train on other rows, "
            "choose again on those rows, with `recommend` or the selector"
        )

    def predict_coded(self, problem: Problem, needs: Needs) -> NDArray:
        """Predict as a scorer does, for the rows of a problem that is coded as the table was."""
        position_of = {name: position for position, name in enumerate(problem.column_names)}
        columns = [position_of[name] for name in self.coding.names]
        if self.predictor.frame_types is not None:
            return self.predictor.predict(problem.frame.iloc[:, columns], needs)
        return self.predictor.predict(problem.X[:, columns], needs)

    @property
    def coefficients(self) -> pd.DataFrame:
        """The terms of a linear, logistic or LDA model, in the columns' own units.

        Each has its `coefficient`, its `odds_ratio` if classes are predicted, and the value that a
        missing number is taken as. With more than two classes, the index starts with the class.

        Raises:
            AttributeError: If the model has no formula.
        """
        formula = self._formula()
        if formula is None:
            raise AttributeError(f"the model {self.model_name!r} has no coefficients")
        return formula.as_frame()

    def describe(self) -> str:
        """Return the formula or a small tree's rules as text, or else one sentence on the model."""
        lines = [self._summary()]
        formula, rules = self._formula(), self._rules()
        if formula is not None and formula.size > _MAX_PRINTED_TERMS:
            lines.append(f"Its formula has {formula.size:,} terms, which `coefficients` lists.")
        elif formula is not None:
            lines += formula.as_lines()
        elif rules is not None:
            lines += rules.as_lines()
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        """Return what `describe` says as plain values, with the numbers in full, and no rows.

        With the `metric` that it was fitted under and its `version`, it can be fitted again.
        """
        formula, rules = self._formula(), self._rules()
        return {
            "model": self.model_name,
            **self._fitted_under,
            "coding": self.coding.digest(),
            "columns": list(self.coding.names),
            "classes": [str(label) for label in self._classes],
            "training_rows": self.n_training_rows,
            "summary": self._summary(),
            "formula": None if formula is None else formula.as_json(),
            "rules": None if rules is None else rules.as_json(),
        }

    def _formula(self) -> Formula | None:
        weighted_sum = self.predictor.as_weighted_sum()
        if weighted_sum is None or (self._classes and len(weighted_sum.class_order) < 2):
            return None
        return Formula(weighted_sum, self.coding, self._classes)

    def _rules(self) -> Rules | None:
        return rules_of(self.predictor, self.coding, self._classes)

    def _summary(self) -> str:
        """Say in one sentence what the model is."""
        rows = counted(self.n_training_rows, "row")
        if not isinstance(self.predictor, Constant):
            return f"The model is {self._title()}, fitted to {rows} of {listed(self.coding.names)}."
        outputs = self.predictor.outputs
        if not self._classes:
            return f"The model always predicts {outputs[0]:.6g}, the mean of {rows}."
        commonest = self._classes[outputs.argmax()]
        return (
            f"The model always predicts {commonest!r}, the class of {outputs.max():.1%} of {rows}."
        )

    def _title(self) -> str:
        """Name the model with its parameters, as in "knn(n_neighbors=3)"."""
        if isinstance(self.predictor, Constant):
            return "baseline"
        params = ", ".join(f"{name}={value!r}" for name, value in self.model_params.items())
        return f"{self.model_name}({params})" if params else self.model_name

    def _predict_raw(self, X: Any, needs: Needs) -> NDArray:
        cells = self.coding.code(X)
        if self.predictor.frame_types is not None:
            return self.predictor.predict(self._frame_for_pipeline(X, cells), needs)
        return self.predictor.predict(cells, needs)

    def _frame_for_pipeline(self, X: Any, cells: NDArray) -> pd.DataFrame:
        """Return the columns as a pipeline saw them: raw, unless `read_table` had coded them."""
        X, labels = to_pandas(X), list(self.coding.labels)
        if not isinstance(X, pd.DataFrame) or not all(label in X for label in labels):
            raise FeatscapeError(f"the pipeline needs a frame with the columns {listed(labels)}")
        frame = X[labels].copy()
        for column, form in enumerate(self.coding.forms):
            values, dtype = cells[:, column], self.predictor.frame_types.iloc[column]
            if form.reader_codes is not None:
                values = pd.Series(values).map(dict(enumerate(form.reader_codes))).to_numpy()
            elif form.levels is not None or dtype.kind != "f":
                continue
            frame.isetitem(column, pd.array(values).astype(dtype))
        return frame

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        columns = listed(self.coding.names) or "no column"
        return f"<{type(self).__name__}: {self._title()} on {columns}>"


class FittedClassifier(ClassifierMixin, FittedEstimator):
    """This fitted estimator predicts classes."""

    @property
    def classes_(self) -> NDArray:
        """The labels of the classes, sorted as scikit-learn's metrics expect."""
        return np.sort(self._labels)

    @property
    def _labels(self) -> NDArray:
        return pd.Series(self._classes).to_numpy()

    def predict(self, X: Any) -> NDArray:
        """Predict each row's class.

        Args:
            X: The new rows, as raw cells.

        Returns:
            A label for each row.

        Raises:
            FeatscapeError: If a column is absent, or a cell is not of its column's kind.
        """
        return self._labels[self._predict_raw(X, Needs.LABEL)]

    @available_if(lambda self: self.predictor.gives_probabilities)
    def predict_proba(self, X: Any) -> NDArray:
        """Predict the probability of each class.

        Args:
            X: The new rows, as raw cells.

        Returns:
            A row for each row, with a column for each of `classes_`.

        Raises:
            FeatscapeError: If a column is absent, or a cell is not of its column's kind.
        """
        return self._predict_raw(X, Needs.PROBABILITY)[:, self._labels.argsort()]


class FittedRegressor(RegressorMixin, FittedEstimator):
    """This fitted estimator predicts numbers."""

    def predict(self, X: Any) -> NDArray:
        """Predict each row's number.

        Args:
            X: The new rows, as raw cells.

        Returns:
            A number for each row, in the target's units.

        Raises:
            FeatscapeError: If a column is absent, or a cell is not of its column's kind.
        """
        return self._predict_raw(X, Needs.VALUE)
