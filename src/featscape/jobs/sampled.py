"""Estimate, list and draw what a sampled case has found."""

import featscape
from featscape.jobs import config_of, epsilons_of, folder_of, title_of
from featscape.layout import RunFolder
from featscape.report.sampled import save_sampled


def sampled(run: RunFolder, name: str) -> None:
    folder, max_nodes = folder_of(run, name), config_of(run)["analysis"]["max_nodes"]
    save_sampled(featscape.open(folder.store), epsilons_of(run), folder, title_of(name), max_nodes)
