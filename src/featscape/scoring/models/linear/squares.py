"""Find each subset's sum of squared test errors, without touching a row.

G holds the cross-products of the training rows, and T those of the test rows. To add column a, set

    c = G[a, :] / (G[a, a] + penalty)        u = T[a, :] - c T[a, a] / 2

and then, for the later columns and the target,

    G[i, j] -= c[i] G[a, j]                  T[i, j] -= c[i] u[j] + u[i] c[j]

T[0, 0] is then the subset's sum of squared errors. Only the entries with j <= i are kept.

The leading fixed columns are eliminated once. Then the lanes of a wide vector hold sixteen
subsets, which differ in the first four free terms, and one walk decides the other terms for all.
A lane that lacks a column takes c = 0, which changes no bit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel, routine
from featscape.core.lanes import WIDE, WIDTH, Lanes
from featscape.scoring.draws import Splitting, begin_split
from featscape.scoring.losses.row_losses import squares_loss, squares_losses, stored, stored_lanes
from featscape.scoring.models.arithmetic import aligned, padded
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.linear.cross_products import (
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
    max_terms,
)

_LANE_TERMS = WIDE.bit_length() - 1
# An entry of a matrix in lanes is a vector of G and then one of T.
_ENTRY = 2 * WIDE
# The lanes' subsets lie far apart, so the errors of many steps are written together.
_STEPS_PER_WRITE = 64


class Products(NamedTuple):
    """The products are all that the squared error needs of a split."""

    matrices: NDArray[np.float64]  # [G or T, position, position]
    penalty: NDArray[np.float64]  # one number


class Rounding(NamedTuple):
    """A rounding turns a split's total into what is stored, by `row_losses.stored`."""

    ratio: float
    most: float


class SquaresWork(NamedTuple):
    """The workspace holds the matrices of the subsets that lead to the current ones."""

    terms: Terms
    products: Products  # of the subcube's columns
    picks: NDArray[np.int64]  # [position]: its position among all the table's prepared columns
    in_lanes: NDArray[np.float64]  # each term's result, as the rows of a triangle, end to end
    multipliers: NDArray[np.float64]  # c and u
    takes: NDArray[np.float64]  # [term, lane]: 1 if the lane takes the term, or else 0
    lane_subsets: NDArray[np.int64]  # [lane]: the sum of the bits of the lane's own terms
    step_subsets: NDArray[np.int64]  # [step that is not yet written]
    step_errors: NDArray[np.int64]  # [step that is not yet written, lane]


def make_products(n_positions: int) -> Products:
    """Allocate the products of so many positions."""
    return Products(make_matrices(2, n_positions), np.zeros(1))


def make_squares_work(n_positions: int, free_ends: list[int]) -> SquaresWork:
    """Allocate the workspace, given how many positions are left as each free term comes."""
    n_free = len(free_ends)
    triangles = [end * (end + 1) // 2 * _ENTRY for end in free_ends]
    # Term 0 leaves the largest triangle, and a free term may be followed by a fixed one.
    lane_floats = max(triangles, default=0) + 2 * sum(triangles)
    return SquaresWork(
        terms=make_terms(n_free),
        products=make_products(n_positions),
        picks=np.zeros(n_positions, np.int64),
        in_lanes=aligned(lane_floats),
        multipliers=aligned((n_positions + 1) * _ENTRY),
        takes=aligned(max_terms(n_free), WIDE),
        lane_subsets=np.zeros(WIDE, np.int64),
        step_subsets=np.zeros(_STEPS_PER_WRITE, np.int64),
        step_errors=np.zeros((_STEPS_PER_WRITE, WIDE), np.int64),
    )


@kernel
def measure(
    regression: Regression,
    splitting: Splitting,
    columns: NDArray,
    prepared: Prepared,
    products: Products,
) -> None:
    """Fill `products` for some columns of the table."""
    _measure(regression, splitting, columns, prepared, products)


@routine
def _measure(
    regression: Regression,
    splitting: Splitting,
    columns: NDArray,
    prepared: Prepared,
    products: Products,
) -> int:
    """Do the work of `measure`, and return the number of positions."""
    extent = prepare(regression, splitting, columns, np.bool_(True), prepared)
    n_positions, tests_start = extent.n_positions, extent.tests_start
    tests_stop = tests_start + padded(extent.n_test)
    multiply(prepared, n_positions, np.int64(0), tests_start, products.matrices[0])
    multiply(prepared, n_positions, tests_start, tests_stop, products.matrices[1])
    products.penalty[0] = extent.penalty
    return n_positions


@kernel
def score_from_rows(
    regression: Regression,
    prepared: Prepared,
    work: SquaresWork,
    cubes: Cubes,
    splitting: Splitting,
    totals: NDArray,
) -> None:
    """Set `totals[cube, subset]`, from cross-products that are made for each subcube."""
    for cube in range(len(totals)):
        if cubes.stopped[0]:
            return
        begin_split(splitting, cubes.keys[cube])
        n_positions = _measure(
            regression,
            splitting,
            cubes.columns[cube, : cubes.n_columns[cube]],
            prepared,
            work.products,
        )
        unrounded = Rounding(1.0, np.inf)
        _score_cube(regression, cubes, cube, n_positions, work, unrounded, totals[cube])


@kernel
def score_from_products(
    regression: Regression,
    known: Products,
    work: SquaresWork,
    cubes: Cubes,
    rounding: Rounding,
    errors: NDArray,
) -> None:
    """Set `errors[cube, subset]`, from the `known` cross-products of all the table's columns."""
    for cube in range(len(errors)):
        if cubes.stopped[0]:
            return
        n_positions = _pick(regression, known, cubes.columns[cube, : cubes.n_columns[cube]], work)
        _score_cube(regression, cubes, cube, n_positions, work, rounding, errors[cube])


@inline
def _pick(regression: Regression, known: Products, columns: NDArray, work: SquaresWork) -> int:
    """Copy the products of some columns into the workspace, and count their positions."""
    picks, matrices = work.picks, work.products.matrices
    n_positions = 1
    for column in columns:
        for offset in range(regression.table.widths[column]):
            picks[n_positions] = regression.first_positions[column] + offset
            n_positions += 1
    for side in range(2):
        for i in range(n_positions):
            row, known_row = matrices[side, i], known.matrices[side, picks[i]]
            for j in range(i + 1):
                row[j] = known_row[np.uint64(picks[j])]
    work.products.penalty[0] = known.penalty[0]
    return n_positions


@routine
def _score_cube(
    regression: Regression,
    cubes: Cubes,
    cube: int,
    n_positions: int,
    work: SquaresWork,
    rounding: Rounding,
    errors: NDArray,
) -> None:
    """Set the errors of one subcube, whose cross-products are in the workspace."""
    terms, matrices, penalty = work.terms, work.products.matrices, work.products.penalty[0]
    n_terms, begin, end = list_terms(regression, cubes, cube, n_positions, _LANE_TERMS, terms)
    for position in range(terms.ends[0] - 1, terms.ends[1] - 1, -1):
        _eliminate(matrices, position, penalty, work.multipliers)
    if n_terms == 1:
        if begin < end:
            total = squares_loss(cubes.loss, matrices[1, 0, 0])
            errors[0] = stored(float(total), rounding.ratio, rounding.most)
        return

    _spread_over_lanes(work, n_terms)
    in_lanes, starts = work.in_lanes, terms.starts
    for first_step in range(begin, end, _STEPS_PER_WRITE):
        if cubes.stopped[0]:
            return
        n_steps = min(_STEPS_PER_WRITE, end - first_step)
        for index in range(n_steps):
            step = first_step + index
            for term in range(first_changed(terms, step, begin), n_terms):
                if decide(terms, term, step):
                    _add_term(work, term, penalty)
            last = starts[np.uint64(terms.sources[np.uint64(n_terms)])]
            totals = squares_losses(cubes.loss, lanes.load_wide(in_lanes, last + WIDE))
            rounded = stored_lanes(totals, rounding.ratio, rounding.most)
            lanes.store(work.step_errors, index * WIDE, rounded)
            work.step_subsets[index] = terms.subsets[np.uint64(n_terms)]
        for lane in range(WIDE):
            lane_subset = work.lane_subsets[lane]
            for index in range(n_steps):
                subset = np.uint64(lane_subset + work.step_subsets[index])
                errors[subset] = work.step_errors[index, lane]


@inline
def _eliminate(matrices: NDArray, a: int, penalty: float, multipliers: NDArray) -> None:
    """Add the column at position `a` to one subset, in place. A vector holds part of a row."""
    stride = matrices.shape[2]
    t_start = matrices.shape[1] * stride
    precision = 1 / (max(matrices[0, a, a], 0.0) + penalty)
    half_t = matrices[1, a, a] * 0.5
    for j in range(0, a, WIDTH):
        c = lanes.load(matrices, a * stride + j) * precision
        lanes.store(multipliers, j, c)
        u = lanes.load(matrices, t_start + a * stride + j) - c * half_t
        lanes.store(multipliers, stride + j, u)
    for i in range(a):
        c_i, u_i = multipliers[i], multipliers[np.uint64(stride + i)]
        for j in range(0, i + 1, WIDTH):
            g_at, t_at = i * stride + j, t_start + i * stride + j
            c_j, u_j = lanes.load(multipliers, j), lanes.load(multipliers, stride + j)
            g = lanes.load(matrices, g_at) - lanes.load(matrices, a * stride + j) * c_i
            lanes.store(matrices, g_at, g)
            lanes.store(matrices, t_at, lanes.load(matrices, t_at) - (u_j * c_i + c_j * u_i))


@inline
def _triangle(n_rows: int) -> int:
    """Count the floats in the first rows of a matrix in lanes."""
    return ((n_rows * (n_rows + 1)) >> 1) * _ENTRY


@inline
def _spread_over_lanes(work: SquaresWork, n_terms: int) -> None:
    """Copy term 0's result into every lane, and say which lanes take each of the other terms."""
    terms, matrices = work.terms, work.products.matrices
    like = lanes.load_wide(work.takes, 0)
    for i in range(terms.ends[1]):
        for j in range(i + 1):
            at = _triangle(i) + j * _ENTRY
            lanes.store(work.in_lanes, at, lanes.filled(like, matrices[0, i, j]))
            lanes.store(work.in_lanes, at + WIDE, lanes.filled(like, matrices[1, i, j]))
    terms.starts[1] = _triangle(terms.ends[1])
    work.lane_subsets[:] = 0
    lane_bit = 1
    for term in range(1, n_terms):
        terms.starts[term + 1] = terms.starts[term] + _triangle(terms.ends[term] - 1)
        work.takes[term] = 1
        if terms.bits[term] and not terms.step_bits[term]:
            for lane in range(WIDE):
                if lane & lane_bit:
                    work.lane_subsets[lane] += terms.bits[term]
                else:
                    work.takes[term, lane] = 0
            lane_bit *= 2


@inline
def _add_term(work: SquaresWork, term: int, penalty: float) -> None:
    """Add a term's columns to the subsets of the lanes that take it."""
    terms, this = work.terms, np.uint64(term)
    source, result = terms.starts[np.uint64(terms.sources[this])], terms.starts[this]
    takes = lanes.load_wide(work.takes, term * WIDE)
    for a in range(terms.ends[this] - 1, terms.ends[np.uint64(term + 1)] - 1, -1):
        # Most steps end in the last few columns. Constants give those machine code with no loops.
        if a == 1:
            _eliminate_in_lanes(work, 1, source, result, takes, penalty)
        elif a == 2:
            _eliminate_in_lanes(work, 2, source, result, takes, penalty)
        else:
            _eliminate_in_lanes(work, a, source, result, takes, penalty)
        source = result


@inline
def _eliminate_in_lanes(
    work: SquaresWork, a: int, source: int, result: int, takes: Lanes, penalty: float
) -> None:
    """Do what `_eliminate` does, for the matrices at `source`, and write them at `result`."""
    in_lanes, multipliers = work.in_lanes, work.multipliers
    row_a = source + _triangle(a)
    precision = takes / (
        lanes.maximum(lanes.load_wide(in_lanes, row_a + a * _ENTRY), 0.0) + penalty
    )
    half_t = lanes.load_wide(in_lanes, row_a + a * _ENTRY + WIDE) * 0.5
    at = 0
    for i in range(a):
        g_ai = lanes.load_wide(in_lanes, row_a + i * _ENTRY)
        c_i = g_ai * precision
        u_i = lanes.load_wide(in_lanes, row_a + i * _ENTRY + WIDE) - c_i * half_t
        lanes.store(multipliers, i * _ENTRY, c_i)
        lanes.store(multipliers, i * _ENTRY + WIDE, u_i)
        for j in range(i + 1):
            c_j = lanes.load_wide(multipliers, j * _ENTRY)
            u_j = lanes.load_wide(multipliers, j * _ENTRY + WIDE)
            g_aj = lanes.load_wide(in_lanes, row_a + j * _ENTRY)
            g = lanes.load_wide(in_lanes, source + at) - g_aj * c_i
            t = lanes.load_wide(in_lanes, source + at + WIDE) - (u_j * c_i + c_j * u_i)
            lanes.store(in_lanes, result + at, g)
            lanes.store(in_lanes, result + at + WIDE, t)
            at += _ENTRY
