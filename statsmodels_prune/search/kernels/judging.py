"""Decide whether a node's single sub-model may enter the top list.

With a concave likelihood, only proof says no. Whatever stays in doubt passes with `settled` cleared,
and the caller then judges it by careful fits.
"""

from math import inf

from statsmodels_prune.search.kernels.branching import measure_strengths
from statsmodels_prune.search.kernels.fitting import EXACTLY, UNDER, refine
from statsmodels_prune.search.kernels.inheriting import descend, lend
from statsmodels_prune.search.kernels.nodes import limit_at
from statsmodels_prune.search.kernels.state import FIXED, OUT, Fit, Tree
from statsmodels_prune.search.kernels.tuning import FINE_TOLERANCE
from statsmodels_prune.search.machine import helper, inlined


@helper
def qualifies(tree: Tree, fit: Fit) -> bool:
    """Whether the fit is under its limit, and each removable term adds rank and passes its test."""
    if fit.bound < own_limit(tree, fit) and not fit.settled:
        refine(tree.solver, fit, own_limit(tree, fit), EXACTLY)
        lend(tree.solver, fit)  # open nodes may still start from this fit
    if (fit.value if fit.settled else fit.bound) >= own_limit(tree, fit):  # the rank is known by now
        return False
    if fit.aliases and fit.murky:
        fit.settled = False
        return True

    measure_strengths(tree, fit, True)
    while True:
        term = weakest_removable(tree)
        if term < 0:
            return True
        if fails(tree, fit, term):
            return False


@inlined
def seems_better(tree: Tree, fit: Fit, limit: float) -> bool:
    """`qualifies`, by the quadratic model and Wald statistics. What it passes sets the limits from now on."""
    terms, strength = tree.terms, tree.guide.strength
    measure_strengths(tree, fit, True)
    for term in range(terms.count if tree.limits.tested else 0):
        if (
            is_removable(tree, term)
            and strength[term] < terms.effect[term] * tree.limits.critical[terms.price[term]]
        ):
            return False
    tree.limits.lowered += limit - fit.bound + FINE_TOLERANCE
    return True


@helper
def is_removable(tree: Tree, term: int) -> bool:
    state, above = tree.node.state, tree.terms.interactions[term]
    removable = state[term] != OUT
    for j in range(above[0]):
        removable &= state[above[j + 1]] == OUT
    return removable


@helper
def own_limit(tree: Tree, fit: Fit) -> float:
    """The limit of the node's single sub-model. Its rank may be above the floor, once it is known."""
    rank, charge = tree.node.floor, tree.node.charge
    if fit.aliases >= 0:
        rank = max(rank, rank_of(tree, fit))
    if fit.aliases == 0:
        charge = tree.terms.kept_charge
        for a in range(fit.width):
            term = tree.solver.design.term[fit.params[a]]
            charge += 0.0 if term == FIXED else tree.terms.effect[term]  # 0 for the kept terms
    return limit_at(tree.limits, rank, charge)


@helper
def rank_of(tree: Tree, fit: Fit) -> int:
    return fit.width - fit.aliases - tree.terms.fixed_parameters


@inlined
def fails(tree: Tree, fit: Fit, term: int) -> bool:
    """Whether the sub-model does as well without the term, which `node.trial` lacks."""
    solver, tested, without = tree.solver, tree.limits.tested, fit[1]
    if not tested and fit.aliases == 0:
        return tree.terms.breadth[term] == 0
    descend(solver, fit, without, tree.node.trial)
    if without.aliases < 0:  # sweeps could not tell the rank
        refine(solver, without, inf, UNDER)
    df = rank_of(tree, fit) - rank_of(tree, without)
    if df <= 0:
        return True
    if not tested or (solver.concave and not fit.settled):
        return False

    needed = test_threshold(tree, fit, term, df)
    refine(solver, without, needed, UNDER)
    if without.bound >= needed:
        return False
    if (without.value if without.settled else without.reached) < needed:  # separation settles short of 0
        return True
    fit.settled &= without.settled
    return False


@inlined
def test_threshold(tree: Tree, fit: Fit, term: int, df: int) -> float:
    """The deviance that the sub-model must reach without a term, for that term to stay."""
    limits = tree.limits
    rise = limits.critical[df]
    if limits.growth_width:
        rise += fit.value * limits.growth[rank_of(tree, fit) * limits.growth_width + df]
    return fit.value + tree.terms.effect[term] * rise


@inlined
def weakest_removable(tree: Tree) -> int:
    """The weakest term not yet tried that is inside no other, or -1. Leaves it out of `node.trial`."""
    state, trial, strength, weakest = tree.node.state, tree.node.trial, tree.guide.strength, -1
    for term in range(tree.terms.count):
        trial[term] = state[term]
        if (
            strength[term] >= 0
            and is_removable(tree, term)
            and (weakest < 0 or strength[term] < strength[weakest])
        ):
            weakest = term
    if weakest >= 0:
        strength[weakest], trial[weakest] = -1.0, OUT
    return weakest
