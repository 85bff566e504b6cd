"""What a job will take, worked out from its size and never from a clock."""

import math

import psutil

from featscape.errors import FeatscapeError
from featscape.limits import MAX_FEATURES
from featscape.scoring.settings import Settings

# A chunk's counts should stay in the CPU's cache while the leaves add to them.
MAX_CHUNK_BITS = 20
_CHUNKS_PER_WORKER = 4


def refuse_too_many_features(n: int, what: str = "the table") -> None:
    if n > MAX_FEATURES:
        raise FeatscapeError(
            f"{what} has {n} features, or 2^{n} subsets; scoring them all is limited to "
            f"{MAX_FEATURES} features. Ignore or group some columns, or sample the landscape: "
            "fs.sample(X, y, budget=...) in Python, `budget` in a study, or --budget"
        )


def refuse_too_much_memory(needed: int, what: str) -> None:
    if needed > (present := psutil.virtual_memory().total):
        raise FeatscapeError(
            f"{what} needs about {needed / 2**30:,.0f} GiB of memory, and this machine has "
            f"{present / 2**30:,.0f} GiB. Use fewer features or repeats, a cluster (--slurm), or "
            "a sample of the landscape (fs.sample, or --budget)"
        )


def shares_nodes(settings: Settings) -> bool:
    return settings.is_tree and settings.split != "per-subset"


def rough_seconds(n: int, rows: int, settings: Settings, subsets: int | None = None) -> float:
    """Core-seconds to score all subsets, or some one at a time. Good to a factor of ten or so."""
    cells = rows * math.log2(max(rows, 2)) * n
    if not settings.is_tree:
        one_fit = (3e-3 + 2e-8 * cells) * (50 if "forest" in str(settings.model).lower() else 1)
    else:
        one_fit = 2e-6 + 1e-9 * cells
    if subsets is None and shares_nodes(settings):
        # Trees on few rows use few of the features, so many subsets have the same tree.
        one_fit *= min(1, 1e-3 + rows / 1e5) if n > 12 else 1
    return one_fit * (subsets or 2**n) * settings.scores_per_subset


def chunk_bits(n: int, settings: Settings, workers: int, seconds: float) -> int:
    """How many bits a chunk leaves free, when `workers` divide `seconds` of work on 2**n subsets.

    Large chunks share more tree nodes. Small ones spread the load, and show progress sooner.
    """
    if shares_nodes(settings):
        wanted = max(1 if workers == 1 else workers * _CHUNKS_PER_WORKER, int(seconds / 15))
    else:
        wanted = max(workers * _CHUNKS_PER_WORKER * 4, int(seconds))
    room = 26 - (settings.scores_per_subset - 1).bit_length()
    return max(0, min(n - (wanted - 1).bit_length(), MAX_CHUNK_BITS, room))
