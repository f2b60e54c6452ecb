"""Rows so far out that they would swamp the others' digits, such as a missing-value code left in a column.

Scaling a row changes neither the rank of a design nor which directions separate it, so both are judged
with the far rows pulled in. Fits then run on a basis that is well conditioned for the other rows.
"""

import numpy as np
from scipy import linalg

FAR = 1e3
"""A cell is far at this many times its column's usual distance from the centre. Its square, which a
cross-product sees, then costs six of the sixteen digits."""

_PROBED_ROWS = 512
_ROUNDING, _LARGEST_CANCELLED = 1e-12, 1e3
_PULLED_TO = 10.0  # usual distances: where the tails of an ordinary column end


def far_columns(x: np.ndarray) -> dict[int, tuple[float, float]]:
    """The centre and the usual distance from it, for each column that has far cells."""
    found = {}
    for column in _suspects(x):
        # A code can fill most of a column, so each value counts once.
        values = _distinct(x[:, column])
        if len(values) < 3:
            continue
        nearest_zero_first = values if values[-1] > -values[0] else values[::-1]
        centre = nearest_zero_first[(len(values) - 1) // 2]
        distances = np.sort(np.abs(values - centre))[1:]
        if distances[-1] > FAR * (usual := distances[(len(distances) - 1) // 4]):
            found[int(column)] = centre, usual
    return found


def _distinct(column: np.ndarray) -> np.ndarray:
    """A column's values in order, with those that differ by rounding alone as one."""
    values = np.unique(column)
    sizes = np.abs(values)
    # A computed 0 has the error of the numbers that cancelled. Beside a huge cell, it cannot be that large.
    errors = _ROUNDING * np.maximum(sizes[1:], min(sizes.max(), _LARGEST_CANCELLED))
    return values[np.append(True, np.diff(values) > errors)]


def row_scales(x: np.ndarray) -> np.ndarray | None:
    """For each row, the factor of at most 1 that pulls it in; None if no cell is far."""
    return scales_of(x, far) if (far := far_columns(x)) else None


def scales_of(x: np.ndarray, far: dict[int, tuple[float, float]]) -> np.ndarray:
    """`row_scales`, given the far columns."""
    centres, usual = np.array(list(far.values())).T
    return 1 / np.maximum((np.abs(x[:, list(far)] - centres) / (_PULLED_TO * usual)).max(axis=1), 1)


def _suspects(x: np.ndarray) -> np.ndarray:
    """The columns that a few of the rows cannot clear of far cells."""
    if len(x) < 3:
        return np.arange(0)
    gaps = np.diff(np.sort(x[:: len(x) // _PROBED_ROWS + 1], axis=0), axis=0)
    distinct = np.count_nonzero(gaps, axis=0)
    gaps = np.sort(np.where(gaps > 0, gaps, np.inf), axis=0)
    spread = gaps[np.maximum(distinct - 1, 0) // 4, np.arange(x.shape[1])] * np.maximum(distinct, 1)
    low, high = x.min(axis=0), x.max(axis=0)
    is_suspect = high - low > FAR * spread
    if len(sparse := np.flatnonzero(distinct < 2)):  # most of these are dummies, with no third value
        columns = x[:, sparse]
        is_suspect[sparse] = ((columns > low[sparse]) & (columns < high[sparse])).any(axis=0)
    return np.flatnonzero(is_suspect)


def graded(rows: np.ndarray) -> np.ndarray:
    """A rotation that puts the longest row along the first axis, the next in the first two, and so on.

    Cholesky's method is blind to the scale of an axis, but not to that of a slanted direction.
    """
    return linalg.qr(rows.T, pivoting=True, check_finite=False)[0] if rows.size else np.eye(rows.shape[1])
