"""Prepare columns for a model that takes neither missing cells nor categories."""

import numpy as np
from numpy.typing import NDArray
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from featscape.scoring.problem import Problem


def preprocess(problem: Problem, train: NDArray, scale: bool) -> tuple[NDArray, NDArray]:
    """All rows, transformed as the training rows dictate, and the column each came from.

    Every step treats a column on its own, so one fit serves all the subsets of a split.
    """
    X, parts, origins = problem.X, [], []
    if len(numeric := np.flatnonzero(~problem.categorical)):
        steps = [SimpleImputer(strategy="median", keep_empty_features=True)]
        steps += [StandardScaler()] * scale
        parts.append(make_pipeline(*steps).fit(X[train][:, numeric]).transform(X[:, numeric]))
        origins.append(numeric)
    if len(coded := np.flatnonzero(problem.categorical)):
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        parts.append(encoder.fit(X[train][:, coded]).transform(X[:, coded]))
        origins.append(np.repeat(coded, [len(levels) for levels in encoder.categories_]))
    order = np.argsort(np.concatenate(origins), kind="stable")
    return np.hstack(parts)[:, order], np.concatenate(origins)[order]
