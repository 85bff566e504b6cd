"""Read from a run's noise.csv what pooling more repeats does to the number of optima."""

from dataclasses import dataclass, field
from fractions import Fraction
from statistics import mean

from featscape.core.csvtext import read_csv
from featscape.report.results import Results

Counts = dict[str, str]  # a row of noise.csv


@dataclass(frozen=True)
class NoiseRow:
    """A noise row holds the counts of local optima of one dataset at one epsilon.

    Attributes:
        pure_noise: The count to expect if all the energies were independent, as they can be only
            at an epsilon of 0.
        by_split: For each split rule, the counts with the fewest repeats and with the most.
        shuffled: For each split rule, the mean count with the errors of all repeats shuffled.
    """

    dataset: str
    epsilon: str
    pure_noise: float
    by_split: dict[str, tuple[Counts, Counts]] = field(default_factory=dict)
    shuffled: dict[str, int | None] = field(default_factory=dict)

    def share_left(self, split: str) -> float:
        """Return the mean count with the most repeats, as a share of that with the fewest."""
        fewest, most = self.by_split[split]
        return float(most["mean"]) / float(fewest["mean"])


def noise_rows(results: Results) -> list[NoiseRow]:
    """Return a row for each dataset and epsilon of the studies that measure noise."""
    if not any(result.case.noise for result in results.cases):
        return []
    rows: dict[tuple[str, str], NoiseRow] = {}
    for counts in read_csv(results.run.folder.noise):  # by rising repeats
        dataset, epsilon, split = counts["dataset"], counts["epsilon"], counts["split"]
        if (dataset, epsilon) not in rows:
            rows[dataset, epsilon] = NoiseRow(dataset, epsilon, float(counts["pure_noise"]))
        by_split = rows[dataset, epsilon].by_split
        fewest = by_split[split][0] if split in by_split else counts
        by_split[split] = fewest, counts
    for row in rows.values():
        for split in row.by_split:
            row.shuffled[split] = _mean_shuffled(results, row.dataset, split, Fraction(row.epsilon))
    return list(rows.values())


def noise_studies(results: Results) -> dict[str, list[str]]:
    """Group the names of the studies that measure noise by how they score, whatever the seed."""
    studies: dict[str, list[str]] = {}
    for result in results.cases:
        if result.case.noise:
            seed = f", seed {result.case.settings.seed}"
            names = studies.setdefault(result.scoring_description.removesuffix(seed), [])
            if result.study not in names:
                names.append(result.study)
    return studies


def _mean_shuffled(results: Results, dataset: str, split: str, epsilon: Fraction) -> int | None:
    """Average over the seeds the local optima of the shuffled errors, if they were counted."""
    counts = [
        result.summaries[epsilon].shuffled_optima
        for result in results.cases
        if result.case.noise and result.dataset == dataset and result.case.settings.split == split
    ]
    known = [count for count in counts if count is not None]
    return round(mean(known)) if known else None
