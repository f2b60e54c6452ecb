"""Products with the pieces' columns, and elimination on small symmetric matrices."""

from typing import Any

from statsmodels_prune.search.kernels.gram import add_products
from statsmodels_prune.search.kernels.passes import add_scaled, copy, mix
from statsmodels_prune.search.machine import (
    LANES,
    REGISTER,
    FloatRows,
    Floats,
    helper,
    inlined,
    load,
    load_register,
    shifted,
    spread,
    spread_register,
    store,
    total,
)
from statsmodels_prune.search.separable.state import CHUNK, Workspace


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
    width = w.width
    for a in range(width + 3):
        w.streams[a] = w.x[w.used[a] if a < width else 0]
    for a in range(width):
        copy(w.zero, width, w.square[a])
    add_products(w.streams, weights, w.pieces, (0, width, 0, width), w.strip, w.square)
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
    """w.products = the pieces in w.chunk times each of the first `count` of w.steps, in tiles of 3 by 4."""
    chunk, i = w.chunk, 0
    while i < length:
        k = 0
        while k < count:
            e, f, g, h = w.steps[k], w.steps[k + 1], w.steps[k + 2], w.steps[k + 3]
            r0 = r1 = r2 = r3 = s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = spread_register(0.0)
            for a in range(w.width):
                x = shifted(chunk, a * CHUNK + i)
                r, s, t = load_register(x, 0), load_register(x, REGISTER), load_register(x, 2 * REGISTER)
                c = spread_register(e[a])
                r0, s0, t0, c = r0 + r * c, s0 + s * c, t0 + t * c, spread_register(f[a])
                r1, s1, t1, c = r1 + r * c, s1 + s * c, t1 + t * c, spread_register(g[a])
                r2, s2, t2, c = r2 + r * c, s2 + s * c, t2 + t * c, spread_register(h[a])
                r3, s3, t3 = r3 + r * c, s3 + s * c, t3 + t * c
            store_three(shifted(w.products, k * CHUNK + i), r0, s0, t0)
            store_three(shifted(w.products, (k + 1) * CHUNK + i), r1, s1, t1)
            store_three(shifted(w.products, (k + 2) * CHUNK + i), r2, s2, t2)
            store_three(shifted(w.products, (k + 3) * CHUNK + i), r3, s3, t3)
            k += 4
        i += 3 * REGISTER


@inlined
def store_three(out: Floats, one: Any, two: Any, three: Any) -> None:
    store(out, 0, one)
    store(out, REGISTER, two)
    store(out, 2 * REGISTER, three)
