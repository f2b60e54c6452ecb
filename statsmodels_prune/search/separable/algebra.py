"""Products with the pieces' columns, and elimination on small symmetric matrices."""

from math import sqrt
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from statsmodels_prune.search.kernels.passes import add_scaled, copy, mix
from statsmodels_prune.search.machine import (
    LANES,
    FloatRows,
    Floats,
    helper,
    load,
    shifted,
    spread,
    store,
    total,
)
from statsmodels_prune.search.machine.checking import resolved
from statsmodels_prune.search.separable.state import CHUNK, Workspace

# Fortran's options, which see each of our matrices transposed.
UPPER, PLAIN, TRANSPOSED = ord("U"), ord("N"), ord("T")


@extending.intrinsic
def fortran(typing: Any, address: Any, arguments: Any) -> Any:
    """Call a routine of BLAS, which takes a pointer to each argument."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointers = []
        for kind, value in zip(arguments, cgutils.unpack_tuple(builder, args[1]), strict=True):
            if isinstance(kind, types.CPointer):
                place = resolved(builder, value)
            else:
                whole = isinstance(kind, types.Integer)
                place = cgutils.alloca_once_value(
                    builder, builder.trunc(value, ir.IntType(32)) if whole else value
                )
            pointers.append(builder.bitcast(place, cgutils.voidptr_t))
        routine = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(builder.inttoptr(args[0], routine.as_pointer()), pointers)

    return types.void(types.int64, arguments), emit


@helper
def sweep(matrix: FloatRows, rows: int, length: int, k: int) -> bool:
    """Eliminate coefficient k, unless its pivot is not positive. Sweeping all leaves minus the inverse."""
    pivot = matrix[k]
    if not pivot[k] > 0:
        return False
    scale = 1 / pivot[k]
    for i in range(rows):
        if i != k:
            row, factor = matrix[i], matrix[i][k] * scale
            add_scaled(row, -factor, pivot, length, row)
            row[k] = factor
    for i in range(length):
        pivot[i] *= scale
    pivot[k] = -scale
    return True


@helper
def inner(one: Floats, other: Floats, length: int) -> float:
    """The inner product of two vectors that are padded with zeros."""
    even, odd, i = spread(0.0), spread(0.0), 0
    while i < length:
        even, odd = odd, even + load(one, i) * load(other, i)
        i += LANES
    return total(even + odd)


@helper
def predict(w: Workspace, beta: Floats) -> None:
    """w.eta = offset + X beta."""
    count, source = 0, w.offset
    for column in range(w.columns):
        w.streams[count], w.vector[count] = w.x[column], beta[column]
        count += beta[column] != 0
        if count == LANES or column == w.columns - 1:  # memory streams few columns at once
            mix(w.streams, w.vector, count, w.pieces, source, w.eta)
            w.work += w.pieces * count
            count, source = 0, w.eta


@helper
def form_gram(w: Workspace, weights: Floats, out: FloatRows) -> None:
    """out = X' weights X, on the used columns."""
    width, roots, first = w.width, shifted(w.chunk, w.width * CHUNK), 0
    while first < w.pieces:
        count = min(CHUNK, w.pieces - first)
        for i in range(count):
            roots[i] = sqrt(weights[first + i])
        for a in range(width):
            column, i = shifted(w.x[w.used[a]], first), 0
            while i < count:
                store(w.chunk, a * CHUNK + i, load(roots, i) * load(column, i))
                i += LANES
        former = 1.0 if first else 0.0
        fortran(
            w.syrk, (UPPER, TRANSPOSED, width, count, 1.0, w.chunk, CHUNK, former, w.square[0], stride(w))
        )
        first += count
    for column in range(w.columns):
        copy(w.zero, w.columns, out[column])
    for a in range(width):
        for b in range(a + 1):
            out[w.used[a]][w.used[b]] = out[w.used[b]][w.used[a]] = w.square[a][b]
    w.work += w.pieces * width * (width + 24) // 5


@helper
def gather(w: Workspace, first: int, length: int) -> None:
    """Put so many pieces of the used columns in w.chunk."""
    for a in range(w.width):
        copy(shifted(w.x[w.used[a]], first), length, shifted(w.chunk, a * CHUNK))


@helper
def multiply(w: Workspace, length: int, count: int) -> None:
    """w.products = the pieces in w.chunk times each of the first `count` of w.steps."""
    shape = PLAIN, PLAIN, length, count, w.width
    fortran(w.gemm, (*shape, 1.0, w.chunk, CHUNK, w.steps[0], stride(w), 0.0, w.products, CHUNK))


@helper
def stride(w: Workspace) -> int:
    return (w.columns + LANES - 1) // LANES * LANES
