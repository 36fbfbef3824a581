"""Instructions that numba lacks: bit counts, cache hints, and a vector of 8 doubles.

numba's own vectoriser does not keep a block of sums in registers. LLVM splits this type into
whatever the processor has: AVX-512, AVX2 or NEON.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
# Without the wrappers that it has no use for, a function compiles sooner. Python calls a kernel,
# and only kernels call an inner function.
kernel = functools.partial(numba.njit, nogil=True, cache=True, no_cfunc_wrapper=True)
inner = functools.partial(kernel, no_cpython_wrapper=True)
_intrinsic: Any = intrinsic  # numba supplies the first argument, which type checkers cannot know
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)


class _Vector(types.Type):
    pass


_VECTOR = _Vector("brainnb_vector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _DOUBLES)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), kind.as_pointer())


@_intrinsic
def load(typing: Any, array: Any, offset: Any) -> tuple:
    """Eight values from a contiguous float64 array, at a flat offset."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments, _DOUBLES), align=8)

    return _VECTOR(array, types.intp), emit


@_intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> tuple:
    """Write eight values."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments, _DOUBLES), 8)

    return types.void(array, types.intp, _VECTOR), emit


@_intrinsic
def stream(typing: Any, array: Any, offset: Any, vector: Any) -> tuple:
    """Write exactly one cache line straight to memory, without first reading it. See ``fence``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _pointer(context, builder, signature, arguments, _DOUBLES)
        hint = builder.module.add_metadata([ir.IntType(32)(1)])
        builder.store(arguments[2], address, 8 * LANES).set_metadata("nontemporal", hint)

    return types.void(array, types.intp, _VECTOR), emit


@_intrinsic
def fence(typing: Any) -> tuple:
    """Wait until what was streamed can be seen by every core."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.fence("seq_cst")

    return types.void(), emit


@_intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> tuple:
    """Ask for the cache line at a flat offset, which may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, word = (
            _pointer(context, builder, signature, arguments, ir.IntType(8)),
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])

    return types.void(array, types.intp), emit


@_intrinsic
def spread(typing: Any, value: Any) -> tuple:
    """One value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_DOUBLES(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _VECTOR(types.float64), emit


@_intrinsic
def count_bits(typing: Any, value: Any) -> tuple:
    """The number of ones in an integer, in that integer's own width."""
    return value(value), lambda context, builder, signature, bits: builder.ctpop(*bits)


@_intrinsic
def lowest_bit(typing: Any, value: Any) -> tuple:
    """The position of an integer's lowest one; its width if it has none."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return value(value), emit


@_intrinsic
def top_bits(typing: Any, array: Any, offset: Any) -> tuple:
    """The highest bits of 64 values from a contiguous uint32 array, as one uint64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.IntType(32), 64)
        values = builder.load(_pointer(context, builder, signature, arguments, kind), align=4)
        return builder.bitcast(builder.icmp_signed("<", values, kind(None)), ir.IntType(64))

    return types.uint64(array, types.intp), emit


def _define(operation: Callable, instruction: str) -> None:
    @_intrinsic
    def apply(typing: Any, left: Any, right: Any) -> tuple:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return _VECTOR(_VECTOR, _VECTOR), emit

    @overload(operation)
    def _(left, right):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return (lambda left, right: apply(left, right)) if left == right == _VECTOR else None


for _operation, _instruction in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
):
    _define(_operation, _instruction)
