"""Separation: directions along which the likelihood rises for ever.

Every family reduces to *contrasts*, linear functions of the parameters that each raise one row's likelihood.
A direction that lowers no contrast and raises some is a direction of separation. Projections onto
the cone of such directions find them all, unless the fit already shows them and proves that no more exist.
"""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg

from statsmodels_prune.estimation.basis import stacked_triangle
from statsmodels_prune.estimation.projection import project_on_cone
from statsmodels_prune.families import Likelihood, Point, row_blocks
from statsmodels_prune.families.outliers import FAR, graded
from statsmodels_prune.storage import stored

_RISES = 1e-7
# A direction with more than this share in the identified directions is far past their rounding.
_FELT = 1e-5
# Along a unit direction, a contrast that rises less may be rounding. The second is per length of a far row.
_ROUNDING, _FAR_ROUNDING = 1e-10, 1e-12
# No row's curvature exceeds its slope by more than this before both underflow (cloglog comes nearest).
_CURVATURE_PER_SLOPE = 1e3


@stored("Divergence")
@dataclass(frozen=True)
class Divergence:
    """How a likelihood approaches its supremum, in working coordinates.

    Attributes
    ----------
    direction : ndarray
        Raises each separated contrast by at least 1 and leaves the others alone.
    separated : ndarray of bool
        The contrasts that go to infinity, followed by the bounds that are left behind.
    identified, unidentified : ndarray
        Orthonormal columns: the directions that the other contrasts determine, and the rest.
    """

    direction: np.ndarray
    separated: np.ndarray
    identified: np.ndarray
    unidentified: np.ndarray

    @property
    def is_felt(self) -> bool:
        """Whether the direction moves the other contrasts too, as rounding beside a far row can make it."""
        return bool(np.linalg.norm(self.direction @ self.identified) > _FELT * np.linalg.norm(self.direction))

    def affects(self, functions: np.ndarray) -> np.ndarray:
        """Which linear functions of the parameters, one to a row, have no finite estimate."""
        moved = np.linalg.norm(functions @ self.unidentified, axis=-1)
        return moved > 1e-10 * np.linalg.norm(functions, axis=-1)


def rules_out_separation(likelihood: Likelihood, point: Point, directions: np.ndarray | None = None) -> bool:
    """Whether the gradient is too small, for the curvature, to leave room for a separating direction.

    The gradient is a sum of contrasts with positive multipliers. Along a unit direction that lowers no
    contrast nothing in that sum cancels, so the slope is at least a known share of the curvature.
    """
    gradient, curvature = point.gradient, point.curvature
    if directions is not None:
        gradient, curvature = gradient @ directions, directions.T @ curvature @ directions
    if not len(gradient):
        return True
    if not np.isfinite(point.value):
        return False
    bends = np.linalg.eigvalsh(curvature)
    slope = np.linalg.norm(gradient) + 1e-14 * (bends[-1] + abs(point.value))
    longest = np.sqrt(2 * np.einsum("ij,ij->i", likelihood.z, likelihood.z).max() + 1)
    return bool(bends[0] > slope * (_CURVATURE_PER_SLOPE * longest + slope))


class Cone:
    """The directions that lower no contrast of a likelihood. The normals of any bounds count as contrasts."""

    def __init__(self, likelihood: Likelihood, normals: np.ndarray) -> None:
        self._likelihood = likelihood
        self._plus, self._minus = likelihood.contrasts()
        self._normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        rows = np.tile(np.linalg.norm(likelihood.z, axis=1), likelihood.n_equations)
        slots = np.concatenate([rows, np.ones(likelihood.size - likelihood.n_slopes), [0.0]])
        lengths = np.append(np.hypot(slots[self._plus], slots[self._minus]), np.ones(len(normals)))
        self._lengths = np.where(lengths > 0, lengths, 1.0)

    def margins(self, direction: np.ndarray) -> np.ndarray:
        """How much each contrast rises along a direction."""
        z, n_slopes = self._likelihood.z, self._likelihood.n_slopes
        slopes = direction[:n_slopes].reshape(self._likelihood.n_equations, z.shape[1])
        values = np.concatenate([(slopes @ z.T).ravel(), direction[n_slopes:], [0.0]])
        return np.append(values[self._plus] - values[self._minus], self._normals @ direction)

    def furthest(self, gain: np.ndarray) -> np.ndarray:
        """The nearest direction in the cone to `gain`, at unit length; zeros if none has a positive gain."""

        def normal(contrast: int) -> np.ndarray:
            return self._rows(np.array([contrast]))[0] / self._lengths[contrast]

        direction = project_on_cone(gain / np.linalg.norm(gain), self._slopes, normal, _RISES)[0]
        return direction / (np.linalg.norm(direction) or 1.0)

    def _slopes(self, direction: np.ndarray) -> np.ndarray:
        """`margins` of contrasts at about unit length, so that a far row counts no more than another."""
        return self.margins(direction) / self._lengths

    def is_inside(self, direction: np.ndarray) -> bool:
        """Whether every contrast rises, which proves complete separation."""
        return bool(self.margins(direction).min() > _RISES * np.abs(direction).max())

    def suggested_by(self, point: Point) -> Divergence | None:
        """The contrasts that a stalled ascent is still raising. They do diverge, but others might too."""
        size = len(point.theta)
        if self.is_inside(point.theta):
            margins = self.margins(point.theta)
            return Divergence(point.theta / margins.min(), margins > 0, np.zeros((size, 0)), np.eye(size))
        if not np.isfinite(point.value):
            return None
        step = linalg.lstsq(point.curvature, point.gradient, lapack_driver="gelsy")[0]
        return self._confirmed(step, self.margins(step) > 1e-3)

    def divergence(self) -> Divergence | None:
        """Find every contrast that can go to infinity."""
        return self._confirmed(*self._rising())

    def divergence_beyond(self, direction: np.ndarray, known: np.ndarray) -> Divergence:
        """`divergence`, given a direction that raises the `known` contrasts by at least 1."""
        rest = copy.copy(self)
        rest._lengths = np.where(known, np.inf, self._lengths)
        if (further := self._confirmed(*rest._rising(), known)) is None:
            return Divergence(direction, known, *self._split(np.flatnonzero(~known)))
        # Once their fall would only cancel it, and rounding could then leave them on the wrong side.
        fall = max(-self.margins(further.direction)[known].min(), 0.0)
        return replace(further, direction=further.direction + (1 + 2 * fall) * direction)

    def _rising(self) -> tuple[np.ndarray, np.ndarray]:
        """A direction that raises as many contrasts as any can, and which those are."""
        separated, direction = np.zeros(len(self._lengths), bool), np.zeros(self._likelihood.size)
        while np.abs(gain := self._sum(~separated / self._lengths)).max() > _RISES:
            found = self.furthest(gain)
            rising = self._slopes(found) > _RISES
            if not (rising & ~separated).any():
                break
            separated, direction = separated | rising, direction + found
        return direction, separated

    def _confirmed(self, direction: np.ndarray, rising: np.ndarray, known: Any = False) -> Divergence | None:
        """The divergence of these contrasts, if they still rise when all but the `known` are held exactly."""
        if not rising.any():
            return None
        identified, unidentified = self._split(np.flatnonzero(~(rising | known)))
        direction = unidentified @ (direction @ unidentified)
        margins, is_far = self.margins(direction), self._lengths > FAR
        rounding = np.where(is_far, _FAR_ROUNDING * self._lengths, _ROUNDING) * np.abs(direction).max()
        if (stalled := rising & (margins <= rounding)).any():
            # The tolerance of the others lets any far row seem to rise, so it says nothing against them.
            return self._confirmed(direction, rising & ~stalled, known) if is_far[stalled].all() else None
        return Divergence(direction / margins[rising].min(), rising | known, identified, unidentified)

    def _split(self, contrasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = self._likelihood.size
        # The basis has axes along all far rows, but those that are left may now be slanted.
        turn = graded(self._rows(contrasts[self._lengths[contrasts] > FAR]))
        blocks = (self._rows(contrasts[part]) @ turn for part in row_blocks(len(contrasts), size))
        triangle = stacked_triangle(blocks, size)
        # Only an axis along a far row is much longer than the root of the number of rows.
        scale = np.maximum(np.linalg.norm(triangle, axis=0), np.sqrt(len(self._likelihood.z)))
        _, lengths, axes = np.linalg.svd(triangle / scale)
        n_null = size - np.count_nonzero(lengths > 1e-8 * lengths.max(initial=0))
        unidentified, identified = np.split(
            np.linalg.qr((axes[size - n_null :] / scale).T, "complete")[0], [n_null], axis=1
        )
        return turn @ identified @ graded(triangle @ identified), turn @ unidentified

    def _rows(self, contrasts: np.ndarray) -> np.ndarray:
        """The contrasts with these ascending numbers, as rows of coefficients."""
        z, n_equations = self._likelihood.z, self._likelihood.n_equations
        (n_rows, width), n_slopes = z.shape, self._likelihood.n_slopes
        contrasts, bounds = np.split(contrasts, [np.searchsorted(contrasts, len(self._plus))])
        rows = np.zeros((len(contrasts), self._likelihood.size))
        for sign, slots in ((1, self._plus[contrasts]), (-1, self._minus[contrasts])):
            for equation in range(n_equations):
                inside = slots // n_rows == equation
                rows[inside, equation * width : (equation + 1) * width] += sign * z[slots[inside] % n_rows]
            extra = np.flatnonzero(slots >= n_equations * n_rows)
            rows[extra, slots[extra] - n_equations * n_rows + n_slopes] += sign
        return np.vstack([rows, self._normals[bounds - len(self._plus)]])

    def _sum(self, weights: np.ndarray) -> np.ndarray:
        """The sum of the contrasts' coefficients, under these weights."""
        likelihood = self._likelihood
        weights, bounds = np.split(weights, [len(self._plus)])
        n_predictors = likelihood.n_equations * len(likelihood.z)
        n_slots = n_predictors + likelihood.size - likelihood.n_slopes + 1
        plus, minus = (np.bincount(s % n_slots, weights, n_slots) for s in (self._plus, self._minus))
        counts = plus - minus
        slopes = counts[:n_predictors].reshape(likelihood.n_equations, -1) @ likelihood.z
        return np.concatenate([slopes.ravel(), counts[n_predictors:-1]]) + bounds @ self._normals
