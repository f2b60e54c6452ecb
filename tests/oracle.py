"""Maximum likelihood beside cells of any size, with no code of the package.

Each likelihood is a sum over rows of a function of a few *contrasts*, which are linear in the parameters.
Newton's method runs in floats, on a basis of the contrasts that is made by Gaussian elimination in 100
digits. The pivots go by the rows' current weights, so a far row or a nearly equal pair of columns gets
an axis of its own, and exact zeros stay exact.
"""

from decimal import Decimal, localcontext

import numpy as np
from scipy import optimize, special

exact = np.frompyfunc(Decimal, 1, 1)
OPEN_END = 1e30
# A row with a smaller score is predicted perfectly, even beside a cell of 1e20.
NO_SCORE, NO_WEIGHT = 1e-26, 1e-60


def eliminated(columns, weights):
    """A basis of the columns' span, in which each axis has a row that outweighs all of its others."""
    columns, basis = [*columns.T], []
    while columns:
        sizes = np.abs(np.array(columns, float))
        sizes[sizes < 1e-60] = 0
        column, row = np.unravel_index(np.argmax(sizes * np.sqrt(weights)), sizes.shape)
        if not sizes[column, row]:
            break
        basis.append(columns[column] / columns.pop(column)[row])
        columns = [other - other[row] * basis[-1] if other[row] else other for other in columns]
    return np.array(basis, object).reshape(len(basis), len(weights)).T


@np.errstate(all="ignore")
def maximum(rows, contrasts, start, cases):
    """The supremum of `cases @ rows(start + contrasts @ beta)[0]`, the rank, and the contrasts there.

    `contrasts` has an axis each for the rows, their contrasts and the parameters.
    """
    with localcontext(prec=100):
        flat, eta = contrasts.reshape(start.size, -1), start
        basis = z = None
        value, score, curvature = rows(eta)
        for _ in range(300):
            weights = np.maximum(cases[:, None] * curvature.diagonal(0, 1, 2), NO_WEIGHT)
            for fresh in (basis is None, True):
                if fresh:
                    basis = eliminated(flat if basis is None else basis, weights.ravel())
                    z = basis.astype(float).reshape(*eta.shape, -1)
                    z[np.abs(z) < 1e-60] = 0
                if not z.size:
                    return cases @ value, 0, eta
                full = cases[:, None, None] * curvature + NO_WEIGHT * np.eye(eta.shape[1])
                gram = z.reshape(eta.size, -1).T @ (full @ z).reshape(eta.size, -1)
                scale = gram.diagonal() ** -0.5
                spread, axes = np.linalg.eigh(gram * scale * scale[:, None])
                if fresh or spread[0] > 1e-7:
                    break
            gradient = (cases[:, None] * score).ravel() @ z.reshape(eta.size, -1) * scale
            step = z @ (axes @ (gradient @ axes / np.maximum(spread, 1e-15)) * scale)
            if np.abs(step[np.abs(cases[:, None] * score) > NO_SCORE]).max(initial=0) < 1e-7:
                break
            rounding, length = 1e-14 * (1 + cases @ np.abs(value)), 1.0
            while (
                not cases @ ((tried := rows(eta + length * step))[0] - value) >= -rounding and length > 1e-40
            ):
                length /= 4
            if length <= 1e-40:
                break
            eta, (value, score, curvature) = eta + length * step, tried
        return cases @ value, z.shape[2], eta


# A link's log distribution function, log survival function, log density, and that one's slope.
LINKS = {
    "logit": lambda t: (
        special.log_expit(t),
        special.log_expit(-t),
        special.log_expit(t) + special.log_expit(-t),
        -np.tanh(t / 2),
    ),
    "probit": lambda t: (special.log_ndtr(t), special.log_ndtr(-t), -t * t / 2 - np.log(2 * np.pi) / 2, -t),
    "cloglog": lambda t: (
        np.where(t < -30, t, np.log(-np.expm1(-(e := np.exp(np.minimum(t, 300)))))),
        -e,
        np.minimum(t, 300) - e,
        1 - e,
    ),
}


def intervals(link):
    """The log probability that a latent error lies between two contrasts."""

    def rows(eta):
        below, above, density, bend = LINKS[link](eta)
        high = eta.sum(axis=1) > 0
        large, small = np.where(high, above[:, 0], below[:, 1]), np.where(high, above[:, 1], below[:, 0])
        value = large + np.log1p(-np.exp(small - large))
        score = np.exp(density - value[:, None]) * [-1, 1]
        curvature = score[:, :, None] * score[:, None, :]
        curvature[:, [0, 1], [0, 1]] = score * score + np.maximum(-score * bend, (1e-12 - 1) * score * score)
        return value, score, curvature

    return rows


def choices(eta):
    """The log probability of the choice whose rivals lead it by these contrasts."""
    top = np.maximum(eta.max(axis=1, keepdims=True), 0)
    odds, own = np.exp(eta - top), np.exp(-top)
    rest = own + odds @ (1 - np.eye(eta.shape[1]))
    total = own + odds.sum(axis=1, keepdims=True)
    p, k = odds / total, np.arange(eta.shape[1])
    curvature = -p[:, :, None] * p[:, None, :]
    curvature[:, k, k] = p * rest / total
    return -(top + np.log(total))[:, 0], -p, curvature


def single(function):
    def rows(eta):
        value, score, curvature = function(eta[:, 0])
        return value, score[:, None], curvature[:, None, None]

    return rows


def fit_latent(link, x, y, cases):
    """P(class <= j) = G(cut[j] - x'b). A binary model has its event as the lower class."""
    classes = y.max() + 1
    cuts = exact(np.eye(classes + 1)[:, 1:-1])
    contrasts = np.stack(
        [
            np.hstack([cuts[y + side], -x]) * ((y != end)[:, None] * 1)
            for side, end in ((0, 0), (1, classes - 1))
        ],
        axis=1,
    )
    start = np.array([-OPEN_END, *np.linspace(-1, 0.5, classes - 1), OPEN_END])[np.column_stack([y, y + 1])]
    return maximum(intervals(link), contrasts, start, cases)[:2]


def fit_multinomial(x, y, cases):
    classes = exact(np.eye(y.max() + 1)[:, 1:])
    rivals = np.array([np.delete(classes, own, axis=0) - classes[own] for own in y])
    contrasts = (rivals[:, :, :, None] * x[:, None, None, :]).reshape(*rivals.shape[:2], -1)
    return maximum(choices, contrasts, np.zeros(rivals.shape[:2]), cases)[:2]


def fit_choices(x, chosen, rivals):
    """Each chosen row beats those that a row of the mask `rivals` marks."""
    others = np.argsort(~rivals, axis=1, kind="stable")[:, : rivals.sum(axis=1).max()]
    real = np.take_along_axis(rivals, others, axis=1)
    with localcontext(prec=100):
        contrasts = (x[others] - x[chosen, None]) * (real[:, :, None] * 1)
    return maximum(choices, contrasts, np.where(real, 0, -OPEN_END), np.ones(len(chosen)))[:2]


def fit_index(function, x, cases, start):
    return maximum(single(function), x[:, None, :], start[:, None] + np.zeros((len(x), 1)), cases)


def fit_poisson(x, y, cases):
    level = np.log(np.maximum(y, 1))
    saturated = cases @ (special.xlogy(y, y) - y - special.gammaln(y + 1))

    def rows(eta):
        mean = np.exp(eta)
        return y * (eta - level) + y - mean, y - mean, mean

    value, rank, _ = fit_index(rows, x, cases, np.log([cases @ y / cases.sum()]))
    return value + saturated, rank


def fit_identity(x, y, cases):
    """Poisson means x'b, kept positive by a barrier that fades."""
    mean = np.array([cases @ y / cases.sum()])
    for barrier in 10.0 ** np.arange(0, -9, -2):
        seen = y + barrier / cases
        _, rank, eta = fit_index(
            lambda m, seen=seen: (seen * np.log(m) - m, seen / m - 1, seen / m**2), x, cases, mean
        )
        mean = eta[:, 0]
    return cases @ (special.xlogy(y, mean) - mean - special.gammaln(y + 1)), rank


def fit_negative_binomial(x, y, cases):
    def at(log_theta):
        theta = np.exp(log_theta)

        def rows(eta):
            p, q = special.expit(eta), special.expit(-eta)
            return (
                y * special.log_expit(eta) + theta * special.log_expit(-eta),
                y * q - theta * p,
                (y + theta) * p * q,
            )

        value = fit_index(rows, x, cases, np.log([cases @ y / cases.sum() / theta]))[0]
        return -value + cases @ (special.betaln(theta, y + 1) + np.log(theta + y))

    llf, rank = fit_poisson(x, y, cases)
    nearest = min(np.arange(-10.5, 9, 1.5), key=at)
    best = optimize.minimize_scalar(at, bounds=(nearest - 1.5, nearest + 1.5), options={"xatol": 1e-4})
    return max(llf, -best.fun), rank + 1


def fit_linear(x, y, cases):
    value, rank, _ = fit_index(
        lambda eta: (-((y - eta) ** 2) / 2, y - eta, np.ones(len(y))), x, cases, np.zeros(1)
    )
    return -cases.sum() / 2 * (np.log(-4 * np.pi * value / cases.sum()) + 1), rank + 1


def fit_gamma(x, y, cases):
    def rows(eta):
        ratio = y * np.exp(-eta)
        return np.log(y) - eta - ratio + 1, ratio - 1, ratio

    value, rank, _ = fit_index(rows, x, cases, np.log([y.mean()]))
    n = cases.sum()
    shape = optimize.brentq(lambda k: np.log(k) - special.digamma(k) + value / n, 1e-4, 1e12)
    return shape * value + n * (shape * np.log(shape) - shape - special.gammaln(shape)) - cases @ np.log(
        y
    ), rank + 1


def fit(family, x, data):
    """The largest log-likelihood and the number of parameters, for columns `x` beside any intercept."""
    x, y, cases = exact(x), data["y"].to_numpy(), data["cases"].to_numpy(float)
    with_constant = np.hstack([exact(np.ones((len(y), 1))), x])
    if family in LINKS:
        return fit_latent(family, x, 1 - y, cases)
    if family.startswith("ordinal"):
        return fit_latent(family.removeprefix("ordinal-"), x, y, cases)
    if family in ("cox", "clogit"):
        chosen, key = np.flatnonzero(y), data["time" if family == "cox" else "set"].to_numpy()
        rivals = key > key[chosen, None] if family == "cox" else (key == key[chosen, None]) & (y == 0)
        return fit_choices(x, chosen, rivals)
    return {
        "multinomial": fit_multinomial,
        "poisson": fit_poisson,
        "poisson-identity": fit_identity,
        "negativebinomial": fit_negative_binomial,
        "ols": fit_linear,
        "gamma": fit_gamma,
    }[family](with_constant, y, cases)
