"""Find a case's optima, basins and networks at one epsilon."""

import networkx as nx

from featscape.analysis.surveying import take_survey
from featscape.atomic import replacing
from featscape.epsilon import epsilon_from_slug
from featscape.jobs import config_of, folder_of
from featscape.jobs.energies import read_energy
from featscape.layout import EDGE_KINDS, RunFolder
from featscape.report.optima import save_optima


def analyse(run: RunFolder, name: str, slug: str) -> None:
    folder, epsilon = folder_of(run, name), epsilon_from_slug(slug)
    survey = take_survey(*read_energy(folder, epsilon), **config_of(run)["analysis"])
    save_optima(survey, folder.optima(epsilon))
    for kind, path in zip(EDGE_KINDS, folder.networks(epsilon), strict=True):
        with replacing(path) as partial:
            graph = survey.networks[kind].to_networkx(survey.feature_names)
            nx.write_graphml(graph, partial, prettyprint=False)
    survey.save(folder.survey(epsilon))
    print(survey.counts)
