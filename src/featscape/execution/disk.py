"""Tell whether the stores of a run will fit on their disk."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from rich.filesize import decimal

from featscape.core.limits import advise_fewer_subsets
from featscape.execution.machine import Machine
from featscape.folder.inventory import Scored
from featscape.pipeline.cases import Case, Run
from featscape.pipeline.error_sizes import bytes_per_error, errors_bytes

# Below this, a forecast would say little, and take longer than the scoring that it might save.
_SMALLEST_CHECKED = 10**8
# A part of a fine loss is saved before it is rounded.
_UNROUNDED_BYTES = 8


def why_disk_is_too_small(run: Run, scored: Mapping[str, Scored], machine: Machine) -> str | None:
    """Say why the stores and shards that are still to be made will not fit, or return None."""
    by_device: dict[int, list[Case]] = {}
    for case in run.scored_cases:
        if not scored[case.name].has_store(case):
            device = _existing_folder(case, scored).stat().st_dev
            by_device.setdefault(device, []).append(case)
    for cases in by_device.values():
        folder = _existing_folder(cases[0], scored)
        free = shutil.disk_usage(folder).free
        unfinished = max(unfinished_bytes(case, machine) for case in cases)
        # Most runs fit with no compression at all, and need no forecast.
        if 2 * sum(map(errors_bytes, cases)) + unfinished < max(free, _SMALLEST_CHECKED):
            continue
        needed = sum(_bytes_to_write(case, scored[case.name], machine) for case in cases)
        needed += unfinished
        if needed > free:
            return (
                f"the stores and shards need about {decimal(int(needed))} of disk, and "
                f"{folder.absolute()} has {decimal(free)} free. Make room, choose another --out, "
                "store only the sum of the repeats (--no-keep-repeats), or use fewer repeats or "
                f"subsets. {_advise_on_disk(cases, free / needed, machine)}".rstrip(". ")
            )
    return None


def _advise_on_disk(cases: list[Case], share_that_fits: float, machine: Machine) -> str:
    """Say how to score few enough subsets of the largest case, if its store shrinks with them."""
    largest = max(cases, key=errors_bytes)
    room = share_that_fits * errors_bytes(largest)

    def fits(max_size: int) -> bool:
        capped = largest.with_cap(max_size)
        return errors_bytes(capped) <= room and machine.why_too_large(capped) is None

    return advise_fewer_subsets(largest.n, fits)


def _existing_folder(case: Case, scored: Mapping[str, Scored]) -> Path:
    """Return the case's folder or, if there is none yet, the one that it will be made in."""
    whole = case.fold_of[0] if case.fold_of else case
    path = whole.folder.path.absolute()
    if scored[whole.name].replaces:  # the folder moves away, even if it is a link to another disk
        path = path.parent
    return next(folder for folder in (path, *path.parents) if folder.exists())


def _bytes_to_write(case: Case, scored: Scored, machine: Machine) -> float:
    from featscape.execution.forecast import forecast

    # The shards take half of a case's disk, and the store that is merged from them the other.
    share_written = len(scored.files) / case.shards / 2 if case.shards else 0
    return forecast(case, machine.ranks(case)).disk_bytes * (1 - share_written)


def unfinished_bytes(case: Case, machine: Machine) -> int:
    """Estimate what the journals of the shards that run together hold of unfinished chunks.

    Those pieces are not compressed. Finished chunks take no more than the store will later.
    """
    ranks = machine.ranks(case)
    pieces = case.division.shard_pieces(0, case.shards, ranks) if case.shards else []
    if not pieces:
        return 0
    chunk, repeats, (_, parts) = pieces[0]
    if len(repeats) == case.repeats and parts == 1:
        return 0
    if parts > 1:
        piece_bytes = bytes_per_error(case) if case.settings.is_exact else _UNROUNDED_BYTES
    else:
        piece_bytes = bytes_per_error(case) * (1 if case.is_pooled else len(repeats))
    sum_bytes = errors_bytes(case) // case.subsets
    each_shard = len(chunk) * (sum_bytes + min(len(pieces), ranks + parts) * piece_bytes)
    at_once = max(1, machine.cores // ranks) if machine.mode == "local" else case.shards
    return each_shard * min(at_once, case.shards)
