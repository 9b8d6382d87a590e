"""Turns what a user gives as an input into a value, with no copy where the host can take it as it is."""

import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from . import _core
from ._declaration import Form
from ._errors import BadInput
from ._frames import NUMBER_KINDS, Table, as_floats, is_a, is_arrow, is_pandas_vector, of_arrow, of_columns
from ._result import Result
from ._values import Array, Cells, File, Sparse, remembered

Value = Array | Table | Sparse | File

_MOST_SPARSE_COLUMNS = np.iinfo(np.int32).max
# What the tables of polars, Dask, Spark, astropy and others have. As arrays, they would lose their names.
_SIGNS_OF_NAMED_COLUMNS = ("columns", "column_names", "colnames", "schema", "__dataframe__")


def value_of(name: str, data: Any, form: int | None = None) -> Value:
    """`form` is what the step takes, where that is known."""
    if isinstance(data, np.ndarray) and not data.dtype.names:
        return _array(name, _numpy(name, data), form)
    if isinstance(data, str | os.PathLike):
        return _file(os.fsdecode(data))
    if isinstance(data, Result):
        raise BadInput(f"{name}: give one of the result's outputs: {', '.join(data.outputs)}.")
    if isinstance(data, Sparse) or is_a(data, "scipy.sparse", "spmatrix", "sparray"):
        if form == Form.DISTANCES:
            raise BadInput(
                f"{name} takes dense cells, not a sparse matrix, whose .toarray() would put unlisted pairs at 0. "
                "Give the points, or the distances of all pairs."
            )
        if form not in (None, Form.SPARSE):
            raise BadInput(f"{name} takes dense cells, not a sparse matrix. Give its .toarray().")
        return _sparse(name, data)
    if is_a(data, "pandas", "DataFrame"):
        return _frame(name, data, form)
    if is_pandas_vector(data):
        return _lone_column(name, data, getattr(data, "name", None))
    if is_arrow(data):
        return _arrow(name, data)
    if (columns := _named_columns(name, data)) is not None:
        vectors = (
            (key, cells if is_pandas_vector(cells) or is_arrow(cells) else _numpy(name, cells))
            for key, cells in columns
        )
        return Table(of_columns(name, vectors))
    return _array(name, _numpy(name, data), form)


def _named_columns(name: str, data: Any) -> Iterable[tuple[Any, Any]] | None:
    if isinstance(data, np.ndarray):
        return ((field, data[field]) for field in data.dtype.names or ())
    if isinstance(data, Mapping):
        return data.items()
    first = data[0] if isinstance(data, list | tuple) and data else None
    if isinstance(first, Mapping):
        raise BadInput(f"{name}: its rows are dicts. Give a dict of columns, or a DataFrame.")
    if is_a(first, "pandas", "Series"):
        return sys.modules["pandas"].DataFrame(data).items()
    if hasattr(first, "_fields") and all(type(row) is type(first) for row in data):  # named tuples
        return zip(data[0]._fields, zip(*data, strict=True), strict=True)
    if any(hasattr(type(data), sign) or sign in getattr(data, "__dict__", ()) for sign in _SIGNS_OF_NAMED_COLUMNS):
        raise BadInput(
            f"{name}: a {type(data).__name__} has named columns, but gives no Arrow stream. Collect it, or convert it "
            "to a pandas, polars or pyarrow table."
        )
    return None


def _array(name: str, cells: Cells, form: int | None) -> Array | Table:
    if cells.ndim == 1 or (form == Form.LABELS and cells.shape[1] == 1):
        cells = cells.reshape(-1)
        if form == Form.LABELS or cells.dtype.kind != "f":
            return _lone_column(name, cells, None)
    if cells.dtype.kind in NUMBER_KINDS:
        return Array(_lendable(cells), *remembered(cells))
    return Table(of_columns(name, enumerate(cells.T)))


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


def _lone_column(name: str, vector: Any, label: object) -> Table:
    frame = of_columns(name, [("" if label is None else label, vector)])
    frame.make_lone()
    if isinstance(getattr(vector, "dtype", None), np.dtype) and vector.dtype.kind in NUMBER_KINDS:
        frame.role = remembered(np.asarray(vector))[1]
    return Table(frame)


def _arrow(name: str, data: Any) -> Table:
    if is_a(data, "pyarrow", "Table", "RecordBatch") and (origin := data.schema.pandas_metadata):
        # pyarrow keeps a pandas index among the columns.
        data = data.select([i for i, label in enumerate(data.schema.names) if label not in origin["index_columns"]])
    frame = of_arrow(name, data)
    # A column that was taken from a pyarrow table remembers its name, but leaves it out of its stream.
    if frame.lone and is_a(data, "pyarrow", "ChunkedArray") and (label := getattr(data, "_name", None)):
        nameless, frame = frame, _core.Frame()
        frame.rows, frame.lone = nameless.rows, True
        frame.add_frame(label, nameless)
    return Table(frame)


def _frame(name: str, frame: Any, form: int | None) -> Array | Table:
    types = set(frame.dtypes)
    if form != Form.LABELS and types in ({np.dtype(np.float64)}, {np.dtype(np.float32)}):
        return Array(_lendable(frame.to_numpy()), [str(label) for label in frame.columns])
    return Table(of_columns(name, frame.items()))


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
