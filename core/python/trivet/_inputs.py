"""Turns what a user gives as an input into a value, with no copy where the host can take it as it is."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._columns import NUMBER_KINDS, as_floats, column_of, is_a, name_of, table_of
from ._declaration import Form
from ._errors import BadInput
from ._result import Result
from ._values import Array, Cells, File, Sparse, Table, Value, remembered

_MOST_SPARSE_COLUMNS = np.iinfo(np.int32).max


def value_of(name: str, data: Any, form: int | None = None, reads_text: bool = True) -> Value:
    """`form` is what the step takes, where that is known."""
    if isinstance(data, str | os.PathLike):
        return _file(os.fsdecode(data))
    if isinstance(data, Result):
        raise BadInput(f"{name}: give one of the result's outputs: {', '.join(data.outputs)}.")
    if isinstance(data, Sparse) or is_a(data, "scipy.sparse", "spmatrix", "sparray"):
        if form not in (None, Form.SPARSE):
            raise BadInput(f"{name} takes dense cells, not a sparse matrix. Give its .toarray().")
        return _sparse(name, data)
    if form == Form.SPARSE:
        return _sparse_of_dense(name, _numpy(name, data))
    if is_a(data, "pandas", "DataFrame"):
        return _frame(name, data, form, reads_text)
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {field: data[field] for field in data.dtype.names}
    if isinstance(data, Mapping):
        vectors = ((key, cells if _is_pandas_vector(cells) else _numpy(name, cells)) for key, cells in data.items())
        return table_of(name, vectors, reads_text)
    if _is_pandas_vector(data):
        return _vector(name, data, form)
    cells = _numpy(name, data)
    if cells.ndim == 1 or (form == Form.LABELS and cells.shape[1] == 1):
        return _vector(name, cells.reshape(-1), form)
    if cells.dtype.kind in NUMBER_KINDS:
        return Array(_lendable(cells), *remembered(cells))
    return table_of(name, enumerate(cells.T), reads_text)


def _is_pandas_vector(data: object) -> bool:
    return is_a(data, "pandas", "Series", "Index") or is_a(data, "pandas.api.extensions", "ExtensionArray")


def _file(text: str) -> File:
    """FILE or FILE:COLUMN, where either name may itself hold a colon."""
    path = text
    while not os.path.exists(path) and ":" in path:
        path = path.rpartition(":")[0]
    return File(path, text[len(path) + 1 :])


def _numpy(name: str, data: Any) -> Cells:
    if is_a(data, "numpy.ma", "MaskedArray") and data.mask.any():
        floats = data.dtype.kind == "f" or (data.dtype.kind in NUMBER_KINDS and data.ndim > 1)
        data = np.where(data.mask, np.nan if floats else None, data.data)  # type: ignore[arg-type]
    try:
        cells = np.asarray(data)
    except ValueError as error:
        raise BadInput(f"{name}: its rows differ in length.") from error
    if cells.dtype.kind == "U" and isinstance(data, list | tuple):
        cells = np.array(data, dtype=object)  # NumPy would spell the numbers and the NaNs among texts
    if cells.ndim not in (1, 2):
        found = f"an array of {cells.ndim} dimensions" if cells.ndim else f"a single {type(data).__name__}"
        raise BadInput(f"{name} takes a vector, a matrix, a frame or a file, not {found}.")
    return cells


def _lendable(cells: Cells) -> Cells:
    cells = as_floats(cells)
    regular = cells.flags.aligned and all(stride > 0 for stride in cells.strides)
    return cells if regular else cells.copy()


def _vector(name: str, vector: Any, form: int | None) -> Array | Table:
    column = column_of(name, vector)
    role = remembered(np.asarray(vector) if column.texts is None else column.cells)[1]
    if form == Form.LABELS or column.texts is not None:
        return Table(len(vector), [column], role)
    return Array(column.cells, role=role)


def _frame(name: str, frame: Any, form: int | None, reads_text: bool) -> Array | Table:
    types = set(frame.dtypes)
    if form != Form.LABELS and types in ({np.dtype(np.float64)}, {np.dtype(np.float32)}):
        return Array(_lendable(frame.to_numpy()), [name_of(label) for label in frame.columns])
    return table_of(name, frame.items(), reads_text)


def _sparse(name: str, matrix: Any) -> Sparse:
    if len(matrix.shape) != 2 or matrix.shape[1] > _MOST_SPARSE_COLUMNS:
        raise BadInput(f"{name} takes a matrix of at most {_MOST_SPARSE_COLUMNS} columns; its shape is {matrix.shape}.")
    if not isinstance(matrix, Sparse):
        matrix = matrix.tocsr()
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
    if matrix.data.dtype.kind not in NUMBER_KINDS:
        raise BadInput(f"{name} takes real numbers, not {matrix.data.dtype}.")
    entries = matrix.indptr[-1]  # the arrays may have room for more
    return Sparse(
        np.require(matrix.data[:entries], np.float64, ["C", "A"]),
        np.require(matrix.indices[:entries], np.int32, ["C", "A"]),
        np.require(matrix.indptr, np.int64, ["C", "A"]),
        matrix.shape,
    )


def _sparse_of_dense(name: str, cells: Cells) -> Sparse:
    if cells.ndim != 2:
        raise BadInput(f"{name} takes a matrix, not a vector.")
    rows, columns = np.nonzero(cells)
    offsets = np.searchsorted(rows, np.arange(len(cells) + 1))
    return _sparse(name, Sparse(cells[rows, columns], columns, offsets, (cells.shape[0], cells.shape[1])))
