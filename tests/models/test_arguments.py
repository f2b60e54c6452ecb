"""Coding of the response, and errors that name their cause."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from statsmodels_prune import models


@pytest.mark.parametrize("labels", [(False, True), ("no", "yes"), (1, 2), (-1.0, 1.0)])
def test_the_event_is_the_second_value(labels, data):
    plain = models.cloglog("event ~ x", data).fit()
    fit = models.cloglog("event ~ x", data.assign(event=np.array(labels)[data.event])).fit()
    assert_allclose(fit.params, plain.params)
    assert fit.model.event == labels[1]


def test_the_event_can_be_declared_or_named(data):
    slope = models.logit("event ~ x", data).fit().params["x"]
    declared = data.assign(event=pd.Categorical(np.array(["no", "yes"])[data.event], ["yes", "no"]))
    assert_allclose(models.logit("event ~ x", declared).fit().params["x"], -slope)
    named = models.logit("event ~ x", declared, event="yes").fit()
    assert_allclose(named.params["x"], slope)
    assert "event = 'yes'" in str(named.summary())


def test_order_of_classes(data):
    plain, names = models.ordinal("grade ~ x", data).fit(), ["low", "mid", "high"]
    text = data.assign(grade=np.array(names)[data.grade])
    with pytest.raises(ValueError, match=r"'grade'.*`levels`"):
        models.ordinal("grade ~ x", text)
    fit = models.ordinal("grade ~ x", text, levels=["low", "unused", "mid", "high"]).fit()
    assert_allclose(fit.params, plain.params)
    assert fit.thresholds.index.tolist() == ["low/mid", "mid/high"]
    ordered = text.assign(grade=pd.Categorical(text.grade, names, ordered=True))
    assert_allclose(models.ordinal("grade ~ x", ordered).fit().params, plain.params)


def test_reference_class(data):
    first, last = (models.mnlogit("grade ~ x", data, reference=level).fit() for level in (None, 2))
    assert last.params.columns.tolist() == [0, 1]
    assert_allclose(last.params[0], -first.params[2])
    assert_allclose(last.predict()[[0, 1, 2]], first.predict())


@pytest.mark.parametrize(
    "builder, values, keywords, message",
    [
        (models.logit, [1, 1, 1, 1], {}, "'y' is constant"),
        (models.logit, [0, 1, 2, 1], {}, "'y' has 3 values"),
        (models.logit, [0, 1, 0, 1], {"event": "yes"}, "event='yes'"),
        (models.logit, [0, 1, 5, 1], {"trials": [4] * 4}, "'y' exceeds trials"),
        (models.logit, [0.5, 0.25, 0, 1], {"trials": [4] * 4}, "'y' must hold whole"),
        (models.poisson, [0, -1, 2, 1], {}, "'y' must hold whole"),
        (models.poisson, [0, 0, 0, 0], {}, "'y' is constant"),
        (models.poisson, [0, 1, 2, 1], {"link": "sqrt"}, "link must be one of"),
        (models.negativebinomial, list("abab"), {}, "'y' must hold counts"),
        (models.ordinal, list("abca"), {"levels": ["a", "b"]}, "leaves out.*'c'"),
        (models.mnlogit, list("aaaa"), {}, "'y' is constant"),
    ],
)
def test_bad_responses(builder, values, keywords, message):
    with pytest.raises(ValueError, match=message):
        builder("y ~ x", {"y": values, "x": [1, 2, 3, 4]}, **keywords)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"method": "bfgs"}, "method must be"),
        ({"method": "firth"}, "binary"),
        ({"information": "fisher"}, "information must be"),
        ({"bounds": -1}, "positive"),
        ({"bounds": {"xx": (0, 1)}}, "'xx'"),
        ({"bounds": {"x": (1, 0)}}, "no value between"),
        ({"cov_type": "HAC"}, "cov_type must be"),
        ({"cov_type": "cluster"}, "groups"),
        ({"cov_kwds": {"groups": "site"}}, "cov_type='cluster'"),
        ({"start_params": [0]}, "2 parameters"),
    ],
)
def test_bad_options(options, message, data):
    with pytest.raises(ValueError, match=message):
        models.poisson("count ~ x", data).fit(**options)


def test_unknown_keywords_are_refused(data):
    with pytest.raises(TypeError, match="ofset"):
        models.BinaryModel.from_formula("event ~ x", data, ofset="z")
    with pytest.raises(TypeError, match=r"freq_weights.*sampling_weights.*var_weights"):
        models.BinaryModel(data.event, data.x, weights=data.w)
    with pytest.raises(ValueError, match="takes no offset"):
        models.mnlogit("grade ~ x + offset(z)", data)


def test_arrays_give_the_formulas_fit(build, data):
    model = build("x + z", data, freq_weights="w")
    link = (
        {}
        if isinstance(model, models.MultinomialModel | models.NegativeBinomialModel)
        else {"link": model.link}
    )
    exog = np.column_stack([np.ones(200), data.x, data.z])
    fit = type(model)(data[model.endog_names].to_numpy(), exog, freq_weights=data.w.tolist(), **link).fit()
    assert_allclose(fit.params, model.fit().params)
    assert_allclose(fit.predict(exog[:3]), model.fit().predict(data[:3]))


def test_missing_values_in_arrays(data):
    response = data.event.where(data.x < 0.9)
    with pytest.raises(ValueError, match="event"):
        models.BinaryModel(response, data.x)
    assert models.BinaryModel(response, data.x, missing="drop").fit().nobs == response.count()


def test_row_inputs_follow_labels_and_subsets(data):
    picked, shuffled = data.z > 1.5, data.sample(frac=1, random_state=0)
    want = models.logit("event ~ x", data[picked], offset="shift").fit().llf
    for offset in ("shift", data["shift"].to_numpy(), data["shift"], shuffled["shift"]):
        model = models.BinaryModel.from_formula("event ~ x", data, subset=picked, offset=offset)
        assert_allclose(model.fit().llf, want)


def test_formulas_see_the_callers_names(data):
    def twice(values):
        return 2 * values

    slope = models.logit("event ~ x", data).fit().params["x"]
    for builder in (models.logit, models.BinaryModel.from_formula):
        assert_allclose(builder("event ~ twice(x)", data).fit().params.iloc[1], slope / twice(1))


def test_shortcuts_show_their_row_keywords():
    assert {"groups", "exposure", "subset"} <= inspect.signature(models.poisson).parameters.keys()
    assert "sampling_weights : array_like" in models.OrdinalModel.__doc__


def test_a_fit_that_is_too_large_is_refused():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 40))).add_prefix("x")
    with pytest.raises(ValueError, match=r"too large.*199 classes"):
        models.mnlogit("y ~ .", frame.assign(y=np.arange(400) % 200)).fit()


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")
def test_a_start_saves_steps_and_hides_no_separation():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=80), "rare": 1 * (np.arange(80) < 3)})
    data["y"] = 1 * (data.x + 50 * data.rare + rng.logistic(size=80) > 0)
    plain = models.logit("y ~ x", data).fit()
    again = plain.model.fit(plain.params)
    assert again.mle_retvals["iterations"] == 0 < plain.mle_retvals["iterations"]
    assert plain.model.fit([40, -40]).params.to_numpy() == pytest.approx(plain.params.to_numpy())
    rest = models.logit("y ~ x", data[3:]).fit().params
    assert models.logit("y ~ x + rare", data).fit([*rest, 60]).separation.terms == ("rare",)
