"""Measure a case across all epsilons: sweep, difficulty, stability and the role of each feature."""

from fractions import Fraction

import featscape
from featscape.jobs import epsilons_of, folder_of, title_of
from featscape.jobs.energies import read_energy
from featscape.layout import RunFolder
from featscape.report.insights import save_essentials, save_insight_figures, save_insights


def insights(run: RunFolder, name: str) -> None:
    folder, epsilons = folder_of(run, name), epsilons_of(run)
    save_insights(featscape.open(folder.store), epsilons, folder.insights, name)
    save_insight_figures(folder.insights, epsilons, title_of(name))


def essentials(run: RunFolder, name: str) -> None:
    folder = folder_of(run, name)
    energy, names = read_energy(folder, Fraction(0))
    sizes = None if energy.totals.dtype.kind == "f" else [energy.denominator]
    pooled = featscape.Landscape(energy.totals[None], sizes, names, with_empty=energy.with_empty)
    save_essentials(pooled, folder.insights)
