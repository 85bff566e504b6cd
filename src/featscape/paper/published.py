"""The counts in the paper's Table 1, and how far a run's counts lie from them.

They come from a public, machine-made transcription of the table, not from the paper itself:
Sánchez-Díaz, Masson and Mengshoel, PPSN 2024, doi:10.1007/978-3-031-70055-2_25.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import median
from typing import Any

from featscape.scoring.settings import Settings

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
# Factors between two counts.
CLOSE, NEAR = 2, 1.25


def follows_the_paper(case: Any) -> bool:
    """One of its datasets, with an unpruned tree on one 70/30 split for each subset."""
    own = Settings(split="per-subset", seed=case.settings.seed, control=case.settings.control)
    is_whole = case.is_bundled and not (case.holdout or case.sampling or case.recommends)
    return is_whole and case.settings == own


def transcribed(case: Any, epsilon: Fraction) -> tuple[int, int] | None:
    """The published local and global optima, for a case that they can be compared with."""
    if not follows_the_paper(case) or epsilon not in EPSILONS:
        return None
    local, best = TRANSCRIBED[case.dataset]
    return local[EPSILONS.index(epsilon)], best[EPSILONS.index(epsilon)]


@dataclass(frozen=True)
class Gap:
    """Our count beside the transcribed one."""

    dataset: str
    epsilon: Fraction
    ours: int
    theirs: int

    @property
    def factor(self) -> float:
        return max(self.ours, self.theirs) / min(self.ours, self.theirs)

    @property
    def is_close(self) -> bool:
        return self.factor <= CLOSE


@dataclass(frozen=True)
class Agreement:
    """How one study's counts compare with the transcribed ones."""

    study: str
    is_control: bool
    local: list[Gap]

    def within(self, factor: float) -> int:
        return sum(gap.factor <= factor for gap in self.local)

    @property
    def median_deviation(self) -> float:
        return median(gap.factor for gap in self.local) - 1


def agreement(study: str, cases: Sequence[Any]) -> Agreement | None:
    local = []
    for case in cases:
        for epsilon in case.epsilons:
            if theirs := transcribed(case, epsilon):
                counts = case.outcomes[epsilon].counts
                local.append(Gap(case.dataset, epsilon, counts["local_optima"], theirs[0]))
    return Agreement(study, cases[0].settings.control, local) if local else None
