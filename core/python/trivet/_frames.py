"""Hands the columns of pandas, NumPy and Arrow to the host with their types. What they mean is the host's to say."""

import sys
from collections.abc import Iterable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from . import _core
from ._errors import BadInput
from ._values import FIRST_INEXACT, Cells

NUMBER_KINDS = "biuf"
_LARGEST_INTEGER = np.iinfo(np.int64).max
_NUMBERS = (Real, Decimal, np.bool_)
_LISTS = (list, tuple, np.ndarray)


def is_a(thing: object, module: str, *classes: str) -> bool:
    """Like isinstance, for a library that need not be installed and is never imported here."""
    library = sys.modules.get(module)
    return library is not None and isinstance(thing, tuple(getattr(library, name, ()) for name in classes))


def is_pandas_vector(data: object) -> bool:
    return is_a(data, "pandas", "Series", "Index") or is_a(data, "pandas.api.extensions", "ExtensionArray")


def is_arrow(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def of_arrow(name: str, data: Any) -> _core.Frame:
    try:
        if hasattr(data, "__arrow_c_stream__"):
            return _core.Frame.of_arrow_stream(data.__arrow_c_stream__())
        return _core.Frame.of_arrow_array(*data.__arrow_c_array__())
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None


def as_floats(cells: Cells) -> Cells:
    return cells.astype(np.float32 if cells.dtype.kind == "f" and cells.itemsize <= 4 else np.float64, copy=False)


def _is_gap(cell: object) -> bool:
    if isinstance(cell, _LISTS):
        return False
    return cell is None or cell is getattr(sys.modules.get("pandas"), "NA", None) or bool(cell != cell)


def _spell(cell: object) -> str:
    return "" if _is_gap(cell) else cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else str(cell)


def _listed(vector: Any) -> list[Any]:
    return list(vector) if vector.dtype.kind in "mM" else vector.tolist()  # which makes numbers of NumPy's times


def _factorize(vector: Any) -> tuple[Cells, list[Any]]:
    """New codes, and the distinct cells that they index. Code -1 is a gap. Raises TypeError if a cell has no hash."""
    if is_a(vector, "pandas", "Categorical") and len(vector.categories) <= len(vector):
        codes, distinct = vector.codes.astype(np.int64), vector.categories
    elif not isinstance(vector, np.ndarray):
        codes, distinct = vector.factorize()
    elif vector.dtype == object and "pandas" in sys.modules:
        codes, distinct = sys.modules["pandas"].factorize(vector)
    elif vector.dtype.kind in "mM":
        distinct, codes = np.unique(vector, return_inverse=True)
    else:
        seen: dict[object, int] = {}
        return np.array([seen.setdefault(cell, len(seen)) for cell in vector.tolist()], dtype=np.int64), list(seen)
    return codes, _listed(distinct)


class Texts:
    """A vector's cells as text, of which the host asks for no more than it needs. A gap is empty."""

    def __init__(self, vector: Any) -> None:
        self._vector = vector

    spell = staticmethod(_spell)

    def cells(self, first: int, step: int) -> list[Any]:
        return _listed(self._vector[first :: min(step, len(self._vector))])

    def coded(self) -> tuple[Cells, list[str]]:
        """New codes, and the texts that they index. Code -1 is a gap."""
        try:
            codes, distinct = _factorize(self._vector)
        except TypeError:
            codes, distinct = np.arange(len(self._vector)), _listed(self._vector)
        texts = [cell if type(cell) is str else _spell(cell) for cell in distinct]
        if "" not in texts:
            return np.require(codes, np.int64, ["C", "W"]), texts
        return np.array([*(code if text else -1 for code, text in enumerate(texts)), -1], np.int64)[codes], texts

    def copy(self) -> "Texts":
        return Texts(self._vector.copy())


def _add(
    frame: _core.Frame,
    name: str,
    numbers: Cells | None = None,
    texts: Texts | None = None,
    *,
    categorical: bool = False,
    fault: str = "",
) -> None:
    truths = numbers is not None and numbers.dtype.kind == "b"
    if numbers is not None:
        whole = numbers.dtype.kind in "iu" and numbers.ndim == 1
        numbers = numbers.astype(np.int64, copy=False) if whole else as_floats(numbers)
        numbers = numbers if numbers.flags.c_contiguous and numbers.flags.aligned else numbers.copy()
    frame.add_column(name, numbers, texts, truths, categorical, fault)


def _add_factorized(frame: _core.Frame, name: str, vector: Any, categorical: bool = False) -> None:
    """For numbers that no NumPy type holds: Python's objects, and whole numbers that are long or have gaps."""
    try:
        codes, distinct = _factorize(vector)
    except TypeError as error:
        raise BadInput(f'a cell of "{name}" is neither a number nor a text ({error}).') from None
    cells = [None if cell == "" else cell for cell in (None if _is_gap(cell) else cell for cell in distinct)]
    present = [cell for cell in cells if cell is not None]
    if not all(isinstance(cell, _NUMBERS) for cell in present):
        return _add(frame, name, texts=Texts(vector), categorical=categorical)
    truths = all(isinstance(cell, bool | np.bool_) for cell in present)
    whole = not truths and all(isinstance(cell, Integral) and abs(int(cell)) <= _LARGEST_INTEGER for cell in cells)
    if whole and codes.min(initial=0) >= 0:
        return _add(frame, name, np.array(cells, np.int64)[codes], categorical=categorical)
    long = any(isinstance(cell, Integral | Decimal) and abs(float(cell)) >= FIRST_INEXACT for cell in present)
    numbers = np.array([*cells, None], np.float64)[codes]
    return frame.add_column(name, numbers, Texts(vector) if long else None, truths, categorical, "")


def _add_lists(frame: _core.Frame, name: str, vector: Cells) -> None:
    lists = [() if _is_gap(cell) else cell for cell in vector.tolist()]
    try:
        lengths = np.array([len(cell) for cell in lists], np.int64)
        items = np.concatenate([cell for cell in lists if len(cell)])
        numbers = np.require(as_floats(items), None, ["C", "A"]).reshape(-1)
    except (TypeError, ValueError):
        return _add(frame, name, fault="holds vectors, and cells that are not like them")
    return frame.add_lists(name, lengths * (numbers.size // len(items)), numbers, Texts(vector))


def _add_objects(frame: _core.Frame, name: str, vector: Cells) -> None:
    """The first cell that holds anything says what to try. The host looks into any column of text."""
    first = next((cell for cell in vector if (len(cell) if isinstance(cell, _LISTS) else not _is_gap(cell))), None)
    if first is None or isinstance(first, _NUMBERS):
        return _add_factorized(frame, name, vector)
    item = first
    while isinstance(item, _LISTS) and len(item):
        item = item[0]
    if isinstance(first, _LISTS) and (item is None or isinstance(item, _NUMBERS)):
        return _add_lists(frame, name, vector)
    return _add(frame, name, texts=Texts(vector), categorical=not isinstance(first, str | bytes))


def _add_pandas(frame: _core.Frame, name: str, vector: Any) -> None:
    """`vector` is one of pandas' own arrays."""
    dtype = vector.dtype
    if is_a(vector, "pandas.arrays", "ArrowExtensionArray") and is_arrow(chunks := vector.__arrow_array__()):
        return frame.add_frame(name, of_arrow(name, chunks))
    if dtype.name == "category" and dtype.categories.dtype.kind in NUMBER_KINDS:
        return _add_factorized(frame, name, vector, categorical=True)
    if dtype.kind not in NUMBER_KINDS:
        strings = dtype.name in ("str", "string")
        return _add(frame, name, texts=Texts(np.asarray(vector) if strings else vector), categorical=not strings)
    if not np.any(vector.isna()):
        return add_column(frame, name, np.asarray(vector, getattr(dtype, "numpy_dtype", None)))
    numbers = vector.to_numpy(np.float64, na_value=np.nan)
    long = dtype.kind != "f" and (np.abs(numbers) >= FIRST_INEXACT).any()
    return frame.add_column(name, numbers, Texts(vector.astype(object)) if long else None, dtype.kind == "b", False, "")


def add_column(frame: _core.Frame, name: str, vector: Any) -> None:
    """`vector` is a NumPy vector, a matrix whose rows are vectors, or a Series, Index or array of pandas."""
    if not isinstance(vector, np.ndarray):
        if not isinstance(vector.dtype, np.dtype) or vector.dtype.kind in "mM":
            return _add_pandas(frame, name, getattr(vector, "array", vector))
        vector = vector.to_numpy()
    kind = vector.dtype.kind
    if kind == "c":
        raise BadInput(f'"{name}" holds complex numbers. Give the real and imaginary parts as two columns.')
    if vector.ndim > 1 and kind not in NUMBER_KINDS:
        vector, kind = np.fromiter(vector, object, len(vector)), "O"
    if kind == "O":
        return _add_objects(frame, name, vector)
    if kind not in NUMBER_KINDS:
        return _add(frame, name, texts=Texts(vector), categorical=kind in "mM")
    if kind == "u" and vector.ndim == 1 and vector.max(initial=0) > _LARGEST_INTEGER:
        return _add(frame, name, vector.astype(np.float64), Texts(vector))
    return _add(frame, name, vector)


def of_columns(name: str, columns: Iterable[tuple[object, Any]]) -> _core.Frame:
    """Each column is what `add_column` takes, or Arrow data."""
    frame = _core.Frame()
    for position, (label, vector) in enumerate(columns):
        part = None if isinstance(vector, np.ndarray) or is_pandas_vector(vector) else of_arrow(name, vector)
        rows = len(vector) if part is None else part.rows
        if position > 0 and rows != frame.rows:
            raise BadInput(f'{name}: "{label}" is not a vector of the length of the other columns.')
        frame.rows = rows
        if part is None:
            add_column(frame, str(label), vector)
        else:
            frame.add_frame(str(label), part)
    return frame


class Table:
    """An input of typed columns, which can be copied and pickled."""

    def __init__(self, frame: _core.Frame) -> None:
        self.frame = frame

    def give(self, job: _core.Job, name: str) -> None:
        job.give_frame(name, self.frame)

    def __deepcopy__(self, memo: object) -> "Table":
        return Table(self.frame.copy())

    def __getstate__(self) -> tuple[Any, ...]:
        return self.frame.rows, self.frame.lone, self.frame.role, self.frame.parts()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        frame = self.frame = _core.Frame()
        frame.rows, frame.lone, frame.role, parts = state
        for name, numbers, coded, *facts in parts:
            texts = None if coded is None else Texts(np.array([*coded[2], None], object)[coded[1]])
            frame.add_column(name, numbers, texts, *facts)
