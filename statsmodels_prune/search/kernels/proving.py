"""The error term of a bound. docs/search.md derives it.

For any scores d that the rows can take, and any change b of the coefficients,

    deviance(beta + b) >= deviance(beta) - gap(d) - 2 b' X' d.

The *residual* X' d would be 0 in exact arithmetic. It is measured from the rows, so nothing is assumed
of the inverse that gave d, and it is charged for every b out to the horizon.
"""

from math import inf, sqrt

from statsmodels_prune.search.kernels.passes import absolute_sum, add_scaled, dot, project
from statsmodels_prune.search.kernels.state import Fit, Solver
from statsmodels_prune.search.kernels.tolerances import HORIZON, NO_PULL, ROUNDOFF, STEEPEST, TINY
from statsmodels_prune.search.machine import Floats, Ints, helper, inlined, shifted


@inlined
def error_term(solver: Solver, fit: Fit) -> float:
    """What to take off the bound from `correction.dual`, for the arranged fit.

    Sets `solver.rounding`, and leaves the residual in `solver.vector[0]`.
    """
    return error_term_without(solver, fit, fit.params, 0)


@helper
def error_term_without(solver: Solver, fit: Fit, leaving: Ints, count: int) -> float:
    """The same, for the model that lacks the fit's parameters at so many positions."""
    design, dual, width = solver.design, solver.correction.dual, fit.width
    residual, mass = solver.vector[0], solver.vector[1]
    project(design, dual, residual)
    for k in range(count):
        residual[leaving[k]] = 0.0
    total = absolute_sum(dual, solver.rows.count * solver.rows.channels) + TINY
    for a in range(width):
        mass[a] = total
    horizon, aliased = HORIZON, 0.0
    if design.has_far:  # it takes a coefficient as large as a far cell to cancel that cell
        horizon = max(HORIZON, STEEPEST * weigh_far_columns(solver, fit, mass))
    else:  # aliased columns differ too little to use, so their difference has only the near horizon
        for k in range(fit.aliases):
            null = fit.null[k]
            along = dot(null, residual, width) / dot(null, null, width)
            add_scaled(residual, -along, null, width, residual)
            aliased += STEEPEST * abs(along) * sqrt(dot(null, null, width))

    squares = 0.0
    for a in range(width):
        distance = solver.eta_unit * (STEEPEST + horizon * total / mass[a]) + abs(fit.beta[a])
        part = (abs(residual[a]) + ROUNDOFF * mass[a]) * distance
        squares += part * part
    solver.rounding = 2 * solver.eta_unit * HORIZON * ROUNDOFF * total * sqrt(width)
    return 2 * (sqrt(squares) + solver.eta_unit * aliased) if squares < inf else inf


@inlined
def weigh_far_columns(solver: Solver, fit: Fit, mass: Floats) -> float:
    """Add |d|' |x| to the mass of each far column. Returns the largest cell that has any pull."""
    design, n, farthest = solver.design, solver.rows.count, 0.0
    for a in range(fit.width):
        param = fit.params[a]
        column, dual = design.column[param], shifted(solver.correction.dual, design.channel[param] * n)
        for i in range(n if design.is_far[param] else 0):
            pull = abs(dual[i] * column[i])
            mass[a] += pull
            farthest = max(farthest, abs(column[i]) if pull > NO_PULL else 0.0)
    return farthest
