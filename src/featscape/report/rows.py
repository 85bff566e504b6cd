"""Work out the rows of Tables 1 and 2, whichever format they are written in."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from featscape.core.subsets import bitstring, positions_of, short_form
from featscape.paper.published import CountPair, OptimaCounts, transcribed
from featscape.report.results import CaseResults, Optimum, Results

# A longer bitstring would not fit across a page, so its subset is written in short form.
_MAX_DIGITS = 40


@dataclass(frozen=True)
class CountsRow:
    """A row of Table 1 holds a case's counts by epsilon, and the paper's where they apply."""

    result: CaseResults
    ours: dict[Fraction, OptimaCounts]
    theirs: dict[Fraction, OptimaCounts]

    def is_far(self, epsilon: Fraction) -> bool:
        """Say whether the two counts of local optima differ by more than a factor of two."""
        if epsilon not in self.theirs:
            return False
        ours, theirs = self.ours[epsilon].local_optima, self.theirs[epsilon].local_optima
        return not CountPair(self.result.dataset, epsilon, ours, theirs).is_close


@dataclass(frozen=True)
class SubsetRow:
    """A row of Table 2 holds an optimum, its bits and the names of its features.

    Each bit and each name comes with a flag that says whether the optimum differs there from
    another listed optimum of the same energy.
    """

    optimum: Optimum
    bits: list[tuple[str, bool]]
    features: list[tuple[str, bool]]


def counts_rows(results: Results) -> dict[str, list[CountsRow]]:
    """Return the rows of Table 1, by study."""
    return {study: list(map(_counts_row, cases)) for study, cases in results.studies.items()}


def _counts_row(result: CaseResults) -> CountsRow:
    ours, theirs = {}, {}
    for epsilon, summary in result.summaries.items():
        counts = summary.counts
        ours[epsilon] = OptimaCounts(counts["local_optima"], counts["global_optima"])
        published = transcribed(result.case, epsilon)
        if published is not None:
            theirs[epsilon] = published
    return CountsRow(result, ours, theirs)


def subset_rows(optima: Sequence[Optimum], names: Sequence[str]) -> list[SubsetRow]:
    """Return a row for each optimum, flagging the features in which tied optima differ."""
    n, rows = len(names), []
    for optimum in optima:
        differing_bits = 0
        for other in optima:
            if other.energy == optimum.energy:
                differing_bits |= other.subset ^ optimum.subset
        differing = positions_of(differing_bits, n)
        features = [(names[place], place in differing) for place in positions_of(optimum.subset, n)]
        if n > _MAX_DIGITS:
            bits = [(short_form(optimum.subset, n), False)]
        else:
            written = bitstring(optimum.subset, n)
            bits = [(bit, place in differing) for place, bit in enumerate(written)]
        rows.append(SubsetRow(optimum, bits, features))
    return rows


def best_subsets(result: CaseResults) -> dict[Fraction, list[SubsetRow]]:
    """Return a case's rows of Table 2, by epsilon."""
    return {
        epsilon: subset_rows(summary.best, result.feature_names)
        for epsilon, summary in result.summaries.items()
    }


def has_transcribed(studies: dict[str, list[CountsRow]]) -> bool:
    """Say whether any row of Table 1 has the paper's counts beside ours."""
    return any(row.theirs for rows in studies.values() for row in rows)
