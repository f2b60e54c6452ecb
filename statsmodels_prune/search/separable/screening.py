"""Find the terms that fail their p_k test in every sub-model of a node.

With little signal, very many sub-models beat the best one and then fail a test, which no bound on the
deviance can see. But all of a node's fits lie in one small ellipsoid, and there a term's own score
equation confines its coefficient. docs/separable-bound.md has the derivation.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, lapack

from statsmodels_prune.search.problem import SearchProblem
from statsmodels_prune.search.rules import Rule
from statsmodels_prune.search.separable.pieces import piece_row
from statsmodels_prune.search.separable.state import Workspace

MAX_STEPS, MAX_WIDENINGS = 8, 6
# A range starts this short, and is widened to this many times what it turns out to need.
SHORTEST, WIDENING = 0.01, 1.2
# The fit of a node's terms must reach this Newton decrement, and every inequality must hold by this factor.
CONVERGED, SAFETY = 1e-14, 1.001
# It gives up on wider ranges, and on columns that others explain to within this share of their squared norm.
WIDEST_RANGE, LEAST_NOVELTY = 200.0, 1e-6
# The largest third derivative of a logit row's loss, 1 / (6 sqrt 3), rounded up.
LOGIT_BEND = 0.0963


class _Ball(NamedTuple):
    """Holds all fits of a node: |inverse(root) (beta - centre)| <= radius. `images` is root x."""

    centre: np.ndarray
    root: np.ndarray
    images: np.ndarray
    radius: float
    low: np.ndarray
    high: np.ndarray
    deviance: float


def can_screen(problem: SearchProblem, rule: Rule) -> bool:
    """Whether there are tests, and rows whose third derivative is at most their second."""
    family, layout = problem.sample.family, problem.layout
    known = layout.quadratic or (family.canonical and (family.has_trials or family.has_counts))
    return bool(
        layout.gap == "single_channel_gap" and known and (rule.critical.any() or rule.growth is not None)
    )


class Screen:
    """Tests the terms of one column. `work` counts its arithmetic."""

    def __init__(self, problem: SearchProblem, w: Workspace, rule: Rule) -> None:
        self.w, self.row, self.work = w, piece_row(problem), 0
        self.y, self.size, self.cases, self.offset, self.saturated = (
            getattr(w, name)[: w.pieces] for name in ("y", "size", "cases", "offset", "saturated")
        )
        self.bend = 0.0 if w.quadratic else LOGIT_BEND if problem.sample.family.has_trials else np.inf
        self.effects = np.ones(w.terms) if rule.effects is None else rule.effects[list(problem.free)]
        self.critical, self.growth = (
            rule.critical[1],
            0.0 if rule.growth is None else rule.growth[1:, 1].min(),
        )
        self.single = problem.breadth == 1

    def failing(self, allowed: np.ndarray, sure: np.ndarray, beta: np.ndarray) -> np.ndarray:
        """Which terms no wanted sub-model has. Each that leaves helps against the others.

        `beta` is a start for the fit.
        """
        w, beta, failed = self.w, beta[: self.w.columns].copy(), np.zeros(len(allowed), bool)
        with suppress(LinAlgError):  # where the arithmetic is in doubt, no more terms are ruled out
            while not failed[sure].any():
                left = allowed & ~failed
                used = np.append(left, True)[w.term]  # the fixed columns take the last entry
                x, terms, held = w.x[used, : w.pieces], w.term[used], np.append(sure, True)[w.term[used]]
                beta[used], ball = self._confine(x, beta[used], held)
                removable = w.brings[left].sum(axis=0) == 1
                tested = np.flatnonzero(np.append(self.single & removable, False)[terms])
                if not (columns := self._too_small(x, held, tested, terms[tested], ball)):
                    break
                failed[terms[columns]] = True
        return failed

    def _rows(self, eta: np.ndarray) -> tuple[np.ndarray, ...]:
        self.work += 150 * eta.size + 200_000
        return tuple(self.cases * part for part in self.row(eta, self.y, self.size))

    def _steepest(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The largest weights on these ranges. A logit row's is at 0, and the others' at the top."""
        return self._rows(high if self.bend == np.inf else np.clip(0, low, high))[2]

    def _gram(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        self.work += x.size * (len(x) + 30) // 3 + 100_000
        return (x * weights) @ x.T

    def _root(self, gram: np.ndarray) -> np.ndarray:
        """The inverse of the Cholesky factor."""
        factor, failed = lapack.dpotrf(gram, lower=True)
        root = lapack.dtrtri(factor, lower=True)[0]
        if failed or not np.all(np.square(root).sum(axis=0) * gram.diagonal() < 1 / LEAST_NOVELTY):
            raise LinAlgError("The columns are too nearly aliased.")
        return root

    def _confine(self, x: np.ndarray, beta: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, _Ball]:
        """The fit of all the columns, and the ball of the fits that have at least the `held` ones.

        The ranges are widened until they contain the ball that they imply. A growing ridge leads from this
        fit to any other, inside the ball, and so never reaches their ends.
        """
        for _ in range(MAX_STEPS):
            eta = beta @ x + self.offset
            value, slope, weight = self._rows(eta)
            root = self._root(hessian := self._gram(x, weight))
            pull = root @ (x @ slope)
            if pull @ pull < CONVERGED:
                break
            beta = beta + pull @ root
        else:
            raise LinAlgError("The fit does not converge.")
        smallest = np.zeros(len(beta))
        smallest[held] = np.linalg.solve(hessian[held][:, held], hessian[held] @ beta)
        half = (beta - smallest) @ x / 2
        deviance, reach = 2 * (self.cases @ self.saturated - value.sum()), np.abs(half) + SHORTEST
        for _ in range(MAX_WIDENINGS):
            ends = eta - half + np.array([-reach, reach])
            least = np.min((slope - self._rows(ends)[1]) / (ends - eta), axis=0)
            radius = SAFETY * np.sqrt(self._steepest(*ends) @ half**2) + SAFETY - 1
            root = self._root(self._gram(x, least))
            images = root @ x
            needed = radius * np.sqrt(np.einsum("ij,ij->j", images, images))
            if np.all(SAFETY * needed < reach) or self.w.quadratic:
                low, high = eta - half - needed, eta - half + needed
                return beta, _Ball((beta + smallest) / 2, root, images, radius, low, high, deviance)
            if not (reach := np.maximum(reach, WIDENING * needed)).max() < WIDEST_RANGE / 2:
                break
        raise LinAlgError("The ranges do not settle.")

    def _too_small(
        self, x: np.ndarray, held: np.ndarray, tested: np.ndarray, slots: np.ndarray, ball: _Ball
    ) -> list[int]:
        """Those of the tested columns whose coefficients are too small to pass, anywhere in the ball."""
        eta, own = ball.centre @ x + self.offset, (np.arange(len(tested)), tested)
        _, slope, weight = self._rows(eta)
        hessian, inverse = self._gram(x, weight), np.zeros((len(x), len(x)))
        inverse[np.ix_(held, held)] = np.linalg.inv(hessian[held][:, held])
        # Each column less its regression on the other held ones.
        mixes = np.where(held[:, None], inverse, np.eye(len(x)) - hessian @ inverse)[tested]
        mixes /= mixes[own][:, None]
        columns, couplings = mixes @ x, mixes @ hessian
        norms, couplings[own] = couplings[own], 0
        sizes = np.abs(ball.centre[tested] * norms + columns @ slope)
        sizes += ball.radius * np.linalg.norm(couplings @ ball.root.T, axis=1)
        needed = (self.critical + self.growth * ball.deviance) * self.effects[slots] / SAFETY

        low, high = np.minimum(ball.low, eta), np.maximum(ball.high, eta)
        bends = np.minimum(self._steepest(low, high), self.bend * self.cases) / 2
        failing = []
        for k in sorted(np.flatnonzero(sizes**2 < needed * norms), key=lambda k: not held[tested[k]]):
            column = np.abs(columns[k])
            path = np.sqrt(needed[k] / norms[k]) * column
            steepest = max(self._steepest(low - path, high + path) @ column**2, norms[k])
            spare = (norms[k] * np.sqrt(needed[k] / steepest) - sizes[k]) / ball.radius**2
            if (
                spare > 0
                and not lapack.dpotrf(spare * np.eye(len(x)) - self._gram(ball.images, bends * column))[1]
            ):
                failing.append(tested[k])
                if held[tested[k]]:
                    break
        return failing
