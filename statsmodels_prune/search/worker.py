"""One thread's hold on the compiled kernels."""

import time
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from statsmodels_prune.search.kernels import tuning
from statsmodels_prune.search.kernels.fitting import EXACTLY
from statsmodels_prune.search.kernels.state import (
    DONE,
    EXPLORE,
    FOUND,
    FULL,
    MEASURE,
    OUT,
    PAUSED,
    POOL,
    ROOT,
    STUCK,
    Fit,
)
from statsmodels_prune.search.kernels.tree import run
from statsmodels_prune.search.machine import compile_entry
from statsmodels_prune.search.problem import Measured, SearchProblem
from statsmodels_prune.search.root import anchor_drift, cluster_terms, set_reach
from statsmodels_prune.search.rules import Rule, offer_carefully, set_limits, set_tests
from statsmodels_prune.search.workspace import make_tree

# Work counts arithmetic and not time, so it is the same in every run. One core does about this much.
WORK_PER_SECOND = 5e9
# The kernels come back to Python after this much work, a few milliseconds' worth.
BURST = 30_000_000
# A fit from an ancestor takes about this many passes over the rows, or this many without concavity.
PASSES, PASSES_WITH_RESTARTS = 6, 60
# One with no ancestor takes about this many products of two columns; a careful one the second as well.
FIT_PRODUCTS, CAREFUL_WORK = 2, 5_000_000
# A fit of this many parameters is made even after the deadline, so that there is some answer.
NARROW = 100
ROWS_PER_PARAMETER_FOR_ROWLESS = 200
# The complete model is fitted again at most so often, until its inverse's weights are off by this share.
ROOT_REFITS, BEARABLE_DRIFT = 2, 1e-3
# A fit that leaves less than this share of the deviance is perfect, and guides nothing.
PERFECT_SHARE = 0.01


def no_nodes(terms: int, count: int = 0) -> np.ndarray:
    """Open nodes: term states, a floor on the rank, a bound on the deviance, and a share of the tree."""
    return np.zeros(count, _node_type(terms))


@cache
def _node_type(terms: int) -> np.dtype:
    return np.dtype([("state", np.int16, (terms,)), ("floor", np.int64), ("bound", float), ("share", float)])


def root_node(problem: SearchProblem) -> np.ndarray:
    """The node of all sub-models."""
    root = no_nodes(len(problem.free), 1)
    root["state"], root["floor"], root["bound"], root["share"] = POOL, problem.kept_rank, 0.0, 1.0
    return root


class Explored(NamedTuple):
    """What is left of some nodes, and the effort that went into them."""

    nodes: np.ndarray
    fits: int
    work: int


class Proposals(NamedTuple):
    """Sub-models that seem to beat the limits, the best last and with guessed bounds; and if that is all."""

    nodes: np.ndarray
    finished: bool


class Worker:
    """Fits sub-models of a problem, one at a time or by exploring the tree.

    Attributes
    ----------
    deadline : float
        A value of `time.perf_counter`. No wide fit is begun that would end after it.
    null : Measured
        The model with not even the kept terms.
    """

    def __init__(self, problem: SearchProblem) -> None:
        self.problem, self.tree, self.deadline = problem, make_tree(problem), inf
        self._kernel, self._fit_at = compile_entry(run), cache(self.tree.fits.__getitem__)
        self._measured = self._fit_at(1)
        self._critical: np.ndarray | None = None
        self._limits: np.ndarray | None = None
        self.null = self._measure(None)
        solver, fixed = self.tree.solver, problem.fixed_parameters
        solver.guess[:fixed] = solver.start[:fixed] = self._measured.beta[:fixed]
        solver.worst_start = self._measured.value + 1

    @property
    def fits(self) -> int:
        """How many sub-models have been fitted or bounded."""
        return self.tree.solver.fitted

    @property
    def work(self) -> int:
        """Its multiplications so far, roughly."""
        return self.tree.solver.design.work

    def release(self) -> None:
        """Free the kernels' memory. It can then fit nothing more."""
        del self.tree, self._fit_at, self._measured

    def measure(self, terms: Sequence[int]) -> Measured:
        """Fit the sub-model of these terms and the kept ones."""
        return self._measure(tuple(sorted({*terms, *self.problem.kept})))

    def fit_work(self, terms: Sequence[int]) -> int:
        """About what the tree spends on a fit of this many terms."""
        passes = PASSES if self.tree.solver.concave else PASSES_WITH_RESTARTS
        return passes * len(self.problem.sample.y) * (self._width(terms) + tuning.ROW_WORK)

    @property
    def guides(self) -> bool:
        """Whether the complete model's fit says anything of the others."""
        return self.root_bound > 0 and not self.tree.wide

    def start_from_last(self) -> None:
        """Start later fits from the coefficients of the sub-model that was measured last."""
        solver, fit = self.tree.solver, self._measured
        solver.guess[:] = solver.start
        solver.guess[fit.params[: fit.width]] = fit.beta[: fit.width]

    @property
    def predictors(self) -> np.ndarray:
        """Each row's linear predictor in each equation, at the sub-model that was fitted last."""
        return self._by_equation(self.tree.solver.rows.eta)

    def scores_at(self, terms: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Each row's score in each equation, and its weight in the first, near the fit of these terms."""
        self._fit(terms, tuning.ROUGH_TOLERANCE)
        rows = self.tree.solver.rows
        scores = self._by_equation(rows.score)
        return scores, np.abs(rows.weight[: scores.shape[1]]) + 1e-12

    def _by_equation(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(self.tree.solver.rows.channels, -1)[
            : self.problem.equations, : len(self.problem.sample.y)
        ]

    def _measure(self, terms: tuple[int, ...] | None) -> Measured:
        if self._fit(terms, EXACTLY) and self._is_exact(self._measured):
            return self._result(terms or (), self._measured)
        return self._refit(terms)

    def _is_exact(self, fit: Fit) -> bool:
        return bool(fit.settled) and not (self.problem.layout.slack or (fit.aliases and fit.murky))

    def _result(self, terms: tuple[int, ...], fit: Fit) -> Measured:
        return Measured(terms, fit.value, fit.width - fit.aliases - self.problem.fixed_parameters)

    def _refit(self, terms: tuple[int, ...] | None) -> Measured:
        self.tree.solver.design.work += CAREFUL_WORK + 10 * self._first_fit_work(self._width(terms or ()))
        return self.problem.refit(terms)

    def _cross_check(self, terms: tuple[int, ...]) -> Measured:
        """Fit carefully what the kernels have just failed to settle, and distrust it if they got lower."""
        problem, found = self.problem, self._refit(terms)
        comparable = self.tree.solver.concave and self._width(terms) <= self.tree.widest
        if comparable and self._fit_at(self.tree.found).reached < found.deviance - 2 * problem.margin:
            problem.unsettled.add(terms)
        return found

    def _width(self, terms: Sequence[int]) -> int:
        problem = self.problem
        return (
            problem.fixed_parameters + problem.kept_rank + int(problem.breadth[problem.slots_of(terms)].sum())
        )

    def _first_fit_work(self, width: int) -> int:
        return FIT_PRODUCTS * (len(self.problem.sample.y) + width) * width * width

    def _would_overrun(self, width: int) -> bool:
        return (
            width > NARROW
            and time.perf_counter() + self._first_fit_work(width) / WORK_PER_SECOND > self.deadline
        )

    def _widest_in_time(self) -> int:
        """The most parameters of a fit that can end before the deadline."""
        widest = self.problem.widest
        while self._would_overrun(widest):
            widest = max(widest * 3 // 4, NARROW)
        return widest

    def _fit(self, terms: tuple[int, ...] | None, tolerance: float) -> bool:
        """Fit the terms with the kept ones, or for None with not even those, unless they are too many."""
        tree, problem = self.tree, self.problem
        if (
            terms is not None
            and tree.solver.design.parameters > tree.widest
            and self._width(terms) > tree.widest
        ):
            return False
        slots = problem.slots_of(terms or ())
        tree.node.state.fill(OUT)
        tree.node.state.put(slots if terms is None else [*slots, -1], POOL)
        tree.tolerance = tolerance
        self._kernel(tree.address, MEASURE)
        return True

    def _fit_root(self, tolerance: float) -> Fit:
        self.tree.node.state[:], self.tree.tolerance = POOL, tolerance
        self._kernel(self.tree.address, ROOT)
        return self._fit_at(0)

    @cached_property
    def root_bound(self) -> float:
        """Fit the complete model, where that helps, and return a bound on its deviance."""
        tree, solver, problem = self.tree, self.tree.solver, self.problem
        parameters, rows = solver.design.parameters, len(problem.sample.y)
        tree.wide = parameters > min(self._widest_in_time(), problem.equations * rows)
        if tree.wide:
            return 0.0
        quadratic = problem.layout.quadratic
        rowless = solver.relieves and (quadratic or rows > ROWS_PER_PARAMETER_FOR_ROWLESS * parameters)
        root = self._fit_root(tuning.ROUGH_TOLERANCE if solver.concave else EXACTLY)
        # Separated rows delay the proof, and the bound that reads no row needs an inverse near the maximum.
        for _ in range(ROOT_REFITS if solver.concave and (rowless or root.value > root.bound + 1) else 0):
            solver.guess[:] = root.beta[:parameters]
            self._fit_root(EXACTLY)
            if not (rowless and root.settled) or anchor_drift(tree) < BEARABLE_DRIFT:
                break
        solver.guess[:] = solver.start
        if rowless:
            set_reach(tree, problem)
        # A perfect fit still guides the tree well enough, unless two thirds of the terms give one too.
        if root.value < PERFECT_SHARE * solver.worst_start and not (quadratic and root.value > 0):
            self._fit(problem.free[::3] + problem.free[1::3], tuning.ROUGH_TOLERANCE)
            tree.wide = self._measured.value < PERFECT_SHARE * solver.worst_start
        root.bound = max(root.bound, 0.0) if solver.concave else 0.0
        return root.bound

    def _follow(self, rule: Rule) -> None:
        if rule.critical is not self._critical:
            set_tests(self.tree, rule, self.problem)
        if rule.limits is not self._limits:
            set_limits(self.tree, rule, self.problem)
        self._critical, self._limits = rule.critical, rule.limits

    def explore(
        self,
        nodes: np.ndarray,
        rule: Rule,
        enough: Callable[[], bool],
        *,
        scouting: bool = False,
        tightly: bool = False,
    ) -> Explored:
        """Work on the nodes, last first, until none is left or `enough()`.

        `scouting` says that the nodes are small enough to fit even in a wide problem. `tightly` converges
        each fit, for the sake of its bound, and asks `enough` after every node.
        """
        tree, stack = self.tree, self.tree.stack
        self._follow(rule)
        fits, work, bound = self.fits, self.work, self.root_bound
        if tree.wide and tree.terms.count and not scouting and not tree.guide.cluster.any():
            cluster_terms(tree, self.problem, self.scores_at(())[0])
        tree.scouting, tree.tolerance = scouting, EXACTLY if tightly else tuning.ROUGH_TOLERANCE
        room = stack.capacity // 2
        left = [nodes[:-room]]
        self._open(nodes[-room:], -1 if tree.wide else 0, bound)
        while True:
            tree.pause_at = self.work + (0 if tightly else BURST // 10 if scouting else BURST)
            status = self._kernel(tree.address, EXPLORE)
            if status == STUCK:
                self._vouch()
                continue
            if status == FOUND and not self._offer(rule):
                left.append(np.array([self._current()], _node_type(tree.terms.count)))
            if status in (DONE, FULL) or enough():
                break
        tree.solver.guess[:] = tree.solver.start
        left.append(no_nodes(tree.terms.count, stack.count))
        for name in ("state", "floor", "bound", "share"):
            left[-1][name] = getattr(stack, name)[: stack.count]
        return Explored(np.concatenate(left), self.fits - fits, self.work - work)

    def propose(self, node: np.ndarray, rule: Rule, work: float, *, at_root: bool) -> Proposals:
        """Search a node on one quadratic model, which reads no row and proves nothing.

        The model is the complete one's, or else it touches the deviance at the last fit.
        """
        tree, solver, root, found = self.tree, self.tree.solver, self._fit_at(0), []
        self._follow(rule)
        self.start_from_last()
        self._open(node, 0 if at_root else -1, 0.0)
        reach, fits, root.reach, tree.scouting, tree.approximate = root.reach, self.fits, 0.0, True, True
        try:
            tree.pause_at = self.work  # forming the model is not counted
            status = self._kernel(tree.address, EXPLORE)
            tree.pause_at = self.work + int(work)
            while status == FOUND or (status == PAUSED and self.work <= tree.pause_at):
                found += [self._current()] if status == FOUND else []
                status = self._kernel(tree.address, EXPLORE)
        finally:
            root.reach, solver.fitted, solver.guess[:] = reach, fits, solver.start
            tree.approximate, tree.limits.lowered = False, 0.0
        return Proposals(np.array(found, node.dtype), status == DONE)

    def _open(self, nodes: np.ndarray, level: int, bound: float) -> None:
        tree, stack, count = self.tree, self.tree.stack, len(nodes)
        tree.widest = self._widest_in_time()
        tree.node.state[-1] = tree.node.trial[-1] = 0  # the kept terms, as one that is neither out nor pooled
        stack.count, stack.state[:count], stack.floor[:count] = count, nodes["state"], nodes["floor"]
        stack.bound[:count], stack.share[:count] = np.maximum(nodes["bound"], bound), nodes["share"]
        stack.level[:count], stack.vouched = level, False

    def _terms_of(self, state: np.ndarray) -> tuple[int, ...]:
        free = self.problem.free
        return tuple(
            sorted([*(free[slot] for slot in np.flatnonzero(state != OUT).tolist()), *self.problem.kept])
        )

    def _current(self) -> tuple[np.ndarray, int, float, float]:
        """The fields of the node that the kernel is at."""
        node = self.tree.node
        return node.state[:-1].copy(), node.floor, self._fit_at(self.tree.found).bound, 0.0

    def _vouch(self) -> None:
        """Bound the newest open node by a careful fit, since the kernels could not."""
        stack, newest = self.tree.stack, self.tree.stack.count - 1
        found, stack.vouched = self._cross_check(self._terms_of(stack.state[newest])), True
        if found.terms not in self.problem.unsettled:
            stack.bound[newest] = max(stack.bound[newest], found.deviance)

    def _offer(self, rule: Rule) -> bool:
        """Offer the sub-model that the kernel found. Returns False if there is no time to fit it."""
        fit, terms = self._fit_at(self.tree.found), self._terms_of(self.tree.node.state[:-1])
        if self._is_exact(fit):
            rule.offer(self._result(terms, fit), self.problem)
            if terms == rule.leader or not self.tree.solver.concave:
                self.problem.note_peak(terms, fit.params[: fit.width], fit.beta[: fit.width], fit.value)
        elif self._would_overrun(self._width(terms)):
            return False
        else:
            self._cross_check(terms)
            offer_carefully(terms, fit.bound, rule, self.problem, self._refit)
        self._follow(rule)
        return True
