"""Checks of DBSCAN's labels, and of the pairs within a radius."""

from collections.abc import Iterator

import numpy as np

from bench.checks.case import Case, sample

# A peer in float32 puts a few pairs on the other side of the radius.
NEARLY = 1e-4


def within(case: Case, row: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and distances by brute force, nearest first and with the row's own."""
    every = case.to_row(row)
    near = np.flatnonzero(every <= float(case.options["radius"]))
    rows = near[np.argsort(every[near], kind="stable")]
    return rows, every[rows]


def against_peers(case: Case, *figures: str) -> Iterator[str]:
    counted = [case.outputs[name] for name in figures]
    for answer in case.peer_answers:
        if not np.allclose(counted, answer, rtol=NEARLY, atol=0):
            yield f"{' and '.join(figures)}: {counted}, where a peer has {answer}"


def dbscan(case: Case) -> Iterator[str]:
    labels, is_core = case.outputs["labels"], case.outputs["core"] == 1
    for row in sample(case.rows):
        rows = within(case, row)[0]
        cores = rows[is_core[rows]]
        if is_core[row] != (len(rows) >= int(case.options["min_samples"])):
            yield f"row {row} is of the wrong kind"
        if {labels[row]} != (set(labels[cores if is_core[row] else cores[:1]]) or {-1}):
            yield f"row {row} has the wrong label"
    yield from against_peers(case, "clusters", "noise")


def radius_neighbors(case: Case) -> Iterator[str]:
    starts = np.r_[0, np.cumsum(case.outputs["counts"])]
    for query in sample(case.rows):
        rows, distances = within(case, query)
        found = case.outputs["pairs"][starts[query] : starts[query + 1]]
        others = rows != query
        is_right = np.array_equal(found[:, 1], rows[others]) and case.same(found[:, 2], distances[others])
        if not is_right or any(found[:, 0] != query):
            yield f"query {query} differs from brute force"
    yield from against_peers(case, "found")
