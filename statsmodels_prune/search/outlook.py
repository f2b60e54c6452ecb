"""Which terms look worth adding to a sub-model or dropping from it. This only guides the scout."""

import numpy as np

from statsmodels_prune.families import row_blocks
from statsmodels_prune.search.protocols import Explorer

# Added to a gain per parameter before its logarithm is taken, so that all useless terms rank alike.
LEAST_GAIN = 0.3


def outlook(worker: Explorer, terms: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """For each slot, how promising it is to change it, and the one of these terms that it could best replace.

    A term promises by its gain per parameter on joining or replacing, and one of these by its weakness.
    """
    problem, rows = worker.problem, worker.scores_at(terms)
    if rows is None:
        return np.zeros(len(problem.free)), np.arange(len(problem.free))
    scores, weights = rows
    x, inside, (wild, tamed) = problem.x[:, : len(weights)], problem.design(terms), problem.tamed_columns
    weighted = inside * weights[:, None]
    inverse = np.linalg.inv(weighted.T @ inside + 1e-9 * weights.sum() * np.eye(inside.shape[1]))
    beta, variances = inverse @ (weighted.T @ worker.predictors.T), inverse.diagonal()
    walds, held = np.square(beta).sum(axis=1) / variances, problem.slots_of(terms)
    owners = np.repeat(held, problem.breadth[held] // problem.equations).astype(int)
    first, parts = len(walds) - len(owners), row_blocks(*x.T.shape)

    # Each column's gain, and what it would gain in place of each of the terms' columns.
    cross, pulls = (np.concatenate([x @ right, tamed @ right]) for right in (weighted, scores.T))
    norms = np.append(sum(np.square(x[:, part]) @ weights[part] for part in parts), tamed**2 @ weights)
    slopes = cross @ inverse
    novelty = np.maximum(norms - (cross * slopes).sum(axis=1), 1e-6 * norms + 1e-100)
    freed = pulls[:, None] + slopes[:, :, None] * (beta / variances[:, None])
    swaps = (np.square(freed).sum(axis=2) / (novelty[:, None] + slopes**2 / variances) - walds)[:, first:]
    replacing = swaps.max(axis=1, initial=-np.inf)
    # A swap that loses nothing is about as promising as a newcomer that is just significant.
    swapping = np.where(replacing > 0, 4 + replacing, 12 / (3 + np.abs(replacing)))
    gains = np.maximum(np.square(pulls).sum(axis=1) / novelty, swapping)
    # An outlier hides a column's worth from the score test, though a fit would get past it.
    gains[wild] = np.fmax(gains[wild], gains[len(x) :])

    breadths, partners = np.maximum(problem.breadth, 1), np.arange(len(problem.free))
    promise = np.log(LEAST_GAIN + problem.per_term(gains) / breadths)
    promise[held] = -np.log(LEAST_GAIN + np.bincount(owners, walds[first:], len(breadths)) / breadths)[held]
    if len(owners):
        partners = owners[swaps.argmax(axis=1)[[min(block.start, len(x) - 1) for block in problem.blocks]]]
    return promise, partners
