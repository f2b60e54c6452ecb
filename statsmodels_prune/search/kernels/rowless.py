"""Shortcuts for a node whose bound comes from the root's quadratic model, and needs no row.

The cost of dropping terms is then known before they are dropped. In a linear model the quadratic is the
deviance itself, so a node need not even follow the coefficients of the terms that it is sure to keep.
"""

from math import sqrt

from statsmodels_prune.search.kernels import tuning
from statsmodels_prune.search.kernels.inheriting import begin, bound_after
from statsmodels_prune.search.kernels.nodes import is_sure, keep_one
from statsmodels_prune.search.kernels.passes import add_scaled, mix
from statsmodels_prune.search.kernels.state import FIXED, OUT, POOL, Fit, Tree
from statsmodels_prune.search.machine import inlined


@inlined
def keep_needed(tree: Tree, fit: Fit, limit: float) -> bool:
    """Keep each term that the node cannot drop and stay under its limit. Returns whether there was one."""
    node, terms, strength, found = tree.node, tree.terms, tree.guide.strength, False
    needed = limit - fit.origin - fit.travelled
    for k in range(node.undecided):
        term = node.loose[k]
        if strength[term] < needed or terms.breadth[term] != 1:
            continue
        margins, ready = terms.margins[term], bound_after(tree.solver, fit, strength[term]) >= limit
        for j in range(margins[0]):
            ready &= is_sure(node, margins[j + 1])
        if ready:
            if node.state[term] != POOL:
                node.chosen[0] = term
                keep_one(node, 1)
            node.state[term], node.members[term], found = term, 1, True
    return found


@inlined
def narrow(tree: Tree, parent: Fit, fit: Fit) -> bool:
    """As `descend`, for an exact quadratic with no alias, but the fit gets only the undecided parameters.

    Returns False, with a whole fit begun anew, if the sweeps cancel too many digits.
    """
    solver, node, guide = tree.solver, tree.node, tree.guide
    places, leaving, width, count = guide.positions, guide.terms, 0, 0
    for a in range(parent.width):
        term = solver.design.term[parent.params[a]]
        if term != FIXED and term != tree.terms.count:
            places[width] = leaving[count] = a
            count += node.state[term] == OUT
            width += node.state[term] != OUT and not is_sure(node, term)
    for j in range(count):
        places[width + j] = leaving[j]
    for a in range(width + count):
        place, row = places[a], fit.inverse[a]
        fit.params[a], fit.beta[a], fit.peak[a] = parent.params[place], parent.beta[place], parent.peak[place]
        source = parent.inverse[place]
        for b in range(max(width, a + 1)):
            row[b] = source[places[b]]

    # The leaving parameters' rows become those of a Cholesky factor, last first.
    swept, factors, travelled, sound = guide.swept, guide.factors, parent.travelled, True
    for j in range(count):
        q = width + count - 1 - j
        for k in range(j):
            factors[k] = -swept[k][q]
        mix(swept, factors, j, q + 1, fit.inverse[q], swept[j])
        sound &= swept[j][q] > tuning.CANCELLATION * fit.peak[q]
        scale = 1 / sqrt(swept[j][q])
        z = fit.beta[q] * scale
        add_scaled(solver.design.zero, scale, swept[j], q, swept[j])
        add_scaled(fit.beta, -z, swept[j], q, fit.beta)
        travelled += z * z
    for a in range(width):
        for k in range(count):
            factors[k] = -swept[k][a]
        mix(swept, factors, count, width, fit.inverse[a], fit.inverse[a])
        sound &= fit.inverse[a][a] > tuning.CANCELLATION * fit.peak[a]

    fit.width, fit.stale, fit.aliases, fit.settled = width, False, 0, False
    fit.shelf, fit.shelved = fit.level, False
    fit.bound, fit.origin, fit.reach, fit.travelled = parent.bound, parent.origin, 0.0, travelled
    if not sound:
        begin(solver, fit, node.state)
    return sound
