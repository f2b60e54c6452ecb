"""Choose the set of terms to branch on. Nothing here can make a result wrong, only slow.

The *slack* of a node is how far its deviance is below its limit. Dropping a set uses up slack by the
set's joint Wald statistic, and keeping one of it does so by the price of a parameter. A good branch
uses up much on both sides.
"""

from math import exp, inf, sqrt

from statsmodels_prune.search.kernels import tuning
from statsmodels_prune.search.kernels.nodes import is_sure, limit_at
from statsmodels_prune.search.kernels.passes import copy, mix
from statsmodels_prune.search.kernels.state import FIXED, OUT, POOL, Fit, Guide, Tree
from statsmodels_prune.search.kernels.tolerances import TINY
from statsmodels_prune.search.machine import helper, inlined

# The marks of `grow_block`.
OFFERED, TAKEN, BARRED = 0, 1, 2


@helper
def choose_branch(tree: Tree, fit: Fit, fitted: bool, slack: float) -> int:
    """Fill `node.chosen` with part of the pool or part of one block, and return its size."""
    node, guide, strongest, most = tree.node, tree.guide, -1, 0.0
    for k in range(node.undecided):
        term = node.loose[k]
        label, margins = node.state[term], tree.terms.margins[term]
        guide.mark[term] = OFFERED if label == POOL else BARRED
        for j in range(margins[0]):  # a term joins a block only once its margins are sure to stay
            if not is_sure(node, margins[j + 1]):
                guide.mark[term] = BARRED
        merit = guide.strength[term] * sqrt(sqrt(node.members[label])) if label != POOL else 0.0
        if label != POOL and (strongest < 0 or merit > most):
            strongest, most = term, merit

    count, guide.cost = 0, 0.0
    if node.pooled and fitted:
        count, total = grow_block(tree, fit, slack)
        if strongest >= 0 and guide.strength[strongest] > tuning.SPLIT_FIRST * total:
            count = 0
    elif node.pooled:
        count = next_cluster(tree)
    if count == 0:
        node.chosen[0], count = strongest, 1
        guide.cost = guide.strength[strongest] if tree.terms.breadth[strongest] == 1 else 0.0
    return count


@inlined
def next_cluster(tree: Tree) -> int:
    """With no fit to go by, take the first cluster of correlated terms that the pool still has."""
    node, cluster, count, first = tree.node, tree.guide.cluster, 0, tree.terms.count
    for k in range(node.undecided):
        term = node.loose[k]
        if tree.guide.mark[term] == OFFERED and cluster[term] <= first:
            count, first = count if cluster[term] == first else 0, cluster[term]
            node.chosen[count] = term
            count += 1
    return count


@helper
def variance(fit: Fit, a: int, b: int) -> float:
    result = fit.inverse[a][b]
    for k in range(fit.aliases):
        result += tuning.UNIDENTIFIED * fit.null[k][a] * fit.null[k][b]
    return result


@helper
def measure_strengths(tree: Tree, fit: Fit, fitted: bool) -> None:
    """Each term's Wald statistic, ignoring the correlation between its own columns."""
    design, strength = tree.solver.design, tree.guide.strength
    copy(design.zero if fitted else tree.guide.merit, tree.terms.count + 1, strength)
    for a in range(fit.width if fitted else 0):
        term = design.term[fit.params[a]]
        if term != FIXED:
            strength[term] += fit.beta[a] * fit.beta[a] / max(variance(fit, a, a), TINY)


@helper
def keeping_cost(tree: Tree, price: int, charge: float, slack: float) -> float:
    """The slack that goes with keeping a term. Under a size limit, each place is worth its share."""
    node, limits = tree.node, tree.limits
    places = max(min(limits.max_rank - node.floor, limits.max_terms - node.blocks), 0)
    fall = limit_at(limits, node.floor, node.charge) - limit_at(
        limits, node.floor + price, node.charge + charge
    )
    return min(max(fall, tuning.PLACE_WORTH * slack / (places + 1), tuning.LEAST_COST), slack)


@inlined
def grow_block(tree: Tree, fit: Fit, slack: float) -> tuple[int, float]:
    """Gather pool terms, each the dearest to drop after those before. Returns their number and joint cost."""
    node, terms, guide, size = tree.node, tree.terms, tree.guide, 0
    for a in range(fit.width):
        term = tree.solver.design.term[fit.params[a]]
        if term != FIXED and node.state[term] == POOL:
            guide.positions[size], guide.terms[size] = a, term
            guide.beta[size], guide.variance[size] = fit.beta[a], variance(fit, a, a)
            size += 1
    guide.size = size

    unit = keeping_cost(tree, 1, 1.0, slack)
    aim = tuning.BLOCK_WORTH * unit
    count, swept, total, price, cost = 0, 0, 0.0, 0, 0.0
    # If keeping one would end the node, the dropping side may as well lose the whole pool.
    while cost == slack or total < min(aim, tuning.BLOCK_OVERSHOOT * slack + 1):
        pick = dearest_term(tree, price, count == 0, slack)
        if pick < 0:
            break
        if count == 0:
            is_plain = terms.price[pick] == 1 and terms.interactions[pick][0] == 0
            if is_plain and guide.gain[pick] < tuning.STRONG_ALONE * min(aim, slack):
                pick = dearest_pair(tree, fit, pick)
            price = terms.price[pick]
            cost = keeping_cost(tree, price, terms.charge[pick], slack)
        elif (
            cost < slack
            and exp((cost - total) / unit) * (1 - exp(-guide.gain[pick] / unit)) < tuning.WORTHWHILE
        ):
            break
        node.chosen[count], guide.mark[pick] = pick, TAKEN
        count += 1
        above = terms.interactions[pick]
        for j in range(above[0]):
            guide.mark[above[j + 1]] = TAKEN
        for q in range(size):
            if guide.terms[q] != FIXED and guide.mark[guide.terms[q]] == TAKEN:
                total += sweep_pool(guide, fit, swept, q)
                swept += 1
    return count, total


@helper
def dearest_term(tree: Tree, least_price: int, first: bool, slack: float) -> int:
    """The offered term that adds most to the block, or -1. Leaves what each would add in `guide.gain`."""
    node, terms, guide, gain = tree.node, tree.terms, tree.guide, tree.guide.gain
    for k in range(node.undecided):
        gain[node.loose[k]] = 0.0
    for k in range(guide.size):
        if guide.terms[k] != FIXED:
            gain[guide.terms[k]] += guide.beta[k] * guide.beta[k] / max(guide.variance[k], TINY)
    pick, best, price, charge, cost = -1, 0.0, -1, 0.0, 0.0
    for k in range(node.undecided):
        term = node.loose[k]
        if guide.mark[term] != OFFERED or terms.price[term] < least_price:
            continue
        merit, above = gain[term], terms.interactions[term]
        for j in range(above[0]):
            merit += gain[above[j + 1]] if node.state[above[j + 1]] != OUT else 0.0
        if first:
            if terms.price[term] != price or terms.charge[term] != charge:
                price, charge = terms.price[term], terms.charge[term]
                cost = keeping_cost(tree, price, charge, slack)
            merit = cost * min(merit, slack + tuning.TIE_BREAK * merit)
        else:  # a term that is strong alone is better used to start another block
            merit = (merit - tuning.FORFEIT * guide.strength[term]) / max(terms.price[term], 1)
        if pick < 0 or merit > best:
            pick, best = term, merit
    return pick


@inlined
def dearest_pair(tree: Tree, fit: Fit, pick: int) -> int:
    """One of two terms that look weak because they stand in for each other, if such beat `pick`."""
    guide, breadth = tree.guide, tree.terms.breadth
    terms, beta, variances, gain = guide.terms, guide.beta, guide.variance, guide.gain
    best, better = tuning.PAIR_ADVANTAGE * gain[pick], pick
    for q in range(guide.size):
        if guide.mark[terms[q]] != OFFERED or breadth[terms[q]] != 1:
            continue
        for k in range(q):
            if guide.mark[terms[k]] != OFFERED or breadth[terms[k]] != 1:
                continue
            covariance = variance(fit, guide.positions[q], guide.positions[k])
            rest = beta[k] * variances[q] - covariance * beta[q]
            room = variances[q] * max(variances[k] * variances[q] - covariance * covariance, TINY)
            if rest * rest > (best - gain[terms[q]]) * room:  # most pairs need no division
                best = gain[terms[q]] + rest * rest / room
                better = terms[q] if gain[terms[q]] > gain[terms[k]] else terms[k]
    return better


@helper
def sweep_pool(guide: Guide, fit: Fit, swept: int, q: int) -> float:
    """Condition the pool's coefficients on coefficient q being 0. Returns the cost."""
    size, beta, variances, row = guide.size, guide.beta, guide.variance, guide.swept[swept]
    scale = 1 / sqrt(max(variances[q], TINY))
    z, guide.terms[q] = beta[q] * scale, FIXED
    guide.cost += z * z if variances[q] > tuning.CANCELLATION * fit.peak[guide.positions[q]] else -inf
    for k in range(size):
        row[k] = variance(fit, guide.positions[q], guide.positions[k])
    for k in range(swept):
        guide.factors[k] = -guide.swept[k][q]
    mix(guide.swept, guide.factors, swept, size, row, row)
    for k in range(size):
        row[k] *= scale
        beta[k] -= z * row[k]
        variances[k] -= row[k] * row[k]
    return z * z
