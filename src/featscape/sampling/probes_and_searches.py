"""Run the tasks of a sampled study. Each is a pure function of the seed and its own number."""

import random
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from featscape.core.epsilon import EpsilonLike, parse_epsilons, scaled_energy
from featscape.core.interrupts import interruptible
from featscape.sampling.budget import PROBES_PER_TASK, divide_budget
from featscape.sampling.findings import NO_ROW, Findings, pack

if TYPE_CHECKING:
    from featscape.scoring.scorer import Scorer

# A kick drops one feature, and then flips up to this many bits.
_MAX_KICK_FLIPS = 2
_NEIGHBOURS_AT_ONCE = 8
# In a small space, a search may have seen all that is near and have no use for its budget.
_MAX_IDLE_CLIMBS = 50


class _BudgetSpentError(Exception):
    """A task has asked for more subsets than its budget allows."""


class _ScoreCache:
    """A score cache scores each subset once, and no more of them than the budget allows.

    Attributes:
        row_of: Each scored subset's row in the findings.
        totals: Each scored subset's errors, summed over the repeats.
    """

    def __init__(self, scorer: "Scorer", budget: int) -> None:
        self._scorer = scorer
        self._budget = budget
        self._errors: list[NDArray] = []
        self.row_of: dict[int, int] = {}
        self.totals: dict[int, int] = {}

    def score(self, subsets: Sequence[int]) -> None:
        """Score the new subsets, and raise `_BudgetSpentError` if some had to be left out."""
        unseen = [subset for subset in dict.fromkeys(subsets) if subset not in self.row_of]
        affordable = unseen[: self._budget - len(self.row_of)]
        if affordable:
            errors = self._scorer.score(np.array(affordable, object))
            self._errors.append(errors)
            for subset, total in zip(affordable, errors.sum(axis=0).tolist(), strict=True):
                self.row_of[subset] = len(self.row_of)
                self.totals[subset] = total
        if len(affordable) < len(unseen):
            raise _BudgetSpentError

    def findings(
        self, probes: Sequence[int] = (), climbs: Sequence[tuple[int, int, int]] = ()
    ) -> Findings:
        """Return all that was scored. `probes` are subsets, and `climbs` are as in `Findings`."""
        return Findings(
            pack(list(self.row_of), self._scorer.problem.n),
            np.hstack(self._errors),
            np.array([self.row_of[probe] for probe in probes], np.int64),
            np.array(climbs, np.int64).reshape(-1, 3),
        )


class SamplingPlan:
    """A sampling plan divides a budget into numbered tasks: first the searches, then the probes.

    Attributes:
        tasks: The number of tasks.
    """

    def __init__(self, scorer: "Scorer", budget: int, epsilons: Sequence[EpsilonLike]) -> None:
        self.scorer = scorer
        self.n = scorer.problem.n
        self.epsilons = parse_epsilons(epsilons)
        self.budget = divide_budget(budget, self.n, len(self.epsilons))
        self.tasks = self.budget.tasks
        self._first_subset = 0 if scorer.problem.with_empty else 1

    @interruptible
    def run(self, task: int) -> Findings:
        """Run the task with this number, and return what it finds."""
        rng = random.Random(f"{self.scorer.problem.settings.seed} {task}")
        if task < self.budget.searches:
            return self._search(task % len(self.epsilons), rng)
        earlier_probes = (task - self.budget.searches) * PROBES_PER_TASK
        return self._probe(min(PROBES_PER_TASK, self.budget.probes - earlier_probes), rng)

    def _neighbours(self, subset: int) -> list[int]:
        """List the solutions that differ from a subset in one feature."""
        flipped = [subset ^ (1 << bit) for bit in range(self.n)]
        return [neighbour for neighbour in flipped if neighbour >= self._first_subset]

    def _probe(self, count: int, rng: random.Random) -> Findings:
        """Score `count` subsets that are drawn uniformly, and all their neighbours."""
        probes = [rng.randrange(self._first_subset, 2**self.n) for _ in range(count)]
        subsets = []
        for probe in probes:
            subsets += [probe, *self._neighbours(probe)]
        cache = _ScoreCache(self.scorer, count * (self.n + 1))
        cache.score(subsets)
        return cache.findings(probes=probes)

    def _search(self, epsilon_index: int, rng: random.Random) -> Findings:
        """Run an iterated local search: climb, kick, climb again, and move there if no worse."""
        cache = _ScoreCache(self.scorer, self.budget.per_search)
        epsilon = self.epsilons[epsilon_index]
        denominator = int(self.scorer.splits.units.denominators.sum())

        def energy(subset: int) -> int:
            return scaled_energy(cache.totals[subset], subset.bit_count(), denominator, epsilon)

        def climb(subset: int) -> int:
            """Return the local optimum reached by taking the best of a few neighbours at a time."""
            cache.score([subset])
            untried = self._neighbours(subset)
            rng.shuffle(untried)
            while untried:
                batch, untried = untried[:_NEIGHBOURS_AT_ONCE], untried[_NEIGHBOURS_AT_ONCE:]
                cache.score(batch)
                best = min(batch, key=energy)
                if energy(best) < energy(subset):
                    subset, untried = best, self._neighbours(best)
                    rng.shuffle(untried)
            return subset

        climbs = []
        with suppress(_BudgetSpentError):
            # Sizes are spread over the orders of magnitude, as good subsets are often small.
            start_size = round(self.n ** rng.random())
            current = climb(self._flip(0, start_size, rng))
            climbs.append((epsilon_index, NO_ROW, cache.row_of[current]))
            idle_climbs = 0
            while idle_climbs < _MAX_IDLE_CLIMBS:
                scored_before = len(cache.row_of)
                reached = climb(self._kick(current, rng))
                climbs.append((epsilon_index, cache.row_of[current], cache.row_of[reached]))
                if energy(reached) <= energy(current):
                    current = reached
                idle_climbs = idle_climbs + 1 if len(cache.row_of) == scored_before else 0
        return cache.findings(climbs=climbs)

    def _kick(self, subset: int, rng: random.Random) -> int:
        """Drop one feature and flip a few bits. Flips alone would rarely drop any."""
        kicked = subset
        set_bits = [bit for bit in range(self.n) if (subset >> bit) & 1]
        if set_bits:
            kicked ^= 1 << rng.choice(set_bits)
        flips = min(self.n, rng.randint(1, _MAX_KICK_FLIPS))
        kicked = self._flip(kicked, flips, rng)
        return kicked if kicked >= self._first_subset else subset

    def _flip(self, subset: int, count: int, rng: random.Random) -> int:
        """Flip `count` different bits of a subset, chosen at random."""
        return subset ^ sum(1 << bit for bit in rng.sample(range(self.n), count))
