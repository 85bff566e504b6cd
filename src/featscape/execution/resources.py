"""Estimate the memory and the time of a case's jobs from its size alone.

The constants were fitted to measurements, which `make bench ARGS=plans` repeats.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

from featscape.core.limits import MAX_NODES, MAX_SAMPLED_FEATURES, largest_max_size
from featscape.core.spaces import Cube, UpToSize, space_of
from featscape.parallel.pieces import MAX_CHUNK_BITS
from featscape.pipeline.cases import Case
from featscape.pipeline.error_sizes import bytes_per_error, bytes_per_total, errors_bytes
from featscape.pipeline.swaps import swap_bytes
from featscape.sampling.scopes import Sampling
from featscape.scoring.levels import prepared_width
from featscape.scoring.losses import STORED_UNITS

# Python takes this much with its libraries and a figure.
_PYTHON_MB = 330
# Reading a table takes this much for each cell.
_READING_CELL_BYTES = 100
# The rough seconds can be several times too low, and a cluster's cores slower.
_TIME_MARGIN = 8
# A store up to this size is read into memory at once.
_SMALL_STORE_BYTES = 2**24
# The analysis of a capped space holds this much for each subset below the cap. It works on up to
# four epsilons at a time.
_BELOW_CAP_BYTES = 450
# Swaps add about this much time for each subset, at one epsilon.
_SWAP_SECONDS = 2e-6
# Choosing the model searches and judges on a table that is thinned and screened to about this
# shape. That takes so many seconds x the root of its cells.
_JUDGED_ROWS, _JUDGED_FEATURES, _JUDGING_SECONDS = 10_000, 40, 0.04
# Every row adds this to the fits, a forest's above all. The bytes are for each fold at work.
_CHOOSING_ROW_SECONDS, _CHOOSING_ROW_BYTES = 2e-4, 700
# Every feature adds this to the screening.
_CHOOSING_FEATURE_SECONDS, _CHOOSING_FEATURE_BYTES = 2e-3, 30_000


def _distinct_totals(case: Case) -> int:
    """Estimate how many distinct pooled errors a fine loss has. Counts have too few to matter."""
    return 0 if case.settings.is_exact else min(case.subsets, case.repeats * STORED_UNITS)


def _process_mb(data_bytes: float) -> int:
    return _PYTHON_MB + math.ceil(data_bytes / 1e6)


def _prepared_columns(case: Case) -> int:
    """Count the prepared columns: one for each feature, and what the categories add."""
    return case.n + sum(prepared_width(n_levels, case.classes) - 1 for n_levels in case.levels)


def _scorer_bytes(case: Case) -> int:
    """Estimate what a scorer of the case holds, with one thread's workspace."""
    model = case.settings.registered_model
    bytes_per_row = 200 + 60 * case.n + 8 * min(case.n, MAX_CHUNK_BITS)
    bytes_per_row += model.prepared_cell_bytes * _prepared_columns(case)
    if case.settings.folds:  # the rows of every split are listed
        bytes_per_row += 16 * case.repeats
    kept_bytes = model.capped_bytes(case.size, _prepared_columns(case), case.repeats)
    return case.rows * bytes_per_row + model.workspace_bytes + kept_bytes


def reading_mb(case: Case) -> int:
    """Estimate the memory of a job that reads the case's table, and may fit a model to it."""
    if case.is_imported:
        return _process_mb(_READING_CELL_BYTES * case.subsets)
    return _process_mb(_READING_CELL_BYTES * case.rows * case.n + _scorer_bytes(case))


class _CubeNeeds:
    """This estimates the needs that depend on the kind of a case's scope, for a cube."""

    def __init__(self, case: Case) -> None:
        self.case = case

    def result_bytes(self) -> float:
        """Estimate what a rank holds of its results: a few copies of one chunk's errors."""
        case = self.case
        return 4 * min(case.subsets * case.repeats, 2**26) * bytes_per_error(case)

    def merging_bytes(self) -> float:
        """Estimate what the merge holds. Blocks are copied one at a time."""
        return 0

    def analysis_bytes(self) -> float:
        """Estimate what the analysis holds at one epsilon."""
        case = self.case
        # Each subset has its pooled error, and three bytes for its move and its basin.
        subset_bytes = case.subsets * (bytes_per_total(case) + 3)
        table_bytes = 40 * min(case.subsets, 2**22)
        store_bytes = errors_bytes(case) if errors_bytes(case) <= _SMALL_STORE_BYTES else 0
        return subset_bytes + table_bytes + 2 * store_bytes

    def analysis_seconds(self) -> float:
        """Estimate the time of the analysis at one epsilon."""
        return self.case.subsets * (4.4e-7 if self.case.has_difficulty else 4e-8)


class _CappedNeeds(_CubeNeeds):
    """A capped space is scored and merged as a cube is, but analysed a block at a time."""

    def analysis_bytes(self) -> float:
        """Estimate what the analysis holds: some blocks, and the subsets below the cap."""
        case = self.case
        below_cap = space_of(case.n, case.scope.max_size - 1).size
        return _BELOW_CAP_BYTES * below_cap + 100 * min(case.subsets, 2**22)


class _SampleNeeds(_CubeNeeds):
    """A sample is held whole, with the index of each subset."""

    def result_bytes(self) -> float:
        """Estimate what a rank holds of the subsets that one search has scored."""
        return 300 * self.case.subsets / 8

    def merging_bytes(self) -> float:
        """Estimate what the merge holds, which is all the findings."""
        return 4 * errors_bytes(self.case) + (400 + self.case.n) * self.case.subsets

    def analysis_bytes(self) -> float:
        """Estimate what the analysis holds, which is as much as the merge does."""
        return self.merging_bytes()

    def analysis_seconds(self) -> float:
        """Estimate the time of the analysis at one epsilon."""
        return 1e-5 * self.case.subsets


_NEEDS = {Cube: _CubeNeeds, UpToSize: _CappedNeeds, Sampling: _SampleNeeds}


def _needs_of(case: Case) -> _CubeNeeds:
    return _NEEDS[type(case.scope)](case)


def rank_mb(case: Case) -> int:
    """Estimate the memory of one rank that scores the case."""
    return _process_mb(_scorer_bytes(case) + _needs_of(case).result_bytes())


def merging_mb(case: Case) -> int:
    """Estimate the memory of the job that joins the shards."""
    return _process_mb(_needs_of(case).merging_bytes())


def analysis_mb(case: Case) -> int:
    """Estimate the memory of the analysis at one epsilon."""
    for_swaps = swap_bytes(case) if case.neighbourhood == "swap" else 0
    return _process_mb(_needs_of(case).analysis_bytes() + for_swaps)


def analysis_across_epsilons_mb(case: Case) -> int:
    """Estimate the memory of the job that makes a case's tables for all epsilons together."""
    megabytes = max(analysis_mb(case), reading_mb(case))
    if case.has_difficulty:
        # Funnels label every subset and list every optimum, and stability keeps some blocks.
        megabytes += math.ceil((2**case.n * 10 + min(errors_bytes(case), 2**28)) / 1e6)
        # Up to a tenth of a fine loss's values may be breakpoints of epsilon, each a Fraction.
        megabytes += math.ceil(30 * _distinct_totals(case) / 1e6)
    if case.has_objectives:
        # Every subset may be a Pareto local optimum, and a network lists the faces of its nodes.
        faces = min(case.subsets, MAX_NODES) * (case.max_size or case.n // 2)
        megabytes += math.ceil(80 * (case.subsets + faces) / 1e6)
    if case.noise:
        megabytes = max(megabytes, _process_mb(2 * errors_bytes(case)))
    return megabytes


def comparing_mb(cases: list[Case]) -> int:
    """Estimate the memory of the job that compares the cases of one dataset."""
    pooled_bytes = sum(2**case.n * (bytes_per_total(case) + 0.2) for case in cases)
    ranking_bytes = 100 * sum(map(_distinct_totals, cases))
    for_swaps = max(swap_bytes(case) if case.neighbourhood == "swap" else 0 for case in cases)
    return _process_mb(pooled_bytes + ranking_bytes + for_swaps + 2 ** cases[0].n + 2e8)


def recommending_seconds(case: Case) -> float:
    """Estimate the time of the job that recommends, on one core."""
    if case.chooses_model:
        judged_cells = min(case.rows, _JUDGED_ROWS) * min(case.n, _JUDGED_FEATURES)
        seconds = _CHOOSING_ROW_SECONDS * case.rows + _CHOOSING_FEATURE_SECONDS * case.n
        return seconds + _JUDGING_SECONDS * math.sqrt(judged_cells)
    return 0 if case.folds else case.seconds * case.nested_work


def recommending_mb(case: Case, threads: int = 1) -> int:
    """Estimate the memory of the job that recommends. Each thread may hold a fold of its own."""
    if not case.chooses_model:
        return max(reading_mb(case), analysis_mb(case))
    fold_bytes = (_CHOOSING_ROW_BYTES + 8 * case.n) * case.rows + _CHOOSING_FEATURE_BYTES * case.n
    return reading_mb(case) + math.ceil(threads * fold_bytes / 1e6)


def largest_job(case: Case) -> tuple[str, int]:
    """Return what the case's largest job does, in words, and the megabytes that it needs."""
    jobs = {
        "analysing": analysis_across_epsilons_mb(case),
        "scoring": rank_mb(case),
        "reading": reading_mb(case),
    }
    if case.chooses_model:
        jobs["recommending for"] = recommending_mb(case)
    return max(jobs.items(), key=lambda job: job[1])


def ways_to_fit(case: Case, megabytes: int) -> Iterator[str]:
    """Yield, in words, each single change that would make a case fit in so much memory."""

    def fits(**changes: int) -> bool:
        return largest_job(replace(case, **changes))[1] <= megabytes  # type: ignore[arg-type]

    def fits_with_cap(max_size: int) -> bool:
        return largest_job(case.with_cap(max_size))[1] <= megabytes

    if not case.is_imported and (max_size := largest_max_size(case.n, fits_with_cap)):
        yield f"only the subsets of up to {max_size} features (--max-size {max_size})"
    halved_repeats = [case.repeats >> times for times in range(1, case.repeats.bit_length())]
    halved_rows = [case.rows >> times for times in range(1, case.rows.bit_length() - 4)]
    for field, smaller in (("repeats", halved_repeats), ("rows", halved_rows)):
        if most := next((number for number in smaller if fits(**{field: number})), None):
            yield f"{most:,} {field}"
    if case.chooses_model and largest_job(replace(case, choosing={}))[1] <= megabytes:
        yield f"a model that you name (--model {case.settings.model})"
    if fits(insights=False):
        yield "`insights: false`"
    if largest_job(replace(case, neighbourhood="flip"))[1] <= megabytes:
        yield "`neighbourhood: flip`"
    if case.n <= MAX_SAMPLED_FEATURES and not case.is_imported:
        yield "a sample of the subsets (--budget)"


def analysis_seconds(case: Case) -> float:
    """Estimate the time of the analysis at one epsilon, on one core."""
    for_swaps = _SWAP_SECONDS * case.subsets if case.neighbourhood == "swap" else 0
    return _needs_of(case).analysis_seconds() + for_swaps


def handling_minutes(case: Case) -> int:
    """Return the time to ask SLURM for, for any job of a case that is not a shard."""
    seconds = max(analysis_seconds(case), recommending_seconds(case))
    seconds += 3e-6 * case.rows * case.n + errors_bytes(case) / 1e8
    return 10 + math.ceil(_TIME_MARGIN * seconds / 60)
