"""Prune the dropping side of a branch before it is opened, from the rows that the node's origin kept.

Most such sides pass their limit by far. The scores need then go only part of the way towards those of
the smaller model, and a short move is seldom clipped.
"""

from math import inf, sqrt

from statsmodels_prune.search.kernels import tuning
from statsmodels_prune.search.kernels.inheriting import borrowed_value
from statsmodels_prune.search.kernels.passes import add_scaled, copy, mix
from statsmodels_prune.search.kernels.proving import error_term_without
from statsmodels_prune.search.kernels.state import FIXED, OUT, Fit, Tree
from statsmodels_prune.search.kernels.tolerances import NULL_NOISE, TINY
from statsmodels_prune.search.machine import Ints, helper


@helper
def is_hopeless(tree: Tree, fit: Fit, state: Ints, limit: float) -> bool:
    """Whether the fit's terms, less those that are out of `state`, are proved to miss the limit."""
    solver, guide, width = tree.solver, tree.guide, fit.width
    if not solver.lends or fit.stale or (fit.aliases and fit.murky) or fit.reach < inf:
        return False
    step, leaving, count, cost = solver.gradient, guide.positions, 0, 0.0
    copy(solver.design.zero, width, step)
    for q in range(width):
        term = solver.design.term[fit.params[q]]
        if FIXED < term < tree.terms.count and state[term] == OUT:  # `state` has no place for the kept terms
            for k in range(fit.aliases):
                if abs(fit.null[k][q]) > NULL_NOISE:  # other columns can stand in for it
                    return False
            for k in range(count):
                guide.factors[k] = -guide.swept[k][q]
            row = guide.swept[count]
            mix(guide.swept, guide.factors, count, width, fit.inverse[q], row)
            scale = 1 / sqrt(max(row[q], TINY))
            z = (fit.beta[q] + step[q]) * scale
            add_scaled(solver.design.zero, scale, row, width, row)
            add_scaled(step, -z, row, width, step)
            leaving[count], count, cost = q, count + 1, cost + z * z
    needed = tuning.AIM_FACTOR * (limit - fit.origin - fit.travelled) + tuning.AIM_MARGIN
    if not needed < cost:
        return False
    add_scaled(fit.beta, 1 - sqrt(1 - max(needed, 0.0) / cost), step, width, step)
    bound = borrowed_value(solver, fit, step)
    if bound < limit:
        return False
    bound -= error_term_without(solver, fit, leaving, count)
    solver.fitted += bound >= limit
    return bound >= limit
