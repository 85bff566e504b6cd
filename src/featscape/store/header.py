"""What a store says about itself."""

import platform
from functools import cache
from importlib.metadata import version
from typing import Any

from numpy.typing import NDArray

import featscape
from featscape.core.subsets import default_names
from featscape.data.accuracy_table import AccuracyTable
from featscape.scoring.problem import ALWAYS, Problem

Header = dict[str, Any]


def describe(problem: Problem, test_sizes: NDArray) -> Header:
    held_out = 0 if problem.held_out is None else int(problem.held_out.sum())
    columns = zip(problem.column_names, problem.feature_of, strict=True)
    pool = problem.settings.pool(problem.size._replace(rows=len(problem.y) - held_out))
    return ({"pool": pool} if pool else {}) | {
        "feature_names": problem.feature_names,
        "always": [name for name, feature in columns if feature == ALWAYS],
        "with_empty": problem.with_empty,
        "rows": len(problem.y) - held_out,
        "held_out_rows": held_out,
        "classes": len(problem.classes),
        "test_sizes": test_sizes.tolist(),
        "repeats": len(test_sizes),
        "settings": problem.settings.as_json(),
        "scorer_version": problem.settings.scorer_version,
        "data_digest": problem.data_digest(),
        "versions": dict(versions()),
    }


def describe_imported(table: AccuracyTable, digest: str) -> Header:
    return {
        "feature_names": table.feature_names or default_names(table.n_features),
        "always": [],
        "with_empty": table.with_empty,
        "rows": None,
        "held_out_rows": 0,
        "classes": None,
        "test_sizes": None if table.test_sizes is None else table.test_sizes.tolist(),
        "repeats": len(table.errors),
        "settings": {},
        "description": "An imported table of accuracies.",
        "data_digest": digest,
        "versions": dict(versions()),
    }


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "numba", "h5py", "scikit-learn")}
    return {"featscape": featscape.__version__, "python": platform.python_version(), **libraries}
