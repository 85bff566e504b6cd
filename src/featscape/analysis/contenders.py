"""The subsets that the corrected resampled t-test cannot tell from the best.

Repeats share training rows, so their differences are correlated. Nadeau and Bengio (2003) allow
for that by taking the variance of the mean of J differences to be s**2 x (1/J + test/train).
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.analysis.energy import Energy
from featscape.core.errors import FeatscapeError
from featscape.core.passes import for_blocks
from featscape.core.subsets import BLOCK, blocks


def find_contenders(
    errors: Any,
    test_sizes: NDArray | None,
    energy: Energy,
    best: int,
    alpha: float,
    test_size: float,
    limit: int | None,
) -> pd.DataFrame:
    """By size, then error, then index. `attrs["total"]` counts them all, whatever the `limit`."""
    from scipy.special import stdtr, stdtrit  # slow to import, and seldom needed

    for name, share in {"alpha": alpha, "test_size": test_size}.items():
        if not 0 < share < 1:
            raise FeatscapeError(f"{name} must lie between 0 and 1, not {share}")
    repeats, totals, first = len(errors), energy.totals, 0 if energy.with_empty else 1
    rows = np.ones((repeats, 1)) if test_sizes is None else test_sizes[:, np.newaxis]
    own = errors[:, [best]].astype(np.float64)
    inflation = 1 / repeats + test_size / (1 - test_size)

    def compare(subsets: NDArray | slice) -> tuple[NDArray, NDArray]:
        """Each subset's excess error, and the standard error of that."""
        differences = (errors[:, subsets] - own) / rows
        gaps = (totals[subsets] - np.float64(totals[best])) / energy.denominator
        return gaps, np.sqrt(differences.var(axis=0, ddof=1) * inflation)

    critical = -stdtrit(repeats - 1, alpha / 2)
    passed = np.empty(len(totals), bool)

    def judge(block: slice) -> None:
        gaps, spreads = compare(block)
        passed[block] = gaps <= critical * spreads

    for_blocks(judge, len(totals), max(1, BLOCK >> repeats.bit_length()))
    passed[:first] = False

    kept = np.empty(0, np.int64)
    for block in blocks(len(totals), max(BLOCK, limit or len(totals))):
        kept = np.r_[kept, np.flatnonzero(passed[block]) + block.start]
        if limit and len(kept) > limit:  # only the smallest need be sorted
            sizes = np.bitwise_count(kept)
            kept = kept[sizes <= np.partition(sizes, limit - 1)[limit - 1]]
        kept = kept[np.lexsort((totals[kept], np.bitwise_count(kept)))[:limit]]
    gaps, spreads = compare(kept)
    statistics = np.divide(gaps, spreads, out=np.zeros(len(kept)), where=gaps > 0)
    table = pd.DataFrame(
        {
            "subset": kept,
            "size": np.bitwise_count(kept).astype(np.int64),
            "error": energy.error(kept),
            "gap": gaps,
            "standard_error": spreads,
            "p_value": 2 * stdtr(repeats - 1, -statistics),
        }
    )
    table.attrs = {"total": int(np.count_nonzero(passed)), "best": best}
    return table
