"""Run an exact search for a user: with a progress bar, threads, and a warning if it stops early."""

from __future__ import annotations

import time
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from statsmodels.tools.sm_exceptions import ConvergenceWarning

from statsmodels_prune.exceptions import warn_user
from statsmodels_prune.models import Model, Results, format_number
from statsmodels_prune.selection.audit import DISAGREEMENT, Audit, agrees
from statsmodels_prune.selection.options import checked_executor, seconds_allowed, thread_count
from statsmodels_prune.selection.outcome import Outcome
from statsmodels_prune.selection.preparation import fit_winner
from statsmodels_prune.selection.progress import StatusLine, checked_progress
from statsmodels_prune.selection.pruning import Pruning, Standing
from statsmodels_prune.selection.scoring import Scale

if TYPE_CHECKING:
    from statsmodels_prune.search import Terms, Worker


class Checked(NamedTuple):
    """An outcome, the fit of its winner, and what the second solver has against it."""

    outcome: Outcome
    best: Results
    objection: str | None


@dataclass(frozen=True)
class Runner:
    """The options of `prune` that do not change its answer."""

    seconds: float
    threads: int
    executor: Executor | None
    progress: bool | str

    @classmethod
    def checked(cls, time_limit: Any, n_jobs: Any, executor: Any, progress: Any) -> Runner:
        """Check what a user passed."""
        return cls(
            seconds_allowed(time_limit),
            thread_count(n_jobs),
            checked_executor(executor),
            checked_progress(progress),
        )

    def run(
        self,
        pruning: Pruning,
        model: Model,
        terms: Terms,
        worker: Worker,
        fit_options: dict[str, Any],
        earlier: Outcome | None = None,
    ) -> Checked:
        """Search until the worker's deadline, after any earlier outcome. Then fit and check the winner."""
        from statsmodels_prune.search import Control, one_blas_thread

        names = tuple(model.inputs.design.terms[term].name for term in worker.problem.free)
        label = pruning.criterion.label_under(pruning.effects)
        with one_blas_thread(), closing(StatusLine(self.progress, self.seconds)) as line:
            scale = Scale.of(pruning.criterion, model.sample, worker, pruning.effects)
            scale.check_defined()
            outcome = pruning.search(
                scale,
                worker,
                Control(worker.deadline - time.perf_counter(), self.threads, self.executor),
                earlier and earlier.on_terms(names),
                lambda standing: line.show(lambda: _describe(standing(), label)),
            )
        self._warn_if_stopped(outcome)
        winner, is_audited = outcome.entries[0], model.family.provable and not outcome.has_open_nodes
        audit = Audit(model, terms, pruning, scale, worker) if is_audited else None
        worker.release()  # the final fit can then use that memory
        best = fit_winner(model, winner.terms, worker, fit_options)
        objection = None if agrees(best, winner) else DISAGREEMENT
        if audit and not objection:
            try:
                objection = audit.objection(best, winner)
            except KeyboardInterrupt:
                objection = "the check of the proof by a second solver was interrupted"
        return Checked(replace(outcome, node_terms=names), best, objection)

    def _warn_if_stopped(self, outcome: Outcome) -> None:
        if outcome.status == "complete":
            return
        timed_out = f"reached its time limit of {self.seconds:g} s"
        cause = "was interrupted" if outcome.status == "interrupted" else timed_out
        left = (
            "this is the best sub-model so far and is"
            if outcome.has_open_nodes
            else "some sizes in `by_size` are"
        )
        warn_user(
            f"The search {cause}, so {left} not proved. Continue with `resume`, or set a smaller max_df.",
            ConvergenceWarning,
        )


def _describe(standing: Standing, label: str) -> str:
    parts = [f"best {label} {format_number(standing.value)}"]
    if standing.bound > -float("inf"):
        parts.append(f"bound {format_number(standing.bound)}")
    if standing.proved_df is not None:
        parts.append(f"proved up to {standing.proved_df} df")
    return ", ".join(parts)
