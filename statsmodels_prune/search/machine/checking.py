"""A mode in which every index is checked: set STATSMODELS_PRUNE_CHECK_INDICES=1 before importing.

Kernels then hold *handles* in place of addresses. A handle's upper half numbers an array, or one row
of it, and its lower half is a distance from the start. Arithmetic on it works as on an address, and
each read or write looks up the array's extent. The first stray one is noted and raised afterwards.
"""

import ctypes
import operator
import os
import threading
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.core.datamodel.models import PointerModel

CHECKED = os.environ.get("STATSMODELS_PRUNE_CHECK_INDICES", "0") != "0"
# The table of extents is a ring, long enough that an entry outlives any test's use of it.
EXTENTS = 2**22
# No address has the first bit. The second makes room for distances below 0.
HANDLE, MIDDLE = 2**62, 2**31
# The table starts with the stray handle and the kernel's name, and then a place for strays to land.
STRAY, KERNEL, LANDING, FIRST_EXTENT = 0, 1, 8, 16
WORD = ir.IntType(64)

_table = np.zeros(FIRST_EXTENT + 2 * EXTENTS * CHECKED, np.int64)
_extents, _count, _lock = _table[FIRST_EXTENT:].reshape(-1, 2), 0, threading.Lock()
binding.add_symbol("statsmodels_prune_extents", _table.ctypes.data)


def pointers(starts: Any, size: int) -> Any:
    """What a kernel holds for the arrays of `size` bytes that start at these addresses."""
    global _count
    if not CHECKED:
        return starts
    with _lock:
        _count += np.size(starts)
        numbers = np.arange(_count - np.size(starts), _count).reshape(np.shape(starts)) % EXTENTS
    _extents[numbers, 0], _extents[numbers, 1] = starts, size
    return HANDLE + (numbers << 32) + MIDDLE


def raise_stray() -> None:
    """Raise the first index that was out of range since the last call, if there was one."""
    if handle := int(_table[STRAY]):
        _table[STRAY] = 0
        number, distance = divmod(handle - HANDLE, 2**32)
        raise IndexError(
            f"Item {(distance - MIDDLE) // 8} of an array of {_extents[number, 1] // 8} was reached in "
            f"{ctypes.string_at(int(_table[KERNEL])).decode()}"
        )


def resolved(builder: Any, pointer: Any, items: int = 1) -> Any:
    """Emit the address at which to read or write so many items."""
    if not CHECKED:
        return pointer
    name = builder.function.name.encode() + b"\0"
    text = cgutils.global_constant(
        builder.module, builder.module.get_unique_name("place"), cgutils.make_bytearray(name)
    )
    arguments = builder.ptrtoint(pointer, WORD), WORD(8 * items), builder.ptrtoint(text, WORD)
    return builder.inttoptr(builder.call(_resolver(builder.module), arguments), pointer.type)


def _resolver(module: Any) -> Any:
    function = cgutils.get_or_insert_function(module, ir.FunctionType(WORD, [WORD] * 3), "resolve_handle")
    if function.blocks:
        return function
    function.linkage = "internal"
    function.attributes.add("noinline")
    table = ir.GlobalVariable(module, WORD, "statsmodels_prune_extents")
    builder, (handle, size, kernel) = ir.IRBuilder(function.append_basic_block()), function.args

    def cell(index: Any) -> Any:
        return builder.gep(table, [index])

    with builder.if_then(builder.icmp_signed("<", handle, WORD(HANDLE))):
        builder.ret(handle)
    number = builder.and_(builder.lshr(handle, WORD(32)), WORD(EXTENTS - 1))
    entry = builder.add(builder.shl(number, WORD(1)), WORD(FIRST_EXTENT))
    distance = builder.sub(builder.and_(handle, WORD(2**32 - 1)), WORD(MIDDLE))
    last = builder.sub(builder.load(cell(builder.add(entry, WORD(1)))), size)
    inside = builder.and_(
        builder.icmp_signed(">=", distance, WORD(0)), builder.icmp_signed("<=", distance, last)
    )
    with builder.if_then(inside):
        builder.ret(builder.add(builder.load(cell(entry)), distance))
    with builder.if_then(builder.icmp_signed("==", builder.load(cell(WORD(STRAY))), WORD(0))):
        builder.store(builder.add(handle, builder.sub(size, WORD(8))), cell(WORD(STRAY)))
        builder.store(kernel, cell(WORD(KERNEL)))
    builder.ret(builder.ptrtoint(cell(WORD(LANDING)), WORD))
    return function


class Pointer(types.CPointer):
    """An address or a handle."""


extending.register_model(Pointer)(PointerModel)


def tagged(access: Any, kind: Any) -> Any:
    """Tell the optimiser that this read or write overlaps only those of the same kind.

    It can then keep a record's fields in registers while a loop writes to an array.
    """
    module = access.module
    described = module.add_metadata([str(kind), module.add_metadata(["kernels"]), WORD(0)])
    access.set_metadata("tbaa", module.add_metadata([described, described, WORD(0)]))
    return access


@extending.lower_builtin(operator.getitem, Pointer, types.Integer)
def _read(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return tagged(builder.load(resolved(builder, builder.gep(args[0], [args[1]]))), signature.args[0].dtype)


@extending.lower_builtin(operator.setitem, Pointer, types.Integer, types.Any)
def _write(context: Any, builder: Any, signature: Any, args: Any) -> None:
    tagged(
        builder.store(args[2], resolved(builder, builder.gep(args[0], [args[1]]))), signature.args[0].dtype
    )
