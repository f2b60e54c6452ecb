"""Fill the record that the separable kernels run on."""

import numpy as np

from statsmodels_prune.search.kernels.gram import STRIP
from statsmodels_prune.search.kernels.state import POOL
from statsmodels_prune.search.machine import LANES, padded, zeros
from statsmodels_prune.search.problem import SearchProblem
from statsmodels_prune.search.separable.pieces import Pieces, loops_of
from statsmodels_prune.search.separable.state import CHUNK, Model, OpenNode, Workspace

LARGEST_BATCH = 64
# A path of the tree halves its range of sizes at most this often.
SIZE_SPLITS = 24


def lay_out(problem: SearchProblem, pieces: Pieces) -> Workspace:
    """A record whose first node is the root, with no model yet."""
    w = Workspace()
    _set_pieces(w, pieces)
    _set_terms(w, problem)
    w.evaluate, w.flatten = np.array(loops_of(problem), np.int64).T.copy()
    w.classes, w.quadratic = problem.equations + 1, problem.layout.quadratic

    depth, columns, stride = w.terms + SIZE_SPLITS, w.columns, padded(w.columns)
    w.nodes, w.models = nodes, models = OpenNode(depth + 1), Model(depth + 1)
    w.depth, w.slots = depth, np.arange(depth + 1)
    depth += 1
    nodes.state = np.full((depth, w.terms), POOL, np.int64)
    nodes.beta, nodes.diagonal, nodes.extent, models.point, models.score = zeros(5, depth, stride)
    nodes.beta[0, :columns] = pieces.start
    models.flat, models.hessian = zeros(2, depth, columns, stride)
    models.low, models.high = zeros(2, depth, padded(w.pieces))
    models.role = np.zeros((depth, columns), np.int64)
    w.handed_state, w.handed_size = (
        np.zeros((LARGEST_BATCH, w.terms), np.int64),
        np.zeros(LARGEST_BATCH, np.int64),
    )

    length = max(stride, padded(w.terms + 2), padded(w.classes)) + LANES
    w.sure, w.listed, w.starts, w.used, w.order, w.streams, w.needed = np.zeros((7, length), np.int64)
    w.sure[0] = True  # the fixed columns
    w.beta, w.diagonal, w.extent, w.vector, w.step, w.zero = zeros(6, length)
    w.paid, w.keep, w.leave, w.staying, w.leaving = zeros(5, length)
    w.surplus, w.squares, w.pull, w.further = zeros(4, length)
    steps = 2 * w.terms + 4  # a tile runs up to three past the last
    w.steps, w.products = zeros(steps, stride), zeros(steps * CHUNK)
    w.profiled, w.inverse = zeros(2, columns + 1, stride)
    w.square, w.chunk, w.strip = zeros(columns + 1, stride), zeros(columns * CHUNK), zeros(STRIP)
    w.eta, w.loss, w.slope, w.weight, w.least_weight, w.down, w.up = zeros(7, padded(w.pieces))
    return w


def _set_pieces(w: Workspace, pieces: Pieces) -> None:
    columns, count = w.columns, w.pieces = pieces.x.shape
    w.x, w.term, w.peak = zeros(columns, padded(count)), pieces.term, np.abs(pieces.x).max(axis=1)
    w.x[:, :count] = pieces.x
    for name in ("y", "size", "cases", "offset", "saturated", "lowest_score", "highest_score"):
        setattr(w, name, zeros(padded(count)))
        getattr(w, name)[:count] = getattr(pieces, name)
    w.present = w.cases.copy()
    w.segments, w.edges = len(pieces.ends), np.array([0, *pieces.ends], np.int64)

    w.rounding = (count + columns) * np.finfo(float).eps
    w.reserve = 8 * columns * w.rounding
    w.magnitude = pieces.cases @ (1 + np.abs(pieces.saturated) + np.abs(pieces.y))
    w.largest_offset = np.abs(pieces.offset).max()
    w.renewal_cost = count * (columns + 60) / (20 * columns**2 + 5000)


def _set_terms(w: Workspace, problem: SearchProblem) -> None:
    count = w.terms = len(problem.free)
    brings, rivals = np.eye(count, dtype=np.int64), np.zeros((count, count), np.int64)
    for slot, term in enumerate(problem.free):
        for table, others in ((brings, problem.margins[term]), (rivals, problem.rivals[term])):
            table[slot, [problem.slots[other] for other in others if other in problem.slots]] = 1
    w.brings, w.bars, w.rank = brings, brings @ rivals, problem.price
