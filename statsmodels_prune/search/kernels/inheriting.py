"""Start a node's fit from an ancestor's, and bound it from there without fitting it."""

from math import exp, inf, sqrt

from statsmodels_prune.search.kernels import tuning
from statsmodels_prune.search.kernels.inverse import drop_parameter
from statsmodels_prune.search.kernels.passes import add_scaled, arrange, combine, copy, long_dot
from statsmodels_prune.search.kernels.proving import error_term
from statsmodels_prune.search.kernels.state import FIXED, OUT, Fit, Solver
from statsmodels_prune.search.machine import Floats, Ints, call, helper, inlined, shifted

# Under this drift, two terms of the series are nearer than the cancelling exponential, and still below.
SMALL_DRIFT = 1e-3


@helper
def begin(solver: Solver, fit: Fit, state: Ints) -> None:
    """Start a fit of the terms that `state` allows, with no ancestor."""
    design, width = solver.design, 0
    for param in range(design.parameters):
        term = design.term[param]
        if term == FIXED or state[term] != OUT:
            fit.params[width], fit.beta[width] = param, solver.guess[param]
            width += 1
    fit.width, fit.stale, fit.aliases, fit.settled, solver.eta_known = width, True, -1, False, False
    fit.value, fit.bound, fit.reach, fit.travelled = 0.0, -inf, inf, 0.0
    fit.shelf, fit.shelved = fit.level, False


@helper
def start_next_near(solver: Solver, fit: Fit) -> None:
    """Let the next fit with no ancestor begin near this one. It will have most of the same terms."""
    for param in range(solver.design.parameters):
        solver.guess[param] = solver.start[param]
    for a in range(fit.width):
        solver.guess[fit.params[a]] += tuning.WARM_SHARE * (fit.beta[a] - solver.start[fit.params[a]])


@helper
def descend(solver: Solver, parent: Fit, fit: Fit, state: Ints) -> None:
    """Start a fit of the terms that `state` allows from that of a larger model."""
    width = fit.width = parent.width
    fit.anchor, fit.stale, fit.aliases, fit.murky = parent.anchor, parent.stale, parent.aliases, parent.murky
    fit.base, fit.base_value, fit.origin = parent.base, parent.base_value, parent.origin
    fit.bound, fit.reach, fit.travelled = parent.bound, parent.reach, parent.travelled
    fit.shelf = parent.shelf + parent.shelved
    fit.settled = fit.shelved = solver.eta_known = False
    copy(parent.beta, width, fit.beta)
    copy(parent.peak, width, fit.peak)
    for k in range(fit.aliases):
        copy(parent.null[k], width, fit.null[k])
    for a in range(width):
        fit.params[a] = parent.params[a]
    inverse = parent.inverse
    for q in range(width - 1, -1, -1):
        term = solver.design.term[fit.params[q]]
        if term != FIXED and state[term] == OUT:
            drop_parameter(solver, fit, inverse, q)
            inverse = fit.inverse
    for a in range(width if fit.width == width else 0):
        copy(inverse[a], width, fit.inverse[a])


@helper
def lend(solver: Solver, fit: Fit) -> None:
    """Make the fit just refined an origin: move to its quadratic model's minimum, and keep its rows."""
    rows, n, base = solver.rows, solver.rows.count, solver.bases[fit.shelf]
    if solver.corrects:
        add_scaled(fit.beta, 1.0, solver.direction, fit.width, fit.beta)
    fit.base, fit.base_value, fit.origin = base, fit.reached, fit.reached - solver.decrement
    if solver.lends:
        fit.shelved = True
        add_scaled(rows.offset, -1.0, rows.eta, n, base)
        copy(rows.score, n, shifted(base, n))
        copy(rows.weight, n, shifted(base, 2 * n))


@helper
def bound_after(solver: Solver, fit: Fit, cost: float) -> float:
    """Bound what is left of a fit after sweeps that cost this much more, without reading a row.

    Along a step of length r in the information norm, no row's weight falls faster than
    exp(-reach r). With many rows `reach` is small, and the deviance is nearly quadratic.
    """
    if fit.stale or fit.reach == inf:
        return fit.bound
    slope = solver.root_slope
    length = max(sqrt((fit.travelled + cost) * (1 - solver.root_error)) - slope, 0.0)
    drift = fit.reach * length
    bend = 1 - drift / 3 if drift < SMALL_DRIFT else 2 * (exp(-drift) + drift - 1) / (drift * drift)
    return max(fit.bound, fit.origin + length * length * bend - 2 * slope * (length + slope))


@inlined
def rowless_bound(solver: Solver, fit: Fit, limit: float) -> bool:
    """Bound a fit by its sweeps alone. Returns whether that tells enough."""
    if fit.stale or fit.reach == inf:
        return False
    fit.value = fit.bound = bound_after(solver, fit, 0.0)
    enough = fit.bound >= limit or fit.reach * sqrt(fit.travelled) < tuning.ROWLESS_RANGE
    solver.fitted += enough
    return enough


@helper
def borrowed_bound(solver: Solver, fit: Fit, limit: float) -> bool:
    """Bound a fit from its origin's rows, with no new likelihood. Returns whether that tells enough.

    Sweeps keep `beta` at the minimum of the origin's quadratic model, so the scores that the model
    predicts there are orthogonal to the fit's columns.
    """
    if fit.stale or not (solver.lends and fit.travelled < tuning.BORROWING_RANGE * fit.base_value):
        return False
    rows, correction, n = solver.rows, solver.correction, solver.rows.count
    bound = borrowed_value(solver, fit, fit.beta)
    loss = abs(fit.origin + fit.travelled - bound)
    bearable = tuning.BORROWED_LOSS + tuning.BORROWED_SHARE * min(limit - bound, tuning.BORROWED_CAP)
    if bound >= limit or loss < bearable:
        error = error_term(solver, fit)
        fit.bound = max(fit.bound, bound - error)
        if fit.bound >= limit or error < tuning.BORROWED_LOSS:
            fit.value = fit.bound + tuning.BORROWED_GUESS * loss
            solver.fitted += 1
            return True
    add_scaled(correction.step, -1.0, fit.base, n, rows.eta)
    add_scaled(rows.eta, 1.0, rows.offset, n, rows.eta)
    solver.eta_known = True
    return False


@helper
def borrowed_value(solver: Solver, fit: Fit, beta: Floats) -> float:
    """The value of the scores that the origin's quadratic model predicts at `beta`, before the error term."""
    correction, n = solver.correction, solver.rows.count
    arrange(solver.design, fit)
    combine(solver.design, beta, fit.base, correction.step)
    correction.anchor, correction.score = fit.anchor, shifted(fit.base, n)
    correction.weight = shifted(fit.base, 2 * n)
    gap = call(solver.gap, correction)
    if not correction.clipped < tuning.HOPELESS_CLIPPING * solver.case_weight:
        return -inf
    return fit.base_value - 2 * long_dot(correction.dual, fit.base, n) - gap
