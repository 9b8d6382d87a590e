"""The host's kinds of value, held in NumPy arrays whose types and layout it takes as they are."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core

Cells = NDArray[Any]
FIRST_INEXACT = 2**53  # from here on, a float64 stands for several whole numbers
NO_ROLE, CLASSES, CLUSTERS_OR_NOISE, GRAPH = 0, 2, 10, 11  # as in trivet/abi.h


@dataclass
class Array:
    cells: Cells
    names: list[str] = field(default_factory=list)
    role: int = NO_ROLE
    remarks: list[str] = field(default_factory=list)  # of a tree or a sparse matrix: its dropped rows
    checksum: int | None = None  # of cells that lose their role if they are changed

    def give(self, job: _core.Job, name: str) -> None:
        job.give_frame(name, _core.Frame.of_array(self.cells, self.names, self.role, self.remarks))


class Sparse(NamedTuple):
    """A CSR matrix in SciPy's terms. Sparse outputs are of this type where SciPy is not installed."""

    data: Cells
    indices: Cells
    indptr: Cells
    shape: tuple[int, int]

    def give(self, job: _core.Job, name: str) -> None:
        _, role, remarks = remembered(self.data)
        job.give_frame(name, _core.Frame.of_sparse(self.shape[1], self.data, self.indices, self.indptr, role, remarks))


@dataclass
class File:
    path: str
    column: str = ""

    def give(self, job: _core.Job, name: str) -> None:
        job.give_file(name, self.path)


class _Owner:
    """The `base` of an output's array. It remembers what a pipeline would pass on to the next step."""

    def __init__(self, output: Array) -> None:
        self.output = output
        self.__array_interface__ = output.cells.__array_interface__


def checksum_of(cells: Cells) -> int:
    """Of float64 cells, by their bits."""
    return int(cells.view(np.uint64).sum())


def remembering(output: Array) -> Cells:
    """A plain array on the same cells, in which `remembered` finds the output's role and column names."""
    return np.asarray(_Owner(output)) if output.cells.dtype != object else output.cells


def remembered(cells: Cells) -> tuple[list[str], int, list[str]]:
    """The column names, role and remarks of an output. A slice of its rows keeps the first two."""
    owner: object = cells
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if not isinstance(owner, _Owner):
        return [], NO_ROLE, []
    whole = owner.output.cells
    same_columns = cells.dtype == whole.dtype and cells.ndim == whole.ndim and cells.shape[1:] == whole.shape[1:]
    same_order = cells.strides[1:] == whole.strides[1:]
    if not (same_columns and same_order):
        return [], NO_ROLE, []
    output = owner.output
    role = output.role if output.checksum is None or output.checksum == checksum_of(cells) else NO_ROLE
    return output.names, role, output.remarks if len(cells) == len(whole) else []
