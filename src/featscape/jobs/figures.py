"""Draw a case's figures."""

from featscape.analysis.survey import Survey
from featscape.jobs import epsilons_of, folder_of, title_of
from featscape.layout import RunFolder
from featscape.report.figures import save_comparisons, save_epsilon_figures


def figures(run: RunFolder, name: str, slug: str) -> None:
    folder = folder_of(run, name)
    save_epsilon_figures(Survey.load(folder.survey(slug)), folder.at(slug), title_of(name))


def compare(run: RunFolder, name: str) -> None:
    folder = folder_of(run, name)
    surveys = [Survey.load(folder.survey(epsilon)) for epsilon in epsilons_of(run)]
    save_comparisons(surveys, folder, title_of(name))
