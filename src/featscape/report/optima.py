"""The files of one landscape at one epsilon: its survey, its best optima and its networks."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from featscape.analysis.survey import Survey
from featscape.core.atomic import replacing
from featscape.core.csvtext import SEPARATOR, write_csv
from featscape.core.subsets import bitstring
from featscape.pipeline.paths import CaseFolder

_GROUP = 10


def save_survey(survey: Survey, folder: CaseFolder) -> None:
    survey.save(folder.survey(survey.epsilon))
    save_optima(survey, folder.optima(survey.epsilon))
    for edges, network in survey.networks.items():
        graph = network.to_networkx(survey.feature_names)
        save_graph(graph, folder.network(survey.epsilon, edges))


def save_graph(graph: nx.DiGraph, path: Path) -> None:
    with replacing(path) as partial:
        nx.write_graphml(graph, partial, prettyprint=False)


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
