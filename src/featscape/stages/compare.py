"""Compare the studies of each dataset that has several."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path

import pandas as pd

from featscape.comparing import compare
from featscape.core.csvtext import write_frame
from featscape.opening import open as open_store
from featscape.pipeline.cases import Case


def save_comparisons(
    cases_by_dataset: Mapping[str, Sequence[Case]], epsilons: Sequence[Fraction], path: Path
) -> None:
    """Write one table with a row for each dataset, epsilon and ordered pair of studies."""
    tables = {}
    for dataset, cases in cases_by_dataset.items():
        landscapes = {case.study: open_store(case.folder.store) for case in cases}
        neighbourhoods = {case.study: case.neighbourhood for case in cases}
        for epsilon in epsilons:
            tables[dataset, str(epsilon)] = compare(landscapes, epsilon, neighbourhoods)
    table = pd.concat(tables, names=["dataset", "epsilon"])
    write_frame(path, table.reset_index(["dataset", "epsilon"]))
