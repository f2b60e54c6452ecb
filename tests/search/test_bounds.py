"""No bound that the tree uses exceeds the deviance of the converged fit."""

import numpy as np
import pytest
from enumeration import FAMILIES, simulate

from statsmodels_prune.search import root_node, worker
from statsmodels_prune.search.kernels.state import FIXED, OUT
from statsmodels_prune.selection.criteria import Criterion
from statsmodels_prune.selection.preparation import terms_of, worker_for
from statsmodels_prune.selection.ranking import Ranking
from statsmodels_prune.selection.scoring import Scale

CONCAVE = [name for name in FAMILIES if not name.endswith(("cauchy", "exp", "binomial"))]


def bounds_and_deviances(model, monkeypatch):
    """Stop the tree after every node, and note each fit's and each open node's bound."""
    monkeypatch.setattr(worker, "BURST", 0)
    hand = worker_for(model.sample, terms_of(model), ())
    tree, stack, problem, seen = hand.tree, hand.tree.stack, hand.problem, {}

    def note(slots, bound):
        terms = tuple(problem.free[slot] for slot in sorted(slots))
        seen[terms] = max(bound, seen.get(terms, -np.inf))

    def look():
        for k in range(stack.count):
            note(np.flatnonzero(stack.state[k] != OUT), stack.bound[k])
        for fit in (tree.fits[level] for level in range(0 if tree.wide else len(problem.free) + 2)):
            if fit.width and fit.reach > 0:  # a linear model's fits follow only some of their parameters
                note(set(tree.solver.design.term[fit.params[: fit.width]]) - {FIXED}, fit.bound)
        return False

    for criterion in ("aic", "bic"):
        scale = Scale.of(Criterion(criterion), model.sample, hand)
        sizes = {"max_df": problem.full_rank, "max_terms": len(problem.free)}
        hand.explore(root_node(problem), Ranking(scale, problem, top=3, alpha=0.05, **sizes), look)
    deviances = [problem.units.deviance_of(model.submodel(terms).fit(warn=False).llf) for terms in seen]
    return np.array(list(seen.values())) - problem.layout.slack, np.array(deviances)


@pytest.mark.parametrize("design", ["interactions", "aliased", "separated"])
@pytest.mark.parametrize("family", CONCAVE)
def test_small_designs(family, design, monkeypatch):
    bounds, deviances = bounds_and_deviances(simulate(family, design, 7), monkeypatch)
    assert len(bounds) > 3
    assert (bounds <= deviances + 1e-6).all()


@pytest.mark.parametrize("rows", [800, 20_000])
@pytest.mark.parametrize("family", ["logit", "probit", "cloglog", "poisson"])
def test_bounds_from_an_ancestors_rows(family, rows, monkeypatch):
    rng = np.random.default_rng(rows)
    x = rng.normal(size=(rows, 8)) + rng.normal(size=(rows, 1))
    y = x @ rng.normal(size=8) * 5 / np.sqrt(rows) + rng.logistic(size=rows) > 0.5
    model = FAMILIES[family]("y ~ .", {"y": 1 * y, **{f"x{j}": x[:, j] for j in range(8)}})
    bounds, deviances = bounds_and_deviances(model, monkeypatch)
    assert (bounds <= deviances + 1e-6).all()
    assert np.median(deviances - bounds) < 3  # and they are tight enough to be of use
