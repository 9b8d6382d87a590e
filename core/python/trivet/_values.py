"""The host's kinds of value, held in NumPy arrays whose types and layout it takes as they are."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core

Cells = NDArray[Any]
NO_ROLE, CLASSES = 0, 2  # as in trivet/abi.h


@dataclass
class Array:
    cells: Cells
    names: list[str] = field(default_factory=list)
    role: int = NO_ROLE

    def give(self, job: _core.Job, name: str) -> None:
        job.give_value(name, _core.Value.array(self.cells, self.names, self.role), {})


class Column(NamedTuple):
    name: str
    cells: Cells  # numbers with NaN for gaps, or codes into `texts` with -1
    texts: list[str] | None = None  # sorted

    def decoded(self) -> Cells:
        if self.texts is None:
            return self.cells.view(self.cells.dtype.str)  # NumPy's usual int64, not the longlong of a C buffer
        return np.array([*self.texts, None], dtype=object)[self.cells]


@dataclass
class Table:
    rows: int
    columns: list[Column]
    role: int = NO_ROLE
    faults: dict[int, str] = field(default_factory=dict)  # by column, the error of computing with it

    def give(self, job: _core.Job, name: str) -> None:
        job.give_value(name, _core.Value.table(self.rows, self.columns, self.role), self.faults)


class Sparse(NamedTuple):
    """A CSR matrix in SciPy's terms. Sparse outputs are of this type where SciPy is not installed."""

    data: Cells
    indices: Cells
    indptr: Cells
    shape: tuple[int, int]

    def give(self, job: _core.Job, name: str) -> None:
        job.give_value(name, _core.Value.sparse(self.shape[1], self.data, self.indices, self.indptr), {})


@dataclass
class File:
    path: str
    column: str = ""

    def give(self, job: _core.Job, name: str) -> None:
        job.give_file(name, self.path)


Value = Array | Table | Sparse | File


class _Owner:
    """The `base` of an output's array. It remembers what a pipeline would pass on to the next step."""

    def __init__(self, output: Array) -> None:
        self.output = output
        self.__array_interface__ = output.cells.__array_interface__


def remembering(output: Array) -> Cells:
    """A plain array on the same cells, in which `remembered` finds the output's role and column names."""
    return np.asarray(_Owner(output)) if output.cells.dtype != object else output.cells


def remembered(cells: Cells) -> tuple[list[str], int]:
    """The column names and role of an output, also in a slice of its rows."""
    owner: object = cells
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if not isinstance(owner, _Owner):
        return [], NO_ROLE
    whole = owner.output.cells
    same_columns = cells.dtype == whole.dtype and cells.ndim == whole.ndim and cells.shape[1:] == whole.shape[1:]
    same_order = cells.strides[1:] == whole.strides[1:]
    return (owner.output.names, owner.output.role) if same_columns and same_order else ([], NO_ROLE)
