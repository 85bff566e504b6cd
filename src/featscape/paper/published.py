"""Hold the counts of the paper's Table 1, and measure how far a run's counts lie from them.

They come from a public, machine-made transcription of the table, not from the paper itself:
Sánchez-Díaz, Masson and Mengshoel, PPSN 2024, doi:10.1007/978-3-031-70055-2_25.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

from featscape.scoring.settings import Settings

if TYPE_CHECKING:
    from featscape.pipeline.cases import Case
    from featscape.report.results import CaseResults

EPSILONS = (Fraction(0), Fraction(1, 32), Fraction(1, 16), Fraction(1, 8))
# Local optima, then global optima, at each of those epsilons.
TRANSCRIBED = {
    "seeds": ((20, 14, 6, 7), (5, 1, 1, 1)),
    "e-coli": ((17, 7, 7, 6), (1, 1, 1, 1)),
    "breast-w": ((65, 6, 9, 9), (2, 1, 1, 1)),
    "glass": ((65, 51, 22, 7), (1, 2, 2, 2)),
    "heart-c": ((700, 407, 117, 13), (1, 1, 1, 1)),
    "wine": ((976, 286, 29, 14), (58, 2, 3, 3)),
    "credit-a": ((2511, 351, 18, 15), (4, 1, 1, 1)),
    "zoo": ((10862, 3003, 134, 16), (8275, 1, 1, 1)),
    "letter-r": ((3964, 16, 16, 16), (1, 1, 1, 1)),
    "hepatitis": ((50985, 23577, 7621, 133), (2284, 3, 3, 3)),
}
# Two counts are close, or near, if the larger is at most this many times the smaller.
CLOSE = 2
NEAR = 1.25


class OptimaCounts(NamedTuple):
    """An entry of Table 1 holds the numbers of local and of global optima at one epsilon."""

    local_optima: int
    global_optima: int


def follows_the_paper(case: "Case") -> bool:
    """Say whether a case is one of the paper's datasets, scored in full as the paper did.

    That is with an unpruned tree, on a new 70/30 split for each subset, and with flips alone.
    """
    if not case.is_bundled or case.holdout or not case.products.is_whole or case.recommends:
        return False
    if case.dataset not in TRANSCRIBED or case.neighbourhood != "flip":
        return False
    settings = case.settings
    return settings == Settings(split="per-subset", seed=settings.seed, control=settings.control)


def transcribed(case: "Case", epsilon: Fraction) -> OptimaCounts | None:
    """Return the paper's numbers of local and global optima, or None if they do not apply."""
    if not follows_the_paper(case) or epsilon not in EPSILONS:
        return None
    local_optima, global_optima = TRANSCRIBED[case.dataset]
    column = EPSILONS.index(epsilon)
    return OptimaCounts(local_optima[column], global_optima[column])


@dataclass(frozen=True)
class CountPair:
    """A count pair holds our number of local optima and the transcribed one."""

    dataset: str
    epsilon: Fraction
    ours: int
    theirs: int

    @property
    def factor(self) -> float:
        """Return the larger count divided by the smaller."""
        return max(self.ours, self.theirs) / min(self.ours, self.theirs)

    @property
    def is_close(self) -> bool:
        """Say whether the counts are within a factor of `CLOSE`."""
        return self.factor <= CLOSE


@dataclass(frozen=True)
class Agreement:
    """An agreement holds all the counts of one study that can be compared with the paper's."""

    study: str
    is_control: bool
    pairs: list[CountPair]

    def within(self, factor: float) -> int:
        """Count the pairs whose counts differ by at most this factor."""
        return sum(pair.factor <= factor for pair in self.pairs)

    @property
    def median_deviation(self) -> float:
        """Return the median of how much larger the larger count is: 0.1 for a tenth."""
        return median(pair.factor for pair in self.pairs) - 1


def agreement(study: str, results: Sequence["CaseResults"]) -> Agreement | None:
    """Pair a study's counts with the paper's, or return None if none can be compared."""
    pairs = []
    for result in results:
        for epsilon in result.epsilons:
            published = transcribed(result.case, epsilon)
            if published is not None:
                ours = result.summaries[epsilon].counts["local_optima"]
                pairs.append(CountPair(result.dataset, epsilon, ours, published.local_optima))
    if not pairs:
        return None
    return Agreement(study, results[0].case.settings.control, pairs)
