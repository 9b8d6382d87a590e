"""What the peers share: their signature, threads, and matrices of distances."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from scipy.spatial import distance

Values = dict[str, Any]
Options = dict[str, str]
Peer = Callable[[Values, Options], Values]

THREADS = len(os.sched_getaffinity(0))
EARTH_KM = 6371.0088
SCIPY_METRICS = {"manhattan": "cityblock", "chebyshev": "chebyshev"}
# Rows of a matrix that are made together: enough for BLAS, and few enough to be finished while in cache.
BLOCK = 256


@cache
def pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS)


def in_blocks(rows: int, work: Callable[[slice], Any], block: int = BLOCK) -> list[Any]:
    parts = [slice(start, start + block) for start in range(0, rows, block)]
    return list(pool().map(work, parts)) if len(parts) > 1 else [work(parts[0])]


def metric_of(options: Options) -> str:
    return options.get("metric", "euclidean")


def embedded(x: np.ndarray, metric: str) -> np.ndarray:
    """Cosine and haversine distances grow with the Euclidean ones between unit vectors."""
    if metric == "cosine":
        return x / np.sqrt(np.einsum("ij,ij->i", x, x))[:, None]
    if metric == "haversine":
        latitude, longitude = np.radians(x).T
        return np.c_[np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    return x


def from_chords(chords: np.ndarray, metric: str) -> np.ndarray:
    """Turns distances between embedded rows into the metric's, in place."""
    if metric == "cosine":
        np.multiply(np.square(chords, out=chords), 0.5, out=chords)
    if metric == "haversine":
        halves = np.minimum(np.multiply(chords, 0.5, out=chords), 1, out=chords)
        np.multiply(np.arcsin(halves, out=chords), 2 * EARTH_KM, out=chords)
    return chords


def matrix_by_products(x: np.ndarray, metric: str) -> np.ndarray:
    x = embedded(x, metric)
    norms = np.einsum("ij,ij->i", x, x)
    if x.shape[1] > BLOCK:  # BLAS makes only one triangle of a product with the transpose
        matrix = x @ x.T

        def finish(part: slice) -> None:
            rows = matrix[part]
            rows *= -2
            rows += norms
            rows += norms[part, None]
            from_chords(np.sqrt(np.maximum(rows, 0, out=rows), out=rows), metric)

    else:
        ones = np.ones_like(norms)
        matrix = np.column_stack([-2 * x, norms, ones]) @ np.column_stack([x, ones, norms]).T

        def finish(part: slice) -> None:
            rows = matrix[part]
            from_chords(np.sqrt(np.maximum(rows, 0, out=rows), out=rows), metric)

    in_blocks(len(x), finish, BLOCK if len(x) > 4 * BLOCK else len(x))
    np.fill_diagonal(matrix, 0)
    return matrix


def matrix_by_cdist(x: np.ndarray, metric: str) -> np.ndarray:
    """One triangle, on every thread, and then its mirror."""
    wide, matrix = embedded(x, metric).astype(float, copy=False), np.empty((len(x), len(x)), x.dtype)

    def fill(part: slice) -> None:
        rows = from_chords(
            distance.cdist(wide[part], wide[part.start :], SCIPY_METRICS.get(metric, "euclidean")), metric
        )
        matrix[part, part.start :] = rows
        matrix[part.start :, part] = rows.T

    in_blocks(len(x), fill)
    return matrix


def matrix_of(data: Values, options: Options) -> np.ndarray:
    """The given distances, or else those of the points by the quickest way."""
    if "distances" in data:
        return data["distances"]
    metric = metric_of(options)
    return (matrix_by_cdist if metric in SCIPY_METRICS else matrix_by_products)(data["points"], metric)
