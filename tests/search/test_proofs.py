"""Nothing false is called proved, at any scale of the data."""

import fuzzer
import numpy as np
import oracle
import pandas as pd
import pytest
import statsmodels.api as sm
from enumeration import FAMILIES
from scipy import stats

import statsmodels_prune as smp
from statsmodels_prune.search import problem

pytestmark = pytest.mark.filterwarnings("ignore")
QUICK = [name for name in FAMILIES if name not in ("negativebinomial", "poisson-exp")]


@pytest.mark.slow
@pytest.mark.parametrize("family", QUICK)
def test_a_slice_of_the_fuzzer(family):
    """Each family meets outliers, and one other fault."""
    number = list(FAMILIES).index(family)
    for fault in (fuzzer.FAULTS.index("outliers"), 2 + number % (len(fuzzer.FAULTS) - 2)):
        _, verdicts = fuzzer.fuzz(number + fault * len(FAMILIES), searches=3)
        assert not [remark for verdict, remark in verdicts if verdict in ("false", "crashed")]


@pytest.mark.parametrize("seed, searches", [(50154, 6), (50079, 4), (50065, 2)])
def test_long_lists_with_kept_terms_or_no_limit_yet(seed, searches):
    assert {verdict for verdict, _ in fuzzer.fuzz(seed, searches)[1]} == {"proved"}


def test_the_oracle_agrees_with_statsmodels():
    *_, data = fuzzer.simulate(0)
    x = data[list("abc")].to_numpy()
    assert oracle.fit("logit", x, data) == pytest.approx(
        (sm.Logit(data.y, sm.add_constant(x)).fit(disp=0).llf, 4)
    )


def with_code(family, value):
    """One row has a huge value on the side that its class favours."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(150, 5)), columns=list("abcde")).assign(cases=1)
    data["y"] = np.digitize(data.a + 0.8 * data.b + rng.logistic(size=150), [-1, 1] if "-" in family else [0])
    data.loc[data.y.idxmax(), "a"] = value
    return data


@pytest.mark.parametrize("seed", [60332, 60120], ids=["in a separated row", "where two classes must tie"])
def test_one_huge_code_in_two_rows_gives_no_false_proof(seed):
    assert {verdict for verdict, _ in fuzzer.fuzz(seed, 3)[1]} <= {"proved", "uncertified"}


@pytest.mark.parametrize("seed", [80001, 80078, 91085, 91094, 100038])
def test_huge_cells_in_separated_rows_give_no_false_proof(seed):
    assert {verdict for verdict, _ in fuzzer.fuzz(seed, 3, coded=True)[1]} <= {"proved", "uncertified"}


@pytest.mark.parametrize("value", [99999999, 1e15, -1e15])
@pytest.mark.parametrize("family", ["logit", "ordinal-logit", "ordinal-probit"])
def test_a_huge_cell_is_searched_exactly(family, value):
    data = with_code(family, value)
    found = smp.prune(FAMILIES[family]("y ~ a + b + c", data), "aic", max_df=None)
    fits = fuzzer.enumerated(family, found.model, data).values()
    assert found.certified
    assert found.value == pytest.approx(
        min(2 * fit.estimate.n_params - 2 * fit.llf for fit in fits), abs=1e-5
    )


@pytest.mark.parametrize("differs", [False, True])
def test_dummies_that_differ_only_on_a_far_row_are_no_aliases(differs):
    data = with_code("logit", 1e12)
    far = data.a.idxmax()
    data["b"] = data["c"] = 1.0 * (data.b > 0)
    data.loc[far, "c"] += 30 * differs
    model = smp.logit("y ~ a + b + c + d", data)
    found = smp.prune(model, 0.01, top=100, max_df=None)
    assert found.certified
    has_both = [{"b", "c"} <= set(terms) for terms in found.top.terms]
    assert sum(has_both) >= 2 if differs else not any(has_both)


def test_a_careful_fit_that_fails_withholds_the_proof(monkeypatch):
    estimate = problem.estimate

    def unconverged(sample, x):
        found = estimate(sample, x)
        object.__setattr__(found, "converged", False)
        return found

    monkeypatch.setattr(problem, "estimate", unconverged)
    found = smp.prune(smp.logit("y ~ a + b + c", with_code("logit", -1e15)), "aic", max_df=None)
    assert not found.certified
    assert "rounding" in str(found.summary())


@pytest.mark.parametrize("seed", [9, 33])
def test_a_cauchy_search_gives_up_on_outlying_rows(seed):
    """It does at least as well as the logit's coefficients, fitted without the outer rows and made steep."""
    rng = np.random.default_rng(seed)
    x = rng.standard_t(0.5, size=(200, 10))
    y = 1 * (np.clip(x[:, :4], -8, 8).sum(axis=1) + rng.standard_cauchy(200) > 0)
    inner = np.abs(x[:, :4]).max(axis=1) < 8
    eta = x[:, :4] @ sm.Logit(y[inner], x[inner, :4]).fit(disp=0).params
    attained = min(-2 * stats.cauchy.logcdf(k * eta * (2 * y - 1)).sum() for k in (1, 2, 4)) + 5 * np.log(200)
    found = smp.prune(smp.cauchy("y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=y)), "bic", max_df=None)
    assert found.value <= attained


def test_a_careful_fit_that_stops_short_is_not_believed(monkeypatch):
    estimate = problem.estimate

    def short(sample, x):
        found = estimate(sample, x)
        object.__setattr__(found, "llf", found.llf - 5)
        return found

    monkeypatch.setattr(problem, "estimate", short)
    found = smp.prune(smp.logit("y ~ a + b + c", with_code("logit", -1e15)), "aic", max_df=None, top=8)
    assert found.outcome.doubts
