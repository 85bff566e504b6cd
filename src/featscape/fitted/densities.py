"""Fit Gaussian naive Bayes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from featscape.fitted.predictor import Predictor, from_log_scores
from featscape.fitted.preparation import Preparation, prepare_varying
from featscape.fitted.training import Training
from featscape.scoring.losses import Needs

# The scorer's sums are exact. Here, classes that tie may differ by the rounding of theirs.
_TIE_MARGIN = 1e-9


@dataclass(eq=False)
class NaiveBayes(Predictor):
    """This predictor has a Gaussian for each prepared column in each class.

    Attributes:
        preparation: How the columns are prepared.
        n_classes: How many classes the target has.
        class_order: The classes of the training rows, in their tie order.
        log_priors: By place in that order.
        means: By [place in that order, prepared column].
        variances: Likewise, after smoothing.
    """

    preparation: Preparation
    n_classes: int
    class_order: NDArray[np.int64]
    log_priors: NDArray[np.float64]
    means: NDArray[np.float64]
    variances: NDArray[np.float64]

    def predict(self, cells: NDArray, needs: Needs) -> NDArray:
        """Return one kind of prediction for each row."""
        sums = np.tile(self.log_priors, (len(cells), 1))
        columns = self.preparation.apply(cells).T
        for values, means, variances in zip(columns, self.means.T, self.variances.T, strict=True):
            deviations = values[:, np.newaxis] - means
            log_densities = -(deviations**2 / variances + np.log(variances)) / 2
            # A huge term that all classes have would round the other columns' away.
            sums += log_densities - log_densities.max(axis=1, keepdims=True)
        scores = np.full((len(cells), self.n_classes), -np.inf)
        scores[:, self.class_order] = sums
        return from_log_scores(scores, needs, self.class_order, _TIE_MARGIN)


def fit_bayes(training: Training) -> NaiveBayes:
    """Fit the Gaussians, and smooth their variances by the largest of any prepared column."""
    preparation, prepared = prepare_varying(training)
    means, variances = [], []
    for each in training.class_order:
        is_member = training.target.values == each
        members, weights = prepared[is_member], training.weights[is_member]
        means.append(np.average(members, 0, weights))
        variances.append(np.average((members - means[-1]) ** 2, 0, weights))
    smoothing = training.params["var_smoothing"] * prepared.var(axis=0).max(initial=0)
    return NaiveBayes(
        preparation=preparation,
        n_classes=len(training.problem.classes),
        class_order=training.class_order,
        log_priors=training.log_priors,
        means=np.array(means),
        variances=np.array(variances) + smoothing,
    )
