"""Try to refute a search's proof with the numpy solver, which shares no fitting code with the search.

It starts from the model's own rows and columns. It looks at the winner's tests, at the sub-models one
term away, and at the bound on the complete model. A `Screen` clears most of these without a fit.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from statsmodels_prune.estimation import Estimate, estimate
from statsmodels_prune.exceptions import InfeasibleModelError
from statsmodels_prune.models import Model, Results
from statsmodels_prune.selection.neighbours import Chosen, toggled
from statsmodels_prune.selection.preparation import design_of
from statsmodels_prune.selection.pruning import Pruning
from statsmodels_prune.selection.scoring import Entry, Scale, tie_margin
from statsmodels_prune.selection.screening import Screen

if TYPE_CHECKING:
    from statsmodels_prune.search import Measured, Terms, Worker

DISAGREEMENT = "the design is so near singular that the search and the final fit disagree"

# The two solvers may differ by this many times the margin of a tie.
_TIES = 200
# A rival with a term whose Wald statistic is under this share of its critical value is not admissible.
_CLEAR_FAILURE = 0.6
# Without a bound on the complete model to check, candidates are screened so many at a time.
_TERMS_AT_ONCE = 100
# Beside a cell this far out, both solvers can misjudge what a separated row says of the rank.
_TOO_FAR_FOR_SEPARATION = 1e12


def agrees(best: Results, winner: Entry) -> bool:
    """Whether the final fit has the likelihood and the rank that the search found."""
    close = 2 * abs(best.record.maximum.llf - winner.llf) < _TIES * tie_margin(winner.llf) + 2e-9 * abs(
        winner.llf
    )
    return bool(close and best.df_model == winner.df_model)


class _Fit(NamedTuple):
    """A sub-model's design, the columns of each of its terms, and its estimate."""

    x: np.ndarray
    columns: dict[int, np.ndarray]
    found: Estimate


class _UnsettledError(Exception):
    """A refit that the audit needs did not converge."""


class Audit:
    """The checks of one complete search."""

    def __init__(self, model: Model, terms: Terms, pruning: Pruning, scale: Scale, worker: Worker) -> None:
        self.model, self.terms, self.pruning, self.scale = model, terms, pruning, scale
        self.problem, self.root_bound = worker.problem, worker.root_bound
        self.log_alpha, self.is_tested = np.log(pruning.alpha), pruning.criterion.is_p0
        self.fits: dict[Chosen, _Fit | None] = {}

    def objection(self, best: Results, winner: Entry) -> str | None:
        """What speaks against the proof, if anything does."""
        x, own = best.model.exog, (best.model.positions(t.columns) for t in best.model.inputs.design.terms)
        columns = {term: at[at < x.shape[1]] for term, at in zip(winner.terms, own, strict=True)}
        fit = self.fits[winner.terms] = _Fit(x, columns, best.record.maximum)
        try:
            return next(self._objections(winner, fit), None)
        except _UnsettledError as error:
            return f"rounding keeps a second solver from fitting {error}"

    def _objections(self, winner: Entry, fit: _Fit) -> Iterator[str]:
        if self.problem.farthest > _TOO_FAR_FOR_SEPARATION:
            complete = self._fit(tuple(range(len(self.terms.spans))))
            if complete and complete.found.separation:
                yield "some rows are separated, and a cell is too large for rounding to tell which"

        held, margins, rivals = set(winner.terms), self.terms.margins, self.problem.rivals
        prices = dict(zip(self.problem.free, self.problem.price.tolist(), strict=True))
        least_df = winner.df_model - self.scale.baselines[-1].implied  # a term may bring the constant
        outside = [
            term
            for term in range(len(margins))
            if term not in held and self._is_within_limits(len(held) + 1, least_df + prices.get(term, 1))
        ]
        addable = [t for t in outside if held.issuperset(margins[t]) and held.isdisjoint(rivals[t])]
        # One pass serves the additions and the complete model, unless the search had no bound on that.
        parts = [addable[k : k + _TERMS_AT_ONCE] for k in range(0, len(addable) or 1, _TERMS_AT_ONCE)]
        for part in [sorted({*self.problem.free, *addable} - held)] if self.root_bound > 0 else parts:
            screen = Screen(self.model.sample, fit.x, fit.found, [self.terms.spans[term] for term in part])
            needed = self._gains_needed(winner, part, screen.further_df, {*addable})
            for term in (part[k] for k in screen.may_gain(needed)):
                if self._beats(toggled(winner.terms, term), winner):
                    yield f"a second solver finds a better sub-model with {self._name(term)}"

        removable = self.problem.removable(winner.terms)
        columns = [fit.columns[term] for term in removable]
        df = self.model.n_equations * np.array([len(own) for own in columns], int)
        allowed = np.maximum(
            -self._gains_to_win(winner, removable, -df), self._critical(removable, df, winner.rank)
        )
        for term in (removable[k] for k in screen.may_lose_little(columns, allowed)):
            if self.is_tested and self._log_p(winner.terms, term) > self.log_alpha + _TIES * tie_margin(
                winner.llf
            ):
                yield f"a second solver finds that {self._name(term)} fails its test"
            if self._beats(toggled(winner.terms, term), winner):
                yield f"a second solver finds a better sub-model without {self._name(term)}"

        if self.root_bound > 0:
            highest = self.scale.units.llf_of(max(self.root_bound - self.problem.margin, 0))
            if 2 * (fit.found.llf - highest) + screen.reached_gain() > _TIES * tie_margin(highest):
                yield "a second solver fits the complete model better than the search's bound allows"

    def _needed(self, winner: Entry) -> float:
        """The value that a sub-model must be under to refute the winner."""
        return min(winner.value, self.log_alpha if self.is_tested else np.inf) - _TIES * self.scale.tie(
            winner
        )

    def _gains_to_win(self, winner: Entry, terms: list[int], df: np.ndarray) -> np.ndarray:
        """The likelihood ratio over the winner that refutes it, as each term changes its rank by `df`."""
        scale = self.scale
        size = scale.size(self._measured(winner.terms, winner.llf, winner.rank), self.problem)
        limits = scale.limits_from(
            self._needed(winner), np.maximum(size + df * scale.effect(terms) / scale.dispersion, 0)
        )
        return np.where(limits > 0, 2 * (scale.units.llf_of(np.maximum(limits, 0)) - winner.llf), np.inf)

    def _critical(self, terms: list[int], df: np.ndarray, rank: int | np.ndarray) -> np.ndarray | float:
        """The likelihood ratio with which each term passes its test in a sub-model of this rank."""
        scale = self.scale
        if not self.is_tested:
            return -np.inf
        needed = scale.family.critical_llr(self.log_alpha, np.maximum(df, 1), scale.spare - rank, scale.total)
        return scale.effect(terms) * needed

    def _gains_needed(self, winner: Entry, terms: list[int], df: np.ndarray, addable: set[int]) -> np.ndarray:
        """What each term must add to refute the winner; infinity for those that may not join it."""
        is_open = np.array([term in addable for term in terms], bool) & (df > 0)
        needed = np.maximum(
            self._gains_to_win(winner, terms, df), self._critical(terms, df, winner.rank + df)
        )
        return np.where(is_open, needed, np.inf)

    def _beats(self, terms: Chosen, winner: Entry) -> bool:
        if (fit := self._fit(terms)) is None:
            return False
        found = self._measured(terms, fit.found.llf, fit.found.n_params - self.scale.fixed)
        entry = self.scale.entry(found, self.problem)
        if entry.value >= self._needed(winner) or not self._is_within_limits(len(terms), entry.df_model):
            return False
        if not self.is_tested:
            return True
        removable = self.problem.removable(terms)
        screen = Screen(self.model.sample, fit.x, fit.found)
        statistics, _, positions = screen.wald([fit.columns[term] for term in removable])
        shares = statistics / self._critical(removable, np.array([len(at) for at in positions]), entry.rank)
        if (shares < _CLEAR_FAILURE).any():
            return False
        line = self.log_alpha - _TIES * tie_margin(entry.llf)
        return all(self._log_p(terms, removable[k]) < line for k in np.argsort(shares))

    def _log_p(self, terms: Chosen, term: int) -> float:
        """The log of a term's p_k."""
        fit, less = self._fit(terms), self._fit(toggled(terms, term))
        if fit is None or less is None:
            return -np.inf
        llr, df = 2 * (fit.found.llf - less.found.llf), fit.found.n_params - less.found.n_params
        return float(self.scale.test(llr, df, fit.found.n_params - self.scale.fixed, term)[1])

    def _fit(self, terms: Chosen) -> _Fit | None:
        """A careful fit; None if no coefficients give valid means."""
        if terms not in self.fits:
            x, columns = design_of(self.model.sample, self.terms, terms)
            try:
                found = estimate(self.model.sample, x)
            except InfeasibleModelError:
                return None
            if not found.converged:
                raise _UnsettledError(" + ".join(map(self._name, terms)))
            self.fits[terms] = _Fit(x, columns, found)
        return self.fits[terms]

    def _is_within_limits(self, terms: int, df_model: int) -> bool:
        limits = (terms, self.pruning.max_terms), (df_model, self.pruning.max_df)
        return all(most is None or count <= most for count, most in limits)

    def _measured(self, terms: Chosen, llf: float, rank: int) -> Measured:
        from statsmodels_prune.search import Measured

        return Measured(terms, max(float(self.scale.units.deviance_of(llf)), 0.0), rank)

    def _name(self, term: int) -> str:
        return self.model.inputs.design.terms[term].name
