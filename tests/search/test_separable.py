"""The separable tree hands on every sub-model that is under its limit, and few others."""

from dataclasses import replace
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from enumeration import DESIGNS, FAMILIES, check_against_enumeration, simulate

import statsmodels_prune as smp
from statsmodels_prune.search import SearchProblem, driver, root_node
from statsmodels_prune.search.kernels.state import OUT, POOL
from statsmodels_prune.search.separable import SeparableWorker, as_separable, preparation_work
from statsmodels_prune.search.separable.pieces import piece_row
from statsmodels_prune.search.separable.screening import Screen
from statsmodels_prune.selection.preparation import terms_of

pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")
SERVED = ["logit", "probit", "cloglog", "poisson", "ordinal-logit", "multinomial"]


class Leaves:
    """Stands in for the block tree, and only notes what it is handed."""

    def __init__(self, problem):
        self.problem, self.states, self.work = problem, [], 0

    def explore(self, nodes, rule, enough):
        self.states.extend(nodes["state"])
        return SimpleNamespace(nodes=nodes[:0])

    def cover(self, fit):
        held = np.isin(self.problem.free, fit.terms)
        return any(
            not held[state == OUT].any() and all(held[state == label].any() for label in state[state >= 0])
            for state in self.states
        )


def all_fits(problem):
    """Every sub-model whose terms all add rank, fitted by the solver behind `fit`."""
    subsets = (each for size in range(len(problem.free) + 1) for each in combinations(problem.free, size))
    fits = {
        terms: problem.refit(terms)
        for terms in subsets
        if problem.allows(terms) and all(set(problem.margins[term]) <= set(terms) for term in terms)
    }
    return [
        fit
        for terms, fit in fits.items()
        if all(
            fits[tuple(t for t in terms if t != term)].rank < fit.rank for term in problem.removable(terms)
        )
    ]


def rule_for(problem, fits, penalty, place, most=None, effects=None):
    """A rule that only just wants the sub-model in this place, and all that it wants."""
    most = problem.full_rank if most is None else most
    fits = [fit for fit in fits if fit.rank <= most]
    values = [f.deviance + penalty(f.rank if effects is None else problem.charge(f, effects)) for f in fits]
    cutoff = sorted(values)[min(place, len(values) - 1)] + 1e-6
    rule = SimpleNamespace(
        limits=cutoff - penalty(np.arange(most + 1.0)) - (0 if effects is None else np.inf),
        limits_at=lambda charges: cutoff - penalty(charges),
        effects=effects,
        max_terms=len(problem.free),
        critical=np.zeros(problem.full_rank + 1),
        growth=None,
    )
    return rule, [fit for fit, value in zip(fits, values, strict=True) if value < cutoff]


def leaves_of(problem, rule, nodes=None, enough=lambda: False):
    """What the separable tree hands on, or None if it declines."""
    leaves = Leaves(problem)
    worker, nodes = (
        SeparableWorker(leaves, rule),
        as_separable(root_node(problem) if nodes is None else nodes),
    )
    while worker.usable and len(nodes):
        nodes = worker.explore(nodes, rule, enough)[::-1]  # reversed, so that their models are forgotten
    return leaves if worker.usable else None


def check_cover(problem, seed):
    """Returns how many of the rules the tree served."""
    if preparation_work(problem) == np.inf:
        return 0
    rng, fits, served = np.random.default_rng(seed), all_fits(problem), 0
    effects = rng.uniform(0.3, 3, len(problem.margins))
    for penalty, options in [
        (lambda k: 2 * k, {}),
        (lambda k: 5 * k, {}),
        (lambda k: 9 * np.sqrt(k), {}),
        (lambda k: 0 * k, {"most": 3 * problem.equations}),
        (lambda k: 2 * k, {"effects": effects}),
        (lambda k: 7 * np.sqrt(k), {"effects": effects, "most": 4 * problem.equations}),
    ]:
        for place in (0, rng.integers(1, 12)):
            rule, wanted = rule_for(problem, fits, penalty, place, **options)
            if leaves := leaves_of(problem, rule, enough=lambda: rng.random() < 0.3):
                assert all(leaves.cover(fit) for fit in wanted)
                served += 1
    return served


def problem_of(model, **changes):
    return SearchProblem(model.sample, replace(terms_of(model), **changes))


@pytest.mark.parametrize("design", [design for design in DESIGNS if design not in ("wide", "separated")])
def test_every_wanted_sub_model_is_handed_on(design):
    seed = list(DESIGNS).index(design)
    families = ["logit", SERVED[1 + seed % 5]]
    assert sum(check_cover(problem_of(simulate(family, design, seed)), seed) for family in families)


@pytest.mark.slow
@pytest.mark.parametrize("family", SERVED)
def test_forced_searches_agree_with_enumeration(family, monkeypatch):
    monkeypatch.setattr(driver, "ALWAYS_SEPARABLE", True)
    check_against_enumeration(family, "interactions", 3 + SERVED.index(family))


def correlated(rows, terms, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, terms)) + 0.7 * rng.normal(size=(rows, 1))
    eta = x @ rng.normal(size=terms) * 3 / np.sqrt(rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=1 * (eta + rng.logistic(size=rows) > 0)), eta, rng


@pytest.mark.parametrize("family", [*SERVED, "ols", "gamma"])
def test_few_other_sub_models_are_handed_on(family):
    data, eta, rng = correlated(400, 7, 0)
    if family in ("ordinal-logit", "multinomial"):
        data["y"] = pd.qcut(eta + rng.logistic(size=400), 3, labels=False)
    elif family in ("ols", "gamma"):
        data["y"] = rng.gamma(2, np.exp(eta / 3))
    problem = problem_of((FAMILIES.get(family) or getattr(smp, family))("y ~ .", data))
    rule, wanted = rule_for(problem, all_fits(problem), lambda k: 2 * k, 3)
    leaves = leaves_of(problem, rule)
    assert all(leaves.cover(fit) for fit in wanted)
    assert len(leaves.states) < 20
    assert POOL not in np.array(leaves.states)


def test_rows_that_only_several_terms_together_separate():
    data, _, rng = correlated(120, 3, 1)
    data["rare"] = 1 * (rng.permutation(120) < 4)
    data.loc[data.rare == 1, "y"] = [0, 1, 1, 0]
    problem = problem_of(smp.logit("y ~ rare * (x0 + x1 + x2)", data))
    assert check_cover(problem, 0) == 12
    # With `rare` alone those rows have a deviance of 5.5, which the bound must not give away.
    rule, _ = rule_for(problem, all_fits(problem), lambda k: 2 * k, 0)
    assert len(leaves_of(problem, rule).states) < 6


def test_outliers_in_counts():
    data, eta, rng = correlated(200, 6, 0)
    data["y"] = rng.poisson(0.3 * np.exp(eta / 2))
    data.loc[0, ["x0", "y"]], data.loc[1, ["x1", "y"]] = (3e4, 0), (-100.0, 0)
    assert check_cover(problem_of(smp.poisson("y ~ .", data)), 0)


def sparse_and_skewed(rows, terms, seed):
    """Columns that are mostly 0 and have a long tail, like counts of words."""
    rng = np.random.default_rng(seed)
    x = (rng.random((rows, terms)) < rng.uniform(0.05, 0.4, terms)) * rng.lognormal(0, 1.2, (rows, terms))
    eta = x @ (rng.normal(size=terms) * rng.choice([0.05, 0.3, 2], terms))
    return pd.DataFrame(x).add_prefix("x").assign(y=1 * (eta + rng.logistic(size=rows) > 0))


@pytest.mark.parametrize("seed", range(3))
def test_long_tails_where_the_quadratic_rises_above_the_deviance(seed):
    assert check_cover(problem_of(smp.logit("y ~ .", sparse_and_skewed(150, 6, seed))), seed)


@pytest.mark.parametrize("family", ["logit", "probit", "cloglog", "poisson", "gamma"])
def test_a_models_tangents_lie_under_the_loss_within_its_ranges(family):
    data, eta, rng = correlated(200, 8, 1)
    if family == "gamma":
        data["y"] = rng.gamma(2, np.exp(eta / 3))
    problem = problem_of(getattr(smp, family)("y ~ .", data))
    worker = SeparableWorker(Leaves(problem), rule := rule_for(problem, all_fits(problem)[:9], np.abs, 0)[0])
    worker._tighten_root(rule)
    w, n, row = worker.space, worker.space.pieces, piece_row(problem)
    model = w.models[w.slots[0]]
    at = model.point[: w.columns] @ w.x[:, :n] + w.offset[:n]
    value, slope, curvature = row(at, w.y[:n], w.size[:n])
    # The curvatures are not kept, but the last ones that were formed are the root's.
    bend, moves = w.least_weight[:n] / w.cases[:n], np.linspace(-12, 12, 2001)[:, None]
    rise = value - row(at + moves, w.y[:n], w.size[:n])[0] + slope * moves
    for end in (model.low[:n] - at, model.high[:n] - at):
        assert np.all(bend * end * (moves - end / 2) <= rise + 1e-9)
    assert np.median(bend / curvature) > 0.5


def test_long_tails_take_few_fits():
    found = smp.prune(smp.logit("y ~ .", sparse_and_skewed(2500, 45, 0)), "bic", n_jobs=1, progress=False)
    assert found.certified
    assert found.n_fits < 15_000


@pytest.mark.parametrize("size", [1e3, 1e20, 1e120])
def test_wild_estimates_decide_nothing(size):
    problem = problem_of(smp.logit("y ~ .", correlated(200, 6, 0)[0]))
    rule, wanted = rule_for(problem, all_fits(problem), lambda k: 2 * k, 10)
    worker = SeparableWorker(leaves := Leaves(problem), rule)
    worker._tighten_root(rule)
    worker._root["beta"] *= size
    worker.explore(as_separable(root_node(problem)), rule, lambda: False)
    assert all(leaves.cover(fit) for fit in wanted)


def test_rivals_and_blocks_are_honoured():
    problem = problem_of(smp.logit("y ~ .", correlated(200, 7, 2)[0]), excludes=[(0, 1, 2)])
    rule, wanted = rule_for(problem, all_fits(problem), lambda k: k, 30)
    node = root_node(problem)
    node["state"][0, [3, 4]] = 3
    leaves = leaves_of(problem, rule, node)
    assert [leaves.cover(fit) for fit in wanted] == [bool({3, 4} & set(fit.terms)) for fit in wanted]
    assert all(np.sum(state[:3] != OUT) <= 1 for state in leaves.states)


@pytest.mark.parametrize("kind", ["far cell", "near copy", "perfect fit"])
def test_it_declines_where_rounding_could_decide(kind, monkeypatch):
    data = correlated(100, 5, 3)[0]
    if kind == "far cell":
        data.loc[0, "x0"] = 1e13
    else:
        data["x1"] = data.x0 + 1e-6 * data.x1 if kind == "near copy" else data.y + 0.01 * data.x1
    model = smp.logit("y ~ .", data)
    assert check_cover(problem_of(model), 0) == 0
    expected = smp.prune(model, "aic", max_df=None)
    monkeypatch.setattr(driver, "ALWAYS_SEPARABLE", True)
    assert smp.prune(model, "aic", max_df=None).terms == expected.terms


def check_screen(problem, rng):
    """Returns how many terms it ruled out, over some nodes and critical values."""
    fits, free, count = {fit.terms: fit for fit in all_fits(problem)}, np.array(problem.free), 0
    rule, _ = rule_for(problem, fits.values(), lambda k: 0 * k, len(fits))
    worker = SeparableWorker(Leaves(problem), rule)
    for _ in range(20 * worker.usable):
        sure, allowed = rng.random(len(free)) < np.array([[0.3], [0.9]]) * np.ones(len(free))
        allowed |= sure
        inside = [terms for terms in fits if set(free[sure]) <= set(terms) <= set(free[allowed])]
        rises = [
            {
                term: fits[tuple(t for t in terms if t != term)].deviance - fits[terms].deviance
                for term in terms
            }
            for terms in inside
        ]
        # Some term of some sub-model only just passes.
        rule.critical[:] = 0.9999 * max(rng.choice([r for each in rises for r in each.values()] or [1]), 1e-3)
        w, screen = worker.space, Screen(problem, worker.space, rule)
        failing = free[screen.failing(allowed, sure, w.nodes.beta[0])]
        passing = [each for each in rises if min(each.values(), default=0) > rule.critical[1]]
        assert not any(term in each for each in passing for term in failing)
        count += len(failing)
    return count


@pytest.mark.parametrize("family", ["logit", "poisson", "ols"])
def test_the_screen_rules_out_no_term_that_can_pass(family):
    rng = np.random.default_rng(5)
    data = pd.DataFrame(rng.standard_t(8, size=(300, 5)) + 0.3 * rng.normal(size=(300, 1))).add_prefix("x")
    data["y"] = 1 * (0.3 * data.x0 + rng.logistic(size=300) > 0.5)
    assert check_screen(problem_of(getattr(smp, family)("y ~ .", data)), rng) > 10


def test_the_default_rule_answers_quickly_on_noise():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(1000, 40))).add_prefix("x").assign(y=1 * (rng.random(1000) < 0.35))
    found = smp.prune(smp.logit("y ~ .", data), n_jobs=1, progress=False)
    assert found.certified
    assert found.n_fits < 40_000


def test_it_proves_in_few_fits_what_the_block_tree_cannot():
    model = smp.logit("y ~ (x0 + x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8 + x9)^2", correlated(2000, 10, 4)[0])
    found = smp.prune(model, "aic", n_jobs=1, progress=False)
    assert found.certified
    assert found.n_fits < 20_000


def test_it_declines_a_constrained_likelihood():
    model = simulate("poisson-identity", "interactions", 13)
    assert preparation_work(SearchProblem(model.sample, terms_of(model))) == np.inf
