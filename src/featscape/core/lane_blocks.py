"""Add *blocks* to `lanes`: vectors of four tiles, end to end.

A sum that grows by one tile in each turn of a loop must wait for its last addition. The four tiles
of a block do not wait for each other.
"""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature

from featscape.core.compiling import target_cpu
from featscape.core.integer_ops import Definition, Values, operation
from featscape.core.lanes import DEPTH, WIDTH, _loader
from featscape.core.vector_type import LANE_NUMBER, Vector, convert, shuffle

BLOCK_DEPTH = 4 * DEPTH  # a block is so many vectors of WIDTH
BLOCK = BLOCK_DEPTH * WIDTH
HALF_BLOCK = BLOCK // 2

load_block = _loader(BLOCK)
load_half_block = _loader(HALF_BLOCK)


@operation
def repeated(_: object, vector: Vector, like: Vector) -> Definition:
    """Return `vector` again and again, in as many lanes as `like` has."""

    def code(context: BaseContext, builder: ir.IRBuilder, _: Signature, args: Values) -> ir.Value:
        return shuffle(builder, args[0], [lane % vector.width for lane in range(like.width)])

    return Vector(vector.dtype, like.width)(vector, like), code


def can_pick_bytes() -> bool:
    """Tell whether the CPU has an instruction for `picked_bytes`, which cannot do without."""
    _name, features = target_cpu()
    return "+avx2" in features


@operation
def picked_bytes(_: object, word: types.Integer, picks: Vector) -> Definition:
    """Return the block, or half block, whose lane i is byte `picks[i]` of a 64-bit word."""

    def code(context: BaseContext, builder: ir.IRBuilder, _: Signature, args: Values) -> ir.Value:
        _name, features = target_cpu()
        width, name = 32, "llvm.x86.avx2.pshuf.b"
        if "+avx512bw" in features:
            width, name = 64, "llvm.x86.avx512.pshuf.b.512"
        register = ir.VectorType(ir.IntType(8), width)
        signature = ir.FunctionType(register, [register, register])
        pick = cgutils.get_or_insert_function(builder.module, signature, name)
        words = convert(context, builder, args[0], types.int64, Vector(types.int64, width // 8))
        source = builder.bitcast(words, register)
        parts = [
            builder.call(pick, [source, shuffle(builder, args[1], range(start, start + width))])
            for start in range(0, picks.width, width)
        ]
        while len(parts) > 1:
            width *= 2
            both = ir.Constant(ir.VectorType(LANE_NUMBER, width), list(range(width)))
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [builder.shuffle_vector(low, high, both) for low, high in pairs]
        return parts[0]

    return picks(types.int64, picks), code
