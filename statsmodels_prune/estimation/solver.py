"""How each kind of likelihood is maximised: separation first, and several starts where it is not concave."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from statsmodels_prune.estimation import means
from statsmodels_prune.estimation.newton import MAX_ITERATIONS, Maximum, maximise
from statsmodels_prune.estimation.problem import Problem
from statsmodels_prune.estimation.record import Estimate, record
from statsmodels_prune.estimation.separation import Cone, Divergence, rules_out_separation
from statsmodels_prune.estimation.starts import outlier_weights, tilted_starts
from statsmodels_prune.families import LOG_ZERO, Likelihood, Point
from statsmodels_prune.families.outliers import far_columns

_FIRST_ITERATIONS = 15  # an ascent that needs more is probably chasing a supremum
_CONFIRMING_ITERATIONS = 3
_MANY_ROWS = 2000  # past this single rows rarely make maxima of their own, and fewer starts are tried
_THINNING = 16
_MOVE, _RELATIVE_MOVE = 0.01, 1e-4  # on a tail a step moves a predictor by 1/30 or more, even a probit's


def solve(problem: Problem, start: np.ndarray | None = None, maxiter: int = MAX_ITERATIONS) -> Estimate:
    """Find the maximum or the supremum. Where there can be several, `start` is tried as well."""
    ascent = _Ascent(problem, None, maxiter)
    if problem.firth or problem.has_floor:  # neither can diverge
        best = ascent.climb(problem.feasible(problem.likelihood.start()))
        if problem.has_floor and not problem.family.concave and not problem.is_constant:
            tilts = 8 if len(problem.sample.y) <= _MANY_ROWS else 1
            best = ascent.improve(best, tilted_starts(problem.likelihood, best.point.theta, tilts))
    elif problem.family.edge is not None:
        best, ascent = _solve_dispersed(problem, maxiter)
    elif problem.family.concave:
        best, ascent = _confirm(problem, start, maxiter) or _solve_concave(problem, maxiter)
    else:
        best, ascent = _solve_heavy_tailed(problem, maxiter)
    if start is not None and not problem.family.concave:
        best = ascent.improve(best, [_in_working_coordinates(problem, start)])
    return record(problem, best, ascent.separation)


class _Ascent:
    """Climbs a problem's objective, or what separation leaves of it."""

    def __init__(self, problem: Problem, separation: Divergence | None, maxiter: int) -> None:
        self.problem, self.separation, self.maxiter = problem, separation, maxiter
        self.objective: Any = problem.objective(separation)
        self._directions = None if separation is None else separation.identified
        self._constraints = problem.constraints(separation)

    def climb(
        self, start: np.ndarray, at_most: int | None = None, known: Point | None = None, spent: int = 0
    ) -> Maximum:
        return maximise(
            self.objective,
            start,
            directions=self._directions,
            constraints=self._constraints,
            maxiter=self.maxiter - spent if at_most is None else min(at_most, self.maxiter),
            known=known,
            moves_rows=self._moves_rows if at_most is None and self.problem.family.can_diverge else None,
        )

    @cached_property
    def cone(self) -> Cone:
        return Cone(self.problem.likelihood, self.problem.bounds.normals)

    def _moves_rows(self, theta: np.ndarray, step: np.ndarray) -> bool:
        # A contrast that is itself huge cannot be held still to a fraction of 1.
        moving = np.abs(self.cone.margins(step)) > _MOVE + _RELATIVE_MOVE * np.abs(self.cone.margins(theta))
        return bool((moving if self.separation is None else moving[~self.separation.separated]).any())

    def finish(self, begun: Maximum) -> Maximum:
        rest = self.climb(begun.point.theta, spent=begun.iterations)
        return rest._replace(iterations=begun.iterations + rest.iterations)

    def improve(self, best: Maximum, starts: Iterable[np.ndarray]) -> Maximum:
        for start in starts:
            is_inside = best.converged and len(best.point.curvature) == len(start)  # not the edge alpha = 0
            other = self.climb(self.problem.feasible(start), known=best.point if is_inside else None)
            if _is_higher(other, best):
                best = other
        return best

    def reweighted(self, weights: np.ndarray) -> _Ascent:
        ascent = copy.copy(self)
        ascent.objective = copy.copy(self.objective)
        ascent.objective.weights = weights
        return ascent


def _is_higher(one: Maximum, other: Maximum) -> bool:
    return one.point.value - 1e-11 * (1 + abs(one.point.value)) > other.point.value


def _in_working_coordinates(problem: Problem, params: np.ndarray) -> np.ndarray:
    params = means.known(params)
    if problem.family.has_log_extra:
        params[-1] = np.log(max(params[-1], 1e-4))
    return np.linalg.lstsq(problem.transform, params, rcond=0)[0]


def _confirm(problem: Problem, start: np.ndarray | None, maxiter: int) -> tuple[Maximum, _Ascent] | None:
    """The maximum, if it is finite and a step or two from `start`."""
    if (
        start is None
        or not problem.family.can_diverge
        or len(problem.bounds.limits)
        or not np.isfinite(start).all()
    ):
        return None
    ascent = _Ascent(problem, None, maxiter)
    found = ascent.climb(_in_working_coordinates(problem, start), _CONFIRMING_ITERATIONS)
    is_finite = found.converged and rules_out_separation(problem.likelihood, found.point)
    return (found, ascent) if is_finite else None


def _solve_concave(problem: Problem, maxiter: int) -> tuple[Maximum, _Ascent]:
    ascent, start = _Ascent(problem, None, maxiter), problem.feasible(problem.likelihood.start())
    begun = ascent.climb(
        start if len(problem.bounds.limits) else _head_start(problem.likelihood, start), _FIRST_ITERATIONS
    )
    if not problem.family.can_diverge or rules_out_separation(problem.likelihood, begun.point):
        return begun if begun.converged else ascent.finish(begun), ascent
    if (suggested := ascent.cone.suggested_by(begun.point)) is not None:
        suggested = _with_far_rows(ascent, suggested) or suggested
        remainder = _Ascent(problem, suggested, maxiter)
        best = remainder.climb(start)
        if rules_out_separation(remainder.objective, best.point, suggested.identified):
            return best, remainder
    if (separation := _with_far_rows(ascent, ascent.cone.divergence())) is None:
        return ascent.finish(begun), ascent
    remainder = _Ascent(problem, separation, maxiter)
    return remainder.climb(start), remainder


def _with_far_rows(ascent: _Ascent, separation: Divergence | None) -> Divergence | None:
    """Add the far rows that the other columns separate. Beside a far cell, their rise looks like rounding."""
    problem = ascent.problem
    if len(problem.bounds.limits) or not (far := far_columns(problem.x)):
        return separation
    near = Problem(problem.likelihood.sample, problem.x * ~np.isin(np.arange(problem.x.shape[1]), [*far]))
    known = Cone(near.likelihood, near.bounds.normals).divergence() if near.likelihood.size else None
    if known is None or (separation and separation.separated[known.separated].all()):
        return separation
    transform = problem.transform[: len(near.transform), : problem.likelihood.size]
    direction = np.linalg.lstsq(transform, near.transform @ known.direction, rcond=0)[0]
    wider = ascent.cone.divergence_beyond(direction, known.separated)
    return separation if wider.is_felt else wider


def _head_start(likelihood: Likelihood, start: np.ndarray) -> np.ndarray:
    """On many rows, a fit to a few of them saves several passes over all."""
    rows = np.arange(0, len(likelihood.z), _THINNING)
    family = likelihood.family
    if len(rows) < 30 * len(start) + 200 or family.couples_rows or family.has_scale:
        return start
    thin = likelihood.sample.take(rows).likelihood(np.asfortranarray(likelihood.z[::_THINNING]))
    found = maximise(thin, start, maxiter=10)
    return found.point.theta if found.converged and rules_out_separation(thin, found.point) else start


def _solve_heavy_tailed(problem: Problem, maxiter: int) -> tuple[Maximum, _Ascent]:
    pilot, concave = _solve_concave(problem.relative(), MAX_ITERATIONS)
    ascent, theta = _Ascent(problem, concave.separation, maxiter), pilot.point.theta
    best = ascent.climb(theta)
    if problem.is_constant or not concave.objective.weights.any():
        return best, ascent
    weightings = outlier_weights(concave.objective, theta)
    if len(problem.sample.y) > _MANY_ROWS:
        return ascent.improve(
            best, [concave.reweighted(next(weightings)).climb(theta, 1).point.theta]
        ), ascent
    resistant = [concave.reweighted(weights).climb(theta, 3).point.theta for weights in weightings]
    steep = [4 * start for start in (theta, *resistant)]
    return ascent.improve(best, [*resistant, problem.likelihood.start(), *steep]), ascent


def _solve_dispersed(problem: Problem, maxiter: int) -> tuple[Maximum, _Ascent]:
    poisson, concave = _solve_concave(problem.relative(), maxiter)
    if (separation := concave.separation) is not None:
        separation = Divergence(
            np.append(separation.direction, 0),
            separation.separated,
            linalg.block_diag(separation.identified, 1.0),
            np.pad(separation.unidentified, [(0, 1), (0, 0)]),
        )
    ascent = _Ascent(problem, separation, maxiter)
    edge = poisson._replace(point=poisson.point._replace(theta=np.append(poisson.point.theta, LOG_ZERO)))
    if not ascent.objective.weights.any():
        return edge, ascent
    # A climb that is still below the Poisson fit after a few steps is on its way to alpha = 0.
    begun = ascent.climb(ascent.objective.start_from_edge(poisson.point.theta), _FIRST_ITERATIONS)
    return ascent.finish(begun) if _is_higher(begun, edge) else edge, ascent
