"""Checks of HDBSCAN's core distances, tree and clusters."""

from collections.abc import Iterator

import numpy as np

from bench.checks.case import Case, sample


def hdbscan(case: Case) -> Iterator[str]:
    labels, core = np.ravel(case.outputs["labels"]), np.ravel(case.outputs["core_distances"])
    place = int(case.options["min_samples"]) - 1
    for row in sample(case.rows, 10):
        every = case.to_row(row)
        if not case.same(core[row], np.partition(every, place)[place]):
            yield f"row {row} has the wrong core distance"
        # A row whose own core distance reaches a denser one leaves every cluster no later than that one.
        denser = (every <= core[row]) & (core <= core[row])
        if labels[row] >= 0 and (labels[denser] != labels[row]).any():
            yield f"row {row} is parted from a denser row within its core distance"
    sizes = np.bincount(labels[labels >= 0].astype(int))
    if (sizes < int(case.options["min_cluster_size"])).any():
        yield "a cluster is too small"
    weights = [answer[0] for answer in case.peer_answers if answer]
    if weights and not np.isclose(weights, case.outputs["weight"], rtol=1e-6).any():
        yield f"the weight is {case.outputs['weight']}, and the peer's {weights[0]}"
