"""Find good sub-models early, since the tree is small only once the best is known.

Each round searches among the leader's terms and a few promising others, which tries every swap between
them at once. An *approximate* round does so on a quadratic model and fits only its few best, so it can
afford more terms. It takes turns with exact rounds. Those that find nothing make the next ones wider and
more random.
"""

from collections.abc import Callable, Collection
from math import inf, sqrt

import numpy as np

from statsmodels_prune.search.kernels.state import OUT, POOL
from statsmodels_prune.search.outlook import outlook
from statsmodels_prune.search.problem import SearchProblem
from statsmodels_prune.search.protocols import Explorer
from statsmodels_prune.search.rules import Rule
from statsmodels_prune.search.worker import WORK_PER_SECOND, root_node

# The block tree alone is quicker on this many terms.
FEW_TERMS = 10
# For exact and for approximate rounds: the newcomers at first, and how many more after one that finishes.
FIRST_NEWCOMERS, MORE_NEWCOMERS = np.array([[6], [12]]), (1, 2)
# Where a round over all the leader's terms can afford fewer newcomers than this, most rounds are
# *anchored*: they may drop only as many of them as they try newcomers, and this many more.
FEW_NEWCOMERS, LOOSE = 5, 2
# For exact and for approximate rounds: the fits that one is worth. It gets at least the next work.
FITS_PER_ROUND, LEAST_WORK = (300, 70), 0.0012 * WORK_PER_SECOND
# What a round costs outside the kernels.
OVERHEAD = 0.0015 * WORK_PER_SECOND
# The first search, of all terms, is worth so many.
ROOT_FITS = 5
# An exact round gets at least so many fits, whatever they cost.
LEAST_FITS = 150
# A fruitless round gets this share of the fruitless work before it, if that is more.
GROWTH = 0.3
# So many proposals of an approximate round are fitted.
PROPOSALS = 3
# Rounds go on at once until so many in a row fail to lower the limits by this much deviance. A quadratic
# says less of a rule with tests, which gets the second number, and least without concavity.
PATIENCE, LEAP = (1, 2, 6), 6.0
# A new leader gets a round of each kind while the fruitless work is under this share of the trees'.
EAGER_SHARE = 0.06
# Fruitless work may reach this many times the geometric mean of the fruitful work and the trees', plus this
# share of the trees'; or twice as much where a quadratic says less.
PERSISTENCE, STEADY_SHARE = 0.22, 0.01
# The greedy pass runs when the time is already up, so it takes few terms a step, and no very wide one.
GREEDY_WORK, GREEDY_NEWCOMERS, GREEDY_BREADTH = 0.3 * WORK_PER_SECOND, 4, 50


class Scout:
    """Improves a rule's top list. It proves nothing, and holds no data, so any thread can carry it on."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.centre: tuple[int, ...] | None = None  # the leader of the latest round
        self.trusted: tuple[int, ...] | None = None
        self.promise = self.partners = np.zeros(0)
        self.newcomers = FIRST_NEWCOMERS.repeat(2, axis=1)  # by whether approximate, and whether anchored
        self.approximate, self.had_both = True, False  # the latest round's kind; whether the centre had both
        self.since_leap = 0
        self.work = self.useful_work = self.next_work = 0.0
        self.eagerness = self.allowance = 0.0

    def allow(self, tree_work: float, extra: float = 0.0) -> None:
        """Give it a dwindling share of the work, after this much on the trees, and at least `extra`."""
        dwindling = PERSISTENCE * sqrt((self.useful_work or self.work) * tree_work) + STEADY_SHARE * tree_work
        self.eagerness, self.allowance = max(EAGER_SHARE * tree_work, extra), max(dwindling, extra)

    def trust(self, leader: tuple[int, ...]) -> None:
        """Take a leader to be good, and start no round for it beyond the allowance."""
        self.trusted, self.since_leap = leader, max(PATIENCE)

    def due(self, problem: SearchProblem, rule: Rule) -> bool:
        """Whether to run a round."""
        if len(problem.free) <= FEW_TERMS:
            return False
        is_untried = (rule.leader != self.centre or not self.had_both) and rule.leader != self.trusted
        patience = PATIENCE[2 if not problem.sample.family.concave else int(rule.critical.any())]
        fruitless = self.work - self.useful_work
        eager_work = fruitless + (self.next_work if rule.leader == self.centre else 0.0)
        if self.since_leap < patience or (is_untried and eager_work < self.eagerness):
            return True
        return fruitless + self.next_work < self.allowance * (1 + (patience > 1))

    def run(self, worker: Explorer, rule: Rule, enough: Callable[[], bool], late: Callable[[], bool]) -> None:
        """Run rounds while they are due and not `enough()`. Only being `late()` cuts one short."""
        while True:
            work, limits, leader = worker.work, rule.limits, rule.leader
            if self.work or not worker.guides:
                self._run_round(worker, rule, late)
                self.since_leap = 0 if _fall(limits, rule.limits) > LEAP else self.since_leap + 1
            else:
                self._start_from_root(worker, rule, late)
            self.work += worker.work - work + OVERHEAD
            if rule.leader != leader:
                self.useful_work = self.work
            self.next_work = self._work_for(worker, rule, approximate=not self.approximate)
            if enough() or not self.due(worker.problem, rule):
                return

    def _work_for(self, worker: Explorer, rule: Rule, *, approximate: bool) -> float:
        usual = max(FITS_PER_ROUND[approximate] * worker.fit_work(rule.leader), LEAST_WORK)
        return max(usual, GROWTH * (self.work - self.useful_work) * (rule.leader == self.centre))

    def _start_from_root(self, worker: Explorer, rule: Rule, late: Callable[[], bool]) -> None:
        """Search all terms on the complete model's quadratic. If it foretells the new limit, that will do."""
        work = max(ROOT_FITS * worker.fit_work(()), LEAST_WORK)
        found = worker.propose(root_node(worker.problem), rule, work, at_root=True)
        _fit_best(found.nodes, worker, rule, late)
        for best in found.nodes[-1:]:
            if abs(best["bound"] - rule.limits[best["floor"]]) < LEAP:
                self.trust(rule.leader)

    def _run_round(self, worker: Explorer, rule: Rule, late: Callable[[], bool]) -> None:
        problem, is_new = worker.problem, rule.leader != self.centre
        approximate = self.approximate = is_new or not self.approximate
        work, self.had_both = self._work_for(worker, rule, approximate=approximate), not is_new
        if is_new:
            self.centre, self.newcomers = rule.leader, np.minimum(self.newcomers, FIRST_NEWCOMERS)
            self.promise, self.partners = outlook(worker, rule.leader)
            order = np.argsort(-self.promise)
        else:
            order = np.argsort(-self.promise - self.random.gumbel(size=len(self.promise)))
        counts, held = self.newcomers[int(approximate)], problem.slots_of(rule.leader)
        anchored = int(counts[0] < FEW_NEWCOMERS and (is_new or self.random.random() < 0.5))
        inside, count = np.isin(order, held), counts[anchored]
        newcomers, loose = order[~inside][:count], set(held)
        if anchored:
            weak = {*order[inside][: count + LOOSE], *self.partners[newcomers]}
            loose = {slot for slot in held if weak & {*_with_margins(problem, [slot])}}
        node = _node(problem, set(held) - loose, [*held, *newcomers])
        if approximate:
            if not is_new:
                worker.scores_at(rule.leader)
            proposals, finished = worker.propose(node, rule, work, at_root=False)
            _fit_best(proposals, worker, rule, late)
        else:
            last_work, last_fit = worker.work + work, worker.fits + LEAST_FITS

            def enough() -> bool:
                return (worker.work > last_work and worker.fits > last_fit) or late()

            finished = not len(worker.explore(node, rule, enough, scouting=True).nodes)
        more = MORE_NEWCOMERS[approximate]
        counts[anchored] = count + more if finished else max(count - 2 * more, 1)


def _fit_best(proposals: np.ndarray, worker: Explorer, rule: Rule, late: Callable[[], bool]) -> None:
    if len(nodes := proposals[-PROPOSALS:].copy()):
        nodes["bound"] = 0.0  # theirs are only guesses
        worker.explore(nodes, rule, late, scouting=True)


def _fall(former: np.ndarray, limits: np.ndarray) -> float:
    finite = np.isfinite(limits)
    return float(np.max(former[finite] - limits[finite], initial=0.0)) if len(former) == len(limits) else inf


def step_forward(worker: Explorer, rule: Rule) -> None:
    """Add the most promising terms to the leader while that improves it, for a search that is out of time."""
    problem, last_work = worker.problem, worker.work + GREEDY_WORK
    breadth = problem.breadth // problem.equations
    narrow = [breadth[_with_margins(problem, [slot])].max() <= GREEDY_BREADTH for slot in range(len(breadth))]
    while True:
        leader = rule.leader
        held = problem.slots_of(leader)
        order = np.argsort(-outlook(worker, leader)[0])
        newcomers = [slot for slot in order if narrow[slot] and slot not in held][:GREEDY_NEWCOMERS]
        worker.explore(_node(problem, held, newcomers), rule, lambda: False, scouting=True)
        if rule.leader == leader or worker.work > last_work:
            return


def _with_margins(problem: SearchProblem, slots: Collection[int]) -> list[int]:
    margins = [margin for slot in slots for margin in problem.margins[problem.free[slot]]]
    return [*slots, *problem.slots_of(margins)]


def _node(problem: SearchProblem, sure: Collection[int], allowed: Collection[int]) -> np.ndarray:
    """The sub-models that have the `sure` slots, and any of the `allowed` ones and their margins."""
    node = root_node(problem)
    state = node["state"][0]
    state[:], state[_with_margins(problem, allowed)] = OUT, POOL
    state[list(sure)] = list(sure)
    return node
