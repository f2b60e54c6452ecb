"""What a fit to arrays found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from statsmodels_prune.estimation import means
from statsmodels_prune.estimation.basis import Basis
from statsmodels_prune.estimation.newton import Maximum
from statsmodels_prune.estimation.problem import Problem
from statsmodels_prune.estimation.separation import Divergence
from statsmodels_prune.families import LOG_ZERO, Family
from statsmodels_prune.storage import stored

_NEAR_SUPREMUM = 1e-7
# Further along a divergence, working coordinates start to lose the finite part of an estimate.
_FARTHEST = 2.0**30
# A maximum is not believed if rounding of the predictors can change its value by this, plus this share.
_BLUR, _RELATIVE_BLUR = 1e-5, 1e-12


@stored("Estimate")
@dataclass(frozen=True)
class Estimate:
    """A fit to arrays.

    Attributes
    ----------
    family : Family
        The family that was fitted.
    params : ndarray
        The coefficients of each equation in turn, then the extras. Aliased ones are NaN. Under
        separation they are a finite point far along the diverging direction.
    llf : float
        The log-likelihood with all its constants; under separation, its supremum.
    penalty : float
        Firth's penalty on the scale of the design, or 0.
    n_params : int
        The number of parameters that are not aliased, with any that the likelihood profiles out.
    converged : bool
    iterations : int
    separation : Divergence or None
    diverging : ndarray of bool
        For each parameter, whether it has no finite estimate.
    basis : Basis
        What is known of the design's rank.
    on_boundary : bool
        Whether a bound, a zero mean or a zero alpha holds the estimate.
    theta : ndarray
        The parameters in the working coordinates of the `Problem`.
    free : ndarray or None
        Orthonormal working directions that neither diverge nor are held by a boundary. None means all.
    transform : ndarray
        That of the `Problem`.
    observed : ndarray or None
        The observed information in working coordinates, where the last Newton step left it behind.
    """

    family: Family
    params: np.ndarray
    llf: float
    penalty: float
    n_params: int
    converged: bool
    iterations: int
    separation: Divergence | None
    diverging: np.ndarray
    basis: Basis
    on_boundary: bool
    theta: np.ndarray
    free: np.ndarray | None
    transform: np.ndarray
    observed: np.ndarray | None

    @property
    def aliased(self) -> np.ndarray:
        """For each column of the design, whether it adds nothing to those before it."""
        return self.basis.aliased

    @property
    def extras(self) -> np.ndarray:
        """The parameters after the coefficients."""
        return self.params[len(self.params) - self.family.n_extras :]

    def predict(self, x: np.ndarray, offset: Any = None, size: Any = None) -> np.ndarray:
        """Probabilities, expected counts over the exposure `size`, or a column of probabilities per class."""
        return means.predict(self.family, self.params, x, offset, size)


def record(problem: Problem, best: Maximum, separation: Divergence | None) -> Estimate:
    """Report a maximum on the scale of the design."""
    theta, value, penalty = best.point.theta, best.point.value, 0.0
    held = np.zeros((0, len(theta)))
    if (constraints := problem.constraints(separation)) is not None:
        held = constraints.normals[constraints.active(theta)]
    if problem.family.has_log_extra and theta[-1] == LOG_ZERO:
        held = np.vstack([held, np.eye(len(theta))[-1]])
    free = None if separation is None else separation.identified
    if len(held):
        free = np.eye(len(theta)) if free is None else free
        free = free @ linalg.null_space(np.linalg.qr(held @ free, mode="r"), rcond=1e-10)

    params, diverging = problem.transform @ theta, np.zeros(len(problem.transform), bool)
    if separation is not None:
        diverging = separation.affects(problem.transform)
        step = np.where(diverging, problem.transform @ separation.direction, 0.0)
        if (distance := _distance_to_supremum(problem, theta, separation, value)) == _FARTHEST:
            distance = _distance_past_cells(problem, params, step, value)
        theta, params = theta + distance * separation.direction, params + distance * step
    if problem.family.has_log_extra:
        params[-1] = np.exp(params[-1]) if params[-1] > LOG_ZERO else 0.0
    params[problem.aliased] = np.nan
    if problem.firth:
        value = float(problem.sample.weights @ problem.likelihood.case_values(theta))
        penalty = best.point.value - value - np.linalg.slogdet(problem.transform[~problem.aliased])[1]
    return Estimate(
        family=problem.family,
        params=params,
        llf=value + problem.constant,
        penalty=penalty,
        n_params=len(theta) + problem.family.n_profiled,
        converged=best.converged and not _is_blurred(problem, best, separation),
        iterations=best.iterations,
        separation=separation,
        diverging=diverging,
        basis=problem.basis,
        on_boundary=bool(held.any()),
        theta=theta,
        free=free,
        transform=problem.transform,
        observed=best.point.curvature if free is None and not problem.firth else None,
    )


def _distance_to_supremum(
    problem: Problem, theta: np.ndarray, separation: Divergence, supremum: float
) -> float:
    with np.errstate(all="ignore"):
        for distance in 2.0 ** np.arange(2, np.log2(_FARTHEST) + 1):
            far = theta + distance * separation.direction
            value = problem.sample.weights @ problem.likelihood.case_values(far)
            inside = problem.bounds.normals @ far >= problem.bounds.limits - 1e-6
            if value > supremum - _NEAR_SUPREMUM and inside.all():
                break
    return float(distance)


@np.errstate(all="ignore")
def _distance_past_cells(problem: Problem, params: np.ndarray, step: np.ndarray, supremum: float) -> float:
    """How far the diverging coefficients must go to outweigh a far cell in a row that they separate."""
    likelihood = problem.sample.likelihood(problem.x)
    for distance in _FARTHEST * 2.0 ** np.arange(40):
        if problem.sample.weights @ likelihood.case_values(params + distance * step) > supremum - _BLUR:
            return float(distance)
    return _FARTHEST


@np.errstate(all="ignore")
def _is_blurred(problem: Problem, best: Maximum, separation: Divergence | None) -> bool:
    """Whether the fit rests on differences of numbers that are too large to have the digits for them."""
    likelihood, theta = problem.limit(problem.likelihood, separation), best.point.theta
    z, allowed = likelihood.z, (_BLUR + _RELATIVE_BLUR * abs(best.point.value)) / np.finfo(float).eps
    sizes = np.abs(theta[: likelihood.n_slopes]).reshape(likelihood.n_equations, z.shape[1]).sum(axis=0)
    if likelihood.weights.sum() * max(z.max(initial=0), -z.min(initial=0)) * sizes.sum() < allowed:
        return False
    slopes = np.abs(likelihood.case_scores(theta)).sum(axis=1) / (np.abs(z).sum(axis=1) + 1)
    return bool((likelihood.weights * slopes) @ np.abs(z) @ sizes > allowed)
