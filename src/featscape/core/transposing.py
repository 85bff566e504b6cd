"""Turn the rows of a matrix into lanes, so that several rows can be added up side by side.

A sum of floats keeps its bits only if its terms keep their order, so each addition waits for the
one before it. With a row in each lane, eight such sums take the time of one.
"""

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.integer_ops import Definition, Values, operation
from featscape.core.lanes import WIDTH, Lanes
from featscape.core.vector_type import LANE_NUMBER, Vector


@inline
def load_across(matrix: NDArray, start: int) -> tuple[Lanes, ...]:
    """Return WIDTH vectors, of which the j-th has `matrix[i, start + j]` in lane i.

    The matrix has up to WIDTH rows, and its last row fills the spare lanes.
    """
    last, stride = len(matrix) - 1, matrix.shape[1]
    rows = (
        lanes.load(matrix, start),
        lanes.load(matrix, min(1, last) * stride + start),
        lanes.load(matrix, min(2, last) * stride + start),
        lanes.load(matrix, min(3, last) * stride + start),
        lanes.load(matrix, min(4, last) * stride + start),
        lanes.load(matrix, min(5, last) * stride + start),
        lanes.load(matrix, min(6, last) * stride + start),
        lanes.load(matrix, min(7, last) * stride + start),
    )
    return _transposed(rows)


@operation
def _transposed(_: object, square: types.UniTuple) -> Definition:
    """Return the transpose of WIDTH vectors of WIDTH lanes."""

    def code(context: BaseContext, builder: ir.IRBuilder, _: Signature, args: Values) -> ir.Value:
        rows = [builder.extract_value(args[0], row) for row in range(WIDTH)]
        picks = ir.VectorType(LANE_NUMBER, WIDTH)
        # Each round swaps one bit of a row's number with the same bit of a lane's number.
        for bit in (1, 2, 4):
            # A pick of WIDTH or more is from the second of two vectors.
            low_picks = [lane + WIDTH - bit if lane & bit else lane for lane in range(WIDTH)]
            high_picks = [pick + bit for pick in low_picks]
            for row in range(WIDTH):
                if not row & bit:
                    pair = rows[row], rows[row + bit]
                    rows[row] = builder.shuffle_vector(*pair, picks(low_picks))
                    rows[row + bit] = builder.shuffle_vector(*pair, picks(high_picks))
        return context.make_tuple(builder, square, rows)

    return square(square), code


@operation
def lane_of(_: object, vector: Vector, lane: types.Integer) -> Definition:
    """Return the number in one lane of a vector."""

    def code(context: BaseContext, builder: ir.IRBuilder, _: Signature, args: Values) -> ir.Value:
        return builder.extract_element(*args)

    return vector.dtype(vector, types.intp), code
