"""The tables and figures of a sampled case."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import networkx as nx
import pandas as pd

from featscape.atomic import replacing
from featscape.csvtext import write_csv
from featscape.layout import CaseFolder
from featscape.report.figures import save_epsilon_figures
from featscape.report.optima import SEPARATOR
from featscape.sampling.sample import Sample

_BEST_LISTED = 100


def save_sampled(
    sample: Sample, epsilons: Sequence[Fraction], folder: CaseFolder, title: str, max_nodes: int
) -> None:
    """An epsilon at which no optimum was found gets no figures."""
    rows = []
    for epsilon in epsilons:
        optima = sample.optima(epsilon)
        _save_subsets(optima, folder.optima(epsilon))
        _save_subsets(sample.best(epsilon, _BEST_LISTED), folder.best_found(epsilon))
        if len(optima):
            with replacing(folder.at(epsilon) / "lon-sampled.graphml") as partial:
                nx.write_graphml(sample.lon(epsilon, max_nodes), partial)
            save_epsilon_figures(sample.survey(epsilon, max_nodes), folder.at(epsilon), title)
        rows.append(
            {"epsilon": str(epsilon), **sample.estimate(epsilon), "scored": len(sample.subsets)}
        )
    write_csv(folder.estimates, list(rows[0]), [list(row.values()) for row in rows])


def _save_subsets(table: pd.DataFrame, path: Path) -> None:
    table = table.assign(features=table["features"].map(SEPARATOR.join))
    write_csv(path, list(table.columns), table.itertuples(index=False, name=None))
