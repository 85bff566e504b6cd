"""Read a store's pooled errors, and never all its repeats at once."""

from fractions import Fraction

from featscape.analysis.energy import Energy, pool_rates
from featscape.layout import CaseFolder
from featscape.store import blocks, files


def read_energy(folder: CaseFolder, epsilon: Fraction) -> tuple[Energy, list[str]]:
    """The energy, and the features' names."""
    with files.reading(folder.store) as file:
        header = files.read_header(file)
        if header["test_sizes"] is None:
            totals, denominator = pool_rates(file["errors"][...]), 1
        else:
            denominator = sum(header["test_sizes"])
            totals = blocks.read_totals(file["errors"], denominator)
    return Energy(totals, denominator, epsilon, header["with_empty"]), header["feature_names"]
