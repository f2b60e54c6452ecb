"""Floats that move together in vector registers.

Loops over a few dozen coefficients are too short for the compiler to vectorise well by itself.
Every array that is read this way is padded to a multiple of `LANES`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core.registry import cpu_target

from statsmodels_prune.search.machine.checking import resolved, tagged

LANES = 8
# The lanes of one register, for loops that need nearly all the registers.
REGISTER = LANES if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else LANES // 2
INDEX = ir.IntType(32)


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.vector = ir.VectorType(ir.DoubleType(), count)
        super().__init__(f"Lanes{count}")


@extending.register_model(Lanes)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @extending.type_callable(operation)
    def typer(context: Any) -> Callable[..., Any]:
        return lambda a, b: a if isinstance(a, Lanes) and a == b else None

    @extending.lower_builtin(operation, Lanes, Lanes)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def _address(builder: Any, kind: Lanes, pointer: Any, index: Any) -> Any:
    first = resolved(builder, builder.gep(pointer, [index]), kind.vector.count)
    return builder.bitcast(first, kind.vector.as_pointer())


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(INDEX, len(lanes)), lanes))


def _makers(kind: Lanes) -> tuple[Any, Any]:
    @extending.intrinsic
    def load(typing: Any, pointer: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return tagged(builder.load(_address(builder, kind, *args), align=8), types.float64)

        return kind(pointer, types.int64), emit

    @extending.intrinsic
    def spread(typing: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = builder.insert_element(ir.Constant(kind.vector, None), args[0], INDEX(0))
            return _pick(builder, first, [0] * kind.vector.count)

        return kind(types.float64), emit

    return load, spread


load, spread = _makers(Lanes(LANES))
load_register, spread_register = _makers(Lanes(REGISTER))


@extending.intrinsic
def store(typing: Any, pointer: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        tagged(builder.store(args[2], _address(builder, lanes, args[0], args[1]), align=8), types.float64)

    return types.void(pointer, types.int64, lanes), emit


@extending.intrinsic
def magnitude(typing: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        negated = builder.fneg(args[0])
        return builder.select(builder.fcmp_ordered(">", negated, args[0]), negated, args[0])

    return lanes(lanes), emit


@extending.intrinsic
def total(typing: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        while (half := vector.type.count // 2) > 0:
            low, high = list(range(half)), list(range(half, 2 * half))
            vector = builder.fadd(_pick(builder, vector, low), _pick(builder, vector, high))
        return builder.extract_element(vector, INDEX(0))

    return types.float64(lanes), emit
