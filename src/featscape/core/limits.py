"""How large a job may be. Anything past these is refused before work starts."""

from featscape.core.errors import FeatscapeError
from featscape.core.host import memory_here

MAX_FEATURES = 36
MAX_SAMPLED_FEATURES = 1000
# A cut's Gini score has a numerator of up to rows**3 / 4, which must fit 64 bits.
MAX_ROWS = 3_000_000
MIN_ROWS = 10
MAX_CLASSES = 10_000
MAX_FILE_BYTES = 2 * 2**30
MAX_REPEATS = 10_000
# Balanced error counts in units of 1 / (classes x the least common multiple of their test rows).
MAX_DENOMINATOR = 2**48
# Of a network or a table that is handed out as Python objects.
MAX_NODES, MAX_EDGES, MAX_FRAME_FEATURES = 100_000, 5_000_000, 24
MAX_BUDGET = 20_000_000


def refuse_too_many_features(n: int, what: str) -> None:
    if n > MAX_FEATURES:
        raise FeatscapeError(
            f"{what} has {n} features, or 2^{n} subsets; scoring them all is limited to "
            f"{MAX_FEATURES} features. Ignore or group some columns, or sample the landscape: "
            "fs.sample(X, y, budget=...) in Python, `budget` in a study, or --budget"
        )


def refuse_too_much_memory(needed: int, what: str) -> None:
    if needed > (present := memory_here()):
        raise FeatscapeError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and this machine or job has "
            f"{present / 1e9:,.1f} GB. Use fewer features or repeats, a cluster (--slurm), or "
            "a sample of the landscape (fs.sample, or --budget)"
        )
