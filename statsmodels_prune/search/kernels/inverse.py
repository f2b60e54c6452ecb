"""A fit's inverse information: formed from the rows, or updated from its parent's."""

from math import inf, sqrt

from statsmodels_prune.search.kernels import tuning
from statsmodels_prune.search.kernels.gram import form_gram
from statsmodels_prune.search.kernels.passes import add_scaled, combine, copy, dot, long_dot, mix
from statsmodels_prune.search.kernels.state import Fit, Solver
from statsmodels_prune.search.kernels.tolerances import (
    ALIASED_PIVOT,
    DOUBTFUL_PIVOT,
    MURKY_PIVOT,
    NULL_NOISE,
    NULL_SIGNAL,
    ROUNDOFF,
    TINY,
)
from statsmodels_prune.search.machine import FloatRows, Floats, call, helper, inlined, shifted

# The weights that an inverse is formed from: the rows' own, even ones, or their scores' outer products.
CURVATURE, EVEN, OUTER = 0, 1, 2


@helper
def reanchor(solver: Solver, fit: Fit) -> None:
    """Form the inverse at the current weights, finding the aliased columns if they are not known."""
    design, width, weights = solver.design, fit.width, CURVATURE
    while True:
        set_anchor(solver, fit, weights)
        design.weights = fit.anchor
        if solver.gram and weights != EVEN:
            call(solver.gram, design)
        else:
            form_gram(design)
        if weights == EVEN:
            fit.aliases = 0
        fill_null_space(solver, fit)
        smallest = factorise(solver, fit, weights == EVEN)
        if weights == EVEN:
            weights = CURVATURE
            fit.murky = smallest < MURKY_PIVOT or (design.has_far and not aliases_are_near(solver, fit))
        elif smallest < DOUBTFUL_PIVOT and fit.aliases < 0:
            weights = EVEN  # rank is a matter of the design, and tiny weights would blur it
        elif smallest < -DOUBTFUL_PIVOT and weights == CURVATURE and not solver.concave:
            weights = OUTER  # which is positive where the curvature is not
        else:
            break
    for a in range(width):
        factors = shifted(solver.factor_columns[a], a)
        mix(shifted(solver.factor, a), factors, width - a, width, design.zero, fit.inverse[a])
        fit.peak[a] = fit.inverse[a][a]
    fit.aliases, fit.stale = max(fit.aliases, 0), False


@helper
def aliases_are_near(solver: Solver, fit: Fit) -> bool:
    """Whether each alias holds without the far columns, on rows that are not pulled in."""
    design, rows, near, step = solver.design, solver.rows, solver.vector[0], solver.correction.step
    for k in range(fit.aliases):
        for a in range(fit.width):
            is_far = design.is_far[fit.params[a]]
            if is_far and abs(fit.null[k][a]) > NULL_NOISE:
                return False
            near[a] = 0.0 if is_far else fit.null[k][a]
        combine(design, near, design.zero, step)
        if not long_dot(step, step, rows.count * rows.channels) <= ALIASED_PIVOT * rows.count:
            return False
    return True


@inlined
def own_anchor(solver: Solver, fit: Fit) -> Floats:
    """Give the fit an anchor that it may write to."""
    fit.anchor, fit.shelved = solver.anchors[fit.shelf], True
    return fit.anchor


@inlined
def set_anchor(solver: Solver, fit: Fit, weights: int) -> None:
    rows, has_far, target = solver.rows, solver.design.has_far, own_anchor(solver, fit)
    n, cases, nearness, source = rows.count, rows.cases, rows.nearness, rows.weight
    for k in range(rows.channels):
        for j in range(k + 1):
            diagonal = 1.0 if j == k else 0.0
            one, other, lightest = (
                shifted(rows.score, k * n),
                shifted(rows.score, j * n),
                diagonal * tuning.LIGHTEST,
            )
            if weights == CURVATURE:
                for i in range(n):
                    target[i] = source[i] + lightest * cases[i] * nearness[i]
            elif weights == EVEN:
                for i in range(n):
                    target[i] = diagonal * (nearness[i] if has_far else 1.0)
            else:
                for i in range(n):
                    target[i] = one[i] * other[i] / (cases[i] + TINY) + lightest * nearness[i]
            source, target = shifted(source, n), shifted(target, n)


@inlined
def fill_null_space(solver: Solver, fit: Fit) -> None:
    """Make the null vectors orthogonal, and give the Gram matrix curvature along each."""
    gram, width = solver.design.gram, fit.width
    for k in range(fit.aliases):
        null, scale = fit.null[k], 0.0
        for j in range(k):
            add_scaled(null, -dot(null, fit.null[j], width), fit.null[j], width, null)
        add_scaled(solver.design.zero, 1 / sqrt(dot(null, null, width)), null, width, null)
        for a in range(width):
            scale = max(scale, abs(null[a]) * gram[a][a])
        for a in range(width):
            add_scaled(gram[a], scale * null[a], null, width, gram[a])


@inlined
def factorise(solver: Solver, fit: Fit, find_aliases: bool) -> float:
    """Fill `solver.factor` with the Gram matrix's inverse Cholesky factor. Returns the smallest pivot."""
    design, factor, columns = solver.design, solver.factor, solver.factor_columns
    width, smallest, image = fit.width, 1.0, solver.vector[0]
    for a in range(width):
        copy(design.zero, width, factor[a])
        copy(design.zero, width, columns[a])
    for j in range(width):
        row, norm = factor[j], max(abs(design.gram[j][j]), TINY)
        mix(columns, design.gram[j], j, j, design.zero, image)
        mix(factor, image, j, j, design.zero, row)
        row[j] = -1.0
        rest = design.gram[j][j] - dot(image, image, j)
        if find_aliases and rest < DOUBTFUL_PIVOT * norm * dot(row, row, j + 1):
            step, n, rest = solver.correction.step, solver.rows.count, 0.0
            combine(design, row, design.zero, step)
            for i in range(n * solver.rows.channels):
                rest += fit.anchor[i % n] * step[i] * step[i]
            if rest <= ALIASED_PIVOT * norm:
                copy(row, width, fit.null[fit.aliases])
                fit.aliases += 1
                rest = inf
        smallest = min(smallest, rest / norm)
        scale = 1 / sqrt(max(abs(rest), 8 * ROUNDOFF * norm))  # less is all rounding
        for a in range(j + 1):
            row[a] = columns[a][j] = row[a] * scale
    return smallest


@helper
def drop_parameter(solver: Solver, fit: Fit, inverse: FloatRows, q: int) -> None:
    """Fix the coefficient at position q at 0, moving the others as the quadratic model would.

    `inverse` is the fit's own or, for its first drop, its parent's.
    """
    width, beta, target, last, zero = fit.width, fit.beta, fit.inverse, fit.width - 1, solver.design.zero
    carrier, largest = 0, 0.0
    for k in range(fit.aliases):
        if abs(fit.null[k][q]) > largest:
            carrier, largest = k, abs(fit.null[k][q])
    if NULL_NOISE < largest < NULL_SIGNAL or (fit.aliases > 0 and fit.murky):
        fit.aliases, fit.stale, largest = -1, True, 0.0

    pivot, along = solver.vector[0], solver.vector[1]
    copy(inverse[q], width, pivot)
    if largest >= NULL_SIGNAL:  # other columns stand in for this one at no cost
        add_scaled(zero, 1 / fit.null[carrier][q], fit.null[carrier], width, along)
        fit.aliases -= 1
        copy(fit.null[fit.aliases], width, fit.null[carrier])
        for k in range(fit.aliases):
            add_scaled(fit.null[k], -fit.null[k][q], along, width, fit.null[k])
        for a in range(width):
            add_scaled(inverse[a], along[a] * pivot[q] - pivot[a], along, width, target[a])
        inverse = target
    elif not fit.stale:
        add_scaled(zero, 1 / pivot[q], pivot, width, along)
        fit.travelled += beta[q] * beta[q] / pivot[q]

    if not fit.stale:
        add_scaled(beta, -beta[q], along, width, beta)
        for a in range(last):
            source, row = (last if a == q else a), target[a]
            add_scaled(inverse[source], -along[source], pivot, width, row)
            row[q] = row[last]
            row[last] = 0.0
            fit.peak[a] = max(fit.peak[source], row[a])
            fit.stale |= not row[a] > tuning.CANCELLATION * fit.peak[a]
    for k in range(fit.aliases):
        null = fit.null[k]
        null[q] = null[last]
        null[last] = 0.0
    beta[q], fit.params[q], fit.width = beta[last], fit.params[last], last
    beta[last] = 0.0


@helper
def relieve_rows(solver: Solver, fit: Fit, gap: float) -> bool:
    """Lighten the few rows that spoil the dual point, which is cheaper than a new inverse."""
    rows, correction = solver.rows, solver.correction
    if gap < tuning.RELIEF_CAUTION * solver.decrement and correction.clipped < tuning.CLIPPED_ROW:
        return False
    n, width, step, anchor, weight = rows.count, fit.width, correction.step, fit.anchor, rows.weight
    score, dual, offends, count = rows.score, correction.dual, rows.spare, 0
    case_weight = solver.case_weight
    for i in range(n):
        move = anchor[i] * step[i]
        slight = tuning.CLIPPED_ROW * (case_weight + abs(score[i]))
        costly = (move * move > tuning.COSTLY_ROW * weight[i]) & (anchor[i] > tuning.OVERWEIGHT * weight[i])
        offends[i] = (abs(score[i] - move - dual[i]) > slight) | (costly & (abs(move) > slight))
        count += offends[i] > 0
    if count == 0 or count > tuning.RELIEVED_ROWS + tuning.RELIEVED_SHARE * n:
        return False
    copy(anchor, n, own_anchor(solver, fit))
    anchor = fit.anchor
    x, image = solver.vector[0], solver.vector[1]
    i = -1
    for _ in range(count):
        i += 1
        while not offends[i] > 0:
            i += 1
        # Light enough that a step four times as long would still use only part of the row's room.
        cut = anchor[i] - min(anchor[i], weight[i]) / (2 + 4 * abs(step[i]))
        for a in range(width):
            x[a] = solver.design.streams[a][i]
        mix(fit.inverse, x, width, width, solver.design.zero, image)
        leverage = cut * dot(x, image, width)
        if leverage < tuning.MOST_LEVERAGE:
            anchor[i] -= cut
            for a in range(width):
                add_scaled(fit.inverse[a], cut / (1 - leverage) * image[a], image, width, fit.inverse[a])
    return True
