"""Reduce a design to what a search needs: few rows, and well-conditioned columns for each term."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from statsmodels_prune.estimation import ALIAS_TOLERANCE, CONSTANT_TOLERANCE, Basis, is_well_conditioned
from statsmodels_prune.families import Sample
from statsmodels_prune.families.outliers import far_columns, scales_of

# Equal rows are merged if there are this many rows, and a probe of so many shrinks to this share.
_WORTH_MERGING, _PROBE_ROWS, _MERGED_SHARE = 256, 1000, 0.95
# Multiplications that preparation may spend on one term, and on all prices: a fraction of a second.
_MOST_CONDITIONING = _MOST_PRICING = 1e9
# Another column may need a coefficient as large as a far cell. Past this size, that would magnify the
# rounding that mixing columns leaves.
_TOO_FAR_TO_MIX = 1e6
# A column has an outlier if one cell makes up this share of its norm. Its tails are then this share of it.
_WILD, _TAIL = 0.5, 0.01


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms of a model, as arrays.

    Attributes
    ----------
    spans : sequence of ndarray
        Each term's columns. A sub-model spans those of its terms, and the constant if `intercept`.
    margins : sequence of tuple
        For each term, all the terms that must stay if it does, with no circle among them.
    intercept : bool
    excludes : sequence of tuple
        Groups of terms, of which a sub-model has at most one each.
    """

    spans: Sequence[np.ndarray]
    margins: Sequence[tuple[int, ...]]
    intercept: bool
    excludes: Sequence[tuple[int, ...]] = ()

    def closure(self, terms: Collection[int]) -> tuple[int, ...]:
        """These terms and their margins, in order."""
        return tuple(sorted({*terms, *(margin for term in terms for margin in self.margins[term])}))

    def rivals(self) -> list[tuple[int, ...]]:
        """For each term, those that it cannot go with."""
        found: list[tuple[int, ...]] = [()] * len(self.spans)
        for group in self.excludes:
            for term in group:
                found[term] = tuple(sorted({*found[term], *group} - {term}))
        return found

    def matrix(self, terms: Sequence[int], rows: int, *, constant: bool) -> np.ndarray:
        """The design of a sub-model, led by a column of ones if `constant`."""
        return np.hstack([np.ones((rows, int(constant))), *(self.spans[term] for term in terms)])


def simplest_rows(sample: Sample, spans: Sequence[np.ndarray]) -> tuple[Sample, np.ndarray | slice]:
    """The same likelihood, up to a constant, on distinct single-trial rows of positive weight.

    Also returns the rows of the design that go with them.
    """
    count = len(sample.y)
    sample, rows = sample.family.single_cases(sample.plain())
    used = np.flatnonzero(sample.weights)
    sample, rows = sample.take(used), rows[used]
    sample = sample.family.on_present_classes(sample)[0]

    if len(rows) >= _WORTH_MERGING and not sample.family.couples_rows:
        probe = np.arange(0, len(rows), -(-len(rows) // _PROBE_ROWS))
        if len(_distinct(sample.take(probe), spans, rows[probe])[0]) < _MERGED_SHARE * len(probe):
            first, group = _distinct(sample, spans, rows)
            return sample.take(first, np.bincount(group, sample.weights)), rows[first]
    return sample, slice(None) if np.array_equal(rows, np.arange(count)) else rows


def _distinct(sample: Sample, spans: Sequence[np.ndarray], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    table = np.column_stack([sample.y, sample.size, sample.offset, *(span[rows] for span in spans)])
    whole_rows = np.ascontiguousarray(table).view(f"V{table.itemsize * table.shape[1]}").ravel()
    return np.unique(whole_rows, return_index=True, return_inverse=True)[1:]


def standardise(x: np.ndarray, intercept: bool) -> tuple[np.ndarray, ...]:
    """Centre and scale each row of `x`, which holds a column of the design. Constant ones become 0.

    A column with far cells goes by its other cells, and so keeps their digits. Returns which columns
    those are, for each row of the design the square of the factor that would pull it in, and which
    columns vary.
    """
    count, far, nearness = x.shape[1], np.zeros(len(x), bool), np.ones(x.shape[1])
    bulks = far_columns(x.T)
    centre = x.mean(axis=1) if intercept else np.zeros(len(x))
    if bulks:
        nearness, far[list(bulks)] = scales_of(x.T, bulks) ** 2, True
        centre[far] = [intercept * middle for middle, _ in bulks.values()]
    x -= centre[:, None]
    spread = np.sqrt(np.einsum("ij,ij->i", x, x) / count)
    spread[far] = [usual for _, usual in bulks.values()]
    varies = spread > CONSTANT_TOLERANCE * np.abs(centre)
    x *= (varies / np.where(varies, spread, 1))[:, None]
    return far, nearness, varies


def tamed(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which standardised columns have an outlier, and those columns with their tails cut off."""
    wild = np.flatnonzero(np.maximum(x.max(axis=1), -x.min(axis=1)) > _WILD * np.sqrt(x.shape[1]))
    cut = int(np.ceil(_TAIL * (x.shape[1] - 1)))
    ordered = np.sort(x[wild], axis=1)
    clipped = np.clip(x[wild], ordered[:, cut, None], ordered[:, -1 - cut, None])
    return wild, clipped - clipped.mean(axis=1, keepdims=True)


def condition(
    x: np.ndarray,
    far: np.ndarray,
    farthest: float,
    varies: np.ndarray,
    blocks: list[slice],
    terms: Terms,
    kept: Sequence[int],
) -> list[slice]:
    """Make each term's block of `x` orthonormal, and orthogonal to the terms that it never goes without.

    `x` is standardised, and the last block holds all kept terms. No sub-model's span changes. Returns
    the blocks less their aliased columns. Far columns are mixed with none, since they would swamp them,
    and a very wide term is left for the kernels to reduce if they ever fit it.
    """

    def retain(block: slice, columns: np.ndarray) -> slice:
        if not columns.all():
            rows = block.start + np.flatnonzero(columns)
            x[block.start : block.start + len(rows)], far[block.start : block.start + len(rows)] = (
                x[rows],
                far[rows],
            )
        return slice(block.start, block.start + int(columns.sum()))

    def reduce(block: slice, inside: list[slice], most_work: float = _MOST_CONDITIONING) -> slice:
        inside = [part for part in inside if part.stop > part.start]
        width = sum(part.stop - part.start for part in (block, *inside))
        if (
            width <= 1
            or block.stop == block.start
            or x.shape[1] * width * (block.stop - block.start) > most_work
        ):
            return retain(block, varies[block])
        against = np.vstack([x[:0], *(x[part] for part in inside)])
        if farthest > _TOO_FAR_TO_MIX or any(far[part].any() for part in (block, *inside)):
            joint = Basis.of(np.vstack([against, x[block]]).T, implicit_constant=terms.intercept)
            return retain(block, ~joint.aliased[len(against) :])
        if inside != [blocks[-1]]:
            against = _orthonormal(against)
        basis = _orthonormal(_residuals(x[block], against))
        x[block.start : block.start + len(basis)] = basis
        return slice(block.start, block.start + len(basis))

    blocks = [*blocks[:-1], reduce(blocks[-1], [], np.inf)]
    for term in sorted(set(range(len(terms.spans))) - set(kept), key=lambda term: len(terms.margins[term])):
        blocks[term] = reduce(blocks[term], [blocks[-1], *(blocks[margin] for margin in terms.margins[term])])
    return blocks


def _residuals(block: np.ndarray, basis: np.ndarray) -> np.ndarray:
    for _ in range(2 if len(basis) else 0):  # the second pass mends what cancellation left
        block = block - (block @ basis.T / block.shape[1]) @ basis
    return block


def _orthonormal(block: np.ndarray) -> np.ndarray:
    if not len(block):
        return block
    root = np.sqrt(block.shape[1])
    q, r, _ = linalg.qr(block.T, mode="economic", pivoting=True, check_finite=False)
    return q.T[: np.sum(np.abs(r.diagonal()) > ALIAS_TOLERANCE * root)] * root


def added_ranks(
    x: np.ndarray, blocks: Sequence[slice], order: np.ndarray, most: int | None = None
) -> np.ndarray:
    """The rank that each term adds to those before it in this order, counting the first `most` columns."""
    columns = [(term, row) for term in order for row in range(blocks[term].start, blocks[term].stop)][:most]
    added = np.zeros(len(blocks), np.int64)
    if columns:
        owners, rows = np.transpose(columns)
        np.add.at(added, owners, ~Basis.of(x[rows].T, implicit_constant=True).aliased)
    return added


def least_ranks(
    x: np.ndarray, blocks: Sequence[slice], is_margin: np.ndarray, order: np.ndarray | None = None
) -> np.ndarray:
    """For each term, a share of the rank that it brings to every candidate that has it.

    What a term adds to all the terms before it, it adds to any few of them. A term that is inside no
    other must also add at least 1, or the sub-model is no candidate; such terms therefore come last,
    unless an order is given.
    """
    widths = np.array([block.stop - block.start for block in blocks], dtype=np.int64)
    if not is_margin.any() and widths.max(initial=0) <= 1:
        return widths
    most = int(np.sqrt(_MOST_PRICING / x.shape[1]))
    if widths.sum() <= most and is_well_conditioned(np.vstack([x[block] for block in blocks]).T):
        return widths
    order = np.lexsort((-widths, ~is_margin)) if order is None else order
    return np.maximum(added_ranks(x, blocks, order, most), ~is_margin)
