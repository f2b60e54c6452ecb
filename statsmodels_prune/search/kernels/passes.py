"""Products with the design, where a search spends most of its time."""

from statsmodels_prune.search.kernels.state import Design, Fit
from statsmodels_prune.search.kernels.tuning import CHUNK, ROW_WORK, STREAMS
from statsmodels_prune.search.machine import (
    LANES,
    REGISTER,
    FloatRows,
    Floats,
    helper,
    inlined,
    load,
    load_register,
    magnitude,
    shifted,
    spread,
    spread_register,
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
    n, sums, streams = design.rows.count, design.factors, design.streams
    for channel in range(design.rows.channels):
        vector, k = shifted(values, channel * n), design.edges[channel]
        while k < design.edges[channel + 1]:
            x0, x1, x2, x3 = streams[k], streams[k + 1], streams[k + 2], streams[k + 3]
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = spread_register(0.0)
            i = 0
            while i < n:  # the two sets of sums take turns, so that neither waits for its last addition
                v = load_register(vector, i)
                s0, t0 = t0, s0 + v * load_register(x0, i)
                s1, t1 = t1, s1 + v * load_register(x1, i)
                s2, t2 = t2, s2 + v * load_register(x2, i)
                s3, t3 = t3, s3 + v * load_register(x3, i)
                i += REGISTER
            sums[k], sums[k + 1] = total(s0 + t0), total(s1 + t1)
            sums[k + 2], sums[k + 3] = total(s2 + t2), total(s3 + t3)
            k += 4
    for k in range(design.width):
        out[design.positions[k]] = sums[k]
    design.work += n * (design.width + ROW_WORK)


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
