"""Give a node a model of its own: a quadratic that touches at its estimates, with ranges for its swings."""

from math import inf, sqrt

from statsmodels_prune.search.kernels.passes import add_scaled, copy
from statsmodels_prune.search.machine import FloatRows, Ints, call, helper
from statsmodels_prune.search.separable import tuning
from statsmodels_prune.search.separable.algebra import form_gram, inner, predict
from statsmodels_prune.search.separable.nulls import balance, choose_basis
from statsmodels_prune.search.separable.relaxation import profile, relax, take_estimates
from statsmodels_prune.search.separable.rows import ROW_ROUNDING
from statsmodels_prune.search.separable.state import PLAIN, Model, OpenNode, Workspace

# The error of a predictor relative to its terms, which includes that of preparing the columns.
PREDICTOR_ROUNDING = 1e-12


@helper
def renew(w: Workspace, node: OpenNode, source: Model, model: Model, stay: bool) -> bool:
    """Fill `model` for the node's latest swings. Returns False if the arithmetic is in doubt.

    With `stay`, it keeps the node's estimates and the swings, and the two models are one.
    """
    w.model, model.undecided, gap = model, w.undecided, abs(w.gap)
    if not stay:
        widen_swings(w, source)
        for column in range(w.columns):
            copy(source.hessian[column], w.columns, model.hessian[column])
        step(w, node, source)
    changes = choose_basis(w, node, source, model)
    if changes < 0:
        return False
    stale, best, steps = stay or changes > 0, inf, 0
    while True:
        predict(w, node.beta)
        unbalanced = balance(w, model) if w.separated else 0.0
        model.reached, steps = for_segments(w, w.evaluate) - unbalanced, steps + 1
        relaxed = model.reached + relaxed_prices(w, node)
        if not relaxed <= best:
            if steps == 1 or steps > 2 * tuning.MAX_STEPS:
                return False
            for column in range(w.columns):
                node.beta[column] = 0.3 * node.beta[column] + 0.7 * model.point[column]
            stale = True
            continue
        best = relaxed + 1e-6
        copy(node.beta, w.columns, model.point)
        copy(w.zero, w.columns, model.score)
        for a in range(w.width):
            model.score[w.used[a]] = inner(w.x[w.used[a]], w.slope, w.pieces)
        w.work += w.pieces * w.width
        for j in range(w.separated):  # lost pieces follow the null vectors, and resist no step
            w.weight[w.separated_pieces[j]] *= 1 - model.lost[j]
        if stale:
            form_gram(w, w.weight, model.hessian)
        if stay or steps >= tuning.MAX_STEPS or not step(w, node, model):
            break
        if shortfall(w, node, source, model) < tuning.NEAR_ENOUGH * gap + tuning.CLOSE:
            break
        stale = steps >= 2
    for_segments(w, w.flatten)
    form_gram(w, w.least_weight, model.flat)
    allow_for_rounding(w, model)
    return abs(model.value) < inf


@helper
def step(w: Workspace, node: OpenNode, model: Model) -> bool:
    """Move the node's estimates to the relaxation's minimum by the deviance's own curvature."""
    if not profile(w, node, model, model.hessian):
        return False
    relax(w, node.price)
    take_estimates(w, node)
    return True


@helper
def shortfall(w: Workspace, node: OpenNode, source: Model, model: Model) -> float:
    """About what the bound loses because the model does not touch at the node's estimates."""
    distance, by_column = travelled(w, node, model, model.hessian), 0.0
    for a in range(w.width):
        column = w.used[a]
        pull, curvature = inner(model.hessian[column], w.step, w.columns), model.hessian[column][column]
        by_column += pull * pull / max(source.flat[column][column], tuning.FLATTEST * curvature)
    return max(distance / source.flatness, by_column) - distance


@helper
def for_segments(w: Workspace, callbacks: Ints) -> float:
    result = 0.0
    for k in range(w.segments):
        w.first, w.last = w.edges[k], w.edges[k + 1]
        result += call(callbacks[k], w)
    w.work += 40 * w.pieces
    return result


@helper
def travelled(w: Workspace, node: OpenNode, model: Model, matrix: FloatRows) -> float:
    """The squared distance from the model's point to the node's estimates, by this curvature."""
    add_scaled(node.beta, -1.0, model.point, w.columns, w.step)
    result = 0.0
    for column in range(w.columns):
        result += w.step[column] * inner(matrix[column], w.step, w.columns)
    return result


@helper
def relaxed_prices(w: Workspace, node: OpenNode) -> float:
    result = 0.0
    for k in range(w.undecided):
        full, squares = node.price * w.cost[w.listed[k]], 0.0
        for column in range(w.columns):
            if w.term[column] == w.listed[k] and w.model.role[column] == PLAIN:
                squares += node.diagonal[column] * node.beta[column] * node.beta[column]
        result += 2 * sqrt(full * squares) - squares if squares < full else full
    return result


@helper
def widen_swings(w: Workspace, source: Model) -> None:
    """Leave room for the next model's swings. One that left a range made for this node may grow again."""
    eta, down, up, low, high = w.eta, w.down, w.up, source.low, source.high
    again = tuning.STRAY_LEEWAY * (source.undecided == w.undecided)
    for i in range(w.pieces):
        span, strays = down[i] + up[i], (eta[i] - down[i] < low[i]) | (eta[i] + up[i] > high[i])
        growth = again * strays * min(1 + span / tuning.LONG_SWING, tuning.MOST_GROWTH)
        leeway = span * (tuning.SWING_LEEWAY + growth) + tuning.LEEWAY
        down[i], up[i] = max(down[i], 0.0) + leeway, max(up[i], 0.0) + leeway


@helper
def allow_for_rounding(w: Workspace, model: Model) -> None:
    """Lower the model by all that rounding can have added to it, here or in eliminating its columns.

    An error e in a score adds at most 2 e t to the model at a distance t, and that is at most
    r t^2 + e^2 / r. The first part comes out of the curvature's reserve and the second out of the value.
    """
    slopes = weights = flatness = 0.0
    for i in range(w.pieces):
        slopes, weights = slopes + abs(w.slope[i]), weights + w.least_weight[i]
    error, reach = w.rounding * abs(model.reached) + ROW_ROUNDING * w.magnitude, w.largest_offset
    model.noise = w.rounding * slopes + 1e-15 * w.magnitude
    for a in range(w.width):
        column = w.used[a]
        curvature = model.flat[column][column]
        off = w.peak[column] * model.noise
        error += 4 * off * off / (w.reserve * curvature)
        reach += w.peak[column] * abs(model.point[column])
        flatness += curvature / model.hessian[column][column]
        model.flat[column][column] = (1 - w.reserve) * curvature
    off = PREDICTOR_ROUNDING * reach
    model.value = model.reached - error - 2 * off * slopes - 4 * off * off * weights / w.reserve
    model.flatness = min(flatness / w.width, 1.0)
