"""Checks Trivet's answers in plain float64. Each check yields the faults that it finds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.io

from bench.measure import time_peer

SAMPLE = 100


@dataclass(frozen=True)
class Case:
    inputs: dict[str, str]
    options: dict[str, str]
    outputs: dict[str, np.ndarray]
    peer_answer: list[float] | None

    def columns(self, name: str) -> np.ndarray:
        return np.ascontiguousarray(np.load(self.inputs[name]).T, float)


def distances(columns: np.ndarray, point: np.ndarray) -> np.ndarray:
    """The definition: squared differences, added in column order."""
    total = np.zeros(columns.shape[1])
    for column, value in zip(columns, point, strict=True):
        total += np.square(column - value)
    return np.sqrt(total)


def sample(count: int, size: int = SAMPLE) -> np.ndarray:
    return np.random.default_rng(0).choice(count, min(count, size), replace=False)


def kmedoids(case: Case) -> Iterator[str]:
    x, medoids = case.columns("points"), case.outputs["medoids"]
    to_medoids = np.array([distances(x, x[:, medoid]) for medoid in medoids])
    if not np.array_equal(to_medoids.min(axis=0), case.outputs["distances"]):
        yield "a row is not at its nearest medoid"
    without_each = np.array([np.delete(to_medoids, i, axis=0).min(axis=0) for i in range(len(medoids))])
    best_swap = min(np.minimum(without_each, distances(x, x[:, row])).sum(axis=1).min() for row in sample(x.shape[1]))
    if best_swap < to_medoids.min(axis=0).sum() * (1 - 1e-12):
        yield "a swap still gains"
    if "method" in case.options or case.peer_answer is None:
        return

    def differs_from(rows: list[float]) -> bool:
        return {tuple(x[:, int(row)]) for row in rows} != {tuple(x[:, row]) for row in medoids}

    # The timed peer works in float32, which can change its swaps.
    if differs_from(case.peer_answer) and differs_from(time_peer("fastpam1_float64", case.inputs, case.options).answer):
        yield "the medoids are not those of PAM on a float64 matrix"


def silhouette(case: Case) -> Iterator[str]:
    x, labels = case.columns("points"), np.load(case.inputs["labels"])
    for row in sample(len(labels)):
        others = np.bincount(labels) - (np.arange(labels.max() + 1) == labels[row])
        means = np.bincount(labels, distances(x, x[:, row])) / others
        own, nearest = means[labels[row]], np.delete(means, labels[row]).min()
        if abs(case.outputs["widths"][row] - (nearest - own) / max(own, nearest)) > 1e-12:
            yield f"row {row} has the wrong width"


def neighbors(case: Case) -> Iterator[str]:
    x, queries, k = case.columns("points"), case.columns("queries"), int(case.options["k"])
    for query in sample(queries.shape[1]):
        every = distances(x, queries[:, query])
        near = np.flatnonzero(every <= np.partition(every, k - 1)[k - 1])
        nearest = near[np.argsort(every[near], kind="stable")[:k]]
        found = case.outputs["indices"][query], case.outputs["distances"][query]
        if not np.array_equal(found, (nearest, every[nearest])):
            yield f"query {query} differs from brute force"


def single_linkage(case: Case) -> Iterator[str]:
    x, edges = case.columns("points"), case.outputs["edges"]
    if len(edges) != x.shape[1] - 1:
        yield "the tree does not span the rows"
    if case.peer_answer is not None and not np.isclose(edges[:, 2].sum(), case.peer_answer[0], rtol=1e-6):
        yield f"the weight is {edges[:, 2].sum()}, and the peer's {case.peer_answer[0]}"
    for row in sample(x.shape[1], SAMPLE // 4):
        if edges[(edges[:, :2] == row).any(axis=1), 2].min() != np.delete(distances(x, x[:, row]), row).min():
            yield f"row {row} is not joined to its nearest"


def eigen(case: Case) -> Iterator[str]:
    values = case.outputs["values"]
    vectors = case.outputs["vectors"].reshape(-1, len(values))
    residuals = np.linalg.norm(scipy.io.mmread(case.inputs["matrix"]) @ vectors - vectors * values, axis=0)
    if (residuals > 1.001e-6 * values).any():
        yield f"a residual is {(residuals / values).max():.1e} of its value"
    if not np.allclose(vectors.T @ vectors, np.eye(len(values)), atol=1e-8):
        yield "the vectors are not orthonormal"
    if case.peer_answer is not None and not np.allclose(values, sorted(case.peer_answer), rtol=1e-6, atol=0):
        yield "the values are not the peer's"


# For each algorithm, its check and the outputs that the check reads.
CHECKS: dict[str, tuple[Callable[[Case], Iterator[str]], list[str]]] = {
    "kmedoids": (kmedoids, ["medoids", "distances"]),
    "silhouette": (silhouette, ["widths"]),
    "neighbors": (neighbors, ["indices", "distances"]),
    "single-linkage": (single_linkage, ["edges"]),
    "eigen": (eigen, ["values", "vectors"]),
}
