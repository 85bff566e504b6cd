"""optima.csv: the best optima of one landscape at one epsilon, by feature name."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.survey import Survey
from featscape.csvtext import write_csv
from featscape.subsets import bitstring

SEPARATOR = ", "
_GROUP = 10


def save_optima(survey: Survey, path: str | Path) -> None:
    """A row per optimum that the survey lists, best first."""
    columns = {name: column.tolist() for name, column in survey.best.items()}
    subsets = columns.pop("subset")
    bits = [bitstring(subset, survey.n) for subset in subsets]
    features = _feature_lists(survey.best["subset"], survey.feature_names)
    rows = zip(subsets, bits, features, *columns.values(), strict=True)
    write_csv(path, ["subset", "bits", "features", *columns], rows)


def _feature_lists(subsets: NDArray, names: Sequence[str]) -> list[str]:
    """Look the names up ten bits at a time, which spares a loop over each subset's bits."""
    lists = np.full(len(subsets), "", object)
    for start in range(0, len(names), _GROUP):
        group = [name + SEPARATOR for name in names[start : start + _GROUP]]
        patterns = (map(int, bitstring(bits, len(group))) for bits in range(2 ** len(group)))
        spelled = np.array(["".join(compress(group, bits)) for bits in patterns], object)
        lists += spelled[(subsets >> len(names) - start - len(group)) % len(spelled)]
    return [text.removesuffix(SEPARATOR) for text in lists]
