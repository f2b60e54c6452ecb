"""Fit one node just far enough to prune it, to branch on it, or to rank it."""

from math import inf

from statsmodels_prune.search.kernels import tuning
from statsmodels_prune.search.kernels.inverse import reanchor, relieve_rows
from statsmodels_prune.search.kernels.passes import add_scaled, arrange, combine, copy, dot, mix, project
from statsmodels_prune.search.kernels.proving import error_term
from statsmodels_prune.search.kernels.state import Fit, Solver, solver_at
from statsmodels_prune.search.kernels.tolerances import (
    DEVIANCE_ROUNDING,
    ROUNDOFF,
    SETTLED_ERROR,
    SETTLED_GAP,
    SETTLED_ROUNDINGS,
)
from statsmodels_prune.search.machine import call, helper, inlined

# Tolerances with a meaning of their own: converge, or stop as soon as the deviance is under the limit.
EXACTLY, UNDER = 0.0, -1.0


@helper
def refine(solver: Solver, fit: Fit, limit: float, tolerance: float) -> None:
    """Go on until the bound reaches `limit`, or the value is under it and known to within `tolerance`."""
    solver.fit, solver.limit, solver.tolerance = fit, limit, tolerance
    call(solver.refine, solver)


def find_minimum(address: int) -> float:
    """The work of `refine`: Newton's method, once or for each stage of a wall as it stiffens.

    Called by address, it is compiled once and not again inside every caller.
    """
    solver = solver_at(address)
    rows, fit, last = solver.rows, solver.fit, solver.last_softness
    solver.fitted += 1
    fit.reach, fit.travelled = inf, 0.0
    arrange(solver.design, fit)
    inherited, worst_start = fit.bound if solver.concave else -inf, solver.worst_start
    rows.softness = solver.first_softness
    while True:
        final = rows.softness <= last
        fit.bound, fit.reached, worst_start = inherited, evaluate_start(solver, fit, worst_start), inf
        # An early stage need only come as near its minimum as that is to the next stage's.
        tolerance = solver.tolerance if final else solver.precision * rows.softness / last
        finished = newton(solver, fit, solver.limit if final else inf, tolerance)
        if final:
            fit.stuck = solver.concave and not finished
            return fit.value
        rows.softness, fit.stale = max(rows.softness / tuning.STIFFENING, last), True


@inlined
def newton(solver: Solver, fit: Fit, limit: float, tolerance: float) -> bool:
    """Steps with an inverse that is renewed only when they slow down. Returns whether they sufficed.

    `age` counts the steps since the inverse was formed, `reliefs` the changes to it since the last step,
    and `idle` the steps that gained nothing.
    """
    age, reliefs, idle, former_decrement, moved = 1, 0, 0, inf, True
    inherited, is_rough = solver.rows.channels == 1, tolerance > 0 and solver.concave
    for _ in range(tuning.MAX_STEPS):
        if moved:
            project(solver.design, solver.rows.score, solver.gradient)
        if fit.stale:
            reanchor(solver, fit)
            age, former_decrement, inherited = 0, inf, False
        gap, moved = propose_step(solver, fit), False
        decrement, curvature = solver.decrement, solver.correction.curvature
        if age > 0 and inverse_is_worn(solver):
            fit.stale = True
            continue

        # So near the end, the decrement of separated rows is rounding, and would lengthen the step wrongly.
        longest = tuning.LONGEST_STEP if decrement > SETTLED_GAP else 1.0
        length = min(decrement / curvature, longest) if curvature > 0 else 1.0
        gain, value = decrement * length, fit.reached
        depth = max(solver.lowest_limit - value, 0.0) if is_rough and limit < inf else 0.0
        small = gain < tolerance + tuning.DEEP_TOLERANCE * depth * depth
        # A wall changes the weights so fast that only a new inverse tells the gain.
        near = tolerance == UNDER or (small and (age == 0 or solver.last_softness == 0))
        enough = near and value < limit
        if inherited and is_rough and gain < tuning.LAST_GAIN and tuning.WIDE_SLACK < limit - value < inf:
            fit.stale = True
            continue
        # Rows that spoil this dual point would spoil those of the descendants too.
        spoilt = enough and is_rough and gap == inf and reliefs == 0
        if spoilt and solver.relieves and relieve_rows(solver, fit, gap):
            reliefs = 1
            continue
        appraise(solver, fit, gap, gain, limit, enough and tolerance != UNDER, age == 0)
        if enough or fit.settled or fit.bound >= limit:
            return True
        if idle == tuning.MAX_IDLE_STEPS:
            break

        prunable = value - tuning.RELIEF_CAUTION * gain > limit
        if prunable and solver.relieves and reliefs < tuning.MAX_RELIEFS and relieve_rows(solver, fit, gap):
            reliefs += 1
        elif age > 0 and needs_new_inverse(solver, age, former_decrement):
            fit.stale = True
        else:
            fit.reached = take_step(solver, fit, length, gain)
            idle += value - fit.reached < SETTLED_GAP + solver.noise
            age, reliefs, former_decrement, moved = age + 1, 0, decrement, True
    fit.stale = True
    copy(solver.design.zero, fit.width, solver.direction)
    return False


@inlined
def propose_step(solver: Solver, fit: Fit) -> float:
    """Find the Newton step and the dual point that goes with it. Returns the gap, or infinity for none."""
    design, width = solver.design, fit.width
    mix(fit.inverse, solver.gradient, width, width, design.zero, solver.direction)
    solver.decrement = dot(solver.gradient, solver.direction, width)
    return follow_direction(solver, fit)


@helper
def follow_direction(solver: Solver, fit: Fit) -> float:
    design, correction = solver.design, solver.correction
    combine(design, solver.direction, design.zero, correction.step)
    correction.anchor, correction.score, correction.weight = fit.anchor, solver.rows.score, solver.rows.weight
    gap = call(solver.gap, correction)
    return gap if correction.clipped < tuning.HOPELESS_CLIPPING * solver.case_weight else inf


@inlined
def inverse_is_worn(solver: Solver) -> bool:
    """An exact inverse makes the decrement equal to the step's curvature at the anchor."""
    discrepancy = abs(solver.decrement - solver.correction.anchor_curvature)
    bearable = tuning.WORN if solver.concave else tuning.WORN_WITHOUT_PROOF
    return not discrepancy < bearable * solver.decrement + tuning.WORN_ROUNDING


@inlined
def needs_new_inverse(solver: Solver, age: int, former_decrement: float) -> bool:
    if age >= tuning.MAX_AGE or solver.last_softness > 0:
        return True
    if not solver.corrects and solver.decrement < tuning.HOME_STRETCH <= former_decrement:
        return True
    return age >= 2 and solver.decrement > tuning.SLOW_PROGRESS * former_decrement


@inlined
def appraise(
    solver: Solver, fit: Fit, gap: float, gain: float, limit: float, last: bool, fresh: bool
) -> None:
    """Set the fit's bound, value and `settled`. A proof costs a pass, so only a last step gets one."""
    value, decrement = fit.reached, solver.decrement
    converged = max(gap, decrement) < SETTLED_GAP + ROUNDOFF * value
    fit.settled = False
    if value < solver.separating or abs(value) < SETTLED_GAP:  # no deviance is negative
        fit.value, fit.bound, fit.settled = 0.0, 0.0, True
        return
    if not solver.concave:
        # This is a guess at the nearest minimum. A stale inverse serves while it still tells the curvature.
        trusted = fresh or (solver.last_softness == 0 and 2 * solver.correction.curvature > decrement)
        fit.settled = trusted and decrement < solver.precision
        near = trusted and gain < tuning.FINE_TOLERANCE and solver.last_softness == 0
        fit.bound = value if fit.settled else value - tuning.GAINS_TO_COME * gain if near else -inf
    elif converged:
        error = error_term(solver, fit)
        fit.bound = max(fit.bound, value - gap - error)
        fit.settled = error < SETTLED_ERROR + SETTLED_ROUNDINGS * solver.rounding
    elif solver.corrects and value - gap > (fit.bound if last else limit):
        prove(solver, fit, gap, limit)
    fit.value = value if fit.settled else max(value - gain, fit.bound, 0.0)


@inlined
def prove(solver: Solver, fit: Fit, gap: float, limit: float) -> None:
    """Raise the bound by the current dual point, solving again for its residual while that costs much.

    Separated rows make some variances so large that the inverse keeps only a few digits of the others.
    """
    former = inf
    while gap < inf:
        error = error_term(solver, fit)
        fit.bound = max(fit.bound, fit.reached - gap - error)
        if fit.bound >= limit or not tuning.BEARABLE_ERROR < error < tuning.POLISHED_SHARE * former:
            return
        mix(fit.inverse, solver.vector[0], fit.width, fit.width, solver.direction, solver.direction)
        gap, former = follow_direction(solver, fit), error


@helper
def evaluate_start(solver: Solver, fit: Fit, worst: float) -> float:
    """The deviance at `beta`, which goes back to the plain start if that is `worst` or more."""
    rows = solver.rows
    while True:
        if not solver.eta_known:
            combine(solver.design, fit.beta, rows.offset, rows.eta)
        value, solver.eta_known = call(solver.evaluate, rows), False
        if value < worst or worst < 0:
            return value
        for a in range(fit.width):
            fit.beta[a] = solver.start[fit.params[a]]
        fit.stale, worst = True, -1.0


@helper
def take_step(solver: Solver, fit: Fit, length: float, gain: float) -> float:
    """Move along the direction: less if the deviance rises, more on a separated tail. Returns it."""
    rows, value, noise = solver.rows, fit.reached, solver.noise + DEVIANCE_ROUNDING * fit.reached
    origin, size, adjusted = solver.former_eta, rows.count * rows.channels, False
    copy(rows.eta, size, origin)
    while True:
        add_scaled(origin, length, solver.correction.step, size, rows.eta)
        reached = call(solver.evaluate, rows)
        if not reached <= value + noise and length > 0:
            length = tuning.BACKTRACK * length if length > tuning.SHORTEST_STEP else 0.0
        elif (
            not adjusted and gain < tuning.TAIL_GAIN and value - reached > tuning.TAIL_SURPRISE * gain + noise
        ):
            length *= tuning.TAIL_STRETCH
        else:
            break
        adjusted = True
    add_scaled(fit.beta, length, solver.direction, fit.width, fit.beta)
    return reached
