"""What a search knows of a criterion, and how a careful fit is judged by it."""

from collections.abc import Callable
from math import inf
from typing import Any, Protocol

import numpy as np

from statsmodels_prune.search.kernels.state import Tree
from statsmodels_prune.search.problem import Measured, SearchProblem

# Charges are rounded down to this many ticks for each parameter, or to fewer if the table would be long.
TICKS_PER_PARAMETER, MOST_TICKS = 16, 2048
UNSETTLED = "rounding kept a fit from converging, as very large or nearly equal columns can"


class Rule(Protocol):
    """All that the tree knows of a criterion.

    A sub-model is wanted if its rank is within `limits`, and its deviance is under that limit or, with
    `effects`, under `limits_at` its charge.
    """

    max_terms: int
    """How many free terms a sub-model may have."""

    @property
    def limits(self) -> np.ndarray:
        """By rank: the deviance that a sub-model must get under. Any change makes a new array."""

    @property
    def effects(self) -> np.ndarray | None:
        """By term: what each of its parameters adds to the charge. None if the charge is the rank."""

    @property
    def critical(self) -> np.ndarray:
        """By degrees of freedom: what dropping a removable term must add to the deviance, per effect."""

    @property
    def growth(self) -> np.ndarray | None:
        """By rank and degrees of freedom: the share of the deviance that it must add as well."""

    @property
    def leader(self) -> tuple[int, ...]:
        """The terms of the best sub-model so far."""

    def limits_at(self, charges: np.ndarray) -> np.ndarray:
        """The deviances to get under at these charges. They never rise with the charge."""

    def offer(self, found: Measured, problem: SearchProblem) -> None:
        """Consider a sub-model that has passed its tests, and is under its limit or nearly so."""

    def doubt(self, found: Measured, reason: str) -> None:
        """Note a sub-model that could not be settled. Its deviance here is only a lower bound."""

    def absorb(self, other: Any) -> None:
        """Take in what a copy of this rule was offered."""


def set_tests(tree: Tree, rule: Rule, problem: SearchProblem) -> None:
    """Give the tree the parts of a rule that stay the same through a search."""
    limits, terms, effects, growth = tree.limits, tree.terms, rule.effects, rule.growth
    limits.critical = np.maximum(rule.critical - problem.layout.slack, 0)
    limits.tested = bool(rule.critical.any()) or growth is not None
    limits.growth_width = 0 if growth is None else growth.shape[1]
    limits.growth = np.zeros(1) if growth is None else np.ascontiguousarray(growth, float)
    terms.effect[:-1] = 1 if effects is None else effects[list(problem.free)]
    if effects is not None:
        terms.kept_charge, terms.charge[:-1] = problem.least_charges(effects)


def set_limits(tree: Tree, rule: Rule, problem: SearchProblem) -> None:
    """Give the tree a rule's present limits, raised by the clearance that a bound needs."""

    def cleared(deviances: np.ndarray) -> np.ndarray:
        # No deviance is under 0, so a perfect fit in the list still ends the search for its ties.
        return deviances + np.where(deviances > 0, problem.margin, problem.layout.slack)

    limits = tree.limits
    limits.by_rank = np.maximum.accumulate(cleared(np.append(rule.limits, -inf))[::-1])[::-1].copy()
    limits.max_terms = rule.max_terms
    if rule.effects is None:
        limits.max_rank = int(np.count_nonzero(limits.by_rank > 0)) - 1
        limits.by_tick, limits.ticks_per_charge, limits.last_tick = limits.by_rank[-1:], 0, 0
        return
    limits.max_rank = len(rule.limits) - 1
    most = max(limits.max_rank, 1) * rule.effects.max(initial=0) or 1
    limits.last_tick = min(TICKS_PER_PARAMETER * max(limits.max_rank, round(most), 1), MOST_TICKS)
    charges, step = np.linspace(0, most, limits.last_tick + 1, retstep=True)
    # Sums of charges can round up, so the ticks are counted a little short.
    limits.by_tick, limits.ticks_per_charge = cleared(rule.limits_at(charges)), (1 - 1e-12) / step


def limit_of(found: Measured, rule: Rule, problem: SearchProblem) -> float:
    """The deviance that a sub-model must get under."""
    if found.rank >= len(rule.limits):
        return -inf
    if rule.effects is None:
        return float(rule.limits[found.rank])
    charged = rule.limits_at(np.array([problem.charge(found, rule.effects)]))
    return float(max(rule.limits[found.rank], charged[0]))


def offer_carefully(
    terms: tuple[int, ...], bound: float, rule: Rule, problem: SearchProblem, fit: Callable[..., Measured]
) -> bool:
    """Judge a sub-model by `fit` alone, and offer it if it passes. `bound` is proved of its deviance."""
    found = fit(terms)
    if terms in problem.unsettled:
        rule.doubt(found._replace(deviance=max(bound, 0.0)), UNSETTLED)
        if found.deviance < bound + problem.margin:  # it did not converge, so only rounding took it there
            return False
    if passed := found.deviance < limit_of(found, rule, problem) and _earns_its_terms(
        found, rule, problem, fit
    ):
        rule.offer(found, problem)
    return passed


def _earns_its_terms(
    found: Measured, rule: Rule, problem: SearchProblem, fit: Callable[..., Measured]
) -> bool:
    tested, doubted = rule.critical.any() or rule.growth is not None, False
    if not tested and problem.each_term_adds_rank(found):
        return True
    for term in problem.removable(found.terms):
        without = fit(tuple(other for other in found.terms if other != term))
        if (df := found.rank - without.rank) <= 0:
            return False
        if tested:
            rise = rule.critical[df] + (
                0 if rule.growth is None else found.deviance * rule.growth[found.rank, df]
            )
            if without.deviance - found.deviance <= rise * (
                1 if rule.effects is None else rule.effects[term]
            ):
                return False
            doubted |= without.terms in problem.unsettled  # it may have passed only for want of steps
    if doubted:
        rule.doubt(found, UNSETTLED)
    return True
