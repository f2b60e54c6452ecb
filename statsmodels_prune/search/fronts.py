"""Two trees race over the same sub-models, and the one that looks nearer its end gets most of the work."""

from dataclasses import dataclass
from math import log2

import numpy as np

# Either tree gets at least this share of the work, since forecasts are rough.
LEAST_SHARE = 0.05
# Depth first, the block tree's work grows about this many times for each level that has yet to close.
GROWTH_PER_LEVEL = 1.3
# A separable tree that has outrun its forecast is expected to take this many times its work so far.
OVERRUN = 6.0


@dataclass(eq=False)
class Front:
    """Open nodes that, with those in running turns, cover what is left of a search.

    Attributes
    ----------
    work : float
        All that has gone into it.
    done : float
        The share of it that is closed, if every branch halved it.
    """

    waiting: np.ndarray
    work: float = 0.0
    done: float = 0.0

    def deal(self, hands: int) -> tuple[np.ndarray, np.ndarray]:
        """One part of so many of the waiting nodes, with large and small ones alike, and the rest."""
        nodes = self.waiting[np.argsort(-self.waiting["share"], kind="stable")]
        dealt = np.arange(len(nodes)) % hands == 0
        return nodes[dealt], nodes[~dealt]

    @property
    def forecast(self) -> float:
        """For the block tree: about how much more work it needs."""
        return self.work * (GROWTH_PER_LEVEL ** -log2(max(self.done, 2.0**-50)) - 1)


def separable_share(blocks: Front, separable: Front, forecast: float) -> float:
    """The separable tree's share of the next work, given its root's forecast. It decides only speed."""
    left = max(forecast - separable.work, (OVERRUN - 1) * separable.work)
    odds = (blocks.forecast / max(left, 1.0)) ** 2
    return min(max(odds / (1 + odds), LEAST_SHARE), 1 - LEAST_SHARE)
