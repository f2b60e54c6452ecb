"""Bounds on a deviance over every value of a dispersion, from concave fits at a few values: the *knots*.

The deviance is that at a knot plus a known convex cost. The first part is concave in the knot, being a
minimum of concave functions, so between two knots it lies above their chord.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from statsmodels_prune.estimation.newton import maximise
from statsmodels_prune.estimation.problem import Problem, basis_of
from statsmodels_prune.estimation.separation import rules_out_separation
from statsmodels_prune.estimation.solver import solve
from statsmodels_prune.families import Sample

_LAST_COST = 1e-6  # of the largest knot; no larger one can gain more than this
_LOWEST = 1e-12  # a knot whose cost is over 50 for each positive count
_POINTS, _ZOOMS = 9, 3
_CLEAR = 4.0  # a knot this far above its target leaves the chords beyond it some room
_MOST_FITS = 2000  # a dozen are usual, and a few hundred where sparse counts leave alpha almost free


class Knot(NamedTuple):
    """A knot, and a value that the deviance there is not under."""

    at: float
    deviance: float = 0.0


class Chords:
    """The range of a sample's knots, and what chords prove between them."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        _, first, codes = np.unique(sample.y, return_index=True, return_inverse=True)
        self._responses = sample.plain().take(first, np.bincount(codes, sample.weights))
        # A cost is at most the sum of the counts over the knot.
        self.first, self.last = _LOWEST, float(sample.weights @ sample.y + 1) / _LAST_COST

    def costs(self, knots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cost at each knot, and its slope."""
        return self.sample.family.knot_costs(self._responses, knots)

    def lowest(self, left: Knot, right: Knot, enough: float = np.inf) -> tuple[float, float]:
        """A value that the whole deviance is not under between two knots, and where it comes nearest.

        It is refined no further than `enough`.
        """
        rise, low, high = (right.deviance - left.deviance) / (right.at - left.at), left.at, right.at
        for _ in range(_ZOOMS):
            knots = np.geomspace(low, high, _POINTS)
            costs, slopes = self.costs(knots)
            values, slopes = left.deviance + rise * (knots - left.at) + costs, rise + slopes
            if slopes[0] >= 0 or slopes[-1] <= 0:
                return float(values.min()), float(knots[values.argmin()])
            k = np.argmax(slopes > 0)
            low, high = knots[k - 1], knots[k]
            # A convex function stays above its two tangents.
            crossing = (values[k - 1] - values[k] + slopes[k] * (high - low)) / (slopes[k] - slopes[k - 1])
            if (value := float(values[k - 1] + slopes[k - 1] * crossing)) >= enough:
                break
        return value, float(np.sqrt(low * high))

    def window(self, x: np.ndarray, start: float, target: float, ratio: float) -> tuple[Knot, Knot]:
        """Two knots outside which no design inside `x` gets under `target`, sought by steps of `ratio`."""
        fits, ends = _Fits(self.sample, x), []
        for end, step in ((self.first, 1 / ratio), (self.last, ratio)):
            while self.first < start * step < self.last:
                knot, step = fits.at(start * step), step * step
                is_clear = knot.deviance + self.costs(np.array([knot.at]))[0][0] > target + _CLEAR
                if is_clear and self.bound(x, knot.at, target, *sorted([knot, Knot(end)])) >= target:
                    break
            else:
                knot = Knot(end)
            ends.append(knot)
        return ends[0], ends[1]

    def bound(self, x: np.ndarray, start: float, target: float, low: Knot, high: Knot) -> float:
        """A bound on a design's deviance between two knots, refined from `start` until it is `target`.

        It stays short of that if some dispersion does better, or a fit fails.
        """
        fits = _Fits(self.sample, x)
        middle = fits.at(min(max(start, low.at), high.at))
        cells = [(low, middle), (middle, high)]
        unfitted, bound = {low.at, high.at} - {middle.at}, np.inf
        while cells:
            left, right = cells.pop()
            if left.at == right.at:
                continue
            # The deviance at a knot rises with it, and is concave from 0.
            right = right._replace(deviance=max(right.deviance, left.deviance))
            left = left._replace(deviance=max(left.deviance, right.deviance * left.at / right.at))
            value, place = self.lowest(left, right, target)
            is_inside = left.at < place < right.at
            if value >= target or fits.count > _MOST_FITS or not (is_inside or place in unfitted):
                bound = min(bound, value)
                continue
            knot = fits.at(place)
            unfitted.discard(place)
            cells += [(left, knot), (knot, right)]
        return bound


class _Fits:
    """One design's fits at knots, each begun from the one before."""

    def __init__(self, sample: Sample, x: np.ndarray) -> None:
        self.sample, self.x, self.count = sample, x, 0
        self.basis = basis_of(sample.family, x)
        self.solved: tuple[Problem, np.ndarray] | None = None

    def at(self, knot: float) -> Knot:
        sample, self.count = self.sample.family.at_knot(self.sample, knot), self.count + 1
        if self.solved is not None:
            problem, theta = self.solved
            likelihood = sample.likelihood(problem.likelihood.z)
            near = maximise(likelihood, theta, maxiter=6)
            if near.converged and rules_out_separation(likelihood, near.point):
                return Knot(knot, sample.units.deviance_of(near.point.value + problem.constant))
        found = solve(problem := Problem(sample, self.x, self.basis))
        self.solved = (problem, found.theta) if found.separation is None else None
        return Knot(knot, sample.units.deviance_of(found.llf) if found.converged else 0.0)
