"""Fill the records that one worker's kernels run on."""

from collections.abc import Sequence
from math import inf

import numpy as np

from statsmodels_prune.search.families import attach
from statsmodels_prune.search.kernels import state
from statsmodels_prune.search.kernels.fitting import find_minimum
from statsmodels_prune.search.kernels.gram import STRIP
from statsmodels_prune.search.kernels.restarting import find_lowest_minimum
from statsmodels_prune.search.kernels.state import FIXED
from statsmodels_prune.search.kernels.tolerances import SEPARATING_DEVIANCE
from statsmodels_prune.search.kernels.tuning import MEMORY, RESTARTS_WORK, ROW_WORK
from statsmodels_prune.search.machine import LANES, address_of, compile_callback, padded, row_addresses, zeros
from statsmodels_prune.search.problem import SearchProblem

# The most cells for the open nodes' states, and for the rows that fits keep for their descendants.
_NODE_CELLS, _LENDING_CELLS = 2**22, 2**23
# Decrements that count as convergence where nothing is proved. A wall's stages need the finer one.
_PRECISION, _WALL_PRECISION = 1e-9, 1e-14


def make_tree(problem: SearchProblem) -> state.Tree:
    """A tree for the problem, with no rule and no open nodes yet."""
    tree, count = state.Tree(), len(problem.free)
    widest = tree.widest = problem.widest
    # Each level drops a term, and all but empty margins have a parameter.
    levels = min(count, widest + int(np.sum(problem.breadth == 0))) + 4
    stride = padded(widest + LANES // 2)  # the passes run up to three columns past the end
    solver = tree.solver = _solver(problem, _design(problem, _rows(problem), stride))
    solver.lends = solver.relieves and levels * solver.rows.count < _LENDING_CELLS
    tree.fits, tree.guide = _fits(solver, levels, widest, stride), _guide(count, solver)
    tree.terms, tree.limits = _catalogue(problem), state.Limits()
    tree.stack, tree.node = _stack(count), _node(count)
    return tree


def _filled(values: np.ndarray, length: int, padding: float = 0.0) -> np.ndarray:
    result = zeros(length)
    result[: len(values)], result[len(values) :] = values, padding
    return result


def _rows(problem: SearchProblem) -> state.Rows:
    rows, sample, kernel = state.Rows(), problem.sample, problem.layout
    n, channels = rows.count, rows.channels = padded(len(sample.y)), kernel.channels
    # Padding rows have no weight, but their likelihood must be finite.
    rows.y, rows.size, rows.cases = (
        _filled(kernel.y, n),
        _filled(kernel.size, n, 1),
        _filled(sample.weights, n),
    )
    rows.saturated = _filled(sample.family.saturated(sample.y, sample.size), n)
    rows.offset, rows.nearness = _filled(sample.offset, channels * n), _filled(problem.nearness, n)
    rows.lowest_score, rows.highest_score = (_filled(sample.weights * edge, n) for edge in kernel.scores)
    rows.eta, rows.score = zeros(2, channels * n)
    rows.weight, rows.spare = zeros(channels * (channels + 1) // 2 * n), zeros((channels + 3) * n)
    return rows


def _design(problem: SearchProblem, rows: state.Rows, stride: int) -> state.Design:
    """Intercepts and extras come first, then the kept terms as one, then the free terms."""
    design, kernel, equations = state.Design(), problem.layout, problem.equations
    intercepts = len(kernel.intercepts) * problem.intercept
    ones = _filled(np.ones(len(problem.sample.y)), rows.count)
    fixed = [ones] * intercepts + [_filled(column, rows.count) for _, column, _ in kernel.extras]
    design.hold(fixed, problem.x)

    blocks, labels = [problem.kept_block, *problem.blocks], [len(problem.free), *range(len(problem.free))]
    columns = np.array([row for block in blocks for row in range(block.start, block.stop)], dtype=np.int64)
    owners = np.repeat(labels, [block.stop - block.start for block in blocks])
    channels = [*range(intercepts), *(channel for channel, _, _ in kernel.extras)]
    design.column = _joined([*map(address_of, fixed)], row_addresses(problem.x)[columns].repeat(equations))
    design.channel = _joined(channels, np.arange(equations * len(columns)) % equations)
    design.term = _joined([FIXED] * len(fixed), owners.repeat(equations))
    design.is_far = _joined([False] * len(fixed), problem.far[columns].repeat(equations))
    design.rows, design.parameters = rows, len(design.term)

    design.streams, design.positions = np.zeros((2, stride), np.int64)
    design.edges = np.zeros(rows.channels + 1, np.int64)
    design.gram, design.sums = zeros(2, problem.widest + 1, stride)
    design.zero = zeros(max(len(rows.eta), stride, padded(len(problem.free) + 1)))
    design.factors, design.strip = zeros(stride + LANES), zeros(STRIP)
    return design


def _solver(problem: SearchProblem, design: state.Design) -> state.Solver:
    solver, correction, rows = state.Solver(), state.Correction(), design.rows
    sample, kernel, stride = problem.sample, problem.layout, len(design.positions)
    solver.rows, solver.design, solver.correction, correction.rows = rows, design, correction, rows
    attach(solver, problem)
    solver.refine = compile_callback(find_minimum if sample.family.concave else find_lowest_minimum).address

    solver.concave, solver.corrects = sample.family.concave, kernel.proves
    solver.restarts = state.Restarts() if solver.concave else _restarts(kernel.restarts, design)
    solver.first_softness, solver.last_softness = max(kernel.softness), kernel.softness[1]
    has_wall = kernel.softness[1] > 0
    solver.relieves = kernel.proves and kernel.channels == 1 and not (has_wall or sample.family.couples_rows)
    can_separate = sample.family.n_classes and not sample.offset.any()
    solver.separating = SEPARATING_DEVIANCE * sample.weights.min() if can_separate else -inf
    solver.noise, solver.precision = problem.noise, _WALL_PRECISION if has_wall else _PRECISION
    solver.case_weight = max(np.mean(sample.weights * (sample.size if sample.family.has_scale else 1)), 1)
    # Where the predictor is the mean itself, coefficients have the response's unit.
    means = np.std(sample.y) if kernel.quadratic else np.mean(sample.y / sample.size) if has_wall else 1
    solver.eta_unit = means or 1

    fixed = [
        *kernel.intercepts[: problem.equations * problem.intercept],
        *(extra[2] for extra in kernel.extras),
    ]
    solver.start = np.concatenate([fixed, np.zeros(design.parameters - len(fixed))])
    solver.guess, solver.worst_start = solver.start.copy(), inf
    correction.step, correction.dual, solver.former_eta = zeros(3, len(rows.eta))
    solver.gradient, solver.direction = zeros(2, stride)
    solver.vector = zeros(2, stride)
    solver.factor, solver.factor_columns = design.sums, zeros(problem.widest + 1, stride)
    return solver


def _restarts(most: int, design: state.Design) -> state.Restarts:
    restarts, rows = state.Restarts(), design.rows.count
    restarts.find_minimum = compile_callback(find_minimum).address
    restarts.most, restarts.seed = most, 1
    restarts.allowance = RESTARTS_WORK / (rows * (design.parameters + ROW_WORK))
    restarts.memory, restarts.best = zeros(MEMORY, design.parameters), zeros(len(design.positions))
    restarts.some_cases = zeros(rows)
    return restarts


def _fits(solver: state.Solver, levels: int, widest: int, stride: int) -> state.Fit:
    fits = state.Fit(levels)
    fits.params, fits.beta, fits.peak = np.zeros((levels, stride), np.int64), *zeros(2, levels, stride)
    fits.inverse, fits.null = zeros(levels, widest + 1, stride), zeros(levels, widest + 1, stride)
    fits.level = np.arange(levels)  # type: ignore[assignment]
    solver.anchors = zeros(levels, len(solver.rows.weight))
    solver.bases = zeros(levels, 3 * solver.rows.count * solver.lends)
    return fits


def _catalogue(problem: SearchProblem) -> state.Catalogue:
    terms, slots = state.Catalogue(), problem.slots
    terms.count, terms.price, terms.breadth = len(problem.free), problem.price, problem.breadth
    terms.fixed_parameters, terms.kept_price = problem.fixed_parameters, problem.kept_rank
    terms.charge, terms.effect = np.zeros((2, terms.count + 1))
    margins, rivals = (
        [[slots[other] for other in table[term] if other in slots] for term in problem.free]
        for table in (problem.margins, problem.rivals)
    )
    interactions: list[list[int]] = [[] for _ in margins]
    for slot, inside in enumerate(margins):
        for margin in inside:
            interactions[margin].append(slot)
    terms.margins, terms.interactions, terms.rivals = map(_counted, (margins, interactions, rivals))
    return terms


def _stack(terms: int) -> state.Stack:
    stack = state.Stack()
    capacity = stack.capacity = min(terms * terms + 64, _NODE_CELLS // (terms + 1))
    stack.state = np.empty((capacity, terms), np.int64)
    stack.level, stack.floor = np.empty((2, capacity), np.int64)
    stack.bound, stack.share = np.empty((2, capacity))
    return stack


def _node(terms: int) -> state.Node:
    node = state.Node()
    node.state, node.trial, node.loose, node.members, node.least_price, node.chosen = np.zeros(
        (6, terms + 1), np.int64
    )
    node.least_charge = np.zeros(terms + 1)
    return node


def _guide(terms: int, solver: state.Solver) -> state.Guide:
    guide, stride = state.Guide(), len(solver.gradient)
    guide.strength, guide.merit, guide.gain = zeros(3, padded(terms + 1))
    guide.cluster, guide.mark = np.zeros((2, terms + 1), np.int64)
    guide.positions, guide.terms = np.zeros((2, stride), np.int64)
    guide.beta, guide.variance, guide.factors = zeros(3, stride)
    guide.swept = solver.factor  # no fit is under way while a branch is chosen
    return guide


def _joined(head: Sequence[int], tail: np.ndarray) -> np.ndarray:
    return np.concatenate([np.array(head, dtype=np.int64), tail])


def _counted(lists: Sequence[Sequence[int]]) -> np.ndarray:
    table = np.zeros((len(lists), 1 + max(map(len, lists), default=0)), np.int64)
    for row, items in zip(table, lists, strict=True):
        if items:
            row[: 1 + len(items)] = len(items), *items
    return table
