"""Checks of eigenpairs, matrices of distances, scaling and scores."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import squareform

from bench.checks.case import CLOSE, Case, sample
from bench.peers.eigen import TOLERANCE
from bench.peers.steps import numpy_scale, sklearn_score

# Residuals end at this share of |A| |x|.
ROUNDING = 1000 * np.finfo(float).eps


def excess_over_peers(case: Case) -> np.ndarray:
    """For each peer and value, in tolerances. A zero mode is judged on the scale of the others."""
    values = np.ravel(case.outputs["values"])
    theirs = np.sort(np.reshape(case.peer_answers, (-1, len(values))))
    return (values - theirs) / (TOLERANCE * (abs(values) + values.max() / 100))


def spectral(case: Case) -> Iterator[str]:
    if (abs(excess_over_peers(case)) > 1).any():
        yield "the values are not the peer's"


def eigen(case: Case) -> Iterator[str]:
    a, values = case.inputs["matrix"], np.ravel(case.outputs["values"])
    vectors = case.outputs["vectors"].reshape(-1, len(values))
    weighed = case.inputs["mass"] @ vectors if "mass" in case.inputs else vectors
    residuals = np.linalg.norm(a @ vectors - weighed * values, axis=0)
    allowed = 1.001 * TOLERANCE * abs(values) * np.linalg.norm(weighed, axis=0)
    if (residuals > np.maximum(allowed, ROUNDING * np.linalg.norm(abs(a) @ abs(vectors), axis=0))).any():
        yield "a residual is too large"
    if not np.allclose(vectors.T @ weighed, np.eye(len(values)), atol=1e-8):
        yield "the vectors are not orthonormal"
    if case.options.keys() & {"near", "interval"}:
        for theirs in case.peer_answers:
            if len(theirs) != len(values) or not np.allclose(values, theirs, rtol=TOLERANCE, atol=0):
                yield "the values are not the peer's"
    # Not the other way about: the peers can miss a repeated value.
    elif (excess_over_peers(case) > 1).any():
        yield "a peer found a smaller value"


def distances(case: Case) -> Iterator[str]:
    found = case.outputs["distances"]
    matrix = found if found.ndim == 2 else squareform(found)
    for row in sample(case.rows):
        if not case.same(matrix[row], case.to_row(row)):
            yield f"row {row} has wrong distances"


def scale(case: Case) -> Iterator[str]:
    right = numpy_scale({"points": case.inputs["points"].astype(float)}, case.options)["points"]
    if not np.allclose(case.outputs["points"], right, rtol=CLOSE, atol=CLOSE):
        yield "the values are not NumPy's"


def score(case: Case) -> Iterator[str]:
    columns = {name: column.astype(float) for name, column in case.inputs.items()}
    for name, right in sklearn_score(columns, case.options).items():
        if not np.isclose(case.outputs[name], right, rtol=CLOSE):
            yield f"{name} is not scikit-learn's"
