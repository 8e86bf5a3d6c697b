"""Which runs are still to do, cut into batches that each take a fraction of a second."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bnlab.study.planning.plan import Plan
from bnlab.study.running.single_runs import Batch

_SECONDS = 0.5  # long enough to hide the cost of sending it, short enough to lose little


class Schedule:
    """The runs of a plan that have no successful row among `stored`."""

    def __init__(self, plan: Plan, stored: pd.DataFrame) -> None:
        done = stored[(stored["status"] == "ok") & (stored["replicate"] < plan.replicates)]
        self._missing = np.zeros((len(plan.groups), plan.replicates, len(plan.learners)), bool)
        # Entries that differ only in name share a key, and the first is run for them all.
        groups = {group.key.name: i for i, group in reversed(list(enumerate(plan.groups)))}
        learners = {learner.key.name: i for i, learner in reversed(list(enumerate(plan.learners)))}
        self._missing[
            np.ix_(list(groups.values()), range(plan.replicates), list(learners.values()))
        ] = True
        self.n_wanted = int(self._missing.sum())
        done = done[done["group"].isin(groups) & done["learner"].isin(learners)]
        self._missing[
            done["group"].astype(object).map(groups).to_numpy(dtype=int),
            done["replicate"].to_numpy(),
            done["learner"].astype(object).map(learners).to_numpy(dtype=int),
        ] = False
        self.n_missing = int(self._missing.sum())
        self._sizes = [1] * len(plan.groups)

    def __iter__(self) -> Iterator[Batch]:
        for group, missing in enumerate(self._missing):
            runs, start = np.argwhere(missing), 0
            while start < len(runs):
                stop = min(start + self._sizes[group], len(runs))
                # End between data sets where the batch spans some, so each is drawn once.
                if stop < len(runs) and runs[stop, 0] != runs[start, 0]:
                    stop = int(np.searchsorted(runs[:, 0], runs[stop, 0]))
                yield Batch(
                    group, [(replicate, one) for replicate, one in runs[start:stop].tolist()]
                )
                start = stop

    def observe(self, batch: Batch, seconds: float) -> None:
        """Size the group's next batches by how long this one took."""
        fitting = int(len(batch.runs) * _SECONDS / max(seconds, 1e-6))
        self._sizes[batch.group] = max(1, min(fitting, 4 * self._sizes[batch.group], 5_000))
