"""What is worked out once from the whole design, for the sake of every node."""

from math import sqrt

import numpy as np
from scipy.linalg import blas, lapack

from statsmodels_prune.families import row_blocks
from statsmodels_prune.search.kernels.state import Tree
from statsmodels_prune.search.kernels.tolerances import ROUNDOFF, TINY, WORST_ROOT_INVERSE
from statsmodels_prune.search.problem import SearchProblem

# Clusters of noise may gain this share of what the best sub-model must, or this much deviance per row.
NOISE_SHARE, NOISE_PER_ROW = 0.75, 0.43
# A node is fitted while it has a pool if it is this share as wide as one with a cluster in each place.
TELLING_SHARE = 0.75


def anchor_drift(tree: Tree) -> float:
    """By what share the weights of the root's inverse differ from those at its maximum, just fitted."""
    rows = tree.solver.rows
    excess = np.abs(tree.solver.anchors[0] - rows.weight) - 1e-13 * rows.cases.max()
    return float(np.max(excess / np.maximum(rows.weight, TINY), initial=0.0))


def set_reach(tree: Tree, problem: SearchProblem) -> None:
    """Allow `rowless_bound`, if the root's inverse is near enough to that of its maximum."""
    solver, rows, root = tree.solver, tree.solver.rows, tree.fits[0]
    count, width = len(problem.sample.y), root.width
    if not (root.settled and (drift := anchor_drift(tree)) < WORST_ROOT_INVERSE):
        return
    inverse, norms = root.inverse[:width, :width], solver.design.gram.diagonal()[:width]
    factor, failed = lapack.dpotrf(inverse, lower=1)
    if failed:
        return
    blocks = (problem.design(problem.free, part) for part in row_blocks(count, width))
    images = (blas.dtrmm(1.0, factor, x, side=1, lower=1, overwrite_b=1) for x in blocks)
    leverage = [np.einsum("ij,ij->i", image, image) for image in images]
    # By Cauchy and Schwarz, at least the sums of |score x| that the gradient's rounding goes with.
    pulls = np.sqrt(norms * np.sum(rows.score[:count] ** 2 / solver.anchors[0, :count]))
    errors, rounding = np.sqrt(inverse.diagonal()), ROUNDOFF * (count + width)
    solver.root_error = 2 * drift + rounding * (errors @ np.sqrt(norms)) ** 2
    solver.root_slope = sqrt(2 * abs(solver.decrement)) + rounding * (errors @ pulls)

    # A row's log weight changes with its predictor no faster than its weight over its room.
    room = np.minimum(rows.score - rows.lowest_score, rows.highest_score - rows.score)
    pace = np.divide(rows.weight, room, out=np.ones_like(room), where=room > 0)[:count]
    reach = 0.0 if problem.layout.quadratic else sqrt(np.max(np.concatenate(leverage) * pace**2))
    if solver.root_error < WORST_ROOT_INVERSE and 2 * reach * solver.root_slope < 1:
        root.reach = reach * (1 + solver.root_error)


def cluster_terms(tree: Tree, problem: SearchProblem, scores: np.ndarray) -> None:
    """Group correlated terms, the strongest first, for nodes that have no fit to guide them."""
    guide, limits, count = tree.guide, tree.limits, len(problem.free)
    guide.merit[:count] = problem.per_term(np.square(problem.x[:, : scores.shape[1]] @ scores.T).sum(axis=1))
    leading = problem.x[[min(block.start, len(problem.x) - 1) for block in problem.blocks]]
    # A node with one cluster in each place should still be pruned if they hold only noise.
    places = max(min(limits.max_terms, (limits.max_rank - problem.kept_rank) // problem.equations), 1)
    lowest = max(limits.by_rank[max(limits.max_rank, 0)], limits.by_tick[limits.last_tick])
    room = min(NOISE_SHARE * (tree.solver.worst_start - lowest), NOISE_PER_ROW * len(problem.sample.y))
    size = max(room / places / problem.breadth.mean(), 2)
    tree.telling_width = problem.fixed_parameters + problem.kept_rank + round(TELLING_SHARE * max(room, 0))
    left, label = np.argsort(-guide.merit[:count], kind="stable"), 0
    while len(left):
        closeness = np.abs(leading @ leading[left[0]])[left[1:]]
        # The size is rounded down for the stronger terms, and up for the weaker ones.
        others = int(size - len(left) / count) if label else 0
        members = [0, *(1 + np.argsort(-closeness, kind="stable")[:others])]
        guide.cluster[left[members]] = label
        left, label = np.delete(left, members), label + 1
