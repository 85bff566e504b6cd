"""Find each subset's prediction for every test row, for a loss that is no sum of squares.

Each position has a row in one matrix: its training cross-products G, and then its values in a batch
of test rows. To add column a, set

    row(i) -= row(a) G[a, i] / (G[a, a] + penalty)

for the later columns and the target. The target's test values are then the subset's residuals.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.lanes import WIDE, WIDTH
from featscape.scoring.draws import Splitting, begin_split
from featscape.scoring.losses.row_losses import value_losses
from featscape.scoring.models.arithmetic import aligned, round_up
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.linear.cross_products import (
    Extent,
    Prepared,
    Regression,
    make_matrices,
    multiply,
    prepare,
)
from featscape.scoring.models.linear.terms import (
    Terms,
    decide,
    first_changed,
    list_terms,
    make_terms,
)

# With so few, the rows of the last few terms stay in the fastest cache.
_TEST_ROWS_PER_BATCH = 256


class ResidualsWork(NamedTuple):
    """The workspace holds the matrices of the subsets that lead to the current one."""

    terms: Terms
    products: NDArray[np.float64]  # [position, position]: G, before any step
    matrices: NDArray[np.float64]  # [row, entry]: each term's result, one below the other
    truths: NDArray[np.float64]  # [test row of the batch]
    units: NDArray[np.float64]  # [test row of the batch]; 0 after the last


def make_residuals_work(n_positions: int, free_ends: list[int], n_test: int) -> ResidualsWork:
    """Allocate the workspace, given how many positions are left as each free term comes."""
    products = make_matrices(1, n_positions)[0]
    # Each batch eliminates G again, so it has no fewer rows than there are columns.
    batch_size = round_up(min(n_test, max(_TEST_ROWS_PER_BATCH, n_positions)), WIDE)
    return ResidualsWork(
        terms=make_terms(len(free_ends)),
        products=products,
        # A free term may be followed by a fixed one.
        matrices=aligned(n_positions + 2 * sum(free_ends), products.shape[1] + batch_size),
        truths=aligned(batch_size),
        units=aligned(batch_size),
    )


@kernel
def score_residuals(
    regression: Regression,
    prepared: Prepared,
    work: ResidualsWork,
    cubes: Cubes,
    splitting: Splitting,
    totals: NDArray,
) -> None:
    """Add the losses of one split's test rows to `totals[cube, subset]`."""
    terms, batch_size = work.terms, len(work.truths)
    for cube in range(len(totals)):
        begin_split(splitting, cubes.keys[cube])
        extent = prepare(
            regression,
            splitting,
            cubes.columns[cube, : cubes.n_columns[cube]],
            np.bool_(False),
            prepared,
        )
        multiply(prepared, extent.n_positions, np.int64(0), extent.tests_start, work.products)
        n_terms, begin, end = list_terms(regression, cubes, cube, extent.n_positions, 0, terms)
        terms.starts[1] = extent.n_positions
        for term in range(1, n_terms):
            terms.starts[term + 1] = terms.starts[term] + terms.ends[term] - 1
        for first_test in range(0, extent.n_test, batch_size):
            n_test = min(batch_size, extent.n_test - first_test)
            first_place = extent.tests_start + first_test
            _load_batch(regression, prepared, work, extent, first_place, n_test)
            _add_term(work, 0, n_test, extent.penalty)
            for step in range(begin, end):
                if cubes.stopped[0]:
                    return
                for term in range(first_changed(terms, step, begin), n_terms):
                    if decide(terms, term, step):
                        _add_term(work, term, n_test, extent.penalty)
                target_row = terms.starts[np.uint64(terms.sources[np.uint64(n_terms)])]
                subset = terms.subsets[np.uint64(n_terms)]
                totals[cube, np.uint64(subset)] += _sum_losses(cubes, work, target_row, n_test)
            if len(cubes.outputs):
                residuals = work.matrices[0, work.products.shape[1] :]
                for test in range(n_test):
                    row = prepared.rows[first_place + test]
                    cubes.outputs[row, 0] = work.truths[test] - residuals[test]


@inline
def _load_batch(
    regression: Regression,
    prepared: Prepared,
    work: ResidualsWork,
    extent: Extent,
    first_place: int,
    n_test: int,
) -> None:
    """Start term 0's matrix from G and the `n_test` test rows from `first_place` on."""
    tests_start = work.products.shape[1]
    for position in range(extent.n_positions):
        row = work.matrices[position]
        for entry in range(0, position + 1, WIDTH):
            lanes.store(row, entry, lanes.load(work.products[position], entry))
        for test in range(0, n_test, WIDE):
            values = lanes.load_wide(prepared.Z[position], first_place + test)
            lanes.store(row, tests_start + test, values)
    for test in range(0, n_test, WIDE):
        lanes.store(work.units, test, lanes.load_wide(prepared.weights, first_place + test))
    for test in range(n_test):
        work.truths[test] = regression.truths[np.uint64(prepared.rows[first_place + test])]


@inline
def _add_term(work: ResidualsWork, term: int, n_test: int, penalty: float) -> None:
    """Add a term's columns to the subset that the walk has come to."""
    terms, matrices, this = work.terms, work.matrices, np.uint64(term)
    stride, tests_start = matrices.shape[1], work.products.shape[1]
    source, result = terms.starts[np.uint64(terms.sources[this])], terms.starts[this]
    for a in range(terms.ends[this] - 1, terms.ends[np.uint64(term + 1)] - 1, -1):
        row_a, a_at = matrices[np.uint64(source + a)], (source + a) * stride
        precision = 1 / (max(row_a[np.uint64(a)], 0.0) + penalty)
        for i in range(a):
            c_i = row_a[i] * precision
            old_at, new_at = (source + i) * stride, (result + i) * stride
            for j in range(0, i + 1, WIDTH):
                g = lanes.load(matrices, old_at + j) - lanes.load(matrices, a_at + j) * c_i
                lanes.store(matrices, new_at + j, g)
            for j in range(tests_start, tests_start + n_test, WIDE):
                change = lanes.load_wide(matrices, a_at + j) * c_i
                lanes.store(matrices, new_at + j, lanes.load_wide(matrices, old_at + j) - change)
        source = result


@inline
def _sum_losses(cubes: Cubes, work: ResidualsWork, target_row: int, n_test: int) -> int:
    """Return the fine units of the batch, whose residuals are in a row of the matrices."""
    residuals_at = target_row * work.matrices.shape[1] + work.products.shape[1]
    sums = lanes.filled(lanes.load_wide(work.units, 0), 0)
    for test in range(0, n_test, WIDE):
        truths = lanes.load_wide(work.truths, test)
        predicted = truths - lanes.load_wide(work.matrices, residuals_at + test)
        sums += value_losses(cubes.loss, predicted, truths, lanes.load_wide(work.units, test))
    return int(lanes.total(sums))
