"""Sparse matrices in the other formats that Trivet reads, by the file's ending."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

FREEDOMS_OF_A_NODE = 3


def save_calculix(path: Path, matrix: Any) -> None:
    upper = scipy.sparse.triu(matrix, format="csc").tocoo()
    np.savetxt(path, np.c_[upper.row + 1, upper.col + 1, upper.data], "%d %d % .13e")


def save_abaqus(path: Path, matrix: Any) -> None:
    lower = scipy.sparse.tril(matrix, format="csr").tocoo()
    places = np.column_stack([*divmod(lower.row, FREEDOMS_OF_A_NODE), *divmod(lower.col, FREEDOMS_OF_A_NODE)]) + 1
    np.savetxt(path, np.c_[places, lower.data], "%d,%d, %d,%d, % .15e")


def matrix_of_triplets(columns: np.ndarray) -> scipy.sparse.csr_array:
    """From the rows of a file of three or five columns, which lists one triangle."""
    places = columns[:, :-1].astype(np.int32) - 1
    if places.shape[1] > 2:
        places = FREEDOMS_OF_A_NODE * places[:, ::2] + places[:, 1::2]
    triangle = scipy.sparse.csr_array((columns[:, -1], tuple(places.T)))
    return triangle + triangle.T - scipy.sparse.diags_array(triangle.diagonal())


SAVERS: dict[str, Callable[[Path, Any], None]] = {
    ".npz": lambda path, matrix: scipy.sparse.save_npz(path, matrix, compressed=not path.stem.endswith("stored")),
    ".rua": lambda path, matrix: scipy.io.hb_write(path, matrix.tocsc()),
    ".sti": save_calculix,
    ".abaqus": save_abaqus,
}

# What a user of NumPy and SciPy would write. Each gives CSR, as Trivet does.
LOADERS: dict[str, Callable[[Path], Any]] = {
    ".npz": lambda path: scipy.sparse.csr_array(scipy.sparse.load_npz(path)),
    ".rua": lambda path: scipy.io.hb_read(path, spmatrix=False).tocsr(),
    ".sti": lambda path: matrix_of_triplets(np.loadtxt(path)),
    ".abaqus": lambda path: matrix_of_triplets(np.loadtxt(path, delimiter=",")),
}
