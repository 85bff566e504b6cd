"""Measure a case across all epsilons: sweep, difficulty, stability and the role of each feature."""

import featscape
from featscape.jobs import epsilons_of, folder_of, title_of
from featscape.layout import RunFolder
from featscape.report.insights import save_insight_figures, save_insights


def insights(run: RunFolder, name: str) -> None:
    folder, epsilons = folder_of(run, name), epsilons_of(run)
    save_insights(featscape.open(folder.store), epsilons, folder.insights, name)
    save_insight_figures(folder.insights, epsilons, title_of(name))
