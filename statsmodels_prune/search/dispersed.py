"""The exact search of a likelihood that is concave once its dispersion is held at a knot.

Between two knots a sub-model's deviance is at most a known *sag* below the smaller of its values at them.
So one search at each knot, with the limits raised by the sag, meets every sub-model that can enter the list.
"""

from __future__ import annotations

import copy
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import recfunctions

from statsmodels_prune.estimation import estimate
from statsmodels_prune.estimation.knots import Chords, Knot
from statsmodels_prune.search.driver import Control, Ending, search
from statsmodels_prune.search.kernels.state import OUT
from statsmodels_prune.search.problem import Measured, SearchProblem
from statsmodels_prune.search.rules import Rule, limit_of, offer_carefully
from statsmodels_prune.search.worker import WORK_PER_SECOND, Worker, no_nodes, root_node

SEVERAL_MAXIMA = "the likelihood of a sub-model may have a second maximum in alpha"

# The sag beside the leader's own dispersion. Less makes more knots, and more makes each search longer.
_NEAREST_SAG = 0.3
# Further out, the sag may be this share of what the leader loses there, so those searches stay short.
_SAG_SHARE = 0.4
# The first guess at the dispersion is the complete model's, if it has this many rows for each parameter.
_ROWS_PER_PARAMETER = 5
_PILOT_WORK = 0.02 * WORK_PER_SECOND
_LATTICE_POINTS = 200


class _Station(NamedTuple):
    """A knot, its cost, its sag and its two neighbours. Open nodes carry these fields."""

    knot: float
    cost: float
    sag: float
    low: float
    high: float


class _KnotProblem(SearchProblem):
    """A problem at one knot. It shares the columns of the `whole` problem, which judges its finds."""

    def __init__(self, whole: SearchProblem, knot: float) -> None:
        vars(self).update(whole.__getstate__(), unsettled=set(), _refits={})
        vars(self).pop("noise", None)
        self.whole, self.sample = whole, whole.sample.family.at_knot(whole.sample, knot)
        self.units = self.sample.units


_local = threading.local()


def _measure(problem: SearchProblem) -> Any:
    """This thread's remembered fits of a problem, with the dispersion free."""
    if getattr(_local, "problem", None) is not problem:
        _local.problem, _local.measure = problem, cache(Worker(problem).measure)
    return _local.measure


class _AtKnot:
    """A rule as the search at one knot follows it.

    `met` has a bound on the deviance, between the knot's neighbours, of each sub-model that was offered.
    """

    growth = None

    def __init__(self, rule: Rule, station: _Station, is_pilot: bool = False) -> None:
        self.rule, self.station, self.is_pilot = rule, station, is_pilot
        self.max_terms, self.effects = rule.max_terms, rule.effects
        least_effect = 1.0 if rule.effects is None else rule.effects.min()
        self.critical = np.maximum(rule.critical - station.sag / least_effect, 0)
        self.shift, self.met = station.sag - station.cost, dict[tuple[int, ...], Measured]()
        self._shifted: tuple[np.ndarray | None, np.ndarray] = None, rule.limits

    def __copy__(self) -> _AtKnot:
        other = object.__new__(_AtKnot)
        vars(other).update(vars(self), rule=copy.copy(self.rule), met={})
        return other

    @property
    def limits(self) -> np.ndarray:
        if self._shifted[0] is not self.rule.limits:
            self._shifted = self.rule.limits, self.rule.limits + self.shift
        return self._shifted[1]

    @property
    def leader(self) -> tuple[int, ...]:
        return self.rule.leader

    def limits_at(self, charges: np.ndarray) -> np.ndarray:
        return self.rule.limits_at(charges) + self.shift

    def offer(self, found: Measured, problem: Any) -> None:
        whole, reached = problem.whole, found._replace(deviance=found.deviance + self.station.cost)
        self.met[found.terms] = found._replace(deviance=found.deviance - self.shift)
        # A near miss can wait for the end, when the limit will have ruled out most of them.
        if self.is_pilot or reached.deviance < limit_of(reached, self.rule, whole):
            offer_carefully(found.terms, 0.0, self.rule, whole, _measure(whole))
        if self.is_pilot and self.leader == found.terms:  # its knot is a guess, so go by what it can reach
            self.shift = max(self.shift, found.deviance - _measure(whole)(found.terms).deviance)
            self._shifted = None, self.rule.limits

    def doubt(self, found: Measured, reason: str) -> None:
        if not self.is_pilot:
            self.rule.doubt(found._replace(deviance=found.deviance - self.shift), reason)

    def absorb(self, other: _AtKnot) -> None:
        self.rule.absorb(other.rule)
        self.met |= other.met


def search_over_knots(worker: Worker, rule: Rule, nodes: np.ndarray, control: Control) -> Ending:
    """`search`, for a family that is provable by knots."""
    return _Sweep(worker.problem, rule, control).run(nodes)


class _Sweep:
    """The searches at all knots, the nearest to the leader's dispersion first."""

    def __init__(self, problem: SearchProblem, rule: Rule, control: Control) -> None:
        self.problem, self.rule, self.control = problem, rule, control
        self.chords, self.deadline = Chords(problem.sample), time.perf_counter() + control.seconds
        self.fits, self.budget, self.scouted = 0, control.budget, False
        self.tested: set[tuple[int, ...]] = set()

    def run(self, nodes: np.ndarray) -> Ending:
        status, waiting = "complete", nodes
        try:
            if "knot" not in (nodes.dtype.names or ()):
                waiting = np.concatenate([_tagged(nodes, station) for station in self._stations()])
            while len(waiting) and status == "complete":
                is_here = waiting["knot"] == waiting["knot"][0]
                status, left = self._search(waiting[is_here], waiting[~is_here])
                waiting = np.concatenate([left, waiting[~is_here]])
        except KeyboardInterrupt:
            status = "interrupted"
        finally:
            vars(_local).clear()
        return Ending(status, waiting, self.fits)

    def _dispersion(self, terms: tuple[int, ...]) -> tuple[float, np.ndarray]:
        """The knot at which a sub-model fits best, and its linear predictor there."""
        found = estimate(self.problem.sample, x := self.problem.design(terms))
        return 1 / max(found.params[-1], 1 / self.chords.last), x @ np.nan_to_num(found.params[:-1])

    def _stations(self) -> list[_Station]:
        problem, chords, sample = self.problem, self.chords, self.problem.sample
        knots = np.geomspace(chords.first, chords.last, _LATTICE_POINTS)
        costs, slopes = chords.costs(knots)
        # No sub-model is best where the cost alone exceeds the deviance without terms.
        low = knots[max(int(np.sum(costs > _measure(problem)(()).deviance)) - 1, 0)]
        high = knots[np.argmax(costs < _NEAREST_SAG)]

        is_narrow = len(sample.y) > _ROWS_PER_PARAMETER * (problem.fixed_parameters + problem.full_rank)
        guess = min(self._dispersion(problem.free if is_narrow else ())[0], high)
        pilot = _AtKnot(self.rule, _Station(guess, chords.costs(np.array([guess]))[0][0], 0, 0, 0), True)
        control = Control(self.deadline - time.perf_counter(), budget=min(_PILOT_WORK, self.budget))
        self._follow(pilot, root_node(problem), control)
        centre, eta = self._dispersion(self.rule.leader)
        centre = min(max(centre, low), high)

        def deviance(knot: float) -> float:
            fixed = sample.family.at_knot(sample, knot)
            values = fixed.likelihood(eta[:, None]).case_values(np.ones(1))
            reached = fixed.weights @ (values + fixed.family.constant(fixed.y, fixed.size))
            return float(fixed.units.deviance_of(reached) + chords.costs(np.array([knot]))[0][0])

        # On this scale a cell of width w has a sag of about w^2 / 8.
        scale = np.append(0, np.sqrt(np.abs(np.diff(slopes)) * np.diff(knots)).cumsum())
        least = deviance(centre)

        def outward(knot: float, end: float) -> Iterator[float]:
            while knot != end:
                width = np.sqrt(8 * (_NEAREST_SAG + _SAG_SHARE * max(deviance(knot) - least, 0)))
                place = np.interp(np.log(knot), np.log(knots), scale) + np.copysign(width, end - knot)
                further = float(np.exp(np.interp(place, scale, np.log(knots))))
                is_before_end = scale[0] < place < scale[-1] and min(knot, end) < further < max(knot, end)
                yield (knot := further if is_before_end else end)

        at = np.array(sorted([*outward(centre, low), centre, *outward(centre, high)]))
        costs = chords.costs(at)[0]
        cells = zip(map(Knot, at, -costs), map(Knot, at[1:], -costs[1:]), strict=False)
        sags = np.array([0.0, *(-chords.lowest(*cell)[0] for cell in cells), costs[-1]])
        edges = np.concatenate([at[:1], at, [chords.last]])
        stations = map(_Station, at, costs, np.maximum(sags[:-1], sags[1:]), edges, edges[2:])
        return sorted(
            stations, key=lambda station: abs(np.searchsorted(at, centre) - np.searchsorted(at, station.knot))
        )

    def _follow(self, at_knot: _AtKnot, nodes: np.ndarray, control: Control) -> Ending:
        worker = Worker(_KnotProblem(self.problem, at_knot.station.knot))
        worker.deadline = self.deadline
        ending = search(worker, at_knot, nodes, replace(control, scouted=self.scouted))
        self.scouted |= ending.status == "complete"
        self.fits, self.budget = self.fits + ending.fits, self.budget - worker.work
        if ending.status == "interrupted" and at_knot.is_pilot:
            raise KeyboardInterrupt
        return ending

    def _search(self, tagged: np.ndarray, others: np.ndarray) -> tuple[str, np.ndarray]:
        """Search at one knot, and settle the sub-models that it met. Returns the status and what is left."""
        station = _Station(*tagged[list(_Station._fields)][0].tolist())
        at_knot, watch = _AtKnot(self.rule, station), self.control.watch
        nodes = no_nodes(len(self.problem.free), len(tagged))
        recfunctions.assign_fields_by_name(nodes, tagged)
        nodes["bound"] = np.maximum(nodes["bound"] + at_knot.shift, 0)

        def retagged(nodes: np.ndarray) -> np.ndarray:
            result = _tagged(nodes, station)
            result["bound"] -= at_knot.shift
            return result

        control = replace(
            self.control,
            seconds=self.deadline - time.perf_counter(),
            budget=self.budget,
            watch=watch and (lambda nodes: watch(np.concatenate([retagged(nodes), others]))),
        )
        status, nodes, _ = self._follow(at_knot, nodes, control)
        met = sorted(
            at_knot.met.values(), key=lambda found: limit_of(found, self.rule, self.problem) - found.deviance
        )
        while met and status == "complete":
            self._settle(met.pop(), station)
            status = "time_limit" if met and time.perf_counter() > self.deadline else status
        unsettled = root_node(self.problem).repeat(len(met))
        for node, found in zip(unsettled, met, strict=True):
            held = np.isin(self.problem.free, found.terms)
            node["state"] = np.where(held, np.arange(len(held)), OUT)
            node["floor"], node["bound"], node["share"] = found.rank, found.deviance + at_knot.shift, 0
        return status, retagged(np.concatenate([nodes, unsettled]))

    def _settle(self, met: Measured, station: _Station) -> None:
        """Judge a sub-model by a local fit, and prove that no other dispersion would change the verdict."""
        problem, rule, measure = self.problem, self.rule, _measure(self.problem)
        if met.deviance >= limit_of(met, rule, problem) + problem.margin:
            return
        passes = offer_carefully(met.terms, 0.0, rule, problem, measure)
        found = measure(met.terms)
        target = min(found.deviance, limit_of(met, rule, problem)) - problem.margin
        x = problem.design(met.terms)
        bound = self.chords.bound(x, station.knot, target, Knot(station.low), Knot(station.high))
        if bound < target:
            rule.doubt(met._replace(deviance=max(bound, met.deviance)), SEVERAL_MAXIMA)
        if passes and rule.critical.any() and met.terms not in self.tested:
            self.tested.add(met.terms)
            if not self._passes_at_every_knot(found, x, station):
                rule.doubt(found._replace(deviance=found.deviance - problem.margin), SEVERAL_MAXIMA)

    def _passes_at_every_knot(self, found: Measured, x: np.ndarray, station: _Station) -> bool:
        """Whether dropping any term costs its critical value, whatever the dispersion then is."""
        problem, rule, targets = self.problem, self.rule, {}
        for term in problem.removable(found.terms):
            less = _measure(problem)(tuple(other for other in found.terms if other != term))
            needed = rule.critical[found.rank - less.rank] * (
                1 if rule.effects is None else rule.effects[term]
            )
            targets[less.terms] = found.deviance + needed - problem.margin
        ratio = min(station.high / station.low, 3) ** 2  # four cells reach a loss of about ten
        ends = self.chords.window(x, station.knot, max(targets.values(), default=0), ratio)
        return all(
            self.chords.bound(problem.design(terms), station.knot, target, *ends) >= target
            for terms, target in targets.items()
        )


def _tagged(nodes: np.ndarray, station: _Station) -> np.ndarray:
    tagged = np.zeros(len(nodes), [*nodes.dtype.descr, *((name, float) for name in station._fields)])
    recfunctions.assign_fields_by_name(tagged, nodes)
    for name, value in station._asdict().items():
        tagged[name] = value
    return tagged
