"""One turn of work, which is the same in the calling thread, in another and in another process."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from statsmodels_prune.search.dispatch import Station
from statsmodels_prune.search.protocols import Explorer
from statsmodels_prune.search.rules import Rule
from statsmodels_prune.search.scouting import Scout
from statsmodels_prune.search.separable import SeparableWorker


class Job(Enum):
    """What a turn works on: the scout's rounds, either tree, or the block tree of the small ranks."""

    SCOUT, BLOCKS, SEPARABLE, SMALL = auto(), auto(), auto(), auto()


class Turn(NamedTuple):
    """A job's nodes, and when to come back with what is left of them. `rank` is the largest small one."""

    job: Job
    nodes: np.ndarray
    rule: Rule
    work: float
    seconds: float
    scout: Scout | None = None
    rank: int = 0


class Done(NamedTuple):
    """What is left of a turn, and the effort that went into it.

    `closed` is the share of the tree that it closed.
    `forecast` is the separable worker's, and 0 after other jobs.
    """

    turn: Turn
    fits: int
    work: int
    closed: float
    forecast: float


@dataclass(eq=False)
class _UpTo:
    """A rule that wants no sub-model above a rank."""

    rule: Rule
    rank: int

    def __post_init__(self) -> None:
        self.whole = self.cut = np.zeros(0)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.rule, name)

    @property
    def limits(self) -> np.ndarray:
        if self.rule.limits is not self.whole:
            self.whole, self.cut = self.rule.limits, self.rule.limits[: self.rank + 1]
        return self.cut


class Hands:
    """What one thread takes the turns of one search with."""

    def __init__(self, worker: Explorer) -> None:
        self.worker = worker
        self.separable: SeparableWorker | None = None

    @property
    def work(self) -> int:
        return self.worker.work + (self.separable.work if self.separable else 0)

    @property
    def fits(self) -> int:
        return self.worker.fits + (self.separable.fits if self.separable else 0)

    def take(self, turn: Turn, stopped: Callable[[], bool] = lambda: False) -> Done:
        """Work until the turn is over, or `stopped()`."""
        worker, rule, nodes = self.worker, turn.rule, turn.nodes
        fits, work, until = self.fits, self.work, time.perf_counter() + turn.seconds

        def late() -> bool:
            return time.perf_counter() > until or stopped()

        def enough() -> bool:
            return self.work - work > turn.work or late()

        if turn.scout:
            turn.scout.run(worker, rule, enough, late)
        elif turn.job is Job.SEPARABLE:
            self.separable = self.separable or SeparableWorker(worker, rule)
            nodes = self.separable.explore(nodes, rule, enough)
        else:
            wanted: Any = _UpTo(rule, turn.rank) if turn.job is Job.SMALL else rule
            nodes = worker.explore(nodes, wanted, enough).nodes
        forecast = self.separable.forecast if turn.job is Job.SEPARABLE and self.separable else 0.0
        closed = turn.nodes["share"].sum() - nodes["share"].sum()
        return Done(turn._replace(nodes=nodes), self.fits - fits, self.work - work, float(closed), forecast)


def take_at(station: Station, turn: Turn) -> Done:
    """Take a turn for a `Dispatcher`, whose shared data are a worker's class and its problem."""
    if not hasattr(station.local, "hands"):
        kind, problem = station.shared
        station.local.hands = Hands(kind(problem))
    hands: Hands = station.local.hands
    hands.worker.deadline = time.perf_counter() + turn.seconds
    return hands.take(turn, station.stop.is_set)
