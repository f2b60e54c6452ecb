"""Check a node's bound against the rows.

A piece's parabola may rise above its loss, but its tangents stay under the loss within the piece's
*range*. The bound of each sub-model rests on the model's tangent plane at one point. Those points fill a
box with one edge for each undecided term, and a piece's *swing* is how far its predictor goes in that box.
The bound is proved if no swing leaves its range.
"""

from math import sqrt

from statsmodels_prune.search.kernels.passes import add_scaled, copy
from statsmodels_prune.search.machine import (
    LANES,
    Floats,
    helper,
    inlined,
    load,
    magnitude,
    shifted,
    spread,
    store,
)
from statsmodels_prune.search.separable.algebra import gather, multiply, predict, sweep
from statsmodels_prune.search.separable.state import CHUNK, Model, OpenNode, Workspace

# Swings are lengthened by this distance, far beyond the rounding of a predictor.
FARTHER = 1e-3
# The model's inverse is not trusted if rounding can change it by more than this share.
WORST_INVERSE = 0.01


@helper
def measure_swings(w: Workspace, node: OpenNode, model: Model) -> bool:
    """Set w.down and w.up, and return whether the latest bound is proved.

    A term stays `needed` only if the bound of the sub-models without it is proved too.
    """
    count = set_edges(w)
    predict(w, node.beta)
    doubts = w.vector
    set_doubts(w, node, model, count, doubts)
    strays, first = 0, 0
    while first < w.pieces:
        length = min(CHUNK, w.pieces - first)
        gather(w, first, length)
        multiply(w, length, count)
        down, up, eta, i = shifted(w.down, first), shifted(w.up, first), shifted(w.eta, first), 0
        while i < length:
            radius = spread(FARTHER)
            for a in range(w.width):
                radius += spread(doubts[a]) * magnitude(load(w.chunk, a * CHUNK + i))
            for k in range(1, w.undecided + 1):
                radius += magnitude(load(w.products, k * CHUNK + i))
            store(down, i, radius - load(w.products, i))
            store(up, i, radius + load(w.products, i))
            i += LANES
        low, high, extra = shifted(model.low, first), shifted(model.high, first), w.undecided
        for k in range(-1, w.undecided):
            if k >= 0 and w.further[k] == 0:
                continue
            extra += k >= 0
            move, counts, out = shifted(w.products, extra * CHUNK), 1.0 * (k >= 0), 0
            for i in range(length):
                centre = eta[i] + counts * move[i]
                out += 1 - ((centre - down[i] >= low[i]) & (centre + up[i] <= high[i]))
            if k < 0:
                strays += out
            elif out:
                w.needed[k] = False
        first += length
    w.work += w.pieces * (w.width * (count + 12) // 3 + 4 * count)
    return strays == 0 and w.definite > 0


@inlined
def set_edges(w: Workspace) -> int:
    """Fill w.steps with steps of the coefficients, and return their number.

    The first leads to the box's centre. Then come half of each term's edge, and last, for each needed term,
    the further step that prices it out.
    """
    inverse, width, slope, steps = w.square, w.width, w.profiled[w.width], w.steps
    for a in range(width):
        copy(w.profiled[a], width, inverse[a])
    w.definite = True
    for a in range(w.free):
        w.definite &= sweep(inverse, width, width, a)
    count = w.undecided + 1
    copy(w.zero, width, steps[0])
    for k in range(w.undecided):
        copy(w.zero, width, steps[k + 1])
        copy(w.zero, width, steps[count])
        for a in range(w.starts[k], w.starts[k + 1]):
            full = w.diagonal[a] * w.beta[a]
            add_scaled(steps[0], (w.pull[k] * full + slope[a]) / 2, inverse[a], width, steps[0])
            add_scaled(steps[k + 1], (w.pull[k] * full - slope[a]) / 2, inverse[a], width, steps[k + 1])
            add_scaled(steps[count], w.further[k] * full, inverse[a], width, steps[count])
        count += w.further[k] != 0
    w.work += (w.free + 4) * width * (width + 16)
    return count


@inlined
def set_doubts(w: Workspace, node: OpenNode, model: Model, count: int, doubts: Floats) -> None:
    """How far each coefficient may be from the exact model's, at any of the tangent points."""
    crowding = noise = length = 0.0
    for column in range(w.columns):
        length += abs(node.beta[column] - model.point[column]) * sqrt(model.flat[column][column])
    for a in range(w.width):
        column = w.used[a]
        doubts[a], size = sqrt(abs(w.square[a][a])), sqrt(model.flat[column][column])
        crowding, noise = crowding + doubts[a] * size, noise + doubts[a] * w.peak[column] * model.noise
        for k in range(count):
            length += abs(w.steps[k][a]) * size
    w.definite &= w.reserve * crowding * crowding < WORST_INVERSE
    add_scaled(w.zero, 2 * (noise + w.reserve * crowding * length), doubts, w.width, doubts)
