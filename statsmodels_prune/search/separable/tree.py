"""Branch and bound on single terms, with a bound that charges every undecided term at once.

It fits no sub-model. A node with nothing left to decide, or whose arithmetic is in doubt, is handed to
the block tree.
"""

from math import inf, log, sqrt

from statsmodels_prune.search.kernels.passes import copy
from statsmodels_prune.search.kernels.state import OUT, POOL
from statsmodels_prune.search.machine import helper
from statsmodels_prune.search.separable import tuning
from statsmodels_prune.search.separable.relaxation import bound
from statsmodels_prune.search.separable.renewal import renew, travelled
from statsmodels_prune.search.separable.state import (
    ABSENT,
    EXPLORE,
    PLAIN,
    TIGHTEN,
    TOUCH,
    Model,
    OpenNode,
    Workspace,
    workspace_at,
)
from statsmodels_prune.search.separable.swings import measure_swings

# What became of a node.
OPEN, CLOSED, HANDED = 0, 1, 2


def run(address: int, task: int) -> int:
    """Work on the newest nodes until the budget is spent or a batch is handed over."""
    w = workspace_at(address)
    last_work, w.handed = w.work + w.budget, 0
    while w.pending and w.handed < w.batch and w.work <= last_work:
        node = w.nodes[w.pending - 1]
        fate = tighten(w, node, task)
        if task != EXPLORE:
            return fate
        if fate == OPEN:
            branch(w, node)
            continue
        if fate == HANDED:
            for term in range(w.terms):
                w.handed_state[w.handed][term] = node.state[term]
            w.handed_size[w.handed] = node.fewest
            w.handed += 1
        w.pending -= 1
    return OPEN


@helper
def tighten(w: Workspace, node: OpenNode, task: int) -> int:
    """Bound the node, decide what terms it can, and renew its model, for as long as these pay."""
    slots, renewals, former = w.slots, 0, inf
    while survey(w, node):
        model = w.models[slots[node.level]]
        if task == TOUCH:
            return OPEN if renew(w, node, model, model, True) else HANDED
        if not bound(w, node, model, tuning.ROUNDS):
            return HANDED
        if w.gap > 0 and not w.undecided:
            return HANDED
        promising = foresee(w, node) > 0 and task == EXPLORE
        due = not w.quadratic and renewals < tuning.MAX_RENEWALS
        moving = abs(former - w.gap) > tuning.STILL_MOVING * w.gap
        outdated = due and (task == TIGHTEN or (moving and worth_renewing(w, node, model)))
        if (promising or outdated) and (w.quadratic or measure_swings(w, node, model)):
            if w.gap <= 0:
                return CLOSED
            node.fewest, node.most = w.fewest, w.most
            decided = decide(w, node) if task == EXPLORE else 0
            if decided < 0:
                return CLOSED
            if decided:
                renewals = 0
                continue
            promising = False
        if not (due and (promising or outdated)):
            return OPEN if w.undecided else HANDED
        renewals, former = renewals + 1, w.gap
        copy_estimates(w, node, w.nodes[w.depth])
        if renew(w, node, model, w.models[slots[w.depth]], False):
            node.level, node.owns = node.level + 1 - node.owns, 1
            slots[node.level], slots[w.depth] = slots[w.depth], slots[node.level]
        else:
            renewals = tuning.MAX_RENEWALS
            copy_estimates(w, w.nodes[w.depth], node)
    return CLOSED


@helper
def copy_estimates(w: Workspace, source: OpenNode, target: OpenNode) -> None:
    copy(source.beta, w.columns, target.beta)
    copy(source.diagonal, w.columns, target.diagonal)
    copy(source.extent, w.columns, target.extent)
    target.price = source.price


@helper
def survey(w: Workspace, node: OpenNode) -> bool:
    """List the undecided terms and confine the size. Returns whether the node has a sub-model."""
    members, cheapest, state = w.order, w.vector, node.state
    for term in range(w.terms):
        members[term] = 0
    for term in range(w.terms):
        label = state[term]
        if label >= 0:
            cheapest[label] = min(cheapest[label], w.cost[term]) if members[label] else w.cost[term]
            members[label] += 1
    w.sure_cost = least = most = w.kept_cost
    w.undecided = rank = blocks = 0
    for term in range(w.terms):
        w.sure[term + 1] = state[term] >= 0 and members[state[term]] == 1
        if w.sure[term + 1]:
            w.sure_cost, rank = w.sure_cost + w.cost[term], rank + w.rank[term]
        elif state[term] != OUT:
            w.listed[w.undecided] = term
            w.undecided += 1
        most += w.cost[term] if state[term] != OUT else 0.0
        least, blocks = least + (cheapest[term] if members[term] else 0.0), blocks + (members[term] > 0)
    node.fewest, node.most = max(node.fewest, int(least)), min(node.most, int(most))
    return node.fewest <= node.most and rank <= w.spare_rank and blocks <= w.max_terms


@helper
def foresee(w: Workspace, node: OpenNode) -> int:
    """What the bound gains if each undecided term stays, and if it leaves. Returns how many that decides."""
    count = 0
    for k in range(w.undecided):
        term, staying, leaving = w.listed[k], 0.0, 0.0
        for j in range(w.undecided):
            staying += w.brings[term][w.listed[j]] * max(w.keep[j] - w.leave[j], 0.0)
            leaving += w.brings[w.listed[j]][term] * max(w.leave[j] - w.keep[j], 0.0)
        # In an exact quadratic, its coefficients must also cross what the diagonal left of the curvature.
        distance, variance = 0.0, 1e-300
        for a in range(w.starts[k], w.starts[k + 1] if w.quadratic else 0):
            along = w.beta[a] / w.inverse[a][a]
            distance += along * w.beta[a]
            for b in range(w.starts[k], w.starts[k + 1]):
                variance -= along * w.inverse[a][b] * w.beta[b] / w.inverse[b][b]
        leaving += 0.99 * distance * distance / variance
        left = leaving + w.surplus[k] - w.room - tuning.CLOSE
        w.needed[k], w.further[k] = w.gap > 0 and (leaving > w.room or left > 0), 0.0
        if w.needed[k] and leaving <= w.room:
            w.further[k] = 1 - sqrt(left / w.squares[k]) - w.pull[k]
        w.staying[k], w.leaving[k] = staying, leaving + w.surplus[k]
        count += w.needed[k] or is_needless(w, node, k)
    return count + (w.gap <= 0)


@helper
def is_needless(w: Workspace, node: OpenNode, k: int) -> bool:
    return w.staying[k] > w.room or w.sure_cost + w.cost[w.listed[k]] >= w.most + 1


@helper
def decide(w: Workspace, node: OpenNode) -> int:
    """Decide each term whose other choice would use up the room. Returns how many, or -1 for a clash."""
    count = 0
    for k in range(w.undecided):
        term, leaves = w.listed[k], is_needless(w, node, k)
        if leaves and not drop(w, node, term):
            return -1
        if w.needed[k] and not keep(w, node, term):
            return -1
        count += leaves or w.needed[k]
    return count


@helper
def drop(w: Workspace, node: OpenNode, term: int) -> bool:
    """Take out a term and all that need it. Returns False if that empties a block."""
    state = node.state
    for other in range(w.terms):
        if w.brings[other][term]:
            label, state[other] = state[other], OUT
            left = label < 0
            for member in range(0 if left else w.terms):
                left |= state[member] == label
            if not left:
                return False
    return True


@helper
def keep(w: Workspace, node: OpenNode, term: int) -> bool:
    """Make a term and all that it needs sure, and drop their rivals. Returns False if that cannot be."""
    state = node.state
    for other in range(w.terms):
        if w.brings[term][other]:
            label = state[other]
            if label == OUT:
                return False
            for member in range(w.terms if label >= 0 else 0):
                state[member] = POOL if state[member] == label else state[member]
            state[other] = other
    possible = True
    for other in range(w.terms):
        possible = possible and (not w.bars[term][other] or drop(w, node, other))
    return possible


@helper
def worth_renewing(w: Workspace, node: OpenNode, model: Model) -> bool:
    """Whether reading the rows would close enough of the gap. Nothing here can make a result wrong."""
    for column in range(w.columns):
        if PLAIN < model.role[column] < ABSENT and w.term[column] >= 0 and node.state[w.term[column]] == OUT:
            return True
    unpaid = 0.0
    for k in range(w.undecided):
        unpaid += node.price * w.cost[w.listed[k]] * w.paid[k] * (1 - w.paid[k])
    # It would touch nearer the estimates, and its narrower ranges would give a larger diagonal.
    closer = (travelled(w, node, model, model.hessian) - travelled(w, node, model, model.flat)) / 2
    steeper = unpaid * (1 - model.flatness) * tuning.STEEPENING * (1 - w.undecided / max(model.undecided, 1))
    worth = tuning.WORTH_OF_GAP * w.gap + tuning.WORTH_OF_COST * log(1 + w.renewal_cost)
    return min(closer + steeper, 10 * w.gap) > worth


@helper
def choose_term(w: Workspace, node: OpenNode) -> int:
    """The place of the undecided term that raises the bound most on both sides, or that cannot be charged."""
    model = w.models[w.slots[node.level]]
    pick, best, role, relief = 0, -1.0, model.role, tuning.RELIEF * node.price
    for k in range(w.undecided):
        term, staying, leaving = w.listed[k], w.staying[k], w.leaving[k]
        for j in range(w.undecided):
            full, paid = node.price * w.cost[w.listed[j]], w.paid[j]
            staying += w.brings[term][w.listed[j]] * full * (1 - paid) * (1 - paid) * (paid > 0)
            for a in range(w.starts[j], w.starts[j + 1] if w.brings[w.listed[j]][term] else 0):
                column = w.used[a]
                steeper = model.hessian[column][column] / model.flat[column][column]
                leaving += w.beta[a] * w.beta[a] * w.profiled[a][a] * steeper / 2
        room = tuning.SURE_TO_CLOSE * max(w.room, 0.0)
        merit = (min(leaving, room) + relief) * (min(staying, room) + relief)
        for column in range(w.columns):
            merit += 1e9 * (w.term[column] == term and role[column] != PLAIN)
        if merit > best:
            pick, best = k, merit
    return pick


@helper
def branch(w: Workspace, node: OpenNode) -> None:
    """Split the newest node on a term or on its size, and put the likelier half on top."""
    top = w.nodes[w.pending]
    for term in range(w.terms):
        top.state[term] = node.state[term]
    copy_estimates(w, node, top)
    top.fewest, top.most, top.level = node.fewest, node.most, node.level
    top.share = node.share = node.share / 2
    top.owns, w.pending = 0, w.pending + 1
    if w.sag > tuning.SAGGING * w.gap and w.most > w.fewest + 1:
        top.most = (w.fewest + w.most) // 2
        node.fewest = top.most + 1
        return
    pick = choose_term(w, node)
    stays, leaves = (top, node) if w.paid[pick] > 0.5 else (node, top)
    if not keep(w, stays, w.listed[pick]):
        stays.most = -1
    if not drop(w, leaves, w.listed[pick]):
        leaves.most = -1
