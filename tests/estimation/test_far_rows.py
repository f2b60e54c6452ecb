"""Fits beside huge cells and on skewed designs, against Newton's method in 90 decimal digits."""

from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import pytest

import statsmodels_prune as smp
from statsmodels_prune.families.outliers import far_columns

pytestmark = pytest.mark.filterwarnings("ignore")
exact = np.vectorize(lambda value: Decimal(float(value)), otypes=[object])
exp = np.vectorize(lambda value: min(max(value, Decimal(-9000)), Decimal(9000)).exp(), otypes=[object])


def solved(matrix, vector):
    table = np.column_stack(
        [matrix + np.diag(matrix.diagonal() * Decimal("1e-80") + Decimal("1e-85")), vector]
    )
    for k in range(len(table)):
        table[k] /= table[k, k]
        others = np.arange(len(table)) != k
        table[others] -= np.outer(table[others, k], table[k])
    return table[:, -1]


def pieces(family, x, y):
    """The log-likelihood is sum(observed * eta) less a cumulant. Each class gets its own design."""
    if family == "poisson":
        return x[:, None, :], y[:, None]
    classes = np.eye(y.max() + 1, dtype=int)
    return np.einsum("kc,ij->ikcj", classes[:, 1:], x).reshape(len(x), len(classes), -1), classes[y]


def supremum(family, x, y):
    with localcontext(prec=90):
        z, observed = map(exact, pieces(family, np.asarray(x, float), np.asarray(y)))

        def at(beta):
            eta = z @ beta
            if family == "poisson":
                return (observed * eta - exp(eta)).sum(), exp(eta)
            odds = exp(eta := eta - eta.max(axis=1, keepdims=True))
            return (observed * eta).sum() - odds.sum(axis=1).prod().ln(), odds / odds.sum(axis=1)[:, None]

        beta, flat = exact(np.zeros(z.shape[2])), z.reshape(-1, z.shape[2])
        for _ in range(400):
            value, mean = at(beta)
            centres = (z * mean[:, :, None]).sum(axis=1) * (family != "poisson")
            score = (observed - mean).ravel() @ flat
            step = solved((flat.T * mean.ravel()) @ flat - centres.T @ centres, score)
            if score @ step < Decimal("1e-34"):
                break
            while at(beta + step)[0] < value:
                step /= 2
            beta += step
        return float(value) - (family == "poisson") * sum(
            np.log(np.arange(1, count + 1)).sum() for count in y
        )


def spoilt(family, seed, largest=15):
    """Huge cells in one or several rows and columns, sometimes in an interaction or beside a rare level."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(30, 3)), columns=list("abc"))
    latent = data.a + 0.5 * data.b
    cuts = [0] if family == "logit" else [-1, 1]
    y = (
        rng.poisson(np.exp(latent / 2))
        if family == "poisson"
        else np.digitize(latent + rng.logistic(size=30), cuts)
    )
    data["rare"] = np.arange(30) != rng.integers(3)
    code = rng.choice([-1, 1]) * 10 ** rng.uniform(4, largest)
    for name in "ab"[: rng.integers(1, 3)]:
        code = code if rng.random() < 0.5 and abs(code) < 1e10 else 10 ** rng.uniform(4, largest)
        data.loc[rng.choice(4, rng.integers(1, 3)), name] = code
    return data.assign(y=y), rng.choice(["y ~ a + b + c", "y ~ a * c + b", "y ~ c + rare + a + b"])


@pytest.mark.parametrize("family, largest", [("logit", 15), ("poisson", 15), ("mnlogit", 10)])
@pytest.mark.parametrize("seed", range(5))
def test_fit_is_the_maximum_beside_huge_cells(family, largest, seed):
    data, formula = spoilt(family, seed, largest)
    fit = getattr(smp, family)(formula, data).fit()
    assert (fit.converged, fit.aliased) == (True, ())
    assert fit.llf == pytest.approx(supremum(family, fit.exog, data.y), abs=1e-5)


@pytest.mark.parametrize("family", ["logit", "probit", "cloglog", "ordinal", "mnlogit"])
@pytest.mark.parametrize("value", [99999999, 1e10, 1e15, 1e40])
def test_a_row_that_is_predicted_perfectly_changes_nothing(family, value):
    rng = np.random.default_rng(3)
    data = pd.DataFrame(rng.normal(size=(150, 3)), columns=list("abc"))
    cuts = [-1, 1] if family in ("ordinal", "mnlogit") else [0]
    data["y"] = np.digitize(data.a + data.b + rng.logistic(size=150), cuts)
    row = data.y.idxmax()
    clean = getattr(smp, family)("y ~ .", data.drop(row)).fit()
    data.loc[row, "a"] = value
    fit = getattr(smp, family)("y ~ .", data).fit()
    assert fit.converged and not fit.separation
    np.testing.assert_allclose(
        [fit.llf, *np.ravel(fit.params)], [clean.llf, *np.ravel(clean.params)], atol=1e-6
    )
    np.testing.assert_allclose(fit.bse, clean.bse, rtol=1e-5)


def with_code_in_a_separated_row(family, value):
    """`rare` separates four rows. In one of them `b` is huge, and would have it otherwise."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(120, 2)), columns=list("ab")).assign(rare=1 * (np.arange(120) < 4))
    cuts = [-1, 1] if family in ("ordinal", "mnlogit") else [0]
    data["y"] = np.digitize(data.b + rng.logistic(size=120), cuts)
    if family in ("poisson", "negativebinomial"):
        data["y"] = rng.poisson(np.exp(data.b / 2) * rng.gamma(2, 0.5, 120))
    data.loc[:3, "y"], data.loc[0, "b"] = 0, value
    return data


@pytest.mark.parametrize("family", ["logit", "probit", "ordinal", "mnlogit", "poisson", "negativebinomial"])
@pytest.mark.parametrize("value", [1e6, 999999999, 1e12, 1e15])
def test_a_huge_cell_in_a_separated_row_changes_nothing(family, value):
    data, build = with_code_in_a_separated_row(family, value), getattr(smp, family)
    fit, clean = build("y ~ a + b + rare", data).fit(), build("y ~ a + b", data[4:]).fit()
    assert fit.converged and fit.separation.terms == ("rare",)
    assert fit.llf == pytest.approx(clean.llf, abs=1e-6)
    np.testing.assert_allclose(fit.params.loc["b"], clean.params.loc["b"], rtol=1e-5)
    predicted = np.asarray(fit.predict())
    np.testing.assert_allclose(predicted[4:], clean.predict(), atol=1e-5)
    np.testing.assert_allclose(predicted[0], predicted[1], atol=1e-5)


@pytest.mark.parametrize("value", [-2e8, -1e9, -1e12])
def test_a_far_row_is_not_separated_along_with_others(value):
    data = with_code_in_a_separated_row("logit", 0.0)
    data.loc[data.y[4:].idxmax(), "b"] = value
    fit, clean = smp.logit("y ~ a + b + rare", data).fit(), smp.logit("y ~ a + b", data[4:]).fit()
    assert fit.converged and fit.llf == pytest.approx(clean.llf, abs=1e-6)


def test_a_separated_far_row_does_not_hide_the_separation_of_the_others():
    data = with_code_in_a_separated_row("logit", 1e12)
    data.loc[4:, "y"] = 1 * (data.b[4:] > 0)
    fit = smp.logit("y ~ a + b + rare", data).fit()
    assert fit.separation.complete
    np.testing.assert_allclose(fit.predict(), data.y, atol=1e-5)


def test_a_fit_that_rounding_defeats_does_not_claim_to_converge():
    """Two classes must tie on a row whose predictors are near 1e13."""
    data, formula = spoilt("mnlogit", 18)
    fit = smp.mnlogit(formula, data).fit()
    assert not fit.converged or fit.llf == pytest.approx(supremum("mnlogit", fit.exog, data.y), abs=1e-5)


def test_one_code_in_two_columns_does_not_alias_them():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=list("ab"))
    data["y"] = 1 * (data.a - data.b + np.resize([-1, 1], 30) > 0)
    data.loc[0, ["a", "b"]] = 99999999
    fit = smp.logit("y ~ a + b", data).fit()
    assert fit.llf == pytest.approx(supremum("logit", fit.exog, data.y), abs=1e-5)


@pytest.mark.parametrize("centred", [False, True])
def test_rounding_noise_in_a_dummy_makes_no_far_cells(centred):
    dummy = np.resize([0.0, 0.0, 1.0], 90) - centred / 3
    assert far_columns((dummy + 1e-15 * np.random.default_rng(0).normal(size=90))[:, None]) == {}


@pytest.mark.parametrize("seed", range(4))
def test_the_identity_link_is_blind_to_the_size_of_a_huge_cell(seed):
    """Such a cell leaves its column no coefficient that the other rows could feel, so it acts as a dummy."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(60, 3)), columns=list("abc"))
    data["y"] = rng.poisson(np.exp(data.b / 2))
    zero, counted = data.index[data.y == 0][0], data.index[data.y > 0][:2]
    dummies = data.assign(a=1.0 * (data.index == zero), c=1.0 * data.index.isin(counted))
    data.loc[zero, "a"], data.loc[counted, "c"] = 4e9, 8e11
    fit, want = (smp.poisson("y ~ a + b + c", frame, link="identity").fit() for frame in (data, dummies))
    assert fit.converged and fit.llf == pytest.approx(want.llf, abs=1e-6)


def skewed(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({name: np.exp(2 * rng.normal(size=40)) for name in "ab"})
    data["f"] = np.resize(list("uuuuuuvvvw"), 40)
    return data.assign(y=1 * (np.log(data.a) + rng.logistic(size=40) > 0))


@pytest.mark.parametrize("seed", range(2))
def test_separation_is_settled_on_skewed_interactions(seed):
    fit = smp.logit("y ~ (a + b + f)^2", data := skewed(seed)).fit()
    assert fit.llf == pytest.approx(supremum("logit", fit.exog, data.y), abs=1e-5)


def test_separation_is_found_where_the_binding_rows_depend_on_each_other():
    rng = np.random.default_rng(2584)
    data = pd.DataFrame({name: np.exp(2 * rng.normal(size=60)) for name in "ab"})
    for name in "fg":
        data[name] = rng.choice(list("uvw"), 60, p=[0.6, 0.3, 0.1])
    data["y"] = np.digitize(np.log(data.a) + rng.logistic(size=60), [-1, 1])
    fit = smp.mnlogit("y ~ (a + b + f + g)^2", data).fit()
    assert fit.converged and fit.separation
