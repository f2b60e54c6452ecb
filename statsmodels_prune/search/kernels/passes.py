"""Products with the design, where a search spends most of its time."""

from statsmodels_prune.search.kernels.state import Design, Fit
from statsmodels_prune.search.kernels.tuning import CHUNK, ROW_WORK, STREAMS
from statsmodels_prune.search.machine import (
    HALF,
    LANES,
    FloatRows,
    Floats,
    helper,
    inlined,
    load,
    load_half,
    magnitude,
    shifted,
    spread,
    spread_half,
    store,
    total,
)


@helper
def mix(vectors: FloatRows, factors: Floats, count: int, length: int, base: Floats, out: Floats) -> None:
    """out = base + sum(factors[k] * vectors[k])."""
    i = 0
    while i + 2 * LANES < length:
        a, b, c = load(base, i), load(base, i + LANES), load(base, i + 2 * LANES)
        for k in range(count):
            vector, factor = vectors[k], spread(factors[k])
            a += factor * load(vector, i)
            b += factor * load(vector, i + LANES)
            c += factor * load(vector, i + 2 * LANES)
        store(out, i, a)
        store(out, i + LANES, b)
        store(out, i + 2 * LANES, c)
        i += 3 * LANES
    while i < length:
        a, b = load(base, i), spread(0.0)
        for k in range(count):
            a, b = b, a + spread(factors[k]) * load(vectors[k], i)
        store(out, i, a + b)
        i += LANES


@helper
def arrange(design: Design, fit: Fit) -> None:
    """List the fit's columns by channel. The passes below work on the fit arranged last."""
    count, design.width, design.has_far = 0, fit.width, False
    for channel in range(design.rows.channels):
        for a in range(fit.width):
            param = fit.params[a]
            if design.channel[param] == channel:
                design.streams[count], design.positions[count] = design.column[param], a
                design.has_far |= design.is_far[param]
                count += 1
        design.edges[channel + 1] = count
    for extra in range(3):  # the passes read four columns at a time
        design.streams[count + extra] = design.zero


@helper
def combine(design: Design, coefficients: Floats, base: Floats, out: Floats) -> None:
    """out = base + X coefficients."""
    n, factors = design.rows.count, design.factors
    group = STREAMS if n > CHUNK else design.parameters
    for k in range(design.width):
        factors[k] = coefficients[design.positions[k]]
    for channel in range(design.rows.channels):
        source, target = shifted(base, channel * n), shifted(out, channel * n)
        first, last = design.edges[channel], design.edges[channel + 1]
        while True:  # backwards, to start with what `project` left in the cache
            k = max(last - group, first)
            mix(shifted(design.streams, k), shifted(factors, k), last - k, n, source, target)
            source, last = target, k
            if k == first:
                break
    design.work += n * (design.width + ROW_WORK)


@helper
def project(design: Design, values: Floats, out: Floats) -> None:
    """out = X' values."""
    n, sums = design.rows.count, design.factors
    for channel in range(design.rows.channels):
        vector, k = shifted(values, channel * n), design.edges[channel]
        while k < design.edges[channel + 1]:
            x0, x1, x2, x3 = (
                design.streams[k],
                design.streams[k + 1],
                design.streams[k + 2],
                design.streams[k + 3],
            )
            s0 = s1 = s2 = s3 = spread(0.0)
            i = 0
            while i < n:
                v = load(vector, i)
                s0 += v * load(x0, i)
                s1 += v * load(x1, i)
                s2 += v * load(x2, i)
                s3 += v * load(x3, i)
                i += LANES
            sums[k], sums[k + 1], sums[k + 2], sums[k + 3] = total(s0), total(s1), total(s2), total(s3)
            k += 4
    for k in range(design.width):
        out[design.positions[k]] = sums[k]
    design.work += n * (design.width + ROW_WORK)


@inlined
def form_gram(design: Design) -> None:
    """design.gram = X' weights X."""
    n, width, sums = design.rows.count, design.width, design.sums
    for a in range(width + 1):
        copy(design.zero, width + 3, sums[a])
    for first in range(0, n, CHUNK):
        pair = design.weights
        for channel in range(design.rows.channels):
            for other in range(channel + 1):
                a, a_end = design.edges[channel], design.edges[channel + 1]
                while a < a_end:
                    b_end = min(design.edges[other + 1], a + 2)
                    second = sums[a + 1] if a + 1 < a_end else sums[width]
                    add_strip(
                        design,
                        pair,
                        a,
                        design.edges[other],
                        b_end,
                        first,
                        min(first + CHUNK, n),
                        sums[a],
                        second,
                    )
                    a += 2
                pair = shifted(pair, n)
    gram, positions = design.gram, design.positions
    for a in range(width):
        for b in range(a + 1):
            gram[positions[a]][positions[b]] = gram[positions[b]][positions[a]] = sums[a][b]
    design.work += n * width * width // 4


@helper
def add_strip(
    design: Design,
    weights: Floats,
    a: int,
    b: int,
    b_end: int,
    first: int,
    last: int,
    upper: Floats,
    lower: Floats,
) -> None:
    """Add the products of columns a and a + 1 with columns b:b_end, on rows first:last."""
    left, right, tile = design.strip, shifted(design.strip, CHUNK), design.factors
    one, two, i = design.streams[a], design.streams[a + 1], first
    while i < last:
        store(left, i - first, load(weights, i) * load(one, i))
        store(right, i - first, load(weights, i) * load(two, i))
        i += LANES
    left, right = shifted(left, -first), shifted(right, -first)
    while b < b_end:
        x0, x1, x2, x3 = (
            design.streams[b],
            design.streams[b + 1],
            design.streams[b + 2],
            design.streams[b + 3],
        )
        s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = spread_half(0.0)
        i = first
        while i < last:
            u, v = load_half(left, i), load_half(right, i)
            c0, c1, c2, c3 = load_half(x0, i), load_half(x1, i), load_half(x2, i), load_half(x3, i)
            s0, s1, s2, s3 = s0 + u * c0, s1 + u * c1, s2 + u * c2, s3 + u * c3
            t0, t1, t2, t3 = t0 + v * c0, t1 + v * c1, t2 + v * c2, t3 + v * c3
            i += HALF
        tile[0], tile[1], tile[2], tile[3] = total(s0), total(s1), total(s2), total(s3)
        tile[4], tile[5], tile[6], tile[7] = total(t0), total(t1), total(t2), total(t3)
        for k in range(min(4, b_end - b)):
            upper[b + k] += tile[k]
            lower[b + k] += tile[4 + k]
        b += 4


@helper
def add_scaled(source: Floats, factor: float, vector: Floats, length: int, out: Floats) -> None:
    """out = source + factor * vector."""
    scale, i = spread(factor), 0
    while i < length:
        store(out, i, load(source, i) + scale * load(vector, i))
        i += LANES


@helper
def copy(source: Floats, length: int, out: Floats) -> None:
    i = 0
    while i < length:
        store(out, i, load(source, i))
        i += LANES


@inlined
def long_dot(one: Floats, other: Floats, length: int) -> float:
    """`dot`, for a length that is a multiple of LANES."""
    sums, i = spread(0.0), 0
    while i < length:
        sums += load(one, i) * load(other, i)
        i += LANES
    return total(sums)


@inlined
def absolute_sum(values: Floats, length: int) -> float:
    sums, i = spread(0.0), 0
    while i < length:
        sums += magnitude(load(values, i))
        i += LANES
    return total(sums)


@helper
def dot(one: Floats, other: Floats, length: int) -> float:
    result = 0.0
    for i in range(length):
        result += one[i] * other[i]
    return result
