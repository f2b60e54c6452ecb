"""Clear the neighbours of a fit without fitting them.

The score and Wald statistics of all terms come from one pass over the rows. Their error grows with how
far a step moves the rows' predictors, so each is widened by that. A term that is then still close to
its threshold gets a few Newton steps from the fit. Only what those leave open needs a careful fit.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import linalg

from statsmodels_prune.estimation import Estimate, as_fitted, invert_where_free
from statsmodels_prune.families import Likelihood, Sample
from statsmodels_prune.families.outliers import far_columns

# Cross-products cannot tell whether a column that adds less than this share of its information is aliased.
_UNCLEAR = 1e-10
_ROUNDING = 1e-11
_NEWTON_STEPS = 6
# So many rows give a variance to about 3%. On far more, only the scores read them all.
_ENOUGH_ROWS, _ROWS_PER_COLUMN, _THINNING_SLACK = 4000, 50, 1.1


class Screen:
    """A fit to the design `x`, beside the columns of some further terms.

    Attributes
    ----------
    further_df : ndarray
        The parameters of each further term.
    """

    @np.errstate(all="ignore")
    def __init__(
        self, sample: Sample, x: np.ndarray, found: Estimate, further: Sequence[np.ndarray] = ()
    ) -> None:
        family, inside = sample.family, found.basis.rank
        self.found, self.x, self.scale_share = found, x, family.has_scale / sample.weights.sum()
        ends = np.cumsum([inside, *(span.shape[1] for span in further)])
        can_thin = family.has_single_mean and not family.couples_rows and found.observed is not None
        self.stride = max(len(x) // (_ENOUGH_ROWS + _ROWS_PER_COLUMN * ends[-1]), 1) if can_thin else 1
        rows = slice(None, None, self.stride)
        seen = sample if self.stride == 1 else sample.take(np.arange(len(x))[rows])

        z = np.empty((len(seen.y), ends[-1]), order="F")
        z[:, :inside], outside, means = found.basis.apply(family.within(seen, x[rows])), z[:, inside:], 0.0
        if further:
            np.concatenate([span[rows] for span in further], axis=1, out=outside)
            outside[:] = family.within(seen, outside)
        # A far cell stalls Newton's method, and hides what the other rows would gain.
        self.far = inside + np.array([*far_columns(outside)], int)
        if family.absorbs_intercept or found.basis.constant is not None:
            outside -= (means := outside.mean(axis=0))

        self.likelihood = likelihood = seen.likelihood(z)
        starts = z.shape[1] * np.arange(family.n_equations)[:, None]
        self.held = np.append(np.arange(inside) + starts, np.arange(likelihood.n_slopes, likelihood.size))
        theta = np.zeros(likelihood.size)
        theta[self.held] = found.theta
        self.point = likelihood.evaluate(theta)
        if self.stride > 1:
            slopes = sample.weights * sample.likelihood(x).rows(as_fitted(family, found.params))[1]
            scores = np.concatenate([np.zeros(inside), *(slopes @ span for span in further)])
            scores[inside:] -= means * slopes.sum()
            gradient = np.append(scores, np.zeros(likelihood.n_extra))
            self.point = self.point._replace(gradient=gradient, curvature=self.stride * self.point.curvature)

        is_used = np.ones(z.shape[1], bool)
        if self.stride == 1:  # the column of an empty cell adds no parameter, nor does a copy
            is_used[self._copies()] = False
        columns = (np.arange(*ends[k : k + 2]) for k in range(len(further)))
        self.further = [(own[is_used[own]] + starts).ravel() for own in columns]
        self.further_df = np.array([len(at) for at in self.further], int)
        # Least squares is exactly quadratic, however far a step goes.
        peaks = np.abs(z).max(axis=0) * (not family.use_t)
        self.peaks = np.append(np.tile(peaks, family.n_equations), np.ones(likelihood.n_extra))

    @np.errstate(all="ignore")
    def may_gain(self, needed: np.ndarray) -> list[int]:
        """Which further terms may add these likelihood ratios or more."""
        curvature, held = self.point.curvature, self.held
        axes, moves = np.eye(len(curvature)), np.eye(len(curvature))
        moves[held] -= self._inverse @ curvature[held]
        scores = self.point.gradient + (np.nan if self.found.on_boundary else 0.0)
        scores[self.far] = np.nan
        gains, steps = _quadratic_steps(scores, curvature @ moves, curvature.diagonal(), moves, self.further)
        reach = np.linalg.norm(steps * self.peaks, axis=1)
        # A step that moves a predictor by 1 may be the first towards separation.
        slack = 1 / np.maximum(1 - reach**2 - gains * self.scale_share, 0)
        is_clear = (gains * slack * (_THINNING_SLACK if self.stride > 1 else 1) < needed) | (needed == np.inf)
        return [
            k
            for k in np.flatnonzero(~is_clear).tolist()
            if self._may_reach(
                needed[k], steps[k], np.hstack([self._free, axes[:, self.further[k]]]), self.further[k]
            )
        ]

    @np.errstate(all="ignore")
    def wald(self, columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """For terms with these columns of `x`: statistics (NaN if unclear), steps and parameters."""
        found, equations, tangled = self.found, self.likelihood.n_equations, self._tangled
        unclear = found.diverging | found.on_boundary
        unclear[: equations * len(tangled)] |= np.tile(tangled, equations)
        starts = len(tangled) * np.arange(equations)[:, None]
        positions = [(own + starts).ravel() for own in columns]
        inverse = self._inverse
        if self.stride > 1 and found.observed is not None:
            inverse = invert_where_free(found.observed, found)
        moves = np.zeros((len(self.peaks), len(unclear)))
        moves[self.held] = inverse @ found.transform.T
        variances = found.transform @ moves[self.held]
        values = np.where(unclear, np.nan, found.transform @ found.theta)
        return *_quadratic_steps(values, variances, variances.diagonal(), -moves, positions), positions

    @np.errstate(all="ignore")
    def may_lose_little(self, columns: Sequence[np.ndarray], allowed: np.ndarray) -> list[int]:
        """Which terms, with these columns of `x`, may be dropped for these likelihood ratios or less."""
        # Dropping only the columns that are not tangled loses no more.
        losses, steps, positions = self.wald([own[~self._tangled[own]] for own in columns])
        reach = np.linalg.norm(steps * self.peaks, axis=1)
        # By concavity, a long step loses at least as much for its length as a short one.
        slack = np.exp(np.minimum(reach, 1) ** 2 / 3) * np.maximum(reach, 1) * (1 + losses * self.scale_share)

        def directions(k: int) -> np.ndarray:
            functions = self.found.transform[positions[k]] @ self._free[self.held]
            return self._free @ _complement(functions)

        unclear = np.flatnonzero(~(losses / slack > allowed)).tolist()
        return [
            k
            for k in unclear
            if np.isnan(losses[k]) or self._may_reach(-allowed[k], steps[k], directions(k), self.held[:0])
        ]

    @np.errstate(all="ignore")
    def reached_gain(self) -> float:
        """A likelihood ratio that the further terms reach together."""
        point, spread = self.point, np.sqrt(self.point.curvature.diagonal()) + 1e-300
        if self.found.on_boundary or self.likelihood.family.floor > -np.inf or not len(spread):
            return 0.0  # a free step could leave the domain
        steadied = point.curvature / spread / spread[:, None] + 1e-6 * np.eye(len(spread))
        solved, failed = linalg.lapack.dposv(steadied, point.gradient / spread)[1:]
        step = np.zeros_like(spread) if failed else solved / spread
        if self.stride == 1:
            return float(np.fmax(2 * (self.likelihood.evaluate(point.theta + step).value - point.value), 0))
        is_short = np.linalg.norm(self.peaks * step) < 1
        return float(point.gradient @ step) / 2 if is_short else 0.0

    def _copies(self) -> np.ndarray:
        """The further columns that the fit's own span, to rounding."""
        z, rank, curvature = self.likelihood.z, self.found.basis.rank, self.point.curvature
        outside = np.arange(rank, z.shape[1])
        cross, sizes = curvature[outside][:, self.held], curvature.diagonal()[outside]
        suspects = outside[~(sizes - (cross @ self._inverse * cross).sum(axis=1) > _UNCLEAR * sizes)]
        inside, columns = z[:, :rank], z[:, suspects]
        left = columns - inside @ (inside.T @ columns / len(z))
        return suspects[(np.abs(left) <= _ROUNDING * np.abs(columns).mean(axis=0)).all(axis=0)]

    @cached_property
    def _tangled(self) -> np.ndarray:
        """The columns of `x` that are aliased, or that an aliased one can make up for."""
        aliased, relations = self.found.aliased, self.found.basis.relations
        if not aliased.any():
            return aliased
        return aliased | (np.abs(relations).T * self.x.std(axis=0) > 1e3).any(axis=0)

    @cached_property
    def _inverse(self) -> np.ndarray:
        return invert_where_free(self.point.curvature[self.held][:, self.held], self.found)

    @cached_property
    def _free(self) -> np.ndarray:
        """The directions in which the fit's own parameters can move."""
        own = np.eye(len(self.peaks))[:, self.held]
        return own if self.found.free is None else own @ self.found.free

    def _likelihood_with(self, further: np.ndarray) -> tuple[Likelihood, np.ndarray]:
        """The likelihood of the fit's parameters and these further ones alone, and where those are."""
        whole, used = self.likelihood, np.sort(np.append(self.held, further))
        z = (
            whole.z.T[used[used < whole.z.shape[1]]].T
            if len(further)
            else whole.z[:, : self.found.basis.rank]
        )
        return whole.sample.likelihood(z), used

    def _may_reach(self, gain: float, step: np.ndarray, directions: np.ndarray, further: np.ndarray) -> bool:
        """Whether a climb from this step, along these directions, may end with this gain or more."""
        if self.stride > 1 or not np.isfinite(step).all():
            return True
        likelihood, used = self._likelihood_with(further)
        theta, directions = (self.point.theta + step)[used], directions[used]
        target, highest = self.point.value + gain / 2, -np.inf
        for _ in range(_NEWTON_STEPS):
            point = likelihood.evaluate(theta)
            if not highest < point.value < target:
                break
            if not directions.size:
                return False
            gradient = point.gradient @ directions
            move, failed = linalg.lapack.dposv(directions.T @ point.curvature @ directions, gradient)[1:]
            # Along an exponential tail the decrement is what is left to gain. A large one says less.
            decrement = gradient @ move
            if not failed and point.value + decrement * (1.5 + decrement / 2) < target:
                return False
            theta, highest = theta + directions @ move, point.value
        return True


def _complement(rows: np.ndarray) -> np.ndarray:
    """Orthonormal columns that are orthogonal to these rows. numpy's own QR takes five times as long."""
    square = np.zeros((rows.shape[1],) * 2, order="F")
    reflectors, scales = linalg.lapack.dgeqrf(rows.T)[:2]
    square[:, : len(scales)] = reflectors[:, : len(scales)]
    return linalg.lapack.dorgqr(square, scales)[0][:, len(rows) :]


def _quadratic_steps(
    values: np.ndarray, matrix: np.ndarray, sizes: np.ndarray, moves: np.ndarray, positions: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """For each set of positions, v' inverse(M) v, and `moves` times inverse(M) v; NaN if M is singular."""
    statistics, steps = np.full(len(positions), np.nan), np.full((len(positions), len(moves)), np.nan)
    widths = np.array([len(at) for at in positions])
    for width in set(widths.tolist()) - {0}:
        which = np.flatnonzero(widths == width)
        at = np.array([positions[k] for k in which])
        if width == 1:  # most terms, and much quicker
            at, variances = at[:, 0], matrix.diagonal()[at[:, 0]]
            solved = values[at] / np.where(variances > _UNCLEAR * sizes[at], variances, np.nan)
            statistics[which], steps[which] = values[at] * solved, (moves[:, at] * solved).T
            continue
        spread = np.sqrt(sizes[at])
        blocks = matrix[at[:, :, None], at[:, None, :]] / spread[:, :, None] / spread[:, None, :]
        shares, axes = np.linalg.eigh(np.where(np.isfinite(blocks), blocks, 0.0))
        along = np.einsum("tij,ti->tj", axes, values[at] / spread) / np.where(
            shares > _UNCLEAR, shares, np.nan
        )
        solved = np.einsum("tij,tj->ti", axes, along) / spread
        statistics[which] = np.einsum("ti,ti->t", values[at], solved)
        steps[which] = np.einsum("pti,ti->tp", moves[:, at], solved)
    return statistics, steps
