"""The bound of one node from its model, which reads no row.

With A the model's curvature, d > 0 a diagonal with A - diag(d) positive definite, and h the half slope
at any point x, no sub-model's deviance is under the model's value at x, plus -h^2 / d for each column
that it has and d x^2 - 2 h x for each that it lacks, provided that `swings` passes it. Only `invert`,
`temper` and `weigh` carry that proof. The rest chooses x and d, and can only make it weak.
"""

from math import inf, sqrt

from statsmodels_prune.search.kernels.passes import add_scaled, copy
from statsmodels_prune.search.machine import FloatRows, helper
from statsmodels_prune.search.separable import tuning
from statsmodels_prune.search.separable.algebra import inner, sweep
from statsmodels_prune.search.separable.state import LOOSE, PLAIN, Model, OpenNode, Workspace

# A gap this wide comes from estimates so wild that their squares could overflow.
WIDEST_GAP = 1e9


@helper
def bound(w: Workspace, node: OpenNode, model: Model, most_rounds: int) -> bool:
    """Set w.gap and the sizes that it leaves. Returns False if the arithmetic is in doubt."""
    w.bounded += 1
    if not profile(w, node, model, model.flat):
        return False
    former, rounds = inf, 0
    while True:
        retreat = tuning.RETREAT
        while not invert(w):
            if retreat < tuning.THINNEST:
                return False
            for a in range(w.free):
                w.diagonal[a] *= retreat
            retreat *= tuning.RETREAT
        relax(w, node.price)
        temper(w, node)
        weigh(w, node)
        rounds += 1
        if not w.gap > 0 or rounds == most_rounds or former - w.gap < tuning.STALLED * w.gap:
            break
        former = w.gap
        grow_diagonal(w, node.price)
    take_estimates(w, node)
    return w.gap < WIDEST_GAP


@helper
def profile(w: Workspace, node: OpenNode, model: Model, matrix: FloatRows) -> bool:
    """Fill w.profiled with the model at the node's estimates, each column that is not free at its best."""
    count, step, slope = 0, w.step, w.vector
    for k in range(w.undecided):
        w.starts[k] = count
        for column in range(w.columns):
            w.used[count] = column
            count += w.term[column] == w.listed[k] and model.role[column] == PLAIN
    w.free = w.starts[w.undecided] = count
    for column in range(w.columns):
        w.used[count], role = column, model.role[column]
        count += role == LOOSE or (role == PLAIN and w.sure[w.term[column] + 1] > 0)
        step[column] = 0.0 - model.point[column]
    width = w.width = count
    for a in range(width):
        step[w.used[a]] += node.beta[w.used[a]]

    w.height = model.value
    for column in range(w.columns):
        slope[column] = inner(matrix[column], step, w.columns) - model.score[column]
        doubt = w.reserve * matrix[column][column] * step[column]
        w.height += step[column] * (slope[column] - model.score[column] - doubt)
    for a in range(width + 1):
        source, target = matrix[w.used[a]] if a < width else slope, w.profiled[a]
        copy(w.zero, width, target)
        for b in range(width):
            target[b] = source[w.used[b]]
    for a in range(width):
        column = w.used[a]
        w.beta[a], w.extent[a] = node.beta[column], node.extent[column]
        w.diagonal[a] = max(node.diagonal[column], tuning.THINNEST * matrix[column][column])
    for a in range(w.free, width):
        w.height -= w.profiled[width][a] * w.profiled[width][a] / w.profiled[a][a]
        if not sweep(w.profiled, width + 1, width, a):
            return False
    w.work += (width - w.free + 12) * width * (width + 16) + 20_000
    return True


@helper
def take_estimates(w: Workspace, node: OpenNode) -> None:
    copy(w.zero, w.columns, node.beta)
    for a in range(w.width):
        column = w.used[a]
        node.beta[column] = w.beta[a] - (w.profiled[w.width][a] if a >= w.free else 0.0)
        node.diagonal[column], node.extent[column] = w.diagonal[a], w.extent[a]


@helper
def invert(w: Workspace) -> bool:
    """Whether the curvature less the diagonal is positive definite. w.inverse is then minus its inverse."""
    definite = True
    for a in range(w.free):
        copy(w.profiled[a], w.free, w.inverse[a])
        w.inverse[a][a] -= w.diagonal[a]
    for a in range(w.free):
        definite = definite and sweep(w.inverse, w.free, w.free, a)
    w.work += 2 * w.free * w.free * (w.free + 16)
    return definite


@helper
def grow_diagonal(w: Workspace, price: float) -> None:
    """Give each column in turn the diagonal that charges most for a coefficient of its recent extent."""
    inverse, pivot = w.inverse, w.vector
    for k in range(w.undecided):
        each = price * w.cost[w.listed[k]] / max(w.starts[k + 1] - w.starts[k], 1) + tuning.THINNEST
        for a in range(w.starts[k], w.starts[k + 1]):
            extent = (w.extent[a] + abs(w.beta[a]) + tuning.STIR / sqrt(w.profiled[a][a])) / 2
            w.extent[a], most = extent, w.diagonal[a] - 1 / inverse[a][a]
            root = move = 0.5 * sqrt(most)
            for _ in range(10):  # bisection on the root of the diagonal
                move *= 0.5
                gain = extent * (sqrt(each) - extent * root) * (most - root * root)
                root += move if gain > tuning.BARRIER * each * root else -move
            change = min(root * root - w.diagonal[a], -tuning.GREED / inverse[a][a])
            w.diagonal[a] += change
            factor = -change / (1 + change * inverse[a][a])
            copy(inverse[a], w.free, pivot)
            for b in range(w.free):
                add_scaled(inverse[b], factor * pivot[b], pivot, w.free, inverse[b])


@helper
def move(w: Workspace, a: int, change: float) -> None:
    slope, row = w.profiled[w.width], w.profiled[a]
    w.height += change * (2 * slope[a] + (1 - w.reserve) * change * row[a])
    w.beta[a] += change
    add_scaled(slope, change, row, w.width, slope)


@helper
def relax(w: Workspace, price: float) -> None:
    """Minimise the quadratic plus the relaxed prices, and set what each term adds by staying or leaving.

    A term that pays the share z of its price has the ridge d (1 / z - 1) on each column.
    """
    slope, beta, diagonal = w.profiled[w.width], w.beta, w.diagonal
    for passes in range(1, tuning.MAX_PASSES + 1):
        if passes % tuning.PASSES == 0:
            solve_ridge(w)
        else:
            for k in range(w.undecided):
                relax_term(w, k, price * w.cost[w.listed[k]] + tuning.THINNEST)
        shortfall = 0.0
        for k in range(w.undecided):
            full, keep, leave, squares = price * w.cost[w.listed[k]], 0.0, 0.0, 0.0
            for a in range(w.starts[k], w.starts[k + 1]):
                keep -= slope[a] * slope[a] / diagonal[a]
                leave -= 2 * slope[a] * beta[a]
                squares += diagonal[a] * beta[a] * beta[a]
            w.keep[k], w.leave[k], w.squares[k] = full + keep, leave + squares, squares
            shortfall += 2 * sqrt(full * squares) - squares if squares < full else full
            shortfall -= min(w.keep[k], w.leave[k])
        w.work += w.free * (w.width + 200)
        if shortfall < tuning.CLOSE:
            return


@helper
def relax_term(w: Workspace, k: int, price: float) -> None:
    """Minimise over one term, under a diagonal that is above its own curvature."""
    first, last, steep, pull, paid = w.starts[k], w.starts[k + 1], w.vector, w.step, 0.0
    for a in range(first, last):
        steep[a] = 0.0
        for b in range(first, last):
            steep[a] += abs(w.profiled[a][b])
        pull[a] = steep[a] * w.beta[a] - w.profiled[w.width][a]
        steep[a] = max(steep[a] - w.diagonal[a], tuning.THINNEST * steep[a])
    for _ in range(
        min(2 * (last - first) - 1, 4)
    ):  # Newton's method, whose first step is exact for one column
        squares = fall = 1e-300
        for a in range(first, last):
            scale = 1 / (w.diagonal[a] + steep[a] * paid)
            square = w.diagonal[a] * pull[a] * pull[a] * scale * scale
            squares, fall = squares + square, fall + square * steep[a] * scale
        paid = min(max(paid + (sqrt(squares / price) - 1) * squares / fall, 0.0), 1.0)
    w.paid[k] = paid
    for a in range(first, last):
        change = paid * pull[a] / (w.diagonal[a] + steep[a] * paid) - w.beta[a]
        if change != 0:
            move(w, a, change)


@helper
def solve_ridge(w: Workspace) -> None:
    """Minimise over all terms at once, at the shares that they now pay."""
    system, free = w.square, w.free
    for a in range(free + 1):
        copy(w.profiled[a if a < free else w.width], free, system[a])
    for k in range(w.undecided):
        for a in range(w.starts[k], w.starts[k + 1] if w.paid[k] > 0 else 0):
            ridge = w.diagonal[a] * (1 / w.paid[k] - 1)
            system[a][a] += ridge
            system[free][a] += ridge * w.beta[a]
            sweep(system, free + 1, free, a)
            w.work += free * (free + 16)
    for k in range(w.undecided):
        for a in range(w.starts[k], w.starts[k + 1] if w.paid[k] > 0 else 0):
            move(w, a, -system[free][a])


@helper
def temper(w: Workspace, node: OpenNode) -> None:
    """Charge a leaving term no more than the bound can use, since a weaker pull swings the pieces less.

    A pull of t adds 2 t - t^2 of the term's squares.
    """
    steepest = w.limit[node.fewest] - w.limit[min(node.fewest + 1, node.most)]
    useful = inf if w.quadratic else max(steepest - node.price, 0.0) + tuning.USEFUL_SURPLUS * node.price
    for k in range(w.undecided):
        surplus = w.leave[k] - w.keep[k] - useful * max(w.cost[w.listed[k]], 1.0)
        w.surplus[k] = min(surplus, w.squares[k]) if surplus > 0 else 0.0
        w.pull[k] = 1 - sqrt(w.surplus[k] / (w.squares[k] + 1e-300))
        w.leave[k] -= w.surplus[k]


@helper
def weigh(w: Workspace, node: OpenNode) -> None:
    """Bound each size by the terms that gain most for their size, and note the sizes that are left."""
    order, rate, price, count = w.order, w.vector, node.price, 0
    level = priced = w.height
    size = relaxed = w.sure_cost
    for k in range(w.undecided):
        cost = w.cost[w.listed[k]]
        level += w.leave[k] if cost > 0 else min(w.keep[k], w.leave[k])
        priced, relaxed = priced + min(w.keep[k], w.leave[k]), relaxed + w.paid[k] * cost
        if cost > 0:
            rate[k], place = min((w.keep[k] - w.leave[k]) / cost - price, 0.0), count
            while place > 0 and rate[order[place - 1]] > rate[k]:
                order[place], place = order[place - 1], place - 1
            order[place], count = k, count + 1
    w.gap = w.room = 0.0 if abs(level + priced) < inf else inf
    taken, fewest, most = 0, -1, -1
    for cell in range(node.fewest, node.most + 1):
        while taken < count and size + w.cost[w.listed[order[taken]]] <= cell:
            cost = w.cost[w.listed[order[taken]]]
            size, level, taken = size + cost, level + cost * rate[order[taken]], taken + 1
        gap = (
            w.limit[cell] - level - (rate[order[taken]] * (cell + w.spread - size) if taken < count else 0.0)
        )
        if not gap <= 0:
            fewest, most, w.gap = cell if fewest < 0 else fewest, cell, max(w.gap, gap)
            w.room = max(w.room, w.limit[cell] + price * (cell + w.spread - w.sure_cost) - priced)
    w.fewest, w.most = fewest, most
    if fewest >= 0:
        reprice(w, node, relaxed)


@helper
def reprice(w: Workspace, node: OpenNode, relaxed: float) -> None:
    """The price follows the limits, unless that would take the relaxation outside the sizes that are left."""
    fewest, most = w.fewest, w.most
    chord, middle = (w.limit[fewest] - w.limit[most]) / max(most - fewest, 1), (fewest + most) // 2
    w.sag = w.limit[fewest] - chord * (middle - fewest) - w.limit[middle]
    added = relaxed - w.sure_cost + 2
    least, greatest = added / (max(most - w.sure_cost, 0.0) + 2), added / (max(fewest - w.sure_cost, 0.0) + 2)
    factor = min(max(chord / node.price if most > fewest else 1.0, least), greatest)
    node.price = max(node.price * min(max(factor, 0.5), 2.0), tuning.LEAST_PRICE)
