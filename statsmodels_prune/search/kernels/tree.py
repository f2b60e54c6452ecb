"""Branch and bound on blocks of terms.

A node allows some terms, and has disjoint blocks of them that must each keep at least one; its other
terms are the pool. None of its sub-models fits better than all of the terms together, or has fewer
parameters than its *floor*, the sum over blocks of the cheapest term.
"""

from math import inf

from statsmodels_prune.search.kernels.branching import choose_branch, measure_strengths
from statsmodels_prune.search.kernels.fitting import UNDER, refine
from statsmodels_prune.search.kernels.foreseeing import is_hopeless
from statsmodels_prune.search.kernels.inheriting import (
    begin,
    borrowed_bound,
    bound_after,
    descend,
    lend,
    rowless_bound,
    start_next_near,
)
from statsmodels_prune.search.kernels.judging import qualifies, seems_better
from statsmodels_prune.search.kernels.nodes import choose_impossible, enter, keep_one, limit_at, push, survey
from statsmodels_prune.search.kernels.passes import add_scaled
from statsmodels_prune.search.kernels.rowless import keep_needed, narrow
from statsmodels_prune.search.kernels.state import (
    DONE,
    EXPLORE,
    FOUND,
    FULL,
    PAUSED,
    ROOT,
    STUCK,
    Fit,
    Solver,
    Tree,
    tree_at,
)
from statsmodels_prune.search.kernels.tuning import LEAST_SLACK, PAIR_WORK, TERM_WORK, WARM_DEPTH
from statsmodels_prune.search.machine import helper, inlined


def run(address: int, task: int) -> int:
    """Explore the open nodes until it is time to pause, or else fit the terms of the current node."""
    tree = tree_at(address)
    solver = tree.solver
    if task != EXPLORE:
        fit = tree.fits[0 if task == ROOT else 1]
        begin(solver, fit, tree.node.state)
        refine(solver, fit, inf, tree.tolerance)
        lend(solver, fit)
        return DONE
    solver.lowest_limit = tree.limits.by_rank[max(tree.limits.max_rank, 0)]
    while tree.stack.count:
        if solver.design.work > tree.pause_at:
            return PAUSED
        status = expand(tree)
        if status != DONE:
            return status
    return DONE


@inlined
def expand(tree: Tree) -> int:
    """Take the newest open node, and branch on it until nothing is left.

    At each branch one side drops the chosen terms and becomes an open node. The other keeps one of
    them, needs no new fit, and is this loop's next turn.
    """
    solver, stack, node = tree.solver, tree.stack, tree.node
    k = stack.count = stack.count - 1
    parent, bound, share, vouched = stack.level[k], stack.bound[k], stack.share[k], stack.vouched
    stack.vouched = False
    solver.design.work += TERM_WORK * tree.terms.count
    if bound >= limit_at(tree.limits, stack.floor[k], 0.0):
        return DONE
    width = enter(tree, stack.state[k])
    limit = survey(tree)
    if bound >= limit:
        return DONE

    tree.found = max(parent, 0) + 1
    fit, fitted = tree.fits[tree.found], parent >= 0 or worth_fitting(tree, width)
    level = tree.found if fitted else -1
    narrowed = parent >= 0 and is_exact(tree.fits[parent]) and not (tree.approximate and tree.limits.tested)
    if narrowed:
        narrowed = narrow(tree, tree.fits[parent], fit)
    elif parent >= 0:
        descend(solver, tree.fits[parent], fit, node.state)
    elif fitted:
        begin(solver, fit, node.state)
        if tree.approximate:
            approximate(solver, fit)
    fit.bound = max(fit.bound, bound) if fitted else bound
    due = fitted and not (rowless_bound(solver, fit, limit) or borrowed_bound(solver, fit, limit))
    guided = False
    if due and tree.approximate:
        return DONE

    while fit.bound < limit:
        # With no room for two sides, or now that a fit would help, the node goes back as it is.
        if stack.count + 1 == stack.capacity or (not fitted and worth_fitting(tree, width)):
            push(tree, 0, level, fit.bound, share)
            break
        if node.undecided == 0:
            if tree.approximate:
                return FOUND if fitted and seems_better(tree, fit, limit) else DONE
            if narrowed:  # open nodes may still start from that fit, so the whole one takes the next level
                fit, bound, tree.found = fit[1], fit.bound, level + 1
                begin(solver, fit, node.state)
                fit.bound = bound
            fit.settled &= fitted  # a sub-model too wide to fit here is left to the caller
            return FOUND if not fitted or qualifies(tree, fit) else DONE
        if due or (fitted and fit.value >= limit and not fit.settled):
            refine(solver, fit, limit, tree.tolerance)
            if fit.bound < limit or stack.count > k:  # some node will start from this fit
                lend(solver, fit)
            if parent < 0 and solver.concave and fit.value > limit - WARM_DEPTH:
                start_next_near(solver, fit)
            if fit.stuck and not vouched:
                push(tree, 0, level, fit.bound, share)
                return STUCK
            if fit.bound >= limit:
                break
            if fit.stuck:
                fit.value = fit.bound
            due = guided = False
        count = choose_impossible(tree, fit.bound)
        if count > 0:
            open_side(tree, fit, count, level, fit.bound, share, limit)
        if count != 0:
            break
        if not guided:
            measure_strengths(tree, fit, fitted)
        foresees, guided = fitted and fit.reach < inf and fit.aliases == 0, True
        if not (foresees and keep_needed(tree, fit, limit)):
            count = choose_branch(tree, fit, fitted, max(limit - fit.value, LEAST_SLACK))
            bound = bound_after(solver, fit, max(tree.guide.cost, 0.0)) if foresees else fit.bound
            if bound < limit and open_side(tree, fit, count, level, bound, share / 2, limit):
                share /= 2
            keep_one(node, count)
        solver.design.work += (TERM_WORK + PAIR_WORK * node.undecided) * node.undecided
        limit = survey(tree)
    return FULL if stack.count == stack.capacity else DONE


@helper
def open_side(tree: Tree, fit: Fit, count: int, level: int, bound: float, share: float, limit: float) -> bool:
    """Open the node without the chosen terms, unless that is hopeless. Returns whether it did."""
    stack = tree.stack
    push(tree, count, level, bound, share)
    hopeless = level >= 0 and is_hopeless(tree, fit, stack.state[stack.count - 1], limit)
    stack.count -= hopeless
    return not hopeless


@inlined
def approximate(solver: Solver, fit: Fit) -> None:
    """Treat the quadratic model at a fit's start as if it were the deviance."""
    refine(solver, fit, inf, UNDER)
    lend(solver, fit)
    if not solver.corrects:
        add_scaled(fit.beta, 1.0, solver.direction, fit.width, fit.beta)
    fit.reach, fit.bound = 0.0, -inf


@inlined
def is_exact(fit: Fit) -> bool:
    """Whether a fit's inverse gives the deviance of each smaller model exactly."""
    return fit.reach == 0 and fit.aliases == 0 and not fit.stale


@helper
def worth_fitting(tree: Tree, width: int) -> bool:
    """Whether a node with no fitted ancestor is narrow enough for a fit to say anything."""
    is_small = tree.scouting > 0 or tree.node.pooled == 0 or width <= tree.telling_width
    return width <= tree.widest and (is_small or not tree.wide)
