"""Checks of medoids, silhouettes and trees."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse
from scipy.sparse import csgraph

from bench.checks.case import CLOSE, Case, sample
from bench.peers.linkage import scipy_cut


def kmedoids(case: Case) -> Iterator[str]:
    medoids, labels = np.ravel(case.outputs["medoids"]), case.outputs["labels"]
    to_medoids = np.array([*(case.to_row(medoid) for medoid in medoids), np.full(case.rows, np.inf)])
    nearest, second = np.partition(to_medoids, 1, axis=0)[:2]
    if not case.same(to_medoids[labels, np.arange(case.rows)], nearest):
        yield "a row is not at its nearest medoid"
    for row in sample(case.rows):
        kept, removed = (np.minimum(case.to_row(row), old) for old in (nearest, second))
        if kept.sum() + np.bincount(labels, removed - kept).min() < nearest.sum() * (1 - CLOSE):
            yield f"a swap for row {row} still gains"
    if "method" not in case.options and case.peer_answers:
        losses = [np.min([case.to_row(int(row)) for row in rows], axis=0).sum() for rows in case.peer_answers]
        if not np.isclose(losses, nearest.sum(), rtol=CLOSE).any():
            yield f"the loss is {nearest.sum()}, and that of the peer's PAM {losses[0]}"


def silhouette(case: Case) -> Iterator[str]:
    labels = np.unique(case.inputs["labels"], return_inverse=True)[1]
    for row in sample(case.rows):
        others = np.bincount(labels) - (np.arange(labels.max() + 1) == labels[row])
        means = np.bincount(labels, case.to_row(row)) / np.maximum(others, 1)
        own, nearest = means[labels[row]], np.delete(means, labels[row]).min()
        width = (nearest - own) / max(own, nearest) if others[labels[row]] else 0
        if abs(case.outputs["widths"][row] - width) > 1e-12:
            yield f"row {row} has the wrong width"


def single_linkage(case: Case) -> Iterator[str]:
    ends, lengths = case.outputs["edges"][:, :2].astype(int), case.outputs["edges"][:, 2]
    graph = scipy.sparse.coo_array((np.ones(len(ends)), ends.T), shape=(case.rows, case.rows))
    clusters, labels = csgraph.connected_components(graph, directed=False)
    if clusters != case.rows - len(ends) or (np.diff(lengths) < 0).any():
        yield "the edges are not a forest in ascending order"
    if "points" in case.inputs and not case.same(lengths, case.between(*(case.columns[:, end] for end in ends.T))):
        yield "an edge has the wrong length"
    if case.peer_answers and not np.isclose(case.peer_answers, lengths.sum(), rtol=1e-6).any():
        yield f"the weight is {lengths.sum()}, and the peer's {case.peer_answers[0][0]}"
    most = {name: float(case.options.get(f"max_{name}", "inf")) for name in ("size", "diameter", "distance")}
    sizes = np.bincount(labels)
    for row in sample(case.rows, 10):
        every, own = case.to_row(row), labels == labels[row]
        if own.sum() > most["size"] or every[own].max() > most["diameter"]:
            yield f"the cluster of row {row} breaks a limit"
        if most["diameter"] < np.inf:
            continue
        if (~own & (every <= most["distance"]) & (sizes[labels] + own.sum() <= most["size"])).any():
            yield f"the cluster of row {row} could still merge"
        first, nearest = lengths[(ends == row).any(axis=1)][:1], np.delete(every, row).min()
        if most["size"] == np.inf and not case.same(first, np.full_like(first, nearest)):
            yield f"row {row} is not joined to its nearest"


def cut(case: Case) -> Iterator[str]:
    found, right = case.outputs["labels"], scipy_cut(case.inputs, case.options)["labels"]
    if not len(set(found)) == len(set(right)) == len(set(zip(found, right, strict=True))):
        yield "the clusters are not SciPy's"
