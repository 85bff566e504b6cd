"""Short vectors for compiled code: numbers side by side in lanes, with one instruction for all.

Numba cannot keep an array in registers, so these few operations are written as LLVM vectors,
which LLVM maps to whatever the CPU has. They add, subtract, multiply and divide lane by lane.
Offsets count elements of a contiguous array, whatever its shape, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8
DEPTH = 4  # a *tile* is DEPTH vectors of WIDTH, end to end


class Vector(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


def _operation(describe: Callable[..., Any]) -> Any:
    """`describe` takes the types of the arguments, and gives the signature and the code."""
    return intrinsic(describe)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), context.get_value_type(vector).as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    picks = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, picks)


def _convert(context: Any, builder: Any, numbers: Any, given: Vector, wanted: Vector) -> Any:
    if given == wanted:
        return numbers
    resize = builder.sext if wanted.dtype.bitwidth > given.dtype.bitwidth else builder.trunc
    to_float = builder.fptrunc if isinstance(given.dtype, types.Float) else builder.sitofp
    convert = to_float if isinstance(wanted.dtype, types.Float) else resize
    return convert(numbers, context.get_value_type(wanted))


def _loader(width: int) -> Any:
    def load(_: Any, array: Any, offset: Any) -> Any:
        kind = Vector(array.dtype, width)

        def code(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return builder.load(_pointer(context, builder, array, args[0], args[1], kind), align=1)

        return kind(array, types.intp), code

    return _operation(load)


load = _loader(WIDTH)
load_tile = _loader(WIDTH * DEPTH)


@_operation
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def code(context: Any, builder: Any, _: Any, args: Any) -> None:
        kind = Vector(array.dtype, vector.width)
        numbers = _convert(context, builder, args[2], vector, kind)
        builder.store(numbers, _pointer(context, builder, array, args[0], args[1], kind), align=1)

    return types.none(array, types.intp, vector), code


@_operation
def tiled(_: Any, vector: Any) -> Any:
    """The tile that holds `vector` DEPTH times."""

    def code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _shuffle(builder, args[0], list(range(WIDTH)) * DEPTH)

    return Vector(vector.dtype, WIDTH * DEPTH)(vector), code


@_operation
def filled(_: Any, like: Any, number: Any) -> Any:
    """A vector of the same type as `like`, with `number` in every lane."""

    def code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = builder.insert_element(args[0], args[1], ir.IntType(32)(0))
        return _shuffle(builder, first, [0] * like.width)

    return like(like, like.dtype), code


@_operation
def converted(_: Any, vector: Any, number_type: Any) -> Any:
    """Integers as floats or as integers of another width, or floats as narrower ones."""
    kind = Vector(number_type.instance_type, vector.width)

    def code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _convert(context, builder, args[0], vector, kind)

    return kind(vector, number_type), code


def _lanewise(on_integers: Callable[..., Any], on_floats: Callable[..., Any] | None = None) -> Any:
    def apply(_: Any, one: Any, other: Any) -> Any:
        emit = on_floats if isinstance(one.dtype, types.Float) else on_integers
        if one != other or emit is None:
            return None
        return one(one, other), lambda context, builder, _, args: emit(builder, *args)

    return _operation(apply)


above = _lanewise(lambda b, x, y: b.zext(b.icmp_signed(">", x, y), x.type))  # 1 or 0
minimum = _lanewise(lambda b, x, y: b.select(b.icmp_signed("<", x, y), x, y))
maximum = _lanewise(
    lambda b, x, y: b.select(b.icmp_signed(">", x, y), x, y),
    lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y),
)


def _define(symbol: Any, on_integers: Callable[..., Any], on_floats: Callable[..., Any]) -> None:
    apply = _lanewise(on_integers, on_floats)

    @overload(symbol, jit_options={"forceinline": True})
    def _(one: Any, other: Any) -> Any:
        def on_vectors(one: Any, other: Any) -> Any:
            return apply(one, other)

        return on_vectors if isinstance(one, Vector) else None


_define(operator.add, ir.IRBuilder.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.sdiv, ir.IRBuilder.fdiv)


@_operation
def product_exceeds(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Whether a x b > c x d, in 128 bits. None of the four is negative."""

    def code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        a, b, c, d = (builder.zext(arg, ir.IntType(128)) for arg in args)
        return builder.icmp_unsigned(">", builder.mul(a, b), builder.mul(c, d))

    return types.boolean(*[types.int64] * 4), code


@_operation
def item_bits(_: Any, array: Any) -> Any:
    """Known at compile time. With `np.iinfo`, loading the cached code would import SciPy."""

    def code(context: Any, *_: Any) -> Any:
        return context.get_constant(types.int64, array.dtype.bitwidth)

    return types.int64(array), code


@_operation
def bit_length(_: Any, number: Any) -> Any:
    """As `int.bit_length`, for a number that is not negative."""

    def code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.sub(args[0].type(64), builder.ctlz(args[0], ir.IntType(1)(0)))

    return types.int64(types.int64), code
