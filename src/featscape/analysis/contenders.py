"""Find the subsets whose gap to the best is within the corrected resampled t-test's margin.

Repeats have training rows in common, so their differences are correlated. Nadeau and Bengio (2003)
allow for that by taking the variance of the mean of J differences to be s**2 x (1/J + test/train).
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.analysis.leaders import Leaders
from featscape.analysis.listing import refuse_long_list
from featscape.analysis.pooling import ErrorTable, pooled
from featscape.core.errors import FeatscapeError
from featscape.core.passes import by_block
from featscape.core.spaces import Space
from featscape.core.subsets import BLOCK


def find_contenders(
    errors: ErrorTable,
    test_sizes: NDArray | None,
    space: Space,
    with_empty: bool,
    best: int,
    alpha: float,
    test_size: float,
    limit: int | None,
) -> pd.DataFrame:
    """List the ids that are not significantly worse than `best`, by size, error and index.

    `attrs["total"]` counts them all, whatever the `limit`.
    """
    from scipy.special import stdtr, stdtrit  # slow to import, and seldom needed

    for name, share in {"alpha": alpha, "test_size": test_size}.items():
        if not 0 < share < 1:
            raise FeatscapeError(f"{name} must lie between 0 and 1, not {share}")
    repeats = len(errors)
    denominators = np.ones((repeats, 1)) if test_sizes is None else test_sizes[:, np.newaxis]
    denominator = 1 if test_sizes is None else int(test_sizes.sum())
    best_errors = errors[:, [best]]
    best_total = np.float64(pooled(best_errors, test_sizes)[0])
    correction = 1 / repeats + test_size / (1 - test_size)

    def compare(ids: NDArray | slice) -> tuple[NDArray, NDArray, NDArray]:
        """Return each subset's total, its excess error over the best, and its standard error."""
        own_errors = errors[:, ids]
        totals = pooled(own_errors, test_sizes)
        differences = (own_errors - best_errors.astype(np.float64)) / denominators
        standard_errors = np.sqrt(differences.var(axis=0, ddof=1) * correction)
        return totals, (totals - best_total) / denominator, standard_errors

    critical_t = -stdtrit(repeats - 1, alpha / 2)

    def contenders_in(block: slice) -> tuple[NDArray, NDArray]:
        totals, gaps, standard_errors = compare(block)
        ids = np.arange(block.start, block.stop)
        contends = (gaps <= critical_t * standard_errors) & ((ids > 0) | with_empty)
        return ids[contends], totals[contends]

    by_size = [Leaders(limit or space.size) for _ in range(space.max_size + 1)]
    found = np.zeros(len(by_size), np.int64)
    # A block holds all its repeats at once, so it is shorter where there are many.
    for ids, totals in by_block(contenders_in, space.size, max(1, BLOCK >> repeats.bit_length())):
        sizes = space.sizes(ids)
        in_block = np.bincount(sizes, minlength=len(found))
        found += in_block
        for size in np.flatnonzero(in_block):
            if limit is None or found[:size].sum() < limit:  # or the smaller ones fill the list
                by_size[size].add(totals[sizes == size], ids[sizes == size])
        if limit is None and space.max_size < space.n:
            refuse_long_list(found.sum(), space.n, "contenders", "list only some, with a limit")

    listed = np.concatenate([leaders.best()[1] for leaders in by_size])[:limit]
    _, gaps, standard_errors = compare(listed)
    t_values = np.divide(gaps, standard_errors, out=np.zeros(len(listed)), where=gaps > 0)
    table = pd.DataFrame(
        {
            "id": listed,
            "gap": gaps,
            "standard_error": standard_errors,
            "p_value": 2 * stdtr(repeats - 1, -t_values),
        }
    )
    table.attrs = {"total": int(found.sum())}
    return table
