"""What Tables 1 and 2 hold, whichever format they are written in."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from featscape.core.subsets import bitstring
from featscape.paper.published import Gap, transcribed
from featscape.report.results import CaseResults, Optimum, Results


@dataclass(frozen=True)
class CountsRow:
    """A row of Table 1: (local, global) optima by epsilon, ours and the transcribed."""

    case: CaseResults
    ours: dict[Fraction, tuple[int, int]]
    theirs: dict[Fraction, tuple[int, int]]

    def is_far(self, epsilon: Fraction) -> bool:
        """Whether the two counts of local optima differ by more than a factor of two."""
        return epsilon in self.theirs and not (
            Gap(self.case.dataset, epsilon, self.ours[epsilon][0], self.theirs[epsilon][0]).is_close
        )


@dataclass(frozen=True)
class SubsetRow:
    """A row of Table 2. Each bit and name has a flag: do the subsets in its tie differ there?"""

    optimum: Optimum
    bits: list[tuple[str, bool]]
    features: list[tuple[str, bool]]


def counts_rows(results: Results) -> dict[str, list[CountsRow]]:
    return {study: list(map(counts_row, cases)) for study, cases in results.studies.items()}


def counts_row(case: CaseResults) -> CountsRow:
    ours = {
        epsilon: (outcome.counts["local_optima"], outcome.counts["global_optima"])
        for epsilon, outcome in case.outcomes.items()
    }
    return CountsRow(case, ours, {e: pair for e in ours if (pair := transcribed(case, e))})


def subset_rows(optima: Sequence[Optimum], names: Sequence[str]) -> list[SubsetRow]:
    rows = []
    for optimum in optima:
        differing = 0
        for other in optima:
            if other.energy == optimum.energy:
                differing |= other.subset ^ optimum.subset
        flags = [bit == "1" for bit in bitstring(differing, len(names))]
        bits = list(zip(bitstring(optimum.subset, len(names)), flags, strict=True))
        held = [(name, flag) for name, (bit, flag) in zip(names, bits, strict=True) if bit == "1"]
        rows.append(SubsetRow(optimum, bits, held))
    return rows


def best_subsets(case: CaseResults) -> dict[Fraction, list[SubsetRow]]:
    return {e: subset_rows(found.best, case.feature_names) for e, found in case.outcomes.items()}


def has_transcribed(studies: dict[str, list[CountsRow]]) -> bool:
    return any(row.theirs for rows in studies.values() for row in rows)
