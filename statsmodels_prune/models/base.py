"""The model class. Its named subclasses only choose a family."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from statsmodels.base.model import GenericLikelihoodModel

from statsmodels_prune.estimation import (
    MAX_ITERATIONS,
    linear_predictor,
    predict,
)
from statsmodels_prune.families import Family
from statsmodels_prune.formula import (
    Inputs,
    Setting,
    capture_environment,
    pick_rows,
    read_again,
    read_arrays,
    read_formula,
)
from statsmodels_prune.models import derivatives
from statsmodels_prune.models.interplay import Labels, Recipe
from statsmodels_prune.models.keywords import check_rows, split_keywords
from statsmodels_prune.models.options import FitOptions, UserBounds, one_of
from statsmodels_prune.models.record import Fitted
from statsmodels_prune.models.results import Results
from statsmodels_prune.models.samples import coding_of, sample_of
from statsmodels_prune.models.specification import Specification
from statsmodels_prune.storage import stored


@stored("Model", ["inputs", "sample", "levels", "param_names"])
class Model(Specification, GenericLikelihoodModel):
    """A model of any family. It takes over from statsmodels' data handling and optimisers.

    Parameters
    ----------
    endog, exog : array_like
        The response and the design. No intercept is added.
    family : Family
    missing : {"none", "raise", "drop"}
        Whether a missing value is an error or drops its row.
    **keywords
        The family's row-wise inputs, such as `offset`; `groups` and `sampling_weights`, which every family
        takes; and the family's options for coding the response.

    Attributes
    ----------
    inputs : Inputs
        The design, the response and the row-wise inputs, on the rows used.
    sample : Sample
        The coded response and its family, as arrays.
    levels : list
        The labels of the classes, in the order of their codes. Empty for counts and successes of trials.
    """

    results_class: ClassVar[type[Results]] = Results

    def __init__(self, endog: Any, exog: Any, *, missing: str = "none", **keywords: Any) -> None:
        rows, keywords = split_keywords(keywords)
        if isinstance(keywords.get("formula"), Recipe):
            self._follow(keywords["formula"].model, endog, exog)
        else:
            self.inputs = read_arrays(endog, exog, row_inputs=rows, missing=missing)
            self._set_options(keywords)

    def _follow(self, model: Specification, endog: Any, exog: Any) -> None:
        """Become the model that `Mediation` builds again, on its own arrays or on a resample of them."""
        self.inputs, self.sample, self.levels = model.inputs, model.sample, model.levels
        if endog is not model.endog:
            if model.inputs.rows:
                raise ValueError(f"The rows are resampled without their {min(model.inputs.rows)}.")
            self.sample, self.exog = replace(model.sample, y=endog), exog

    def _get_init_kwds(self) -> dict[str, Any]:
        return {"formula": Recipe.of(self)}

    @cached_property
    def data(self) -> Labels:
        """The labels that statsmodels' tools look for."""
        return Labels(self)

    @property
    def freq_weights(self) -> np.ndarray:
        """How many times each row counts. statsmodels' sandwiches read it."""
        return self.sample.counts

    def _set_options(self, options: dict[str, Any]) -> None:
        try:
            inspect.signature(self._configure).bind(**options)
        except TypeError as error:
            raise TypeError(f"{type(self).__name__} {error}") from None
        self._configure(**options)

    def _configure(self, *args: Any, **options: Any) -> None:
        """Choose the family from the class's own options, and call `_set_family`."""
        self._set_family(*args, **options)

    def _set_family(self, family: Family, **options: Any) -> None:
        rows = self.inputs.rows
        check_rows(family, rows, type(self).__name__)
        coded = family.code(self.inputs.response, rows, **options)
        self.sample, self.levels = sample_of(coded, rows), list(coded.levels)

    @classmethod
    def from_formula(
        cls, formula: str, data: Any, subset: Any = None, *, eval_env: Any = None, **keywords: Any
    ) -> Self:
        """Build the model from a formula.

        Parameters
        ----------
        formula : str
            An R-style formula.
        data : DataFrame, mapping of columns, or list of DataFrames
            A list holds imputations of one table. The data is never changed.
        subset : array_like, optional
            A mask or labels that pick rows of a pandas frame.
        eval_env : int, optional
            How many frames above the caller to look for names that are not columns.
        **keywords
            Those of the class. A row-wise keyword is a column name or an array.
        """
        if isinstance(formula, Recipe):  # only its design is read
            model: Any = copy.copy(formula.model)
            model.exog = model.select_columns(model.inputs.new_rows(Setting(data, {})).matrix)
            return model
        if not isinstance(eval_env, int | None):
            raise TypeError("eval_env must be a number of frames above the caller.")
        return cls._read_formula(formula, data, capture_environment(1 + (eval_env or 0)), subset, **keywords)

    @classmethod
    def _read_formula(
        cls, formula: str, data: Any, environment: Any, subset: Any = None, **keywords: Any
    ) -> Self:
        rows, keywords = split_keywords(keywords)
        if subset is not None:
            data, rows = pick_rows(data, rows, subset)
        return cls.from_inputs(
            read_formula(formula, data, environment=environment, row_inputs=rows), **keywords
        )

    @classmethod
    def from_inputs(cls, inputs: Inputs, **options: Any) -> Self:
        """Build the model on rows that are already read, such as the `inputs` of another model.

        Parameters
        ----------
        inputs : Inputs
        **options
            Those of the class that are not row-wise, such as `link`.

        Returns
        -------
        Model
        """
        model = cls.__new__(cls)
        model.inputs = inputs
        model._set_options(options)
        return model

    def on(self, data: Any, **keywords: Any) -> Self:
        """The same model on other rows, with its event, levels and link. Transforms are learned anew.

        Parameters
        ----------
        data : DataFrame, mapping of columns, or list of DataFrames
        **keywords
            Row-wise inputs, such as `offset`. By default each comes from the column that it came from.

        Returns
        -------
        Model
        """
        rows, unknown = split_keywords(keywords)
        if unknown:
            raise TypeError(
                f"{min(unknown)!r} is no row-wise keyword, and the model keeps its other options."
            )
        model = self._with_inputs(read_again(self.inputs, data, rows))
        model._set_family(self.family, **coding_of(self.family, self.levels))
        return model

    def fit(
        self,
        start_params: Any = None,
        method: str = "newton",
        maxiter: int = MAX_ITERATIONS,
        *,
        information: str = "expected",
        bounds: UserBounds = None,
        cov_type: str | None = None,
        cov_kwds: Mapping[str, Any] | None = None,
        scale: float | str | None = None,
        use_t: bool | None = None,
        warn: bool = True,
        disp: object = False,
    ) -> Results:
        """Fit by maximum likelihood. Imputed tables are fitted one by one, and pooled by Rubin's rules.

        Parameters
        ----------
        start_params : array_like, optional
            One more starting point, for the likelihoods that can have several maxima. For the others it
            only saves steps, if it is at the maximum.
        method : {"newton", "firth"}
            "firth" reduces the bias of a binary model and keeps its estimates finite under separation.
        maxiter : int
            The most Newton steps from each start.
        information : {"expected", "observed"}
            The information behind standard errors, sandwiches and leverage.
        bounds : float or dict, optional
            One number b for ``abs(coefficient) <= b`` on all but the intercept, or a dict of column name
            to (low, high), where None leaves a side open.
        cov_type : {"nonrobust", "HC0", "HC1", "HC2", "HC3", "cluster", "survey"}, optional
            By default "cluster" if the model has `groups`, "survey" if it has only `sampling_weights`,
            and otherwise "nonrobust".
        cov_kwds : dict, optional
            For clusters: ``groups``, a column name or an array, if the model has none; and
            ``use_correction``, for the small-sample factor.
        scale : {"X2", "dev"} or float, optional
            Quasi-likelihood: the variance is this many times the family's. "X2" estimates it from
            Pearson's statistic and "dev" from the deviance. A sandwich allows for it already.
        use_t : bool, optional
            Refer Wald tests to t and F. That is the default for linear models and for imputations.
        warn : bool
            Whether to warn of separation, a boundary, overdispersion or a failure to converge. The result
            and its summary record them in any case.
        disp
            Accepted as in statsmodels. The fit prints nothing.

        Returns
        -------
        Results

        References
        ----------
        Firth, D. (1993). Bias reduction of maximum likelihood estimates. Biometrika 80, 27-38.

        Liang, K.-Y. and Zeger, S. L. (1986). Longitudinal data analysis using generalized linear models.
        Biometrika 73, 13-22.

        Rubin, D. B. (1987). Multiple Imputation for Nonresponse in Surveys. Wiley.

        Wedderburn, R. W. M. (1974). Quasi-likelihood functions, generalized linear models, and the
        Gauss-Newton method. Biometrika 61, 439-447.
        """
        self.require_data()
        options = FitOptions.checked(self, method, information, bounds, cov_type, cov_kwds, scale, use_t)
        start = None if start_params is None else self.flat(start_params)
        results = self.results_class(Fitted.of(self, options, start, maxiter))
        if warn:
            results.warn()
        return results

    loglikeobs = derivatives.loglikeobs
    nloglikeobs = derivatives.nloglikeobs
    score_obs = derivatives.score_obs
    score = derivatives.score
    hessian = derivatives.hessian
    information = derivatives.information

    def predict(
        self, params: Any, exog: Any = None, *, offset: Any = None, exposure: Any = None, which: str = "mean"
    ) -> np.ndarray:
        """The mean or the linear predictor at any parameters, for the rows used or for a design matrix.

        To predict from a frame, use the `predict` of a fit.

        Parameters
        ----------
        params : array_like
        exog : array_like, optional
            A design matrix. By default, that of the rows used.
        offset, exposure : array_like, optional
        which : {"mean", "linear"}

        Returns
        -------
        ndarray
        """
        one_of("which", which, ("mean", "linear"))
        given = {"offset": offset, "exposure": exposure}
        if exog is None:
            self.require_data()
            exog = self.exog
            given = {
                name: self.inputs.rows.get(name) if value is None else value for name, value in given.items()
            }
        for name, value in given.items():
            if value is None and name in self.inputs.rows:
                raise ValueError(f"The model has an {name}, so the new rows need one too.")
            if value is not None and name not in self.family.row_keywords:
                raise ValueError(f"A {type(self).__name__} takes no {name}.")
        if isinstance(exog, pd.DataFrame):
            exog = exog[self.exog_names]
        x = np.atleast_2d(np.asarray(exog, dtype=float))
        offset, size = (None if value is None else np.broadcast_to(value, len(x)) for value in given.values())
        if which == "linear":
            return linear_predictor(self.family, self.flat(params), x, offset, size)
        return predict(self.family, self.flat(params), x, offset, size)

    def get_distribution(
        self, params: Any, exog: Any = None, *, offset: Any = None, exposure: Any = None, scale: Any = None
    ) -> Any:
        """The distribution of one case's response on each row.

        Parameters
        ----------
        params, exog, offset, exposure
            As for `predict`.
        scale : float, optional
            The variance of a linear model. Other families have no use for it.

        Returns
        -------
        A frozen distribution of ``scipy.stats``
        """
        mean = self.predict(params, exog, offset=offset, exposure=exposure)
        return self._distribution(mean, self.flat(params)[self.nparams - self.k_extra :], scale)

    def _distribution(self, mean: np.ndarray, extras: np.ndarray, scale: Any) -> Any:
        self.family.refuse("distribution from scipy.stats", "See `predict`.")

    def initialize(self) -> None:
        """Nothing to do: a model is ready once it is built."""

    def hessian_factor(self, params: Any, scale: Any = None, observed: bool = True) -> np.ndarray:
        """Not offered."""
        raise NotImplementedError("Use `hessian` or `information`.")

    def expandparams(self, params: Any) -> np.ndarray:
        """Not offered."""
        raise NotImplementedError("To fix a coefficient, use an offset, or `bounds` with equal ends.")

    reduceparams = expandparams

    def __repr__(self) -> str:
        return f"<{type(self).__name__} ({self.link}): {self.formula or self.endog_names}>"
