"""Divide the scoring of a scope among shards and workers, with a class for each kind of scope."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from featscape.core import limits
from featscape.core.spaces import Cube, UpToSize, space_of
from featscape.parallel import shards as sharding
from featscape.parallel.gathering import OnJoin, make_table, score_chunks, stored_type
from featscape.parallel.keeping_repeats import should_pool
from featscape.parallel.pieces import divide_ids_into_pieces, divide_into_pieces
from featscape.parallel.workers import Workers
from featscape.sampling.budget import divide_budget
from featscape.sampling.findings import Findings, join_findings
from featscape.sampling.scopes import Sampling, Scope
from featscape.scoring.models import Size
from featscape.scoring.piece import Piece
from featscape.scoring.settings import Settings

if TYPE_CHECKING:
    from featscape.scoring.scorer import Scorer

_SAMPLE_SHARD_SECONDS = 60
_MAX_SAMPLE_SHARDS = 64


@dataclass(frozen=True)
class ShardJob:
    """A shard job is what the ranks of one shard score, and what they do with the results.

    Attributes:
        shard: Its number, from 0.
        shards: How many shards there are.
        pooled: Whether the repeats are added up.
        compress: Makes the result of a chunk from its errors.
        on_join: Is told of each sum of pieces, as `score_chunks` says.
    """

    shard: int
    shards: int
    pooled: bool
    compress: Callable[[NDArray], Any]
    on_join: OnJoin


@dataclass(frozen=True)
class Division(ABC):
    """A division knows how long a scope takes, how its work divides, and how that is done."""

    scope: Any
    size: Size
    settings: Settings

    @property
    def seconds(self) -> float:
        """Estimate roughly how long one core takes to score the scope."""
        return self.settings.rough_seconds(self.size)

    @abstractmethod
    def count_shards(self, wanted: int | None) -> int:
        """Return `wanted`, or else a number of shards that suits the work, if it has so many."""

    @abstractmethod
    def shard_pieces(self, shard: int, shards: int, ranks: int) -> list[Piece]:
        """Return the pieces of one shard, in the order in which its ranks take them."""

    @abstractmethod
    def score(
        self, scorer: Scorer, workers: Workers, keep_repeats: bool | None
    ) -> NDArray | Findings:
        """Score the whole scope, and return what its store holds."""

    @abstractmethod
    def score_shard(
        self, scorer: Scorer, workers: Workers, job: ShardJob
    ) -> Iterator[tuple[Any, Any]]:
        """Yield each chunk or task of a shard with its result."""


class _SpaceDivision(Division):
    """This divides a space that is known beforehand into chunks of consecutive ids."""

    @abstractmethod
    def pieces(self, workers: int) -> list[Piece]:
        """Return the pieces of the whole space."""

    @abstractmethod
    def score_piece(self, scorer: Scorer, piece: Piece) -> NDArray:
        """Return what a piece adds to its chunk's errors."""

    def score(self, scorer: Scorer, workers: Workers, keep_repeats: bool | None) -> NDArray:
        """Return the errors by [repeat, id], with one row if the repeats are pooled."""
        subsets = self.scope.size
        needed = partial(table_bytes, scorer, keep_repeats)
        limits.refuse_too_much_memory(
            needed(self.scope.max_size),
            "the table of errors",
            partial(self._advise_on_memory, needed),
        )
        pooled = should_pool(self.settings, subsets, keep_repeats)
        errors, pieces = make_table(scorer, subsets, pooled), self.pieces(workers.size)
        chunks = score_chunks(
            scorer, partial(self.score_piece, scorer), pieces, workers, _as_scored, pooled
        )
        for chunk, counts in chunks:
            if len(chunk) == subsets:  # a copy would take as long as the fastest models do
                errors = np.ascontiguousarray(counts, errors.dtype)
            else:
                errors[:, chunk.start : chunk.stop] = counts
        return errors

    def score_shard(
        self, scorer: Scorer, workers: Workers, job: ShardJob
    ) -> Iterator[tuple[range, Any]]:
        """Yield each chunk of a shard with its compressed errors."""
        return score_chunks(
            scorer,
            partial(self.score_piece, scorer),
            self.shard_pieces(job.shard, job.shards, workers.size),
            workers,
            lambda _, errors: job.compress(errors),
            job.pooled,
            job.on_join,
        )

    def _advise_on_memory(self, needed: Callable[[int], int]) -> str:
        fewer = limits.advise_fewer_subsets(
            self.scope.n, lambda max_size: limits.fits_in_memory(needed(max_size))
        )
        return f"Use fewer repeats, a cluster (--slurm), or fewer subsets. {fewer}"


class CubeDivision(_SpaceDivision):
    """This divides a cube into subcubes."""

    scope: Cube

    def count_shards(self, wanted: int | None) -> int:
        """Return `wanted`, or else as many shards as suit the work, but at most one a block."""
        return sharding.count_shards(self.size, self.settings, wanted)

    def shard_pieces(self, shard: int, shards: int, ranks: int) -> list[Piece]:
        """Return the pieces of the subcubes that one shard takes."""
        return sharding.shard_pieces(self.size, self.settings, shard, shards, ranks)

    def pieces(self, workers: int) -> list[Piece]:
        """Return the pieces of the whole cube."""
        return divide_into_pieces([range(self.scope.size)], self.settings, workers, self.seconds)

    def score_piece(self, scorer: Scorer, piece: Piece) -> NDArray:
        """Return what a piece adds to its subcube's errors."""
        return scorer.score_piece(piece)


class CappedDivision(_SpaceDivision):
    """This divides a capped space into runs of ids."""

    scope: UpToSize

    def count_shards(self, wanted: int | None) -> int:
        """Return `wanted`, or else as many shards as suit the work, but at most one a block."""
        return sharding.count_capped_shards(self.size, self.settings, wanted)

    def shard_pieces(self, shard: int, shards: int, ranks: int) -> list[Piece]:
        """Return the pieces of the run of blocks that one shard takes."""
        return sharding.capped_shard_pieces(self.size, self.settings, shard, shards, ranks)

    def pieces(self, workers: int) -> list[Piece]:
        """Return the pieces of the whole space."""
        return divide_ids_into_pieces(range(self.scope.size), self.settings, workers, self.seconds)

    def score_piece(self, scorer: Scorer, piece: Piece) -> NDArray:
        """Return the errors of a piece's ids in its repeats."""
        return scorer.score_capped(self.scope, piece.chunk, piece.repeats)


class SampleDivision(Division):
    """This divides a sampling into its tasks, each of which is a search or some probes."""

    scope: Sampling

    @property
    def seconds(self) -> float:
        """Estimate roughly how long one core takes to score the budget."""
        return self.settings.rough_seconds(self.size, self.scope.budget)

    def count_shards(self, wanted: int | None) -> int:
        """Return `wanted`, or else as many shards as suit the work, but at most one a task."""
        tasks = divide_budget(self.scope.budget, self.scope.n, len(self.scope.epsilons)).tasks
        by_time = min(math.ceil(self.seconds / _SAMPLE_SHARD_SECONDS), _MAX_SAMPLE_SHARDS)
        return min(wanted or by_time, tasks)

    def shard_pieces(self, shard: int, shards: int, ranks: int) -> list[Piece]:
        """Return no pieces, since no task is ever divided."""
        return []

    def score(self, scorer: Scorer, workers: Workers, keep_repeats: bool | None) -> Findings:
        """Run all the tasks, and join their findings."""
        pooled = should_pool(self.settings, self.scope.budget, keep_repeats)
        found = dict(self._run_tasks(scorer, workers, pooled, slice(None)))
        return join_findings([found[task] for task in sorted(found)])

    def score_shard(
        self, scorer: Scorer, workers: Workers, job: ShardJob
    ) -> Iterator[tuple[int, Findings]]:
        """Yield each task of a shard with its findings."""
        return self._run_tasks(scorer, workers, job.pooled, slice(job.shard, None, job.shards))

    def _run_tasks(
        self, scorer: Scorer, workers: Workers, pooled: bool, tasks: slice
    ) -> Iterator[tuple[int, Findings]]:
        from featscape.sampling.probes_and_searches import SamplingPlan

        plan = SamplingPlan(scorer, self.scope.budget, self.scope.epsilons)

        def run(task: int) -> Findings:
            found = plan.run(task)
            if not pooled:
                return found
            dtype = stored_type(scorer, pooled)
            return found._replace(errors=found.errors.sum(axis=0, dtype=dtype, keepdims=True))

        return workers.run_tasks(run, range(plan.tasks)[tasks])


_DIVISIONS: dict[type, Callable[[Any, Size, Settings], Division]] = {
    Cube: CubeDivision,
    UpToSize: CappedDivision,
    Sampling: SampleDivision,
}


def division_of(scope: Scope, size: Size, settings: Settings) -> Division:
    """Return the division of a scope, for a table of some size that is scored with `settings`."""
    capped = size._replace(max_size=scope.as_header().get("max_size"))
    return _DIVISIONS[type(scope)](scope, capped, settings)


def table_bytes(scorer: Scorer, keep_repeats: bool | None, max_size: int) -> int:
    """Return the memory that the errors of the subsets of up to a size take."""
    subsets = space_of(scorer.problem.n, max_size).size
    pooled = should_pool(scorer.problem.settings, subsets, keep_repeats)
    rows = 1 if pooled else scorer.splits.count
    return rows * subsets * stored_type(scorer, pooled).itemsize


def _as_scored(chunk: range, errors: NDArray) -> NDArray:
    return errors
