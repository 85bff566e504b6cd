"""Compile functions whose loops mostly have a few turns, in numbers that a CPU cannot predict.

LLVM unrolls a loop of unknown length, and adds a second loop for the turns that are left over. The
CPU then guesses wrong at the end of both. The `inline` of this module leaves such loops as they are
written, which also makes them quicker to compile.
"""

from typing import Any, cast

import numba
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.core.typing import Signature

from featscape.core.compiling import _INNER_OPTIONS, Function, target_cpu
from featscape.core.integer_ops import Definition, Values, operation


def inline(function: Function) -> Function:
    """Do as `compiling.inline` does, but unroll no loop whose length is not a constant."""
    options: dict[str, Any] = _INNER_OPTIONS | {"forceinline": True, "pipeline_class": _Compiler}
    return cast(Function, numba.njit(function, **options))


def _hide(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """Pass an integer through no instruction at all, after which LLVM knows nothing of it."""
    return builder.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], False)


@operation
def number_if(_: object, condition: types.Boolean, number: types.Integer) -> Definition:
    """Return `number if condition else 0`, in a way that LLVM cannot turn into a jump."""

    def code(context: BaseContext, builder: ir.IRBuilder, _: Signature, args: Values) -> ir.Value:
        all_bits_or_none = builder.sext(args[0], args[1].type)
        return builder.and_(args[1], _hide(builder, all_bits_or_none))

    return types.int64(types.boolean, types.int64), code


@operation
def one_to_count_with(_: object) -> Definition:
    """Return the 1 of `lanes.where(mask, counts + 1, counts)`.

    AVX-512 does that in one instruction. LLVM takes two if it sees the 1, so there it is hidden.
    """

    def code(context: BaseContext, builder: ir.IRBuilder, _: Signature, args: Values) -> ir.Value:
        one = context.get_constant(types.int64, 1)
        _name, features = target_cpu()
        return _hide(builder, one) if "+avx512bw" in features else one

    return types.int64(), code


class _MarkingLower(Lower):
    """This writes a function's LLVM code, with a mark on each jump back to the start of a loop."""

    def post_lower(self) -> None:
        """Add the marks."""
        super().post_lower()
        module, earlier_blocks = self.module, set()
        no_unrolling = module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        for block in self.function.blocks:
            earlier_blocks.add(id(block))
            jump = block.terminator
            if jump and any(id(target) in earlier_blocks for target in jump.operands):
                # LLVM wants a loop's mark to begin with a reference to itself.
                mark = ir.MDValue(module, [], name=str(len(module.metadata)))
                mark.operands = (mark, no_unrolling)
                jump.set_metadata("llvm.loop", mark)


@register_pass(mutates_CFG=True, analysis_only=False)
class _MarkingPass(NativeLowering):
    """This is the pass of Numba's compiler that writes LLVM code, with the marks."""

    _name = "featscape_marking_pass"
    lowering_class = _MarkingLower


class _Compiler(CompilerBase):
    """This is Numba's compiler, with `_MarkingPass` in the place of its own."""

    def define_pipelines(self) -> list[PassManager]:
        """Return the one list of passes."""
        manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [
            (_MarkingPass if step is NativeLowering else step, description)
            for step, description in manager.passes
        ]
        manager.finalize()
        return [manager]
