"""One thread's hold on the separable kernels, and on the block tree that settles their leaves."""

from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import Any

import numpy as np

from statsmodels_prune.search.kernels.state import OUT, POOL
from statsmodels_prune.search.machine import compile_entry
from statsmodels_prune.search.problem import SearchProblem
from statsmodels_prune.search.protocols import Explorer
from statsmodels_prune.search.rules import Rule
from statsmodels_prune.search.separable import tree
from statsmodels_prune.search.separable.pieces import loops_of, pieces_of, preparation_work
from statsmodels_prune.search.separable.root import Root
from statsmodels_prune.search.separable.screening import Screen, can_screen
from statsmodels_prune.search.separable.state import EXPLORE, PLAIN, TIGHTEN, TOUCH
from statsmodels_prune.search.separable.workspace import LARGEST_BATCH, lay_out
from statsmodels_prune.search.worker import BURST, no_nodes

# Cells of size to one parameter, where terms count for fractions of one.
FINENESS = 8
ANY_SIZE = 2**31
# Screening starts once batches of this many leaves are turned down whole. It may then match the tree's
# work on them, and earns this multiple of any work that bears fruit.
MANY_REJECTED, REWARD = 16, 1.5
# How many of a node's ancestors are tried at a time.
ANCESTORS = 8
# Only plain columns are charged, so the bound is of no use if they are fewer than this share.
LEAST_PLAIN = 0.4
# The tree's work grows about like this power of the root's gap, in prices.
GAP_POWER = 1.5
_NUMBERS, _VECTORS = ("fewest", "most", "price"), ("beta", "diagonal", "extent")


def as_separable(nodes: np.ndarray) -> np.ndarray:
    """Open nodes of the block tree, with room for a range of sizes."""
    result: Any = np.zeros(len(nodes), [*nodes.dtype.descr, ("fewest", np.int64), ("most", np.int64)])
    result[list(result.dtype.names[:-2])], result["most"] = nodes, ANY_SIZE
    return result


def as_plain(nodes: Any) -> np.ndarray:
    """Open nodes for the block tree. They forget their largest size, so some may overlap."""
    result = no_nodes(nodes["state"].shape[1], len(nodes))
    result[:] = nodes[list(result.dtype.names or ())]
    return result


def sure_terms(state: np.ndarray) -> np.ndarray:
    """Which terms are alone in their blocks."""
    return (state >= 0) & (np.bincount(state - OUT)[state - OUT] == 1)


def compile_for(problem: SearchProblem) -> None:
    """Compile or load all that a problem's separable worker will run."""
    compile_entry(tree.run)
    loops_of(problem)


class SeparableWorker:
    """Explores nodes for one rule, whose limits may only fall.

    Attributes
    ----------
    usable : bool
        If not, it declines, and gives nodes back as they came.
    """

    def __init__(self, worker: Explorer, rule: Rule) -> None:
        self.worker, self.problem = worker, worker.problem
        self._kernel, self.space = compile_entry(tree.run), lay_out(self.problem, pieces_of(self.problem))
        self._limits = self._left = np.zeros(0)
        self._tightened, self._root_gap = False, 0.0  # in prices
        self._set_sizes(rule)
        w, root = self.space, Root(self.space, lambda: self._run(TOUCH) == tree.OPEN)
        w.nodes.fewest, w.nodes.most, w.nodes.owns, w.batch = 0, len(w.limit) - 1, True, 1
        self.usable = False
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            self.usable = bool(np.isfinite(w.limit[0])) and root.prepare()
        w.work, w.bounded = int(preparation_work(self.problem) / 2), 0
        steps = -np.diff(w.limit[np.isfinite(w.limit)])
        w.nodes.price = max(np.median(steps) if len(steps) else 0, 1 / self._fineness)
        self._root = self._top_node()
        self._screen = Screen(self.problem, w, rule) if can_screen(self.problem, rule) else None
        self._screened: set[int] = set()
        self._screen_allowance = 0.0

    @property
    def work(self) -> int:
        """Its own work so far, without the block tree's."""
        return self.space.work + (self._screen.work if self._screen else 0)

    @property
    def fits(self) -> int:
        """How many bounds it has worked out."""
        return self.space.bounded

    @property
    def forecast(self) -> float:
        """About how much work its whole tree takes; infinite if it declines or is of no use."""
        w = self.space
        if not self.usable or np.mean(w.models[w.slots[0]].role == PLAIN) < LEAST_PLAIN:
            return inf
        return preparation_work(self.problem) * (1 + self._root_gap**GAP_POWER)

    def _tighten_root(self, rule: Rule) -> None:
        """Fit the model that all nodes start from to the root's swings."""
        self._follow(rule)
        if self.usable and not self._tightened:
            self._load(np.full(self.space.terms, POOL), owns=True)
            self.usable, self._tightened = self._run(TIGHTEN) != tree.HANDED, True
            self._root, w = self._top_node(), self.space
            self._root_gap = max(float(w.gap / self._root["price"]), 0.0)

    def explore(self, nodes: np.ndarray, rule: Rule, enough: Callable[[], bool]) -> np.ndarray:
        """Work on nodes from `as_separable`, last first, until `enough()`. Returns what is left of them."""
        w, held = self.space, len(self._left)
        if not (held and np.array_equal(nodes[-held:], self._left)):  # else their models are still here
            held = w.pending = 0
        waiting, unsettled = nodes[: len(nodes) - held], nodes[:0]
        while w.pending or len(waiting):
            if not w.pending:
                self._tighten_root(rule)
                if not self.usable:
                    return waiting
                waiting, self._source = waiting[:-1], waiting[-1:].copy()
                self._begin(self._source[0])
            self._follow(rule)
            w.budget, work = BURST, w.work + self.worker.work
            self._kernel(w.address, EXPLORE)
            if w.handed:
                handed = self._nodes(w.handed_state[: w.handed], w.handed_size[: w.handed], ANY_SIZE, 0.0)
                unsettled = as_separable(self.worker.explore(as_plain(handed), rule, enough).nodes)
                # A better sub-model is worth knowing at once, but most are turned down.
                w.batch = min(2 * w.batch, LARGEST_BATCH) if rule.limits is self._limits else 1
            if self._screen and w.handed and w.batch >= MANY_REJECTED:
                self._screen_allowance += w.work + self.worker.work - work
                self._screen_nodes(self._screen, enough)
            if len(unsettled) or enough():
                break
        stack = [w.nodes[k] for k in range(w.pending)]
        by_node = ([getattr(node, name) for node in stack] for name in ("fewest", "most", "share"))
        self._left = self._nodes(w.nodes.state[: w.pending], *by_node) if stack else nodes[:0]
        return np.concatenate([waiting, unsettled, self._left])

    def _screen_nodes(self, screen: Screen, enough: Callable[[], bool]) -> None:
        """Screen some ancestors of the newest node, the largest first, while its share of the work lasts.

        The nodes from any place in the stack onwards descend from one.
        """
        w = self.space
        nodes, states = [w.nodes[k] for k in range(w.pending)], w.nodes.state[: w.pending]
        dead = np.zeros(len(nodes), bool)
        for k in range(0, len(nodes), len(nodes) // ANCESTORS + 1):
            if screen.work > self._screen_allowance or dead[k:].all() or enough():
                break
            sure: Any = np.array([sure_terms(state) for state in states[k:]])
            allowed, held = (states[k:][~dead[k:]] != OUT).any(axis=0), sure[~dead[k:]].all(axis=0)
            if (key := hash(allowed.tobytes() + held.tobytes())) in self._screened:
                continue
            work = screen.work
            with np.errstate(all="ignore"):
                failing = screen.failing(allowed, held, nodes[k].beta)
            dead[k:] |= (sure & failing).any(axis=1)
            states[k:][(states[k:] == POOL) & failing] = OUT
            self._screened.add(key)
            self._screen_allowance += REWARD * (screen.work - work) * failing.any()
        for node, most in zip(nodes, np.where(dead, -1, [node.most for node in nodes]), strict=True):
            node.most = most  # in order, as this also sets those after it

    def _run(self, task: int) -> int:
        self.space.pending = 1
        fate = self._kernel(self.space.address, task)
        self.space.pending = 0
        return fate

    def _set_sizes(self, rule: Rule) -> None:
        w, problem, effects = self.space, self.problem, rule.effects
        self._fineness, w.spread = (1, 0.0) if effects is None else (FINENESS, 1.0)
        kept, costs = (
            (problem.kept_rank, problem.price) if effects is None else problem.least_charges(effects)
        )
        w.kept_cost, w.cost = self._fineness * kept, self._fineness * costs.astype(float)
        w.spare_rank, w.max_terms = len(rule.limits) - 1 - problem.kept_rank, rule.max_terms
        largest = np.sort(w.cost)[::-1][: max(rule.max_terms, 0)].sum()
        if effects is not None:
            largest = min(largest, FINENESS * effects.max() * max(w.spare_rank, 0))
        w.limit = np.empty(int(w.kept_cost + largest) + 2)
        self._ranks_are_sizes = effects is None and np.array_equal(problem.price, problem.breadth)
        self._follow(rule)

    def _follow(self, rule: Rule) -> None:
        if rule.limits is self._limits:
            return
        w, self._limits = self.space, rule.limits
        limits = np.maximum.accumulate(np.r_[rule.limits, np.full(len(w.limit), -inf)][::-1])[::-1]
        if w.spread:
            limits = np.maximum(limits[0], rule.limits_at(np.arange(len(w.limit)) / FINENESS * (1 - 1e-12)))
        w.limit[:] = limits[: len(w.limit)] + self.problem.margin

    def _top_node(self) -> dict[str, np.ndarray]:
        node = self.space.nodes[0]
        return {name: np.copy(getattr(node, name)) for name in (*_NUMBERS, *_VECTORS)}

    def _load(self, state: np.ndarray, *, owns: bool) -> None:
        """Make the first node one of these states, with the root's model and estimates."""
        nodes = self.space.nodes
        nodes.level, nodes.owns, nodes.state[0] = 0, owns, state
        for name in _NUMBERS:
            setattr(nodes, name, self._root[name])
        for name in _VECTORS:
            getattr(nodes, name)[0] = self._root[name]

    def _begin(self, node: np.void) -> None:
        w = self.space
        self._load(node["state"], owns=False)
        w.nodes.fewest = max(w.nodes.fewest, node["fewest"], node["floor"] * self._ranks_are_sizes)
        w.nodes.most, w.nodes.share, w.pending = min(w.nodes.most, node["most"]), node["share"], 1

    def _nodes(self, states: np.ndarray, fewest: Any, most: Any, share: Any) -> np.ndarray:
        nodes = self._source.repeat(len(states))
        nodes["state"], nodes["fewest"], nodes["most"], nodes["share"] = states, fewest, most, share
        if not self.space.spread:
            nodes["floor"] = np.maximum(nodes["floor"], fewest)
        return nodes
