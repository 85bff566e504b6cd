"""Make populations to draw small tables from. The rows not drawn give the true error."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.datasets import load_digits

import featscape as fs

_ROWS, _COLUMNS, _WIDE, _VISITS = 10_000, 10, 1000, 5


class Population(NamedTuple):
    """A population is a large table. `junk` has the columns that are known to carry no signal."""

    X: NDArray
    y: NDArray
    junk: range = range(0)
    groups: NDArray | None = None
    metric: str = "error"

    def draw(self, rows: int, seed: int) -> tuple[NDArray, NDArray]:
        """Return the rows drawn, which are whole groups if there are groups, and the rest."""
        rng = np.random.default_rng(seed)
        if self.groups is None:
            order = rng.permutation(len(self.y))
        else:
            group_positions = rng.permutation(self.groups.max() + 1)
            order = np.argsort(group_positions[self.groups], kind="stable")
        return order[:rows], order[rows:]


def _simulated(
    log_odds: Callable[[NDArray], NDArray],
    useful: int,
    metric: str = "error",
    columns: int = _COLUMNS,
) -> Population:
    """Simulate two classes with these log odds, which depend on the first `useful` columns."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(_ROWS, columns))
    y = (rng.random(_ROWS) < expit(log_odds(X))).astype(int)
    return Population(X, y, range(useful, columns), metric=metric)


def _grouped() -> Population:
    """Simulate five visits of each subject, who has one class and features that move a little."""
    subjects = _simulated(_additive, 3)
    groups = np.arange(_ROWS) // _VISITS
    X = subjects.X[groups] + np.random.default_rng(1).normal(0, 0.3, subjects.X.shape)
    return Population(X, subjects.y[groups], subjects.junk, groups)


def _additive(X: NDArray) -> NDArray:
    """Return log odds to which each of the first three columns adds."""
    return X[:, :3] @ [1.2, 0.9, 0.6]


@cache
def populations() -> dict[str, Population]:
    """Return the populations by name."""
    letters, digits = fs.load_dataset("letter-r"), load_digits()
    return {
        "additive": _simulated(_additive, 3),
        "interaction": _simulated(lambda X: 2.5 * np.sign(X[:, 0] * X[:, 1]) + X[:, 2], 3),
        "all useful": _simulated(lambda X: 0.8 * X.sum(axis=1), _COLUMNS),
        "groups": _grouped(),
        "rare class": _simulated(lambda X: 1.3 * _additive(X) - 3.2, 3, metric="balanced"),
        "pure noise": _simulated(lambda X: np.zeros(len(X)), 0),
        "wide noise": _simulated(lambda X: np.zeros(len(X)), 0, columns=_WIDE),
        "wide additive": _simulated(lambda X: 1.5 * _additive(X), 3, columns=_WIDE),
        "letters A to M": Population(
            letters.X.to_numpy()[:, -_COLUMNS:], (letters.y <= "M").astype(int)
        ),
        "digits": Population(digits.data[:, 18:28], digits.target),
    }
