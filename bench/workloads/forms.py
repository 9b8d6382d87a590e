"""Inputs that are derived from another. A number after a form's name, as in +labels100, is its argument."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow
import scipy.sparse
from scipy.spatial import distance


def labels(x: np.ndarray, count: int = 10) -> np.ndarray:
    """Each row goes to the nearest of the first few."""
    return np.concatenate([distance.cdist(part, x[:count]).argmin(axis=1) for part in np.array_split(x, 50)])


def tree(x: np.ndarray) -> np.ndarray:
    import genieclust

    # With no bound on the inequality of sizes, Genie is single linkage.
    model = genieclust.Genie(n_clusters=1, gini_threshold=1).fit(x)
    return np.c_[model.children_, model.distances_, model.counts_].astype(float)


def mass(stiffness: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """Couples the unknowns that the stiffness does, and is diagonally dominant."""
    return scipy.sparse.csr_array(abs(stiffness) + scipy.sparse.diags_array(abs(stiffness).sum(axis=1)))


def quoted(x: np.ndarray) -> pyarrow.Table:
    """Two columns of quoted text, some with commas, before the numbers."""
    row = np.arange(len(x))
    text = {"name": [f"Family {i % 50_021}, Given" for i in row], "kind": np.array(["red", "dark blue"])[row % 2]}
    return pyarrow.table(text | {f"x{i}": column for i, column in enumerate(x.T)})


FORMS: dict[str, tuple[Callable[..., Any], str]] = {
    "labels": (labels, ".npy"),
    "column": (lambda x, column: x[:, column], ".npy"),
    "positive": (abs, ".npy"),
    "rounded": (np.round, ".npy"),
    "square": (lambda x: distance.squareform(distance.pdist(x)), ".npy"),
    "condensed": (distance.pdist, ".npy"),
    "tree": (tree, ".npy"),
    "mass": (mass, ".mtx"),
    "weights": (abs, ".mtx"),
    "npz": (lambda matrix: matrix, ".npz"),
    "stored": (lambda matrix: matrix, ".npz"),
    "boeing": (lambda matrix: matrix, ".rua"),
    "calculix": (lambda matrix: matrix, ".sti"),
    "abaqus": (lambda matrix: matrix, ".abaqus"),
    "csv": (lambda x: x, ".csv"),
    "quoted": (quoted, ".csv"),
}
