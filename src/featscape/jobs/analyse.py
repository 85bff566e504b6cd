"""Find a case's optima, basins and networks at one epsilon."""

from fractions import Fraction

import networkx as nx

from featscape.analysis.energy import Energy, pool_rates
from featscape.analysis.surveying import take_survey
from featscape.atomic import replacing
from featscape.epsilon import epsilon_from_slug
from featscape.jobs import config_of, folder_of
from featscape.layout import EDGE_KINDS, CaseFolder, RunFolder
from featscape.report.optima import save_optima
from featscape.store import blocks, files


def analyse(run: RunFolder, name: str, slug: str) -> None:
    folder, epsilon = folder_of(run, name), epsilon_from_slug(slug)
    survey = take_survey(*_read_energy(folder, epsilon), **config_of(run)["analysis"])
    save_optima(survey, folder.optima(epsilon))
    for kind, path in zip(EDGE_KINDS, folder.networks(epsilon), strict=True):
        with replacing(path) as partial:
            graph = survey.networks[kind].to_networkx(survey.feature_names)
            nx.write_graphml(graph, partial, prettyprint=False)
    survey.save(folder.survey(epsilon))
    print(survey.counts)


def _read_energy(folder: CaseFolder, epsilon: Fraction) -> tuple[Energy, list[str]]:
    with files.reading(folder.store) as file:
        header = files.read_header(file)
        if header["test_sizes"] is None:
            totals, denominator = pool_rates(file["errors"][...]), 1
        else:
            denominator = sum(header["test_sizes"])
            totals = blocks.read_totals(file["errors"], denominator)
    return Energy(totals, denominator, epsilon, header["with_empty"]), header["feature_names"]
