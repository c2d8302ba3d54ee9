"""`Lanes`: a few vector registers as one numba value, with one data row in each lane.

numba's own vectoriser keeps running sums in memory. A distance tile is only fast when they stay in registers.
A row's distances do not depend on its neighbours in the lanes, or on the processor's vector width.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils, config
from numba.extending import models, overload, register_model

intrinsic: Callable[..., Any] = extending.intrinsic  # Its own annotation counts the typing context as an argument.
_FEATURES = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES  # type: ignore[attr-defined]
# A tile keeps four sums and one operand live: 20 of AVX-512's 32 registers, or 10 of AVX2's 16.
LANE_BYTES = 256 if "+avx512f" in _FEATURES else 64
BAND_ROWS = 32  # Adding up a tile needs one sum only, so it takes a band of panels with at least this many lanes.


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"Lanes({dtype} x {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def _lanes_of(array: Any) -> Lanes:
    return Lanes(array.dtype, LANE_BYTES * 8 // array.dtype.bitwidth)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, vector: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _call(builder: Any, name: str, *args: Any, fastmath: tuple[str, ...] = ()) -> Any:
    vector = args[-1].type
    suffix = f"v{vector.count}f{64 if isinstance(vector.element, ir.DoubleType) else 32}"
    signature = ir.FunctionType(vector.element if "reduce" in name else vector, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, args, fastmath=fastmath)


@intrinsic
def lane_count(_: Any, array: Any) -> Any:
    """How many of this array's numbers fill the lanes: a constant at compile time."""
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, _lanes_of(array).count)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The lanes that start at a flat offset of a C-ordered array."""
    return _loading(array, _lanes_of(array))


@intrinsic
def load_band(_: Any, array: Any, offset: Any) -> Any:
    return _loading(array, Lanes(array.dtype, max(_lanes_of(array).count, BAND_ROWS)))


def _loading(array: Any, lanes: Lanes) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], context.get_value_type(lanes)), align=4)

    return lanes(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write lanes at a flat offset of a C-ordered array of their type."""
    if array.dtype != lanes.dtype:
        return None

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], args[2].type), align=4)

    return types.void(array, types.intp, lanes), generate


@intrinsic
def add_into(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Add float64 lanes to a float64 array at a flat offset."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], args[2].type)
        builder.store(builder.fadd(builder.load(address, align=4), args[2]), address, align=4)

    return types.void(array, types.intp, lanes), generate


@intrinsic
def splat(_: Any, like: Any, number: Any) -> Any:
    """`number` in every lane, typed like the given lanes or like those of the given array."""
    lanes = like if isinstance(like, Lanes) else _lanes_of(like)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
        first = builder.insert_element(empty, context.cast(builder, args[1], number, lanes.dtype), ir.IntType(32)(0))
        return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), lanes.count), None))

    return lanes(like, number), generate


@intrinsic
def widen(_: Any, lanes: Any) -> Any:
    """The same lanes as float64."""
    wide = Lanes(types.float64, lanes.count)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return args[0] if lanes == wide else builder.fpext(args[0], context.get_value_type(wide))

    return wide(lanes), generate


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return a(a), lambda context, builder, signature, args: _call(builder, "sqrt", *args)


@intrinsic
def absolute(_: Any, a: Any) -> Any:
    return a(a), lambda context, builder, signature, args: _call(builder, "fabs", *args)


@intrinsic
def raised(_: Any, a: Any, exponent: Any) -> Any:
    return a(a, a), lambda context, builder, signature, args: _call(builder, "pow", *args)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, a, a), lambda context, builder, signature, args: _call(builder, "fmuladd", *args)


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Per lane, `then` where a < b, and `otherwise` elsewhere, NaN included."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return then(a, a, then, then), generate


@intrinsic
def lowest(_: Any, a: Any) -> Any:
    """The smallest lane; none may be NaN."""
    return a.dtype(a), lambda context, builder, signature, args: _call(
        builder, "vector.reduce.fmin", *args, fastmath=("nnan",)
    )


@intrinsic
def lane_sum(_: Any, a: Any) -> Any:
    return a.dtype(a), lambda context, builder, signature, args: _call(
        builder, "vector.reduce.fadd", context.get_constant(a.dtype, 0), *args, fastmath=("reassoc", "nsz")
    )


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start fetching a flat offset of an array into the cache. An offset out of range does no harm."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        address, word = _address(context, builder, array, args[0], args[1], ir.IntType(8)), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])

    return types.void(array, types.intp), generate


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, signature, args: getattr(builder, instruction)(*args)

    @overload(symbol, strict=False, jit_options={"forceinline": True})
    def on_lanes(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(a, b)) if isinstance(a, Lanes) and a == b else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
