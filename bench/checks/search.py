"""Checks of neighbours, and of the votes and graphs that are made of them."""

import dataclasses
from collections.abc import Iterator

import numpy as np
import scipy.sparse
from scipy.sparse import csgraph

from bench.checks.case import CLOSE, Case, sample


def neighbors(case: Case) -> Iterator[str]:
    k = int(case.options["k"])
    indices, distances = (case.outputs[name].reshape(-1, k) for name in ("indices", "distances"))
    for query in sample(len(indices)):
        rows, near = case.nearest(query, k)
        if not np.array_equal(indices[query], rows) or not case.same(distances[query], near):
            yield f"query {query} differs from brute force"


def knn(case: Case) -> Iterator[str]:
    k = int(case.outputs.get("k") or case.options["k"])
    for query in sample(len(case.outputs["labels"])):
        rows, near = case.nearest(query, k)
        votes, weights = case.inputs["labels"][rows], 1 / near if case.options.get("weighting") == "distance" else None
        is_regression = case.options.get("task") == "regress"
        right = votes.mean(dtype=float) if is_regression else np.bincount(votes, weights).argmax()
        if not np.isclose(float(case.outputs["labels"][query]), right, rtol=CLOSE):
            yield f"query {query} has the wrong label"


def classify(case: Case) -> Iterator[str]:
    mean, deviation = case.inputs["points"].mean(axis=0), case.inputs["points"].std(axis=0)
    scaled = {name: (case.inputs[name] - mean) / deviation for name in ("points", "queries")}
    return knn(dataclasses.replace(case, inputs=case.inputs | scaled, options={"k": "5"}))


def laplacian(case: Case) -> Iterator[str]:
    matrix = scipy.sparse.csr_array(case.outputs["matrix"])
    graph = case.inputs.get("adjacency", (matrix < 0).astype(float))
    if abs(matrix - csgraph.laplacian(graph, normed=True)).max() > CLOSE:
        yield "the values are not SciPy's"
    if "points" not in case.inputs:
        return
    k = int(case.options["k"])
    for row in sample(case.rows, 10):
        joined, own = set(graph[[row]].indices), set(case.nearest(row, k)[0])
        if not own <= joined or any(row not in case.nearest(other, k)[0] for other in list(joined - own)[:3]):
            yield f"row {row} has the wrong edges"
