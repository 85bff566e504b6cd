"""Write the files of a landscape at one epsilon: its survey, best optima and networks."""

from collections.abc import Sequence
from itertools import compress, product
from pathlib import Path

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from featscape.analysis.survey import Survey
from featscape.core.atomic import replacing
from featscape.core.csvtext import SEPARATOR, write_csv
from featscape.core.subsets import bitstring, features_of, printable
from featscape.pipeline.paths import CaseFolder

_BITS_PER_LOOKUP = 10


def save_survey(survey: Survey, folder: CaseFolder) -> None:
    """Write a survey, its table of optima and its networks into the folder of its epsilon."""
    survey.save(folder.survey(survey.epsilon))
    save_optima(survey, folder.optima(survey.epsilon))
    for edges, network in survey.networks.items():
        graph = network.to_networkx(survey.feature_names)
        save_graph(graph, folder.network(survey.epsilon, edges))


def save_graph(graph: nx.DiGraph, path: Path) -> None:
    """Write a network as GraphML."""
    with replacing(path) as partial:
        nx.write_graphml(graph, partial, prettyprint=False)


def save_optima(survey: Survey, path: str | Path) -> None:
    """Write a CSV file with a row for each optimum that the survey lists, best first."""
    columns = {name: column.tolist() for name, column in survey.best.items()}
    subsets = [printable(subset, survey.n) for subset in columns.pop("subset")]
    bits = [bitstring(subset, survey.n) for subset in subsets]
    features = _feature_lists(survey.best["subset"], survey.feature_names)
    rows = zip(subsets, bits, features, *columns.values(), strict=True)
    write_csv(path, ["subset", "bits", "features", *columns], rows)


def _feature_lists(subsets: NDArray, names: Sequence[str]) -> list[str]:
    """Return the names of each subset's features, joined into one string.

    The names are looked up for several bits at a time, which spares a loop over each subset's bits.
    """
    if subsets.dtype == object:  # there are many features, and few of them in a subset
        return [SEPARATOR.join(features_of(subset, names)) for subset in subsets]
    lists = np.full(len(subsets), "", object)
    for start in range(0, len(names), _BITS_PER_LOOKUP):
        chunk = [name + SEPARATOR for name in names[start : start + _BITS_PER_LOOKUP]]
        patterns = product((0, 1), repeat=len(chunk))
        text_of_pattern = np.array(["".join(compress(chunk, bits)) for bits in patterns], object)
        later_bits = len(names) - start - len(chunk)
        lists += text_of_pattern[(subsets >> later_bits) % len(text_of_pattern)]
    return [text.removesuffix(SEPARATOR) for text in lists]
