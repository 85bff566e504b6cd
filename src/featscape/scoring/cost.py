"""What a job will take, worked out from its size and never from a clock."""

import math
from functools import cache

import psutil

from featscape.errors import FeatscapeError
from featscape.limits import MAX_FEATURES
from featscape.scoring.settings import Settings

# A chunk's counts should stay in the CPU's cache while the leaves add to them.
MAX_CHUNK_BITS = 20


def refuse_too_many_features(n: int, what: str = "the table") -> None:
    if n > MAX_FEATURES:
        raise FeatscapeError(
            f"{what} has {n} features, or 2^{n} subsets; scoring them all is limited to "
            f"{MAX_FEATURES} features. Ignore or group some columns, or sample the landscape: "
            "fs.sample(X, y, budget=...) in Python, `budget` in a study, or --budget"
        )


@cache
def memory_here() -> int:
    return psutil.virtual_memory().total


def refuse_too_much_memory(needed: int, what: str) -> None:
    if needed > (present := memory_here()):
        raise FeatscapeError(
            f"{what} needs about {needed / 2**30:,.0f} GiB of memory, and this machine has "
            f"{present / 2**30:,.0f} GiB. Use fewer features or repeats, a cluster (--slurm), or "
            "a sample of the landscape (fs.sample, or --budget)"
        )


def shares_nodes(settings: Settings) -> bool:
    return settings.is_tree and settings.split != "per-subset"


def feature_weight(settings: Settings) -> int:
    """1 if a subcube costs more for each feature that all its subsets have, and -1 if less.

    A lone fit has one more column to search. But a shared walk stops forking at such a feature.
    """
    return -1 if shares_nodes(settings) else 1


def rough_seconds(n: int, rows: int, settings: Settings, subsets: int | None = None) -> float:
    """Core-seconds to score all subsets, or some one at a time. Good to a factor of ten or so."""
    cells = rows * math.log2(max(rows, 2)) * n
    if not settings.is_tree:
        one_fit = (3e-3 + 2e-8 * cells) * (50 if "forest" in str(settings.model).lower() else 1)
    else:
        one_fit = 2e-6 + 1e-9 * cells
    if subsets is None and shares_nodes(settings):
        # A node serves all subsets that differ only in features that its path passes over. The
        # fewer the rows, the shorter the paths.
        one_fit = max(6e-8, one_fit * min(0.95, 0.6 + math.log2(max(rows, 2)) / 50) ** n)
    return one_fit * (subsets or 2**n) * settings.scores_per_subset
