"""Fitting on arrays: rank, Newton's method, separation, bounds, Firth's penalty, covariances and profiles."""

from statsmodels_prune.estimation.basis import (
    ALIAS_TOLERANCE,
    CONSTANT_TOLERANCE,
    Basis,
    is_well_conditioned,
)
from statsmodels_prune.estimation.covariance import (
    Covariance,
    inverse_information,
    invert_where_free,
    leverage_and_scores,
    sandwich,
)
from statsmodels_prune.estimation.discrimination import area_under, brier_score, last_of_ties, roc_curve
from statsmodels_prune.estimation.fitting import estimate, fits_perfectly
from statsmodels_prune.estimation.means import (
    as_fitted,
    known,
    linear_predictor,
    mean_gradient,
    predict,
    predictors,
)
from statsmodels_prune.estimation.newton import MAX_ITERATIONS
from statsmodels_prune.estimation.problem import Problem, basis_of
from statsmodels_prune.estimation.profile import penalised_drop, profile_interval
from statsmodels_prune.estimation.record import Estimate
from statsmodels_prune.estimation.solver import solve
from statsmodels_prune.families import row_blocks, weighted_gram

__all__ = [
    "ALIAS_TOLERANCE",
    "CONSTANT_TOLERANCE",
    "MAX_ITERATIONS",
    "Basis",
    "Covariance",
    "Estimate",
    "Problem",
    "area_under",
    "as_fitted",
    "basis_of",
    "brier_score",
    "estimate",
    "fits_perfectly",
    "inverse_information",
    "invert_where_free",
    "is_well_conditioned",
    "known",
    "last_of_ties",
    "leverage_and_scores",
    "linear_predictor",
    "mean_gradient",
    "penalised_drop",
    "predict",
    "predictors",
    "profile_interval",
    "roc_curve",
    "row_blocks",
    "sandwich",
    "solve",
    "weighted_gram",
]
