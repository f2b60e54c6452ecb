"""A likelihood and its constraints, in the coordinates in which it is maximised."""

from __future__ import annotations

import copy
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg

from statsmodels_prune.estimation.basis import Basis
from statsmodels_prune.estimation.firth import Penalised
from statsmodels_prune.estimation.newton import Inequalities, Objective
from statsmodels_prune.estimation.separation import Divergence
from statsmodels_prune.exceptions import InfeasibleModelError
from statsmodels_prune.families import Family, Sample

Bounds = tuple[np.ndarray, np.ndarray]
"""The lowest and highest value of each coefficient, equation by equation."""


def basis_of(family: Family, x: np.ndarray, signal: Any = 1.0) -> Basis:
    """Analyse a design that has been through `Family.within`. The family may stand in for its constant."""
    basis = Basis.of(x, implicit_constant=family.absorbs_intercept, signal=signal)
    if family.floor == -np.inf:
        return basis
    # Above a floor no far row drops out of the fit, so each sets the scale of its axis.
    columns = (x - basis.centre) @ basis.rotation
    return replace(basis, rotation=basis.rotation / np.sqrt(np.mean(columns**2, axis=0)))


class Problem:
    """A likelihood in *working coordinates*: on an orthogonal basis of its design, with log(alpha).

    Attributes
    ----------
    x : ndarray
        The design, after `Family.within`.
    transform : ndarray
        Takes working coordinates to the coefficients of the design, the thresholds and log(alpha).
    """

    def __init__(
        self,
        sample: Sample,
        x: np.ndarray,
        basis: Basis | None = None,
        *,
        bounds: Bounds | None = None,
        firth: bool = False,
    ) -> None:
        self.sample, self.firth = sample, firth
        self.family = family = sample.family
        self.x = x = family.within(sample, x)
        self.basis = basis or basis_of(family, x)
        self.has_floor = family.floor > -np.inf
        self.likelihood = sample.likelihood(self.basis.apply(x))
        self.constant = float(sample.weights @ family.constant(sample.y, sample.size))

        n_equations, n_extra = self.likelihood.n_equations, self.likelihood.n_extra
        self.transform = slopes = self.basis.transform
        if n_equations > 1 or n_extra:
            self.transform = linalg.block_diag(np.kron(np.eye(n_equations), slopes), np.eye(n_extra))
        if family.has_thresholds:
            self.transform[x.shape[1] :, : self.basis.rank] = self.basis.centre @ slopes
        self.aliased = np.append(np.tile(self.basis.aliased, n_equations), np.zeros(n_extra, bool))
        self.bounds = self._in_working_coordinates(bounds)

    @property
    def is_constant(self) -> bool:
        """Whether all rows share one predictor, or nothing is estimated. There is then one maximum."""
        return not self.likelihood.size or not (self.basis.rotation.size or np.ptp(self.sample.offset))

    def _in_working_coordinates(self, bounds: Bounds | None) -> Inequalities:
        if bounds is None:
            return Inequalities(self.transform[:0], np.zeros(0))
        rows, limits = self.transform[: len(bounds[0])], np.append(bounds[0], -bounds[1])
        used = np.isfinite(limits) & np.tile(~self.aliased[: len(rows)], 2)
        normals = np.vstack([rows, -rows])[used]
        lengths = np.linalg.norm(normals, axis=1)
        return Inequalities(normals / lengths[:, None], limits[used] / lengths)

    def _with_floor(self, bounds: Inequalities, rows: np.ndarray, margin: Any = 0.0) -> Inequalities:
        limits = (self.likelihood.family.floor + margin - self.sample.offset)[rows]
        return bounds.joined(self.likelihood.z[rows], limits)

    def constraints(self, separation: Divergence | None = None) -> Inequalities | None:
        """The bounds that a diverging estimate does not leave behind, and the floor of zero counts."""
        constraints = self.bounds
        if separation is not None and len(constraints.limits):
            stay = ~separation.separated[-len(constraints.limits) :]
            constraints = Inequalities(constraints.normals[stay], constraints.limits[stay])
        if self.has_floor:  # positive counts keep their distance through the likelihood
            constraints = self._with_floor(constraints, self.sample.y == 0)
        return constraints if len(constraints.limits) else None

    def feasible(self, theta: np.ndarray, directions: np.ndarray | None = None) -> np.ndarray:
        """A point near `theta` that obeys the constraints and gives every count a positive probability."""
        if not self.has_floor:
            if not len(self.bounds.limits):
                return theta
            gaps = np.diff(np.eye(len(theta))[self.likelihood.n_slopes :], axis=0)  # thresholds stay in order
            return self.bounds.joined(gaps, np.minimum(gaps @ theta, 0.1)).nearest(theta, directions)
        counted = self.sample.y > 0
        rate = self.sample.weights @ self.sample.y / (self.sample.weights @ self.sample.size)
        for share in (1e-1, 1e-3, 1e-6):
            inside = self._with_floor(self.bounds, np.ones_like(counted), share * rate * counted)
            with suppress(InfeasibleModelError):
                return inside.nearest(theta, directions)
        raise InfeasibleModelError(
            f"No coefficients give every count a valid mean under the {self.family.link_name} link. "
            "Add an intercept, widen any bounds, or use the log link."
        )

    def objective(self, separation: Divergence | None = None) -> Objective:
        """What the estimate maximises."""
        return Penalised(self.likelihood) if self.firth else self.limit(self.likelihood, separation)

    def limit(self, likelihood: Any, separation: Divergence | None) -> Any:
        """What remains of a likelihood of these rows once the separated ones are fitted perfectly."""
        if separation is None:
            return likelihood
        return likelihood.limit(separation.separated[: len(separation.separated) - len(self.bounds.limits)])

    def pinned(self, function: np.ndarray, value: float) -> Problem:
        """The same problem with one linear function of the working coordinates held at a value."""
        pinned, length = copy.copy(self), np.linalg.norm(function)
        pinned.bounds = self.bounds.joined(
            np.array([function, -function]) / length, np.array([value, -value]) / length
        )
        return pinned

    def relative(self) -> Problem:
        """The same problem for the concave relative, as far as an ascent and a `Cone` need it."""
        relative = copy.copy(self)
        relative.likelihood = replace(self.sample, family=self.family.concave_relative).likelihood(
            self.likelihood.z
        )
        relative.bounds = self.bounds._replace(normals=self.bounds.normals[:, : relative.likelihood.size])
        return relative
