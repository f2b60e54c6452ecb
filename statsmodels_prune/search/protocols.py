"""All that the driver and the scout know of a worker."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from statsmodels_prune.search.problem import SearchProblem
from statsmodels_prune.search.rules import Rule
from statsmodels_prune.search.worker import Explored, Proposals


class Explorer(Protocol):
    """Fits the sub-models of one problem. Each thread makes its own, by `type(worker)(problem)`."""

    problem: SearchProblem
    deadline: float
    """A value of `time.perf_counter`, after which no wide fit should end."""

    @property
    def work(self) -> int:
        """All its work so far, as `WORK_PER_SECOND` counts it, and up to date whenever `enough` is called."""

    @property
    def fits(self) -> int:
        """How many sub-models it has fitted or bounded so far."""

    @property
    def root_bound(self) -> float:
        """No sub-model has a smaller deviance."""

    @property
    def guides(self) -> bool:
        """Whether the complete model's fit says anything of the others."""

    @property
    def predictors(self) -> np.ndarray:
        """Each row's linear predictor in each equation, after `scores_at`."""

    def explore(
        self,
        nodes: np.ndarray,
        rule: Rule,
        enough: Callable[[], bool],
        *,
        scouting: bool = False,
        tightly: bool = False,
    ) -> Explored:
        """Offer the rule the nodes' sub-models until `enough()`, which is first asked after some progress."""

    def scores_at(self, terms: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray] | None:
        """Each row's scores and weight near the fit of these terms, if it can say. They only guide."""

    def propose(self, node: np.ndarray, rule: Rule, work: float, *, at_root: bool) -> Proposals:
        """Search a node cheaply and roughly: from the complete model, or else from that of `scores_at`."""

    def fit_work(self, terms: Sequence[int]) -> int:
        """About what its tree spends on a fit of this many terms."""
