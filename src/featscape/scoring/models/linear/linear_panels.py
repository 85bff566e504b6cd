"""Score least squares on a capped space, by the formulas of `squares` and `residuals`.

A column's first entry is its training cross-product with the target. For a loss that is no sum of
squares, its test values follow. Depth d of a result is what the first d columns make of it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.lanes import WIDE, Lanes
from featscape.scoring.draws import Splitting
from featscape.scoring.losses.fixed_point import CompiledLoss
from featscape.scoring.losses.row_losses import squares_losses, value_losses
from featscape.scoring.models.arithmetic import aligned, round_up
from featscape.scoring.models.linear.cross_products import (
    ROWS_PER_SUM,
    Extent,
    Prepared,
    Regression,
    make_prepared,
    prepare,
)
from featscape.scoring.models.panels.panel_elimination import (
    Elimination,
    add_column,
    at,
    make_elimination,
    product,
    put,
)
from featscape.scoring.models.panels.panel_scorer import Fill, PanelSplit
from featscape.scoring.models.panels.panel_table import (
    Factors,
    Panels,
    Products,
    in_panels,
    make_panels,
    own_products,
    pair_products,
)
from featscape.scoring.models.panels.panel_walk import (
    Walk,
    before_first_step,
    new_positions,
    next_step,
    read_entry,
    write_errors,
)
from featscape.scoring.problem import ALWAYS


class _Squares(NamedTuple):
    """This workspace holds the test rows' cross-products T, for a walk's current step.

    The target counts as a column after the last position.
    """

    with_target: NDArray[np.float64]  # [panel, 1, lane]: T before any elimination
    halves: NDArray[np.float64]  # [position, 1, lane]: T[a, a] / 2
    u: NDArray[np.float64]  # [j, a, lane]: T[a, j] - c[a, j] T[a, a] / 2
    sums: NDArray[np.float64]  # [depth, 1, lane]: of the squared errors


class _Residuals(NamedTuple):
    """This workspace holds the test rows, and their residuals for a walk's current step."""

    truths: NDArray[np.float64]  # [test row]
    units: NDArray[np.float64]  # [test row]
    residuals: NDArray[np.float64]  # [depth, test row, lane]


def prepare_regression(
    regression: Regression, feature_of: NDArray, splitting: Splitting, loss: CompiledLoss
) -> PanelSplit:
    """Prepare all of the table's columns for one split."""
    n_positions, n_test = regression.n_positions, len(splitting.test)
    prepared = make_prepared(regression.table, n_positions, len(splitting.train), n_test)
    extent = Extent(*_prepare(regression, splitting, loss.sums_squares, prepared))
    panels, Z = _make_panels(regression, feature_of), prepared.Z[: n_positions + 1]
    tests = slice(extent.tests_start, extent.tests_start + n_test)
    sides = [[0, tests.start]]
    if loss.sums_squares:
        sides.append([tests.start, round_up(tests.stop, WIDE)])
    factors = Factors(Z, Z, np.array(sides), 1.0, ROWS_PER_SUM, False)
    with_target = pair_products(factors, np.zeros(len(Z), np.int64), np.arange(len(Z))).T
    penalty = extent.penalty

    if loss.sums_squares:
        entries = in_panels(panels, with_target[:, :1])
        tested_with_target = in_panels(panels, with_target[:, 1:])
    else:
        entries = in_panels(panels, np.hstack([with_target, Z[:, tests]]))
        truths, units = regression.truths[prepared.rows[tests]], prepared.weights[tests].copy()
        first_residuals = Z[0, tests, np.newaxis].copy()

    def filler(depth: int) -> Fill:
        done = make_elimination(depth + 1, entries.shape[1], 0.0, penalty)
        if loss.sums_squares:
            halves, sums = aligned(2, depth + 1, 1, WIDE)
            sums[0] = with_target[0, 1]
            squares = _Squares(tested_with_target, halves, aligned(*done.products.shape), sums)
            return lambda walk, products: _fill_squares(
                walk, panels, products, entries, loss, done, squares
            )
        work = _Residuals(truths, units, aligned(depth + 1, n_test, WIDE))
        work.residuals[0] = first_residuals
        return lambda walk, products: _fill_residuals(
            walk, panels, products, entries, loss, done, work
        )

    return PanelSplit(panels, entries, filler, own_products(panels, factors), factors)


def _make_panels(regression: Regression, feature_of: NDArray) -> Panels:
    """Give a slot to each column that `prepare` makes, in the order of their elimination."""
    widths, owners = (
        regression.table.widths[regression.order],
        feature_of[regression.order] - ALWAYS,
    )
    feature_widths = np.bincount(owners, widths).astype(np.int64)
    highest_columns = np.zeros_like(feature_widths)
    np.maximum.at(highest_columns, owners, widths.cumsum())
    has_always = bool(feature_widths[0])
    return make_panels(highest_columns, feature_widths, regression.n_positions, has_always, True)


@kernel
def _prepare(
    regression: Regression,
    splitting: Splitting,
    weigh_tests: bool,
    prepared: Prepared,
) -> tuple[int, int, int, float]:
    """Call `prepare` for all columns, and return its extent as a plain tuple."""
    return prepare(regression, splitting, regression.order, np.bool_(weigh_tests), prepared)[:]


@kernel
def _fill_squares(
    walk: Walk,
    panels: Panels,
    products: Products,
    entries: NDArray,
    loss: CompiledLoss,
    done: Elimination,
    work: _Squares,
) -> None:
    """Fill the errors of a walk, from cross-products alone."""
    step, target = before_first_step(walk, panels), len(work.u) - 1
    while True:
        step = next_step(walk, panels, step)
        if step.taken == 0:
            return
        begin, end = new_positions(walk, step)
        for j in range(begin, end):
            precision = add_column(walk, panels, products, entries, done, j)
            for a in range(j + 1):
                t = _eliminated(product(walk, panels, products, 1, a, j), done, work, a, j)
                if a < j:
                    put(work.u, j, a, t - at(done.multipliers, j, a) * at(work.halves, a, 0))
                else:
                    put(work.halves, j, 0, t * 0.5)
            c = at(done.entries, j, 0) * precision
            t = _eliminated(read_entry(walk, work.with_target, j, 0), done, work, j, target)
            u = t - c * at(work.halves, j, 0)
            put(done.multipliers, target, j, c)
            put(work.u, target, j, u)
            put(work.sums, j + 1, 0, at(work.sums, j, 0) - (u * c + c * u))
        write_errors(walk, step, squares_losses(loss, at(work.sums, end, 0)))


@inline
def _eliminated(t: Lanes, done: Elimination, work: _Squares, a: int, j: int) -> Lanes:
    """Return T[a, j] once the columns before a are eliminated, given its first value."""
    for b in range(a):
        c_a, c_j = at(done.multipliers, a, b), at(done.multipliers, j, b)
        t -= at(work.u, j, b) * c_a + c_j * at(work.u, a, b)
    return t


@kernel
def _fill_residuals(
    walk: Walk,
    panels: Panels,
    products: Products,
    entries: NDArray,
    loss: CompiledLoss,
    done: Elimination,
    work: _Residuals,
) -> None:
    """Fill the errors of a walk, from each test row's residual."""
    step, residuals = before_first_step(walk, panels), work.residuals
    while True:
        step = next_step(walk, panels, step)
        if step.taken == 0:
            return
        begin, end = new_positions(walk, step)
        for j in range(begin, end):
            precision = add_column(walk, panels, products, entries, done, j)
            c = at(done.entries, j, 0) * precision
            for test in range(len(work.truths)):
                change = at(done.entries, j, 1 + test) * c
                put(residuals, j + 1, test, at(residuals, j, test) - change)
        totals = lanes.filled(at(residuals, 0, 0), 0)
        for test, truth in enumerate(work.truths):
            predicted = lanes.filled(totals, truth) - at(residuals, end, test)
            totals += value_losses(loss, predicted, truth, work.units[test])
        write_errors(walk, step, totals)
