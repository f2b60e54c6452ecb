"""The search of a family that has no compiled rows: a plain tree over careful fits."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import inf

import numpy as np

from statsmodels_prune.estimation import estimate, predictors
from statsmodels_prune.search.kernels.state import OUT, POOL
from statsmodels_prune.search.problem import Measured, SearchProblem
from statsmodels_prune.search.rules import Rule, offer_carefully
from statsmodels_prune.search.worker import CAREFUL_WORK, Explored, Proposals


class Refitter:
    """Does what a `Worker` does, with the solver behind `fit`. Its nodes decide one term at a time."""

    guides = False

    def __init__(self, problem: SearchProblem) -> None:
        self.problem, self.deadline, self.fits, self.work = problem, inf, 0, 0
        self.null = self._last = problem.refit(None)

    def measure(self, terms: Sequence[int]) -> Measured:
        """Fit the sub-model of these terms and the kept ones."""
        found = self._last = self.problem.refit(tuple(sorted({*terms, *self.problem.kept})))
        self.fits += 1
        self.work += self.fit_work(found.terms)
        return found

    def release(self) -> None:
        """Nothing to do: it holds no memory between fits."""

    def start_from_last(self) -> None:
        """Nothing to do: a careful fit makes its own start."""

    @property
    def predictors(self) -> np.ndarray:
        """Each row's linear predictor in each equation, at the sub-model that was fitted last."""
        sample, x = self.problem.sample, self.problem.design(self._last.terms)
        return predictors(sample.family, estimate(sample, x).params, x, sample.offset)[0].T

    def scores_at(self, terms: tuple[int, ...]) -> None:
        """It has no scores to guide the scout."""

    def propose(self, node: np.ndarray, rule: Rule, work: float, *, at_root: bool) -> Proposals:
        """Nor a quadratic model to search."""
        return Proposals(node[:0], finished=False)

    def fit_work(self, terms: Sequence[int]) -> int:
        """About what a fit of this many terms takes."""
        return CAREFUL_WORK + 20 * len(self.problem.sample.y) * len(terms) ** 2

    @cached_property
    def root_bound(self) -> float:
        """No sub-model has a smaller deviance."""
        return self._bound(self.problem.free)

    def _bound(self, terms: Sequence[int]) -> float:
        found, problem = self.measure(terms), self.problem
        return (
            found.deviance if problem.sample.family.concave and found.terms not in problem.unsettled else 0.0
        )

    @cached_property
    def _order(self) -> np.ndarray:
        """The slots, by what their terms add to all the others."""
        problem = self.problem
        rests = ([t for t in problem.free if term not in (t, *problem.margins[t])] for term in problem.free)
        losses = [-self.measure(rest).deviance for rest in rests]
        return np.argsort(losses)

    def explore(self, nodes: np.ndarray, rule: Rule, enough: Callable[[], bool], **manner: bool) -> Explored:
        """Work on the nodes, last first, until none is left or `enough()`."""
        fits, work = self.fits, self.work
        while len(nodes):
            nodes = np.concatenate([nodes[:-1], self._children(nodes[-1:].copy(), rule)])
            if enough():
                break
        return Explored(nodes, self.fits - fits, self.work - work)

    def _children(self, node: np.ndarray, rule: Rule) -> np.ndarray:
        problem, state = self.problem, node["state"][0]
        free, held = np.array(problem.free, int), state >= 0
        floor = max(node["floor"][0], problem.kept_rank + problem.price[held].sum())
        if (
            floor >= len(rule.limits)
            or held.sum() > rule.max_terms
            or not problem.allows(free[held].tolist())
        ):
            return node[:0]
        limit = rule.limits[floor:].max()
        if rule.effects is not None:
            limit = max(limit, rule.limits_at(problem.node_charges(node, rule.effects))[0])
        allowed = tuple(sorted([*free[state != OUT].tolist(), *problem.kept]))
        if (
            node["bound"][0] > limit + problem.margin
            or (bound := self._bound(allowed)) > limit + problem.margin
        ):
            return node[:0]
        pooled = [slot for slot in self._order if state[slot] == POOL]
        if not pooled:
            offer_carefully(allowed, bound, rule, problem, self.measure)
            return node[:0]
        slot = next(s for s in pooled if not np.isin(problem.margins[free[s]], free[pooled]).any())
        node["floor"], node["bound"], node["share"] = floor, bound, node["share"] / 2
        without, with_it = children = node.repeat(2)
        without["state"][[free[slot] in (term, *problem.margins[term]) for term in free]] = OUT
        with_it["state"][slot] = slot
        return children
