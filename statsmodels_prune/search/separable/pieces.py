"""Write a problem's deviance as a sum over pieces that have one linear predictor each."""

from collections.abc import Callable
from functools import cache
from itertools import combinations
from math import inf
from typing import Any, NamedTuple

import numpy as np

from statsmodels_prune.families import LINKS
from statsmodels_prune.search.kernels import gaps
from statsmodels_prune.search.machine import compile_callback
from statsmodels_prune.search.machine.scalars import compilable
from statsmodels_prune.search.problem import SearchProblem
from statsmodels_prune.search.separable import rows
from statsmodels_prune.search.separable.state import FIXED

# Past these, the bound costs too much time at a node or too much memory for its models.
MAX_COLUMNS, MAX_CELLS = 400, 2**24
# A cell this many times its column's bulk would make the bulk look like an alias once its row is separated.
FARTHEST = 1e7
# The largest eigenvalue of the estimates' correlations past which a linear model's block tree tends to win.
CROWDED = 2.85
# Fitting the complete model and finding the root's ranges takes about so many Gram matrices.
GRAMS_TO_PREPARE = 45


class Pieces(NamedTuple):
    """The pieces' columns, one to a row of `x`, and what the loops in `rows` expect of each piece.

    Attributes
    ----------
    term : ndarray
        Each column's slot, or FIXED.
    start : ndarray
        Coefficients with a finite deviance.
    ends : list of int
        Where each segment ends. A segment is a run of pieces with the same loops.
    """

    x: np.ndarray
    term: np.ndarray
    start: np.ndarray
    y: np.ndarray
    size: np.ndarray
    cases: np.ndarray
    offset: np.ndarray
    saturated: np.ndarray
    lowest_score: np.ndarray
    highest_score: np.ndarray
    ends: list[int]


def preparation_work(problem: SearchProblem) -> float:
    """About what it takes to start the separable bound, which is infinite where it cannot serve."""
    builder, count = _builder(problem), len(problem.sample.y)
    columns, classes = problem.fixed_parameters + problem.full_rank, problem.equations + 1
    pieces = count * (2 if builder is _ordinal_logit else classes * (classes - 1) // 2)
    too_wide = columns > min(MAX_COLUMNS, MAX_CELLS / pieces) or columns >= count * problem.equations
    if (
        builder is None
        or too_wide
        or not problem.free
        or np.abs(problem.x[problem.far]).max(initial=0) > FARTHEST
    ):
        return inf
    return GRAMS_TO_PREPARE * (pieces * columns * (columns + 100) / 5 + 2 * columns**3 + 1e6)


def is_crowded(problem: SearchProblem) -> bool:
    """Whether a linear model's columns stand in for each other so well that the bound has little hold."""
    if not problem.layout.quadratic:
        return False
    x = np.vstack([problem.x[block] for block in problem.blocks])
    inverse = np.linalg.inv(x @ x.T + 1e-9 * x.shape[1] * np.eye(len(x)))
    scale = np.sqrt(np.abs(inverse.diagonal()))
    return not np.linalg.eigvalsh(inverse / scale / scale[:, None])[-1] < CROWDED


def pieces_of(problem: SearchProblem) -> Pieces:
    """The pieces of a problem that the bound can serve."""
    blocks = [problem.kept_block, *problem.blocks]
    x = np.vstack([problem.x[block, : len(problem.sample.y)] for block in blocks])
    term = np.repeat(np.arange(FIXED, len(problem.free)), [block.stop - block.start for block in blocks])
    builder: Any = _builder(problem)
    return builder(problem, x, term)


def loops_of(problem: SearchProblem) -> list[tuple[int, int]]:
    """For each segment, the addresses of the compiled loops that evaluate and flatten it."""
    builder, layout = _builder(problem), problem.layout
    if builder is _multinomial:
        return [
            (compile_callback(rows.evaluate_classes).address, compile_callback(rows.flatten_classes).address)
        ]
    if builder is _ordinal_logit:
        return [
            _loops(_as_piece(LINKS["logit"].outcome, True), "logit", "logit_row_gap"),
            _loops(rows.interval, "interval", "square_row_gap"),
        ]
    return [_loops(piece_row(problem), layout.label, layout.gap_row)]


def piece_row(problem: SearchProblem) -> Callable[..., Any]:
    """The row function of a problem whose rows are its pieces."""
    return _as_piece(problem.layout.row, problem.layout.loop == "binary_rows")


def _builder(problem: SearchProblem) -> Callable[..., Pieces] | None:
    builders = {
        "single_channel_gap": _single,
        "ordinal_logit_gap": _ordinal_logit,
        "multinomial_gap": _multinomial,
    }
    # The pieces know nothing of the wall that stands in for a constraint.
    return builders.get(problem.layout.gap) if problem.layout and not any(problem.layout.softness) else None


def _led_by(
    fixed: np.ndarray, starts: Any, x: np.ndarray, term: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Put fixed columns first. Returns the columns, their terms and their starting values."""
    return (
        np.vstack([fixed, x]),
        np.r_[[FIXED] * len(fixed), term].astype(int),
        np.r_[starts, np.zeros(len(x))],
    )


def _single(problem: SearchProblem, x: np.ndarray, term: np.ndarray) -> Pieces:
    sample, layout, count = problem.sample, problem.layout, x.shape[1]
    x, term, start = _led_by(
        np.ones((int(problem.intercept), count)), layout.intercepts[: problem.intercept], x, term
    )
    # A linear model's predictor is put in standard deviations, the scale that the others have.
    unit = np.sqrt(layout.size.mean()) if layout.quadratic else 1.0
    arrays = layout.y * unit, layout.size / unit**2, sample.weights, sample.offset * unit
    saturated = sample.family.saturated(sample.y, sample.size)
    lowest, highest = (sample.weights * edge for edge in layout.scores)
    return Pieces(x, term, start * unit, *arrays, saturated, lowest, highest, [count])


def _ordinal_logit(problem: SearchProblem, x: np.ndarray, term: np.ndarray) -> Pieces:
    """A row is under its upper threshold, and over its lower one, times a factor for their distance."""
    sample, cuts = problem.sample, np.eye(problem.fixed_parameters)
    codes = sample.y.astype(int)
    under, over = np.flatnonzero(codes < len(cuts)), np.flatnonzero(codes > 0)
    both, inner = np.r_[under, over], np.zeros(len(cuts) - 1)
    fixed = np.hstack([cuts[:, codes[under]], cuts[:, codes[over] - 1], np.diff(cuts)])
    slopes = np.hstack([-x[:, both], np.zeros((len(x), len(inner)))])
    columns = _led_by(fixed, [start for *_, start in problem.layout.extras], slopes, term)
    sign = np.r_[np.ones(len(under)), -np.ones(len(over)), inner]
    cases = np.r_[sample.weights[both], np.bincount(codes, sample.weights, len(cuts) + 1)[1:-1]]
    return Pieces(
        *columns,
        sign,
        np.ones(len(sign)),
        cases,
        np.r_[-sample.offset[both], inner],
        0 * sign,
        -cases * (sign < 0),
        np.where(sign, cases * (sign > 0), gaps.ENDLESS),
        [len(both), len(sign)],
    )


def _multinomial(problem: SearchProblem, x: np.ndarray, term: np.ndarray) -> Pieces:
    """The layout of `rows.evaluate_classes`. Each column has a coefficient in every equation."""
    sample, equations = problem.sample, problem.equations
    x, term, _ = _led_by(np.ones((int(problem.intercept), x.shape[1])), [], x, term)
    lower, upper = np.transpose(list(combinations(range(equations + 1), 2)))
    contrasts = (np.eye(equations + 1)[:, upper] - np.eye(equations + 1)[:, lower])[1:]
    start = np.zeros(len(x) * equations)
    start[: equations * problem.intercept] = problem.layout.intercepts[: equations * problem.intercept]
    sign = (1.0 * (sample.y == upper[:, None]) - (sample.y == lower[:, None])).ravel()
    cases, zero = np.tile(sample.weights, len(lower)), np.zeros(len(sign))
    x = np.einsum("ci,ep->cepi", x, contrasts).reshape(len(start), -1)
    return Pieces(
        x, term.repeat(equations), start, sign, zero + 1, cases, zero, zero, zero, zero, [len(sign)]
    )


@cache
def _as_piece(row: Callable[..., Any], signed: bool) -> Callable[..., Any]:
    """A family's row function as one of (eta, y, size)."""

    def of_sign(eta: float, y: float, size: float) -> Any:
        return row(eta, y)

    def of_amount(eta: float, y: float, size: float) -> Any:
        return row(eta, y, size, 0.0)

    return of_sign if signed else of_amount


def _loops(row: Callable[..., Any], label: str, gap_row: str) -> tuple[int, int]:
    return (
        compile_callback(rows.evaluate, label, row=compilable(row)).address,
        compile_callback(rows.flatten, gap_row, row=getattr(gaps, gap_row)).address,
    )
