"""The arrays of one search, which all of its workers share."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from statsmodels_prune.estimation import Basis, estimate
from statsmodels_prune.exceptions import InfeasibleModelError
from statsmodels_prune.families import Sample
from statsmodels_prune.search.columns import (
    Terms,
    added_ranks,
    condition,
    least_ranks,
    simplest_rows,
    standardise,
    tamed,
)
from statsmodels_prune.search.kernels.tolerances import CLEARANCE, DEVIANCE_ROUNDING
from statsmodels_prune.search.machine import padded, zeros

# A worker's stack of inverses may reserve this many floats, of which it touches few.
_STACK_FLOATS = 2**28
# A fit has a weight for each row and pair of classes, and every level of the tree holds a fit.
_MOST_WEIGHTS = 20_000_000
# So many rows usually tell how two codings of a sub-model's columns relate.
_ROWS_FOR_A_START = 2000


class Measured(NamedTuple):
    """A fitted sub-model. Its `rank` leaves out intercepts, thresholds and alpha."""

    terms: tuple[int, ...]
    deviance: float
    rank: int


def _check_size(rows: int, equations: int) -> None:
    if equations > 1 and (weights := rows * equations * (equations + 1) // 2) > _MOST_WEIGHTS:
        raise ValueError(
            f"A search of {equations + 1:,} classes on {rows:,} distinct rows needs {weights:,} weights for "
            f"each fit, and takes at most {_MOST_WEIGHTS:,}. Merge rare classes, or use fewer rows. If the "
            "response is a number and not a class, use a model for numbers."
        )


class SearchProblem:
    """A sample and its terms, prepared for the kernels.

    Attributes
    ----------
    kept, free : tuple of int
        The terms that every sub-model has, and those to choose from. Others can add nothing.
    price, breadth : ndarray
        For each free term, the least rank that it brings, and its number of parameters.
    units : Units
        The map between a sub-model's deviance and its log-likelihood.
    x : ndarray
        The conditioned columns, one in each row, and `far`, which of them have far cells.
    farthest : float
        The largest far cell, in usual distances of its column.
    unsettled : set of tuple
        The sub-models whose `refit` did not converge, so that its deviance is only an upper bound.
    """

    def __init__(self, sample: Sample, terms: Terms, kept: Collection[int] = ()) -> None:
        self.kept, self.margins, self.intercept = terms.closure(kept), terms.margins, terms.intercept
        self.rivals = terms.rivals()
        sample, spans = sample.family.condensed(sample.plain(), terms.spans, terms.intercept)
        self.sample, rows = simplest_rows(sample, spans)
        family, count = self.sample.family, len(self.sample.y)
        # Single trials lack the binomial coefficients of the rows that they came from.
        lost = [part.weights @ part.family.constant(part.y, part.size) for part in (sample, self.sample)]
        self.units = replace(self.sample.units, level=self.sample.units.level + float(lost[0] - lost[1]))
        self.equations = family.n_equations
        _check_size(count, self.equations)

        others = [term for term in range(len(terms.spans)) if term not in self.kept]
        ends = list(accumulate((spans[term].shape[1] for term in (*others, *self.kept)), initial=0))
        self.x = zeros(ends[-1], padded(count))
        blocks = [slice(0, 0)] * len(terms.spans)
        for term, start, stop in zip((*others, *self.kept), ends, ends[1:], strict=False):
            self.x[start:stop, :count] = spans[term][rows].T
            blocks[term] = slice(0, 0) if term in self.kept else slice(start, stop)
        blocks.append(slice(ends[len(others)], ends[-1]))
        self.far, self.nearness, varies = standardise(self.x[:, :count], self.intercept)
        self.farthest = float(np.abs(self.x[self.far]).max(initial=0))
        *blocks, self.kept_block = condition(
            self.x[:, :count], self.far, self.farthest, varies, blocks, terms, self.kept
        )

        useful = {term for term in others if blocks[term].stop > blocks[term].start}
        if terms.excludes:
            useful = {term for term in useful if self.allows([term, *terms.margins[term], *self.kept])}
        inside = {margin for term in useful for margin in terms.margins[term]}
        self.free = tuple(term for term in others if term in useful or term in inside)
        self.blocks = [blocks[term] for term in self.free]
        self.is_margin = np.array([term in inside for term in self.free], dtype=bool)
        self.price = self.equations * least_ranks(self.x[:, :count], self.blocks, self.is_margin)
        self.breadth = self.equations * np.array([b.stop - b.start for b in self.blocks], dtype=np.int64)
        self.kept_rank = self.equations * (self.kept_block.stop - self.kept_block.start)
        self._kept_widths = np.array([terms.spans[term].shape[1] for term in self.kept])
        self.unsettled: set[tuple[int, ...]] = set()
        self._rows, self._peaks = rows, dict[tuple[int, ...], tuple[float, np.ndarray]]()
        self._refits: dict[tuple[int, ...] | None, Measured] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("layout", "tamed_columns")}

    @cached_property
    def layout(self) -> Any:
        """The family's `Kernel`, or None if it has no compiled rows."""
        return self.sample.family.kernel(self.sample)

    @cached_property
    def slots(self) -> dict[int, int]:
        """Each free term's position in a node."""
        return {term: slot for slot, term in enumerate(self.free)}

    @cached_property
    def tamed_columns(self) -> tuple[np.ndarray, np.ndarray]:
        """Which rows of `x` have an outlier, and those rows with their tails cut off."""
        return tamed(self.x[:, : len(self.sample.y)])

    @cached_property
    def noise(self) -> float:
        """The rounding error of a deviance."""
        sample = self.sample
        sizes = 1 + np.abs(sample.family.saturated(sample.y, sample.size))
        return DEVIANCE_ROUNDING * (10 + float(sample.weights @ sizes))

    @property
    def margin(self) -> float:
        """By how much a bound must pass a limit."""
        return CLEARANCE + self.noise + (self.layout.slack if self.layout else 0.0)

    @property
    def fixed_parameters(self) -> int:
        """The number of intercepts, thresholds and alphas."""
        family = self.sample.family
        extras = family.n_extras + family.n_profiled - family.has_scale
        return extras + self.equations * (self.intercept and not family.absorbs_intercept)

    @property
    def full_rank(self) -> int:
        """No sub-model's rank is above this."""
        return self.kept_rank + int(self.breadth.sum())

    @cached_property
    def widest(self) -> int:
        """The most parameters that one fit may have."""
        levels = len(self.free) + 4
        most = max(int(np.sqrt(_STACK_FLOATS / levels)), int(np.cbrt(_STACK_FLOATS)))
        return min(self.fixed_parameters + self.full_rank, most)

    def slots_of(self, terms: Iterable[int]) -> list[int]:
        """The positions in a node of those of these terms that are free."""
        return [self.slots[term] for term in terms if term in self.slots]

    def design(self, terms: Sequence[int] | None, rows: slice = slice(None)) -> np.ndarray:
        """Columns that span a sub-model; for None, the model with not even the kept terms."""
        x, absorbed = self.x[:, : len(self.sample.y)][:, rows], self.sample.family.absorbs_intercept
        blocks = [] if terms is None else [self.kept_block]
        blocks += [self.blocks[slot] for slot in self.slots_of(terms or ())]
        constant = np.ones((int(self.intercept and not absorbed), x.shape[1]))
        return np.vstack([constant, *(x[block] for block in blocks)]).T

    def per_term(self, values: np.ndarray) -> np.ndarray:
        """Sum values that go with the rows of `x` over each free term."""
        sums = np.concatenate([[0.0], values.cumsum()])
        return sums[[block.stop for block in self.blocks]] - sums[[block.start for block in self.blocks]]

    def spans_constant(self, terms: Sequence[int]) -> bool:
        """Whether a sub-model with no intercept has one in effect."""
        return Basis.of(self.design(terms)).constant is not None

    def refit(self, terms: tuple[int, ...] | None) -> Measured:
        """Fit a sub-model as a model's own `fit` would, with all its starts and constraints."""
        if terms not in self._refits:
            x = self.design(terms)
            try:
                found = estimate(self.sample, x)
                deviance = max(float(self.sample.units.deviance_of(found.llf)), 0.0)
                rank = found.n_params - self.fixed_parameters - self.sample.family.has_scale
                if not found.converged and self.sample.family.concave:
                    self.unsettled.add(terms or ())
            except InfeasibleModelError:
                deviance, rank = np.inf, Basis.of(x).rank - self.intercept
            self._refits[terms] = Measured(terms or (), deviance, rank)
        return self._refits[terms]

    def note_peak(
        self, terms: tuple[int, ...], params: np.ndarray, beta: np.ndarray, deviance: float
    ) -> None:
        """Keep the coefficients of a sub-model's lowest minimum so far. `params` numbers them."""
        if deviance < self._peaks.get(terms, (np.inf,))[0]:
            self._peaks[terms] = deviance, beta[np.argsort(params)]

    def start_for(self, terms: tuple[int, ...], exog: np.ndarray, sample: Sample) -> np.ndarray | None:
        """Where the search found a sub-model's maximum. That saves steps, and a Cauchy fit may miss it.

        `exog` holds the sub-model's own columns on the rows of `sample`, which the search was made from.
        """
        family = self.sample.family
        if terms not in self._peaks or family.latent is None or family != sample.family:
            return None
        extras, beta = np.split(self._peaks[terms][1], [family.n_extras])
        rows = slice(None, None, len(self.sample.y) // _ROWS_FOR_A_START + 1 if family.concave else 1)
        x = exog[self._rows][rows]
        x = np.column_stack([x, np.ones((len(x), int(family.has_thresholds)))])
        scales, eta = np.abs(x).max(axis=0, initial=1e-300), self.design(terms, rows) @ beta
        found = linalg.lstsq(x / scales, eta, 1e-14, check_finite=False, lapack_driver="gelsy")[0] / scales
        return np.append(found[:-1], extras - found[-1]) if family.has_thresholds else found

    def each_term_adds_rank(self, found: Measured) -> bool:
        """Whether a sub-model's rank shows that it has no empty term and no aliased column."""
        breadths = self.breadth[self.slots_of(found.terms)]
        return bool(breadths.all() and found.rank == self.kept_rank + breadths.sum())

    def allows(self, terms: Collection[int]) -> bool:
        """Whether no two of these terms exclude each other."""
        held = set(terms)
        return all(held.isdisjoint(self.rivals[term]) for term in held)

    def charge(self, found: Measured, effects: np.ndarray) -> float:
        """A sub-model's rank, with each term's part multiplied by its effect.

        Where columns are aliased, a term's part is what it adds to those before it. Kept terms come
        first, and share their rank in step with their columns.
        """
        slots = self.slots_of(found.terms)
        ranks = self.breadth
        if found.rank < self.kept_rank + ranks[slots].sum():
            order = self._charging_order[np.isin(self._charging_order, slots)]
            ranks = self.equations * added_ranks(self.x[:, : len(self.sample.y)], self.blocks, order)
        return self._kept_charge(effects) + float(ranks[slots] @ effects[[self.free[slot] for slot in slots]])

    def least_charges(self, effects: np.ndarray) -> tuple[float, np.ndarray]:
        """The charge of the kept terms, and the least that each free term adds to it in any candidate."""
        return self._kept_charge(effects), self._charged_ranks * effects[list(self.free)]

    def node_charges(self, nodes: np.ndarray, effects: np.ndarray) -> np.ndarray:
        """For each open node, a charge that none of its candidates is under."""
        kept, charges = self.least_charges(effects)
        cheapest = np.full(nodes["state"].shape, np.inf)
        node, slot = np.nonzero(nodes["state"] >= 0)
        np.minimum.at(cheapest, (node, nodes["state"][node, slot]), charges[slot])
        return kept + cheapest.sum(axis=1, where=np.isfinite(cheapest))

    def _kept_charge(self, effects: np.ndarray) -> float:
        widths = self._kept_widths
        return float(self.kept_rank * (widths @ effects[list(self.kept)]) / max(widths.sum(), 1))

    @cached_property
    def _charging_order(self) -> np.ndarray:
        """Formula order, with every term after its margins."""
        return np.argsort([len(self.margins[term]) for term in self.free], kind="stable")

    @cached_property
    def _charged_ranks(self) -> np.ndarray:
        x = self.x[:, : len(self.sample.y)]
        return self.equations * least_ranks(x, self.blocks, self.is_margin, self._charging_order)

    def removable(self, terms: Sequence[int]) -> list[int]:
        """Those of a sub-model's terms that are neither kept nor inside another."""
        held = {*self.kept, *(margin for term in terms for margin in self.margins[term])}
        return [term for term in terms if term not in held]
