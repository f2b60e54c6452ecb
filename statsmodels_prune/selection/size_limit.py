"""The limit on parameters that a user's `max_df` stands for."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import optimize, special

from statsmodels_prune.estimation import fits_perfectly
from statsmodels_prune.families import Sample
from statsmodels_prune.models import Model
from statsmodels_prune.selection.options import whole_number

if TYPE_CHECKING:
    from statsmodels_prune.search import SearchProblem, Worker

CASES_PER_PARAMETER = 5
# A perfect fit that noise gives less often than this is put down to real effects.
_PLAUSIBLE = 0.05
# With fewer residual degrees of freedom than this for each column, BIC takes most columns of pure noise.
_LEAST_SPARE = 0.25


def size_limit(max_df: Any, model: Model, worker: Worker) -> int | None:
    """Check `max_df`. "auto" is a limit if the complete model fits perfectly, and noise could too."""
    problem = worker.problem
    if max_df is None:
        return None
    implied = not problem.intercept and problem.kept_rank > 0 and problem.spans_constant(())
    least = problem.kept_rank - problem.equations * implied
    if not isinstance(max_df, str):
        if whole_number("max_df", max_df, 0) < least:
            raise ValueError(f"max_df is {max_df}, but the kept terms alone have {least} parameters.")
        return int(max_df)
    if max_df != "auto":
        raise ValueError(f"max_df must be 'auto', None or a whole number, not {max_df!r}.")
    if not problem.free or not _needs_limit(model, worker):
        return None
    free = set(problem.free)
    first = (
        b
        for term, b in zip(problem.free, problem.breadth, strict=True)
        if not free & {*problem.margins[term]}
    )
    cheapest = int(min(filter(None, first), default=problem.equations))
    limit = max(int(_rarest_outcome(model.sample) // CASES_PER_PARAMETER), least + cheapest)
    return limit if limit < problem.full_rank else None


def _needs_limit(model: Model, worker: Worker) -> bool:
    sample, problem = model.sample, worker.problem
    if model.family.has_scale:  # its likelihood runs to infinity with the residuals, so a near fit is enough
        rows, most = len(sample.y) / model.inputs.imputations, 1 + _LEAST_SPARE
        if rows - 1 < most * problem.full_rank and rows - 1 < most * model.df_model:
            return True
    # A proved deviance above the saturated model's settles the usual case at no cost.
    if worker.root_bound > problem.units.deviance_of(sample.saturated_llf) + problem.margin:
        return False
    return (
        _noise_could_fit(model, problem)
        and not _is_table(model, problem)
        and fits_perfectly(sample, model.exog)
    )


def _noise_could_fit(model: Model, problem: SearchProblem) -> bool:
    """Whether as many columns of noise might fit these rows perfectly. Copies of a row count once."""
    family, columns = model.family, problem.full_rank // problem.equations
    sample, origins = family.single_cases(model.sample)
    marks = (model.exog @ np.random.default_rng(0).normal(size=model.exog.shape[1]))[origins]
    used = sample.weights > 0
    outcomes = np.unique(marks[used] + 1j * sample.y[used]).imag
    if not family.n_classes:
        if family.couples_rows:  # an event need only be ranked first, which half as many columns can do
            return bool(2 * columns >= min(np.count_nonzero(outcomes), sample.criterion_n))
        return bool(columns + 1 >= (np.count_nonzero(outcomes) if family.has_counts else len(outcomes)))
    rows = np.unique(outcomes, return_counts=True)[1]
    if family.has_thresholds and len(rows) > 2:
        return _chance_of_separation(rows[0], rows[-1], rows[1:-1].sum(), columns) >= _PLAUSIBLE
    pairs = combinations(np.sort(rows)[-2:], 2)  # every pair must be separated, and this one is the hardest
    return all(_chance_of_separation(one, other, 0, columns) >= _PLAUSIBLE for one, other in pairs)


def _chance_of_separation(low: int, high: int, between: int, columns: int) -> float:
    """About how often normal columns put these rows below a threshold, above it, and on it.

    This is Cover's (1965) count of the labellings that a plane can give, with the half that it has
    for balanced classes replaced by the share of Candès and Sur (2020, Annals of Statistics 48, 27-42).
    """

    def overshoot(t: float) -> float:
        return float((1 + t * t) * special.ndtr(t) + t * np.exp(-t * t / 2) / np.sqrt(2 * np.pi))

    def misplaced(t: float) -> float:
        return low * overshoot(t) + high * overshoot(-t) + between * (1 + t * t)

    rows = int(low + high + between)
    share = optimize.minimize_scalar(misplaced, bounds=(-8, 8)).fun / rows
    return float(special.bdtr(min(columns, rows - 1), rows - 1, share))


def _is_table(model: Model, problem: SearchProblem) -> bool:
    """Whether the rows are counts in the cells of a table, which a complete model is meant to fit."""
    sample, design = model.sample, model.inputs.design
    has_mixed_rows = sample.family.has_trials and ((sample.y > 0) & (sample.y < sample.size)).any()
    if not (has_mixed_rows or sample.family.has_counts):
        return False
    if any(len(term.margins) == len(design.terms) - 1 for term in design.terms):
        return True
    if problem.fixed_parameters + problem.full_rank > len(sample.y) and not any(
        t.margins for t in design.terms
    ):
        return False
    x = design.matrix
    return bool(((x == x.min(axis=0)) | (x == x.max(axis=0)) | (x == 0)).all())


def _rarest_outcome(sample: Sample) -> float:
    """The cases of the smallest class, or else the n of the criteria: rows, or events."""
    if not sample.family.n_classes:
        return sample.criterion_n
    cases = sample.family.class_shares(sample) @ sample.cases
    return float(cases[cases > 0].min()) + 1e-9
