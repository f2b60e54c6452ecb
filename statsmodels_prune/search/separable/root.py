"""Prepare the columns, and find the first model."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from statsmodels_prune.search.machine import padded, zeros
from statsmodels_prune.search.separable.nulls import CLEAR, NEGLIGIBLE
from statsmodels_prune.search.separable.state import FIXED, SKIPPED, Workspace

MAX_STEPS = 60
# At a Newton decrement this small, only a separated piece still moves this far in a step.
CONVERGED, RESTLESS = 1e-7, 0.02
# Leaving out more of the cases than this share would leave a bound of no use.
MOST_SEPARATED = 0.25
# A term's columns are not used if its margins leave less than this share of one's squared norm.
LEAST_NOVELTY = 1e-7


class Root:
    """Works on the first node and the first model of a record. `touch()` forms that model at the node."""

    def __init__(self, w: Workspace, touch: Callable[[], bool]) -> None:
        self.w, self.touch, self.model = w, touch, w.models[0]
        self.x, self.beta = w.x[:, : w.pieces], w.nodes.beta[0, : w.columns]

    def prepare(self) -> bool:
        """Whether there is such a model, clear of rounding."""
        separated = self._fit()
        return (
            separated is not None
            and self._orthogonalise(separated)
            and self._find_nulls(separated)
            and self._start_diagonal()
        )

    def _matrix(self, name: str) -> np.ndarray:
        return getattr(self.model, name)[:, : self.w.columns]

    def _fit(self) -> np.ndarray | None:
        """Fit the complete model. Returns the pieces that it separates, which only guides."""
        w, beta = self.w, self.beta
        best, step = np.inf, np.zeros(w.columns)
        for _ in range(MAX_STEPS):
            self.touch()
            value = self.model.reached
            if not value <= best:
                step /= 2
                beta -= step
                continue
            best, score = value + CONVERGED, self.model.score[: w.columns]
            values, vectors = np.linalg.eigh(self._matrix("hessian"))
            step = vectors @ (score @ vectors / np.maximum(values, 1e-14 * values[-1]))
            if step @ score < CONVERGED:
                separated = np.flatnonzero(np.abs(step @ self.x) > RESTLESS)
                few = w.cases[separated].sum() <= (w.classes == 2) * MOST_SEPARATED * w.cases.sum()
                return separated if few and np.all(separated < w.edges[1]) else None
            beta += step
        return None

    def _orthogonalise(self, separated: np.ndarray) -> bool:
        """Under the fit's weights, make each term's columns orthonormal and orthogonal to its margins.

        They are also turned so that their estimates are uncorrelated. No sub-model's span changes.
        """
        w = self.w
        root = self.x * np.sqrt(w.weight + 1e-3 * w.cases * w.weight.sum() / w.cases.sum())[: w.pieces]
        gram, change = root @ root.T, np.zeros((w.columns, w.columns))
        # By this, a column that only separated pieces have is a null vector alone, and the others stay plain.
        settled = gram - root[:, separated] @ root[:, separated].T
        blocks = [np.flatnonzero(w.term == term) for term in range(FIXED, w.terms)]
        for term, own in enumerate(blocks, FIXED):
            inside = np.flatnonzero(
                (w.term != term) & np.r_[w.brings[term] * (term != FIXED), 1][w.term].astype(bool)
            )
            if len(own):
                slopes = (
                    linalg.lstsq(
                        settled[inside][:, inside], settled[inside][:, own], 1e-9, lapack_driver="gelsy"
                    )[0]
                    if len(inside)
                    else np.zeros((0, len(own)))
                )
                change[own, own], change[np.ix_(own, inside)] = 1, -slopes.T
                values, vectors = np.linalg.eigh(change[own] @ gram @ change[own].T)
                if not values[0] > LEAST_NOVELTY * gram.diagonal()[own].max():
                    return False
                change[own] = (vectors / np.sqrt(values)).T @ change[own]
        covariance = np.linalg.inv(change @ gram @ change.T + 1e-6 * np.eye(w.columns))
        for own in blocks[1:]:
            if len(own) > 1:
                change[own] = np.linalg.eigh(covariance[own][:, own])[1].T @ change[own]
        self.x[:], self.beta[:] = change @ self.x, np.linalg.solve(change.T, self.beta)
        w.peak[:] = np.abs(self.x).max(axis=1)
        return True

    def _find_nulls(self, separated: np.ndarray) -> bool:
        """Find the directions that move no piece but the separated ones, unless rounding blurs them."""
        w, rest = self.w, np.delete(self.x, separated, axis=1)
        norms = np.linalg.norm(self.x, axis=1)
        if rest.shape[1] < w.columns:
            return False
        _, values, vectors = np.linalg.svd(np.linalg.qr(rest.T / norms, "r"))
        null = vectors[values < CLEAR] / norms
        null /= np.linalg.norm(null, axis=1, keepdims=True)
        w.nulls, w.separated, w.separated_pieces = len(null), len(separated), separated
        w.models.lost = np.zeros((w.depth + 1, len(separated)), np.int64)
        w.null, w.basis = zeros(2, len(null) + 1, padded(w.columns + len(separated)))
        w.null[:-1, : w.columns + len(separated)] = np.hstack([null, null @ self.x[:, separated]])
        return not np.any((values < CLEAR) & (values > NEGLIGIBLE / 100))

    def _start_diagonal(self) -> bool:
        """Form the first model, and a diagonal that is well under its curvature."""
        if not self.touch():
            return False
        w, used = self.w, self.model.role != SKIPPED
        covariance = np.linalg.inv(self._matrix("flat")[used][:, used])
        errors = np.sqrt(covariance.diagonal())
        crowding = np.linalg.eigvalsh(covariance / errors / errors[:, None])[-1]
        w.nodes.extent[0, : w.columns] = 0.7 * np.abs(self.beta)
        w.nodes.diagonal[0, : w.columns][used] = 0.5 / (crowding * errors**2)
        return True
