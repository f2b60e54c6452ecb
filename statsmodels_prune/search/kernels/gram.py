"""Weighted products of all pairs of columns, for both trees."""

from statsmodels_prune.search.kernels.passes import copy
from statsmodels_prune.search.kernels.state import Design
from statsmodels_prune.search.kernels.tuning import CHUNK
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
    spread_register,
    store,
    total,
)

# The scratch space of `add_products`: three weighted columns, and a tile's sums.
STRIP = 3 * CHUNK + 12


@inlined
def form_gram(design: Design) -> None:
    """design.gram = X' weights X."""
    n, width, sums, edges = design.rows.count, design.width, design.sums, design.edges
    for a in range(width):
        copy(design.zero, width, sums[a])
    pair = design.weights
    for channel in range(design.rows.channels):
        for other in range(channel + 1):
            ranges = edges[channel], edges[channel + 1], edges[other], edges[other + 1]
            add_products(design.streams, pair, n, ranges, design.strip, sums)
            pair = shifted(pair, n)
    gram, positions = design.gram, design.positions
    for a in range(width):
        for b in range(a + 1):
            gram[positions[a]][positions[b]] = gram[positions[b]][positions[a]] = sums[a][b]
    design.work += n * width * width // 4


@helper
def add_products(
    columns: FloatRows, weights: Floats, n: int, ranges: tuple[int, ...], strip: Floats, sums: FloatRows
) -> None:
    """sums[a][b] += the weighted product of columns a and b, for a and b in their ranges and b <= a.

    It works on tiles of 3 by 4, and reads up to three columns past a range.
    """
    a_start, a_end, b_start, b_end = ranges
    first, tile = 0, shifted(strip, 3 * CHUNK)
    while first < n:
        count, a = min(CHUNK, n - first), a_start
        while a < a_end:
            one, two, three, i = columns[a], columns[a + 1], columns[a + 2], 0
            while i < count:
                weight = load(weights, first + i)
                store(strip, i, weight * load(one, first + i))
                store(strip, CHUNK + i, weight * load(two, first + i))
                store(strip, 2 * CHUNK + i, weight * load(three, first + i))
                i += LANES
            b = b_start
            while b < min(b_end, a + 3):
                multiply_tile(strip, shifted(columns, b), first, count, tile)
                for j in range(min(3, a_end - a)):
                    row = sums[a + j]
                    for k in range(min(4, b_end - b)):
                        row[b + k] += tile[4 * j + k]
                b += 4
            a += 3
        first += count


@inlined
def multiply_tile(strip: Floats, columns: FloatRows, first: int, count: int, tile: Floats) -> None:
    """The products of the strip's three vectors with four columns. Twelve sums just fit the registers."""
    x0, x1 = shifted(columns[0], first), shifted(columns[1], first)
    x2, x3 = shifted(columns[2], first), shifted(columns[3], first)
    r0 = r1 = r2 = r3 = s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = spread_register(0.0)
    i = 0
    while i < count:
        u, v = load_register(strip, i), load_register(strip, CHUNK + i)
        w, c = load_register(strip, 2 * CHUNK + i), load_register(x0, i)
        r0, s0, t0, c = r0 + u * c, s0 + v * c, t0 + w * c, load_register(x1, i)
        r1, s1, t1, c = r1 + u * c, s1 + v * c, t1 + w * c, load_register(x2, i)
        r2, s2, t2, c = r2 + u * c, s2 + v * c, t2 + w * c, load_register(x3, i)
        r3, s3, t3 = r3 + u * c, s3 + v * c, t3 + w * c
        i += REGISTER
    tile[0], tile[1], tile[2], tile[3] = total(r0), total(r1), total(r2), total(r3)
    tile[4], tile[5], tile[6], tile[7] = total(s0), total(s1), total(s2), total(s3)
    tile[8], tile[9], tile[10], tile[11] = total(t0), total(t1), total(t2), total(t3)
