"""The bookkeeping of nodes: their floors and limits, and the two sides of a branch."""

from math import inf

from statsmodels_prune.search.kernels.state import OUT, POOL, Limits, Node, Tree
from statsmodels_prune.search.machine import Ints, helper, inlined


@helper
def limit_at(limits: Limits, rank: int, charge: float) -> float:
    """The deviance to get under, for any sub-model of at least this rank and charge."""
    if rank > limits.max_rank:
        return -inf
    tick = min(int(charge * limits.ticks_per_charge), limits.last_tick)
    return max(limits.by_rank[rank], limits.by_tick[tick]) - limits.lowered


@inlined
def enter(tree: Tree, source: Ints) -> int:
    """Make an open node's state the current one. Returns its number of parameters."""
    node, terms = tree.node, tree.terms
    width, allowed = terms.fixed_parameters + terms.kept_price, 0
    for term in range(terms.count):
        node.state[term], node.loose[allowed] = source[term], term
        allowed += source[term] != OUT
        width += terms.breadth[term] if source[term] != OUT else 0
    node.undecided, node.sure_terms = allowed, 0
    node.sure_price, node.sure_charge = terms.kept_price, terms.kept_charge
    return width


@helper
def survey(tree: Tree) -> float:
    """Count the node's blocks and list its undecided terms. Returns its limit."""
    node, terms = tree.node, tree.terms
    state, members, loose = node.state, node.members, node.loose
    least_price, least_charge = node.least_price, node.least_charge
    for k in range(node.undecided):
        members[state[loose[k]] if state[loose[k]] >= 0 else terms.count] = 0

    floor, total, blocks, pooled = node.sure_price, node.sure_charge, node.sure_terms, 0
    for k in range(node.undecided):
        term = loose[k]
        label, price, charge = state[term], terms.price[term], terms.charge[term]
        if label == POOL:
            pooled += 1
            continue
        if members[label] == 0:
            blocks += 1
        else:
            floor, total = floor - least_price[label], total - least_charge[label]
            price, charge = min(price, least_price[label]), min(charge, least_charge[label])
        members[label], least_price[label], least_charge[label] = members[label] + 1, price, charge
        floor, total = floor + price, total + charge

    undecided, possible = 0, blocks <= tree.limits.max_terms
    for k in range(node.undecided):
        term = loose[k]
        if is_sure(node, term):
            node.sure_terms += 1
            node.sure_price += terms.price[term]
            node.sure_charge += terms.charge[term]
            possible &= not any_sure(node, terms.rivals[term])
        else:
            loose[undecided] = term
            undecided += 1
    node.floor, node.charge, node.blocks, node.pooled, node.undecided = (
        floor,
        total,
        blocks,
        pooled,
        undecided,
    )
    return limit_at(tree.limits, floor, total) if possible else -inf


@helper
def is_sure(node: Node, term: int) -> bool:
    label = node.state[term]
    return label >= 0 and node.members[label] == 1


@helper
def any_sure(node: Node, listed: Ints) -> bool:
    found = False
    for j in range(listed[0]):
        found |= is_sure(node, listed[j + 1])
    return found


@inlined
def choose_impossible(tree: Tree, bound: float) -> int:
    """Choose the undecided terms that no wanted sub-model of the node can have.

    Returns their number, or -1 if they make up a whole block, which ends the node.
    """
    node, terms, count = tree.node, tree.terms, 0
    for k in range(node.undecided):
        term = node.loose[k]
        label = node.state[term]
        floor, charge = node.floor + terms.price[term], node.charge + terms.charge[term]
        if label != POOL:
            floor, charge = floor - node.least_price[label], charge - node.least_charge[label]
        no_place = label == POOL and node.blocks == tree.limits.max_terms
        if no_place or bound >= limit_at(tree.limits, floor, charge) or any_sure(node, terms.rivals[term]):
            node.chosen[count] = term
            count += 1
    for j in range(count):
        label = node.state[node.chosen[j]]
        if label != POOL:
            node.members[label] -= 1
            if node.members[label] == 0:
                return -1
    return count


@helper
def push(tree: Tree, count: int, level: int, bound: float, share: float) -> None:
    """Open the current node without the first `count` chosen terms and their interactions."""
    node, stack = tree.node, tree.stack
    k = stack.count
    state, source = stack.state[k], node.state
    for term in range(tree.terms.count):
        state[term] = source[term]
    for j in range(count):
        above = tree.terms.interactions[node.chosen[j]]
        state[node.chosen[j]] = OUT
        for i in range(above[0]):
            state[above[i + 1]] = OUT
    stack.level[k], stack.floor[k], stack.bound[k], stack.share[k] = level, node.floor, bound, share
    stack.count = k + 1


@inlined
def keep_one(node: Node, count: int) -> None:
    """Make the chosen terms a block. If they were part of one, its other terms return to the pool."""
    former = node.state[node.chosen[0]]
    for k in range(node.undecided):
        if node.state[node.loose[k]] == former:
            node.state[node.loose[k]] = POOL
    for j in range(count):
        node.state[node.chosen[j]] = node.chosen[0]
