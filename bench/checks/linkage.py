"""Checks a tree of Ward's, average or complete linkage: some merges by their definition, and the weight."""

from collections.abc import Iterator

import numpy as np

from bench.checks.case import CLOSE, Case, sample

MERGES = 4
# The smaller side of a checked merge is measured against all rows.
MOST_ROWS = 4
# The peer breaks ties in another way, which moves later merges.
CLOSE_TO_PEER = 1e-3


def nodes_before(children: np.ndarray, merge: int) -> np.ndarray:
    """The node that holds each row."""
    rows = len(children) + 1
    parents = np.arange(rows + merge)
    parents[children[:merge]] = np.arange(rows, rows + merge)[:, None]
    while ((above := parents[parents]) != parents).any():
        parents = above
    return parents[:rows]


def distances_from(case: Case, clusters: np.ndarray, own: int) -> np.ndarray:
    """To each cluster."""
    rows, sizes = np.flatnonzero(clusters == own), np.bincount(clusters)
    method = case.options.get("method", "ward")
    if method == "ward":
        offsets = (np.bincount(clusters, column - column[rows].mean()) / sizes for column in case.columns)
        return np.sqrt(2 * len(rows) * sizes / (len(rows) + sizes) * sum(offset**2 for offset in offsets))
    every = np.array([case.to_row(int(row)) for row in rows])
    if method == "average":
        return np.bincount(clusters, every.mean(axis=0)) / sizes
    farthest = np.zeros(len(sizes))
    np.maximum.at(farthest, clusters, every.max(axis=0))
    return farthest


def linkage(case: Case) -> Iterator[str]:
    tree = case.outputs["tree"]
    children, heights = tree[:, :2].astype(int), tree[:, 2]
    if (np.diff(heights) < 0).any():
        yield "the heights do not ascend"
    if case.peer_answers and not np.isclose(case.peer_answers, heights.sum(), rtol=CLOSE_TO_PEER).any():
        yield f"the weight is {heights.sum()}, and the peer's {case.peer_answers[0][0]}"
    sizes = np.r_[np.ones(case.rows), tree[:, 3]][children]
    small = np.flatnonzero(sizes.min(axis=1) <= MOST_ROWS)
    for merge in [*small[sample(len(small), MERGES - 1)], small[-1]]:
        nodes, clusters = np.unique(nodes_before(children, merge), return_inverse=True)
        own, other = np.searchsorted(nodes, children[merge, np.argsort(sizes[merge])])
        found = distances_from(case, clusters, own)
        if not np.allclose([found[other], np.delete(found, own).min()], heights[merge], rtol=CLOSE, atol=0):
            yield f"merge {merge} does not join nearest clusters at their distance"
