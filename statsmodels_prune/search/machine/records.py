"""Records that Python fills with arrays and kernels read as bare pointers.

A tuple of numba arrays is copied and reference-counted at every call, which costs as much as a
small fit and doubles the time to compile. A record is one pointer, and so is each of its fields.
"""

import operator
from collections.abc import Callable
from math import prod
from typing import Any, ClassVar, TypeAlias

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import imputils
from numba.core.typing import templates

from statsmodels_prune.search.machine.checking import Pointer, pointers, resolved, tagged

# Field annotations. Kernels index them like arrays, but they have no length.
Floats: TypeAlias = Any
Ints: TypeAlias = Any
FloatRows: TypeAlias = Any
IntRows: TypeAlias = Any

FLOATS, INTS = Pointer(types.float64), Pointer(types.int64)
FIELD_TYPES: dict[str, Any] = {
    "int": types.int64,
    "float": types.float64,
    "Floats": FLOATS,
    "Ints": INTS,
    "FloatRows": Pointer(FLOATS),
    "IntRows": Pointer(INTS),
}
SLOT = ir.IntType(64)
CACHE_LINE = 64


def zeros(*shape: int) -> np.ndarray:
    """Floats that start on a cache line. The system commits their pages only when they are used."""
    size = prod(shape)
    block = np.zeros(size + CACHE_LINE // 8)
    first = -block.ctypes.data % CACHE_LINE // 8
    return block[first : first + size].reshape(shape)


class Record:
    """One slot of 8 bytes per annotated field; subclasses need `from __future__ import annotations`.

    With a `count`, this is that many records in a row, and each array gets a leading axis.
    """

    fields: ClassVar[dict[str, tuple[int, Any]]]
    layout: ClassVar[str]  # the names and types of the fields, for the compile cache

    def __init_subclass__(cls) -> None:
        cls.fields = {
            name: (slot, FIELD_TYPES[kind]) for slot, (name, kind) in enumerate(cls.__annotations__.items())
        }
        inner = [kind.record.layout for _, kind in cls.fields.values() if isinstance(kind, RecordPointer)]
        cls.layout = repr([cls.__annotations__, *inner])
        FIELD_TYPES[cls.__name__] = RecordPointer(cls)

    def __init__(self, count: int = 1) -> None:
        slots = np.zeros((count, len(self.fields)), np.int64)
        self.__dict__.update(_slots=slots, _reals=slots.view(float), _tables={}, address=address_of(slots))

    def __getattr__(self, name: str) -> Any:
        slot, kind = self.fields[name]
        return (self._reals if kind is types.float64 else self._slots).item(0, slot)

    def __setattr__(self, name: str, value: Any) -> None:
        slot, kind = self.fields[name]
        if kind is types.float64 or kind is types.int64:
            (self._reals if kind is types.float64 else self._slots)[:, slot] = value
            return
        self.__dict__[name] = value
        if isinstance(value, Record):
            self._slots[:, slot] = value.address
            return
        if isinstance(kind.dtype, types.CPointer) and value.ndim > 1:
            value = self._tables[name] = row_addresses(value)
        self._slots[:, slot] = row_addresses(value) if len(self._slots) > 1 else address_of(value)

    def hold(self, *owners: Any) -> None:
        """Keep alive whatever the fields point into by bare addresses."""
        self._tables[len(self._tables)] = owners

    def __getitem__(self, index: int) -> Any:
        """One of several records, for Python to read."""
        record = object.__new__(type(self))
        record.__dict__.update({name: vars(self)[name][index] for name in self.fields if name in vars(self)})
        record.__dict__.update(_slots=self._slots[index, None], _reals=self._reals[index, None])
        return record


def address_of(array: np.ndarray) -> int:
    """Where a C-ordered array starts."""
    return pointers(array.ctypes.data, array.nbytes)


def row_addresses(array: np.ndarray) -> np.ndarray:
    """Where each row of a C-ordered array starts."""
    rows = np.arange(prod(array.shape[:-1]), dtype=np.int64).reshape(array.shape[:-1])
    size = array.shape[-1] * array.itemsize
    return pointers(array.ctypes.data + rows * size, size)


class RecordPointer(types.Type):
    def __init__(self, record: type[Record]) -> None:
        self.record = record
        super().__init__(record.__name__)


@extending.register_model(RecordPointer)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: RecordPointer) -> None:
        super().__init__(manager, kind, SLOT.as_pointer())


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = RecordPointer

    def generic_resolve(self, kind: RecordPointer, name: str) -> Any:
        return kind.record.fields[name][1]


def _field(context: Any, builder: Any, kind: RecordPointer, record: Any, name: str) -> Any:
    slot, field_type = kind.record.fields[name]
    place = resolved(builder, builder.gep(record, [SLOT(slot)]))
    return builder.bitcast(place, context.get_value_type(field_type).as_pointer())


@extending.lower_getattr_generic(RecordPointer)
def _read(context: Any, builder: Any, kind: RecordPointer, record: Any, name: str) -> Any:
    return tagged(builder.load(_field(context, builder, kind, record, name)), f"{kind}.{name}")


@imputils.lower_setattr_generic(RecordPointer)
def _write(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, given = signature.args
    value = context.cast(builder, args[1], given, kind.record.fields[name][1])
    tagged(builder.store(value, _field(context, builder, kind, args[0], name)), f"{kind}.{name}")


@extending.type_callable(operator.getitem)
def _type_item(context: Any) -> Callable[..., Any]:
    return lambda kind, index: kind if isinstance(kind, RecordPointer) else None


@extending.lower_builtin(operator.getitem, RecordPointer, types.Integer)
def _item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(args[0], [builder.mul(args[1], SLOT(len(signature.return_type.record.fields)))])


def record_at(record: type[Record]) -> Any:
    """The kernel function that turns a record's `address` back into the record."""

    @extending.intrinsic
    def at(typing: Any, address: Any) -> Any:
        signature = FIELD_TYPES[record.__name__](types.int64)
        return signature, lambda context, builder, _, args: builder.inttoptr(args[0], SLOT.as_pointer())

    return at


@extending.intrinsic
def shifted(typing: Any, pointer: Any, count: Any) -> Any:
    """pointer[count:]"""
    return pointer(pointer, types.int64), lambda context, builder, _, args: builder.gep(args[0], [args[1]])


@extending.intrinsic
def call(typing: Any, callback: Any, record: Any) -> Any:
    """Run a function from `compile_callback` on a record.

    Calling by address lets one compiled tree serve every family.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = builder.inttoptr(args[0], ir.FunctionType(ir.DoubleType(), [SLOT]).as_pointer())
        return builder.call(function, [builder.ptrtoint(args[1], SLOT)])

    return types.float64(types.int64, record), emit
