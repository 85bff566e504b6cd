"""Say what a study with the `swap` neighbourhood needs, and refuse one that cannot have it."""

from typing import TYPE_CHECKING

from featscape.core.errors import FeatscapeError
from featscape.core.spaces import space_of

if TYPE_CHECKING:
    from featscape.pipeline.cases import Case

# The nodes of a network, by default.
_USUAL_NODES = 100


def _held(case: "Case") -> int:
    """Count the subsets that the analysis holds: those below a cap, or all of a cube."""
    return space_of(case.n, case.max_size - 1).size if case.max_size else case.subsets


def swap_bytes(case: "Case") -> int:
    """Estimate the memory that swaps add to the analysis. A capped space has its layers anyway."""
    # These load Numba, which no other planning needs.
    from featscape.analysis.layered.edge_counts import swap_table_bytes
    from featscape.analysis.layered.layers import BYTES_PER_HELD

    layers = 0 if case.max_size else BYTES_PER_HELD * case.subsets
    return layers + swap_table_bytes(_held(case), case.n, _USUAL_NODES)


def refuse_unfit_for_swaps(case: "Case", max_nodes: int) -> None:
    """Raise if a case cannot be analysed with swaps, whatever the machine."""
    from featscape.analysis.layered.edge_counts import most_held_for_swaps
    from featscape.analysis.layered.pair_measures import MAX_MEASURED

    if case.sampling:
        raise FeatscapeError(
            "a sample's searches only flip, so neighbourhood swap does not go with a budget; "
            "score every subset, or those up to a max_size"
        )
    if case.noise:
        raise FeatscapeError("noise counts the optima of flips, so it does not go with swap")
    if _held(case) > (most := most_held_for_swaps(case.n, max_nodes)):
        which = "below its cap" if case.max_size else "in all"
        raise FeatscapeError(
            f"it has {_held(case):,} subsets {which}, and with neighbourhood swap, networks of "
            f"{max_nodes:,} optima allow {most:,}. Use a smaller max_size, a smaller "
            "analysis.max_nodes, or neighbourhood flip"
        )
    if case.has_difficulty and case.subsets > MAX_MEASURED:
        raise FeatscapeError(
            f"with neighbourhood swap, difficulty is measured for up to {MAX_MEASURED:,} subsets, "
            f"and it has {case.subsets:,}. Use insights: brief"
        )
