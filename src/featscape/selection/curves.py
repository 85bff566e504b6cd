"""Summarise the predictions for tested rows as curves and bins, from which no row can be read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_ROC_POINTS = 101
_MOST_BINS, _MOST_BINS_OF_NUMBERS = 10, 20
# A bin is meant to have the first of these numbers of rows, and never has fewer than the second.
_ROWS_PER_BIN, _FEWEST_IN_A_BIN = 20, 5


def summarise_predictions(predictions: pd.DataFrame, classes: Sequence[Any]) -> dict[str, Any]:
    """Return the `roc` and `calibration` of classes, or the `predicted` bins of numbers.

    The first two map a class's label to its curve against the rest. Of two classes only the
    second has one, and a model with no probabilities has none.
    """
    # A row that several models test counts once.
    tests_of_row = predictions.groupby("row")["row"].transform("size")
    predictions = predictions.assign(share=predictions["weight"] / tests_of_row)
    if not classes:
        truth, predicted = (predictions[name].to_numpy(float) for name in ("truth", "predicted"))
        return {"predicted": _bins(predictions, truth, predicted, _MOST_BINS_OF_NUMBERS)}
    curves: dict[str, Any] = {"roc": {}, "calibration": {}}
    for label in classes[1:] if len(classes) == 2 else classes:
        if f"probability_{label}" not in predictions:
            continue
        is_of_class = (predictions["truth"] == label).to_numpy(bool)
        probabilities = predictions[f"probability_{label}"].to_numpy()
        if roc := _mean_roc(predictions, is_of_class, probabilities):
            curves["roc"][str(label)] = roc
            bins = _bins(predictions, is_of_class.astype(float), probabilities, _MOST_BINS)
            curves["calibration"][str(label)] = bins
    return curves


def _mean_roc(predictions: pd.DataFrame, is_positive: NDArray, scores: NDArray) -> list[float]:
    """Return the sensitivity at evenly spaced rates of false positives, from 0 to 1.

    The scores of two models cannot be ranked together, so each fold has its own curve. They are
    averaged as their AUCs are. The list is empty if no fold has both kinds of row.
    """
    from sklearn.metrics import roc_curve

    grid, weights = np.linspace(0, 1, _ROC_POINTS), predictions["weight"].to_numpy()
    curves, pairs = [], []
    for rows in predictions.groupby("fold").indices.values():
        truth, own_weights = is_positive[rows], weights[rows]
        if truth.any() and not truth.all():
            false_rates, true_rates, _ = roc_curve(truth, scores[rows], sample_weight=own_weights)
            curves.append(np.interp(grid, false_rates, true_rates))
            pairs.append(own_weights[truth].sum() * own_weights[~truth].sum() / own_weights.sum())
    if not curves:
        return []
    return np.average(curves, axis=0, weights=pairs).round(4).tolist()


def _bins(
    predictions: pd.DataFrame, truth: NDArray, predicted: NDArray, most: int
) -> list[dict[str, float]]:
    """Sort the tests into bins of about equal size by what was predicted, which keep ties whole.

    Each has its number of `rows`, the mean that was `predicted`, and the mean and the standard
    deviation of the truth, as `observed` and `spread`.
    """
    rows, shares = predictions["row"].to_numpy(), predictions["share"].to_numpy()
    count = min(most, max(1, len(np.unique(rows)) // _ROWS_PER_BIN))
    middle_ranks = pd.Series(predicted).rank().to_numpy() - 0.5
    bin_of = np.floor(count * middle_ranks / len(predicted))
    groups: list[NDArray] = []
    for position in np.unique(bin_of):
        members = np.flatnonzero(bin_of == position)
        if (
            groups
            and min(len(set(rows[part])) for part in (groups[-1], members)) < _FEWEST_IN_A_BIN
        ):
            members = np.concatenate([groups.pop(), members])
        groups.append(members)

    def summary(members: NDArray) -> dict[str, float]:
        observed = np.average(truth[members], weights=shares[members])
        variance = np.average((truth[members] - observed) ** 2, weights=shares[members])
        return {
            "rows": len(set(rows[members])),
            "predicted": float(np.average(predicted[members], weights=shares[members])),
            "observed": float(observed),
            "spread": float(np.sqrt(variance)),
        }

    return [each for each in map(summary, groups) if each["rows"] >= _FEWEST_IN_A_BIN]
