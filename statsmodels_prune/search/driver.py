"""Share the tree among workers until it is exhausted, the time is up or the user interrupts."""

import copy
import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from statsmodels_prune.search.dispatch import Dispatcher
from statsmodels_prune.search.fronts import Front, separable_share
from statsmodels_prune.search.protocols import Explorer
from statsmodels_prune.search.rules import Rule
from statsmodels_prune.search.scouting import FEW_TERMS, Scout, step_forward
from statsmodels_prune.search.separable import (
    as_plain,
    as_separable,
    compile_for,
    is_crowded,
    preparation_work,
)
from statsmodels_prune.search.turns import Done, Hands, Job, Turn, take_at
from statsmodels_prune.search.worker import WORK_PER_SECOND, root_node

# For tests: give the separable tree all the work of any search that it can serve.
ALWAYS_SEPARABLE = False
# The separable tree joins in after this many seconds' work, or none for a linear model, once the block tree
# has had, or looks to need, this many times the work of preparing it.
SEPARABLE_AFTER, PREPARATIONS = 0.18, 9.0
# On a linear model's crowded columns it waits for this many seconds' work.
CROWDED_AFTER = 2.0
# These are seconds' worth of work. A search shorter than the first starts no thread.
ALONE, LONGEST_TURN, LONGEST_REMOTE_TURN = 0.02, 0.25, 1.0
# On wide data the scout works alone for as long as it improves, up to the first many seconds' worth. It
# stops once it has found nothing for the second.
HEAD_START, GRACE = 0.2, 0.005
# Small ranks are proved on the side, in case the whole tree never finishes. They get the first share
# of the work after this many seconds' worth, and the second once this share of the time is gone.
RANKS_AFTER, RANKS_SHARES, LATE = 1.0, (0.02, 0.25), 0.8
# Past the first share of a budget, a proof is unlikely and the scout gets the second share of the rest.
HOPEFUL_SHARE, SCOUTS_SHARE = 0.2, 0.6
# The end of a time limit goes to the weakest bounds: this share of it, while the open nodes stay this small.
CLOSING_SHARE, CLOSING_SECONDS, CLOSING_BYTES = 0.03, 5.0, 2**21


@dataclass(frozen=True)
class Control:
    """How to run a search.

    Attributes
    ----------
    seconds : float
        The time limit.
    threads : int
    executor : concurrent.futures.Executor, optional
        Takes the place of the threads.
    watch : callable, optional
        Is shown the open nodes after every turn. It may raise `KeyboardInterrupt` to end the search.
    budget : float
        A limit on the work, of which `WORK_PER_SECOND` takes about a second. On one thread and with no
        time limit, the result then depends on the data alone.
    scouted : bool
        The rule's leader has won a search much like this one, so the scout need not go first.
    """

    seconds: float = inf
    threads: int = 1
    executor: Executor | None = None
    watch: Callable[[np.ndarray], None] | None = None
    budget: float = inf
    scouted: bool = False


class Ending(NamedTuple):
    """How a search ended, the nodes that it left open, and its number of fits.

    Every sub-model of a rank below the nodes' least floor is covered.
    """

    status: str
    nodes: np.ndarray
    fits: int


def search(worker: Explorer, rule: Rule, nodes: np.ndarray, control: Control) -> Ending:
    """Offer the rule every sub-model of these nodes that can enter its list."""
    return _Search(worker, rule, nodes, control).run()


class _Search:
    """Every open node is at all times waiting or in a running turn, so it can stop at any moment."""

    def __init__(self, worker: Explorer, rule: Rule, nodes: np.ndarray, control: Control) -> None:
        self.worker, self.rule, self.control = worker, rule, control
        self.hands, self.scout = Hands(worker), Scout()
        if control.scouted:
            self.scout.trust(rule.leader)
        self.dispatcher: Dispatcher | None = None
        self.fronts = {Job.BLOCKS: Front(nodes)}
        self.preparation = inf
        if ALWAYS_SEPARABLE or len(worker.problem.free) > FEW_TERMS:
            self.preparation = preparation_work(worker.problem)
        if self.preparation < inf:
            compile_for(worker.problem)  # now, since compiling in the middle would spend the time limit
            self.fronts[Job.SEPARABLE] = Front(as_separable(nodes))
        self.least_rank = int(nodes["floor"].min()) if len(nodes) else 0
        """Smaller ranks are covered. `small` holds what is left of this one, once it is begun."""
        self.small = nodes[:0]
        self.fits = self.work = 0
        self.forecast = self.separable_credit = self.small_credit = 0.0
        self.started = time.perf_counter()
        self.seconds = control.seconds - min(CLOSING_SHARE * control.seconds, CLOSING_SECONDS)

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.started

    def _running(self, job: Job) -> list[Turn]:
        return (
            [turn for turn in self.dispatcher.running.values() if turn.job is job] if self.dispatcher else []
        )

    def _left_of(self, job: Job) -> np.ndarray:
        return np.concatenate([self.fronts[job].waiting, *(turn.nodes for turn in self._running(job))])

    @property
    def open_nodes(self) -> np.ndarray:
        """Those of a tree that has finished, or else of the one that has had more work."""
        left = {job: self._left_of(job) for job in self.fronts}
        nodes = as_plain(left[max(left, key=lambda job: self.fronts[job].work if len(left[job]) else inf)])
        nodes["floor"] = np.maximum(nodes["floor"], self.least_rank)
        return nodes if self.least_rank < len(self.rule.limits) else nodes[:0]

    def run(self) -> Ending:
        try:
            with ExitStack() as resources:
                status = self._loop(resources)
            front = Front(self.open_nodes)
            self.fronts, self.dispatcher = {Job.BLOCKS: front}, None
            if len(front.waiting) and self.rule.leader != self.scout.centre:
                step_forward(self.worker, self.rule)
            if status == "time_limit":
                self._raise_bound(front)
        except KeyboardInterrupt:
            status = "interrupted"
        nodes = self.open_nodes
        nodes["bound"] = np.maximum(nodes["bound"], self.worker.root_bound)
        return Ending(status if len(nodes) else "complete", nodes, self.fits)

    def _loop(self, resources: ExitStack) -> str:
        control, nodes = self.control, self.open_nodes
        while len(nodes):
            if self.elapsed > self.seconds:
                return "time_limit"
            if self.work > control.budget:
                return "budget"
            is_alone = control.threads == 1 or self.work < ALONE * WORK_PER_SECOND
            if (is_alone and control.executor is None) or self._scout_goes_first:
                self._take_turn()
            else:
                if self.dispatcher is None:
                    shared = type(self.worker), self.worker.problem
                    dispatcher = Dispatcher(take_at, shared, control.threads, control.executor)
                    self.dispatcher = resources.enter_context(dispatcher)
                self._share_out(self.dispatcher)
            nodes = self.open_nodes
            if control.watch:
                control.watch(nodes)
        return "complete"

    @property
    def _head_start(self) -> float:
        """With no fit to guide them, a tree's first blocks are sized by the leader, and they last."""
        if self.worker.guides or self.fronts[Job.BLOCKS].work:
            return 0.0
        return min(self.scout.useful_work + GRACE * WORK_PER_SECOND, HEAD_START * WORK_PER_SECOND)

    @property
    def _scout_goes_first(self) -> bool:
        return self.dispatcher is None and self.work < self._head_start and self._next_job() is Job.SCOUT

    def _raise_bound(self, front: Front) -> None:
        """Depth first leaves the root's children for last, so split the nodes with the most slack."""
        while 0 < front.waiting.nbytes < CLOSING_BYTES and self.elapsed < self.control.seconds:
            nodes, rule = front.waiting, self.rule
            limits = np.maximum.accumulate(np.append(rule.limits, -inf)[::-1])[::-1]
            limits = limits[np.clip(nodes["floor"], self.least_rank, len(limits) - 1)]
            if rule.effects is not None:
                limits = np.maximum(
                    limits, rule.limits_at(self.worker.problem.node_charges(nodes, rule.effects))
                )
            weakest = [np.argmax(limits - nodes["bound"])]
            explored = self.worker.explore(nodes[weakest], rule, lambda: True, tightly=True)
            front.waiting = np.concatenate([np.delete(nodes, weakest), explored.nodes])
            self.fits += explored.fits

    @property
    def _racing(self) -> bool:
        """Whether the separable tree has joined in."""
        if Job.SEPARABLE not in self.fronts:
            return False
        if ALWAYS_SEPARABLE or self.fronts[Job.SEPARABLE].work:
            return True
        seconds = 0 if self.worker.problem.layout.quadratic else SEPARABLE_AFTER
        is_long = max(self.fronts[Job.BLOCKS].forecast, self.work) > PREPARATIONS * self.preparation
        is_due = is_long and self.work > max(seconds * WORK_PER_SECOND, self.preparation / 2)
        return is_due and (self.work > CROWDED_AFTER * WORK_PER_SECOND or not self._crowded)

    @cached_property
    def _crowded(self) -> bool:
        return is_crowded(self.worker.problem)

    def _next_job(self) -> Job | None:
        """The job that is due and has something to give out."""
        scout, fronts, budget = self.scout, self.fronts, self.control.budget
        if not self._running(Job.SCOUT):
            extra = max(SCOUTS_SHARE * (self.work - HOPEFUL_SHARE * budget), self._head_start)
            scout.allow(sum(front.work for front in fronts.values()), extra)
            if scout.due(self.worker.problem, self.rule):
                return Job.SCOUT
        if self.small_credit > 0 and not self._running(Job.SMALL):
            return Job.SMALL
        if not self._racing:
            jobs = [Job.BLOCKS]
        elif ALWAYS_SEPARABLE or self.separable_credit >= 0:
            jobs = [Job.SEPARABLE, Job.BLOCKS][: 1 if ALWAYS_SEPARABLE else 2]
        else:
            jobs = [Job.BLOCKS, Job.SEPARABLE]
        return next((job for job in jobs if len(fronts[job].waiting)), None)

    def _turn(self, job: Job, rule: Rule, longest: float) -> Turn:
        """Turns lengthen with the search: each costs a little to start, and the last leaves threads idle."""
        work = min(max(self.work / 8, ALONE / 4 * WORK_PER_SECOND), longest * WORK_PER_SECOND)
        turn = Turn(
            job, self.small, rule, min(work, self.control.budget - self.work), self.seconds - self.elapsed
        )
        if job is Job.SCOUT:
            return turn._replace(nodes=self.small[:0], scout=self.scout)
        if job is Job.SMALL:
            return turn._replace(
                nodes=self.small if len(self.small) else root_node(self.worker.problem), rank=self.least_rank
            )
        return turn._replace(nodes=self.fronts[job].waiting)

    def _take_turn(self) -> None:
        job = self._next_job() or Job.BLOCKS
        done = self.hands.take(self._turn(job, self.rule, LONGEST_TURN))
        if job in self.fronts:
            self.fronts[job].waiting = done.turn.nodes
        self._note(done)

    def _share_out(self, dispatcher: Dispatcher) -> None:
        slots = dispatcher.slots
        while len(dispatcher.running) < slots and (job := self._next_job()):
            turn = self._turn(
                job, copy.copy(self.rule), LONGEST_REMOTE_TURN if dispatcher.remote else LONGEST_TURN
            )
            if job not in self.fronts:
                dispatcher.submit(turn)
                continue
            # Some nodes are held back for whoever finishes first, and a turn is short while they are few.
            dealt, rest = self.fronts[job].deal(slots - len(dispatcher.running) + 1)
            dispatcher.submit(
                turn._replace(nodes=dealt, work=turn.work / (8 if len(turn.nodes) < 2 * slots else 1))
            )
            self.fronts[job].waiting = rest
        for _, done in dispatcher.finished(min(LONGEST_TURN, self.seconds - self.elapsed)):
            self.rule.absorb(done.turn.rule)
            if front := self.fronts.get(done.turn.job):
                front.waiting = np.concatenate([front.waiting, done.turn.nodes])
            self._note(done)

    def _note(self, done: Done) -> None:
        turn, job = done.turn, done.turn.job
        self.fits, self.work = self.fits + done.fits, self.work + done.work
        if turn.scout:
            self.scout = turn.scout
        elif job is Job.SMALL:
            self.small, self.small_credit = turn.nodes, self.small_credit - done.work
            self.least_rank += not len(turn.nodes)
        elif front := self.fronts.get(job):
            front.work, front.done = front.work + done.work, front.done + done.closed
            if done.forecast == inf and not (ALWAYS_SEPARABLE and done.work):
                del self.fronts[job]
            elif job is Job.SEPARABLE:
                self.forecast = done.forecast
            if self._racing:
                share = separable_share(self.fronts[Job.BLOCKS], self.fronts[Job.SEPARABLE], self.forecast)
                self.separable_credit += (share - (job is Job.SEPARABLE)) * done.work
        late = self.elapsed > LATE * self.seconds
        is_long = self.work > RANKS_AFTER * WORK_PER_SECOND and self.control.budget == inf
        if (late or is_long) and self.worker.problem.sample.family.concave:
            self.small_credit += RANKS_SHARES[late] * done.work
