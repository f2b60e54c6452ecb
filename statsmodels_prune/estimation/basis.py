"""The rank of a design, and an orthogonal basis of its span in which every fit is well conditioned."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg

from statsmodels_prune.families import row_blocks
from statsmodels_prune.families.outliers import graded, row_scales
from statsmodels_prune.storage import stored

ALIAS_TOLERANCE = 1e-7
"""A column is aliased when the columns before it leave less than this share of its norm."""

CONSTANT_TOLERANCE = 1e-14
"""A column is constant when its spread is below this share of its mean."""

# Cross-products square the condition number, so they can vouch only for designs far from singular.
_WELL_CONDITIONED = 1e-4
_ROUNDING = 1e-13


@stored("Basis")
@dataclass(frozen=True)
class Basis:
    """Columns that span a design: orthogonal and of unit mean square, once any far rows are pulled in.

    Attributes
    ----------
    centre : ndarray
        The means of the columns where the model spans the constant, else zeros.
    rotation : ndarray
        Takes the centred design to the basis columns other than the constant.
    constant : ndarray or None
        The coefficients that give a column of ones, which is then the first column of the basis.
    aliased : ndarray of bool
        The columns that add nothing to those before them.
    relations : ndarray
        For each aliased column, a vanishing combination of the centred columns, in units of its noise.
    """

    centre: np.ndarray
    rotation: np.ndarray
    constant: np.ndarray | None
    aliased: np.ndarray
    relations: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, *, implicit_constant: bool = False, signal: Any = 1.0) -> Basis:
        """Analyse a design. With `implicit_constant`, the model has a constant outside its columns.

        `signal` scales `ALIAS_TOLERANCE` for columns that are known to differ in only a share of their norm.
        """
        tolerance = np.maximum(ALIAS_TOLERANCE * signal, np.full(x.shape[1], _ROUNDING))
        if (scales := row_scales(x)) is None:
            return cls._on_scaled_rows(x, None, implicit_constant, tolerance)
        # Pulling a row all the way in would hide a column that only it tells from the others.
        basis = cls._on_scaled_rows(x, scales, implicit_constant, tolerance)
        if basis.aliased.any():
            other = cls._on_scaled_rows(x, np.sqrt(scales), implicit_constant, tolerance)
            basis = other if other.rank > basis.rank else basis
        rotation = basis.rotation @ graded((x[scales < 1] - basis.centre) @ basis.rotation)
        return replace(basis, rotation=rotation)

    @classmethod
    def _on_scaled_rows(
        cls, x: np.ndarray, scales: np.ndarray | None, implicit_constant: bool, tolerance: np.ndarray
    ) -> Basis:
        centre = x.mean(axis=0) if scales is None else _weighted_centre(x, scales**2)
        rotation, relations, aliased = _orthogonalise(x, centre, tolerance, scales)
        if implicit_constant:
            return cls(centre, rotation, None, aliased, relations)
        # A relation among the centred columns makes a constant of the raw ones, unless that constant is zero.
        levels = centre @ relations
        carriers = np.flatnonzero(np.abs(levels) > 1)
        if carriers.size:
            first = carriers[0]
            aliased[np.flatnonzero(aliased)[first]] = False
            return cls(centre, rotation, relations[:, first] / levels[first], aliased, relations)
        centre = np.zeros_like(centre)
        rotation, relations, aliased = _orthogonalise(x, centre, tolerance, scales)
        return cls(centre, rotation, None, aliased, relations)

    @property
    def rank(self) -> int:
        """The number of basis columns."""
        return self.rotation.shape[1] + (self.constant is not None)

    @property
    def transform(self) -> np.ndarray:
        """The matrix that takes coefficients of the basis to coefficients of the design."""
        if self.constant is None:
            return self.rotation
        shift = np.outer(self.constant, self.centre @ self.rotation)
        return np.column_stack([self.constant, self.rotation - shift])

    def departs(self, x: np.ndarray) -> np.ndarray:
        """Which new rows break the relations that made columns aliased."""
        if not self.aliased.any():
            return np.zeros(len(x), bool)
        return (np.abs((x - self.centre) @ self.relations) > 1e3).any(axis=1)

    def apply(self, x: np.ndarray) -> np.ndarray:
        """Return the basis columns on the rows that were analysed, or on a part of them."""
        z = np.ones((len(x), self.rank), order="F")
        first = self.rank - self.rotation.shape[1]
        for rows in row_blocks(*x.shape):
            z[rows, first:] = (self.rotation.T @ (x[rows] - self.centre).T).T
        return z


def is_well_conditioned(x: np.ndarray) -> bool:
    """Whether cross-products alone show that no column is aliased with the others and a constant."""
    centred = x - x.mean(axis=0)
    gram = centred.T @ centred
    lengths = np.sqrt(np.einsum("ij,ij->j", x, x))
    return bool(lengths.all()) and _safe_cholesky(gram / np.outer(lengths, lengths)) is not None


def _weighted_centre(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    origin = x[weights.argmax()]  # so that a constant column is centred exactly
    return origin + weights @ (x - origin) / weights.sum()


def _orthogonalise(
    x: np.ndarray, centre: np.ndarray, tolerance: np.ndarray, scales: np.ndarray | None
) -> tuple[np.ndarray, ...]:
    """Return the rotation, a vanishing combination for each aliased column, and their mask."""
    n_rows, n_columns = x.shape

    def centred() -> Iterator[np.ndarray]:
        for rows in row_blocks(*x.shape):
            yield x[rows] - centre if scales is None else (x[rows] - centre) * scales[rows, None]

    gram = np.zeros((n_columns, n_columns))
    for block in centred():
        gram += block.T @ block
    norms = np.sqrt(gram.diagonal())
    spread = norms / np.sqrt(n_rows)
    varying = np.flatnonzero(spread > CONSTANT_TOLERANCE * np.abs(centre))
    lengths = norms[varying]

    triangle = _safe_cholesky(gram[np.ix_(varying, varying)] / np.outer(lengths, lengths))
    independent = np.ones(len(varying), bool)
    if triangle is None:
        blocks = (block[:, varying] / lengths for block in centred())
        triangle, independent = _reduce_in_order(stacked_triangle(blocks, len(varying)), tolerance[varying])

    kept, dependent = varying[independent], varying[~independent]
    inverse = _invert_triangle(triangle[:, independent]) / norms[kept, None]
    rotation = np.zeros((n_columns, len(kept)))
    rotation[kept] = inverse * np.sqrt(n_rows)
    aliased = np.ones(n_columns, bool)
    aliased[kept] = False
    relations = np.eye(n_columns)
    relations[np.ix_(kept, dependent)] = -inverse @ triangle[:, ~independent] * norms[dependent]
    relations = relations[:, aliased]
    noise = ALIAS_TOLERANCE * spread[aliased] + 1e-11 * (np.abs(centre) @ np.abs(relations))
    return rotation, relations / np.maximum(noise, 1e-100), aliased


def stacked_triangle(blocks: Iterable[np.ndarray], width: int) -> np.ndarray:
    """Return the R of the QR decomposition of blocks of rows, holding one block at a time."""
    triangle: Any = np.zeros((0, width))
    for block in blocks:
        triangle = np.linalg.qr(np.vstack([triangle, block]), mode="r")
    return triangle


def _invert_triangle(triangle: np.ndarray) -> np.ndarray:
    return linalg.lapack.dtrtri(triangle)[0] if triangle.size else triangle


def _safe_cholesky(correlations: np.ndarray) -> np.ndarray | None:
    triangle, failed = linalg.lapack.dpotrf(correlations)
    if failed or np.abs(_invert_triangle(triangle)).max(initial=0) > 1 / _WELL_CONDITIONED:
        return None
    return triangle


def _reduce_in_order(columns: np.ndarray, tolerance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gram-Schmidt on unit columns, skipping aliased ones: all columns' coordinates and who was kept."""
    directions = np.zeros((len(columns), len(columns)))
    independent = np.zeros(columns.shape[1], bool)
    rank = 0
    for j, residual in enumerate(columns.T):
        if rank == len(columns):
            break
        for _ in range(2):  # the second pass restores the orthogonality that cancellation took
            residual = residual - (directions[:rank] @ residual) @ directions[:rank]
        length = np.linalg.norm(residual)
        if length > tolerance[j]:
            directions[rank], independent[j] = residual / length, True
            rank += 1
    coordinates = directions[:rank] @ columns
    coordinates[np.arange(rank)[:, None] >= np.cumsum(independent)] = 0
    return coordinates, independent
