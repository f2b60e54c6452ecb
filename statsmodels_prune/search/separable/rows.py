"""Loops over pieces: their losses, and the steepest parabolas whose tangents stay under those.

They are compiled with `row` bound to a function: for `evaluate`, one of (eta, y, size) that gives a
log-likelihood, its slope and its curvature; for `flatten`, one of the row gaps in `kernels.gaps`.
"""

from math import inf
from typing import Any

from statsmodels_prune.families.elementary import Real, Row, exp, expm1, least, log, most, select
from statsmodels_prune.search.kernels.gaps import ENDLESS, stretch
from statsmodels_prune.search.machine import shifted
from statsmodels_prune.search.separable.state import workspace_at

row: Any = None
# No row function is off by more than this share of the numbers that go into it.
ROW_ROUNDING = 1e-13
# A range is at least this long on each side, and is then cut by this factor, far beyond its rounding.
SHORTEST, NARROWER = 0.05, 0.999
# A piece with less curvature than this gets none.
LIGHTEST = 1e-100


def interval(width: Real, y: Real, size: Real) -> Row:
    """The factor of an ordinal logit row that depends on the distance between its thresholds."""
    kept = -expm1(-most(width, 1e-100))
    slope = exp(-width) / kept
    return log(kept), slope, slope / kept


def evaluate(address: int) -> float:
    w = workspace_at(address)
    k = w.first
    eta, y, size, cases = shifted(w.eta, k), shifted(w.y, k), shifted(w.size, k), shifted(w.present, k)
    losses, slopes, weights = shifted(w.loss, k), shifted(w.slope, k), shifted(w.weight, k)
    saturated, deviance = shifted(w.saturated, k), 0.0
    for i in range(w.last - k):
        count = cases[i]
        value, slope, curvature = row(eta[i], y[i], size[i])
        loss = select(count > 0, count * (saturated[i] - value), 0.0)
        slopes[i], weights[i] = (
            select(count > 0, count * slope, 0.0),
            select(count > 0, count * curvature, 0.0),
        )
        losses[i] = loss
        deviance += 2 * loss
    return deviance


def flatten(address: int) -> float:
    """Give each piece a share of its curvature that covers its swings, and the range that this share allows.

    A tangent whose slope is m from the piece's score lies under the loss if the gap of that move is at most
    m^2 over the parabola's curvature. The gap over m^2 is convex on each side, so its ends decide.
    """
    w = workspace_at(address)
    k = w.first
    eta, slopes, weights = shifted(w.eta, k), shifted(w.slope, k), shifted(w.weight, k)
    lowest, highest, down, up = (
        shifted(w.lowest_score, k),
        shifted(w.highest_score, k),
        shifted(w.down, k),
        shifted(w.up, k),
    )
    low, high, least_weights = shifted(w.model.low, k), shifted(w.model.high, k), shifted(w.least_weight, k)
    for i in range(w.last - k):
        below, above = most(slopes[i] - lowest[i], 0.0), most(highest[i] - slopes[i], 0.0)
        bends = (weights[i] > LIGHTEST) & (least(below, above) > LIGHTEST)
        weight, below, above = most(weights[i], LIGHTEST), most(below, LIGHTEST), most(above, LIGHTEST)
        # Moves and rooms are in units of the curvature, so that they compare with swings.
        fall_room = -row(-ENDLESS, weight, below, above)[0] / weight
        rise_room = row(ENDLESS, weight, below, above)[0] / weight
        fall, rise, share = most(down[i], SHORTEST), most(up[i], SHORTEST), 1.0
        most_share = least(least(fall_room / fall, rise_room / rise), 1.0)
        guess = least(1 / (1 + most(fall / fall_room, rise / rise_room) / 4), most_share)
        for turn in range(2):  # any guess gives a true range, and the second a better share
            guess = least((guess + share) / 2, most_share) if turn else guess
            fall_move, rise_move = guess * fall * weight, guess * rise * weight
            steepest = most(
                row(-fall_move, weight, below, above)[1] / (fall_move * guess * fall),
                row(rise_move, weight, below, above)[1] / (rise_move * guess * rise),
            )
            share = 1 / most(steepest, 1.0)
        fall, rise, share = guess * fall, guess * rise, least(share, guess)
        # This share of the room is within reach for any concave curvature, as stretch(u) < 1 / (1 - u / 2).
        spare, scale = least(2 * (1 - share), 1.0), NARROWER / share
        low[i] = select(bends, eta[i] - scale * most(fall, spare * fall_room), -inf)
        high[i] = select(bends, eta[i] + scale * most(rise, spare * rise_room), inf)
        least_weights[i] = select(bends, share * weight, 0.0)
    return 0.0


def evaluate_classes(address: int) -> float:
    """A multinomial row has a piece for each pair of classes, with the difference of their predictors.

    The pairs come in the order (1, 0), (2, 0), ..., (2, 1), ..., each with all rows. `y` is 1 where the
    row is of the pair's first class and -1 where it is of the second.
    """
    w = workspace_at(address)
    classes, cases, eta, deviance = w.classes, w.present, w.eta, 0.0
    rows, chance = 2 * w.pieces // (classes * (classes - 1)), w.vector
    for i in range(rows):
        top = total = chance[0] = 0.0
        for k in range(1, classes):
            chance[k] = eta[(k - 1) * rows + i]
            top = most(top, chance[k])
        own = -top
        for k in range(classes):
            own = select(k > 0 and w.y[(k - 1) * rows + i] > 0, chance[k] - top, own)
            chance[k] = exp(chance[k] - top)
            total += chance[k]
        deviance += 2 * cases[i] * (log(total) - own)
        piece, share = i, 1 / total
        for j in range(classes):
            for k in range(j + 1, classes):
                y = w.y[piece]
                w.slope[piece] = cases[i] * y * select(y > 0, chance[j], chance[k]) * share
                w.weight[piece] = cases[i] * chance[j] * chance[k] * share * share
                piece += rows
    return deviance


def flatten_classes(address: int) -> float:
    """No class's expected count moves by a larger share of itself than the row's farthest piece moves."""
    w = workspace_at(address)
    rows, low, high = 2 * w.pieces // (w.classes * (w.classes - 1)), w.model.low, w.model.high
    for i in range(rows):
        swing, piece = SHORTEST, i
        while piece < w.pieces:
            swing = most(swing, most(w.down[piece], w.up[piece]))
            piece += rows
        used = least(swing / (1 + swing / 2.5), 1.0)
        share = least(used / swing, 1 / stretch(used))
        while (piece := piece - rows) >= 0:
            w.least_weight[piece] = share * w.weight[piece]
            low[piece], high[piece] = (
                w.eta[piece] - NARROWER * used / share,
                w.eta[piece] + NARROWER * used / share,
            )
    return 0.0
