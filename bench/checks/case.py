"""What a check is given, and the definition of a distance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import squareform

from bench.peers.peer import Options, Values, embedded, from_chords, metric_of

SAMPLE = 30
# For results that depend on the order of roundings, or on a trigonometric function.
CLOSE = 1e-9


def sample(count: int, size: int = SAMPLE) -> np.ndarray:
    return np.random.default_rng(0).choice(count, min(count, size), replace=False)


@dataclass(frozen=True)
class Case:
    inputs: Values
    options: Options
    outputs: Values
    peer_answers: list[list[float]]

    @cached_property
    def metric(self) -> str:
        return metric_of(self.options)

    @cached_property
    def columns(self) -> np.ndarray:
        """Of the points, or of the given distances."""
        if "distances" in self.inputs:
            given = self.inputs["distances"]
            return given if given.ndim == 2 else squareform(given)
        return np.ascontiguousarray(embedded(self.inputs["points"].astype(float), self.metric).T)

    @property
    def rows(self) -> int:
        return self.columns.shape[1]

    def between(self, columns: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The definition: differences, gathered in column order."""
        total = np.zeros(columns.shape[1])
        for column, other in zip(columns, others, strict=True):
            if self.metric == "chebyshev":
                np.maximum(total, abs(column - other), out=total)
            elif self.metric == "gower":
                total += abs(column - other) / np.ptp(column) / len(columns)
            else:
                total += abs(column - other) if self.metric == "manhattan" else np.square(column - other)
        return total if self.metric in ("manhattan", "chebyshev", "gower") else from_chords(np.sqrt(total), self.metric)

    def to_row(self, row: int) -> np.ndarray:
        return self.columns[row] if "distances" in self.inputs else self.between(self.columns, self.columns[:, row])

    def nearest(self, query: int, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and distances, by brute force."""
        if "queries" in self.inputs:
            point = embedded(self.inputs["queries"][[query]].astype(float), self.metric)[0]
            every = self.between(self.columns, point)
        else:
            every = self.to_row(query)
            every[query] = np.inf
        near = np.flatnonzero(every <= np.partition(every, k - 1)[k - 1])
        rows = near[np.argsort(every[near], kind="stable")[:k]]
        return rows, every[rows]

    def same(self, found: np.ndarray, right: np.ndarray) -> bool:
        """Distances: to the bit, unless the metric leaves some roundings open."""
        if self.metric in ("cosine", "haversine", "gower"):
            return np.allclose(found, right, rtol=CLOSE, atol=0)
        return np.array_equal(found, right)
