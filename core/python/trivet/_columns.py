"""Makes a table's number and text columns from vectors of any type, and from pandas' own."""

import math
import re
import sys
from collections.abc import Iterable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from ._errors import BadInput
from ._values import Cells, Column, Table

NUMBER_KINDS = "biuf"
_LARGEST_INTEGER = np.iinfo(np.int64).max
_FIRST_INEXACT = 2**53  # from here on, a float64 stands for several whole numbers
_CELLS_SAMPLED = 50  # enough to tell whether most of a column's texts spell numbers


def is_a(thing: object, module: str, *classes: str) -> bool:
    """Like isinstance, for a library that need not be installed and is never imported here."""
    library = sys.modules.get(module)
    return library is not None and isinstance(thing, tuple(getattr(library, name) for name in classes))


def name_of(label: object) -> str:
    """Without the blanks around it, as in a file's header."""
    return str(label).strip()


def as_floats(cells: Cells) -> Cells:
    return cells.astype(np.float32 if cells.dtype.kind == "f" and cells.itemsize <= 4 else np.float64, copy=False)


def _number_column(name: str, cells: Cells) -> Column:
    cells = as_floats(cells) if cells.dtype.kind == "f" else cells.astype(np.int64, copy=False)
    return Column(name, np.require(cells, None, ["C", "A"]))


def _is_long(cell: object) -> bool:
    return isinstance(cell, Integral) and abs(int(cell)) >= _FIRST_INEXACT


def _is_gap(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell
    return cell is None or cell is getattr(sys.modules.get("pandas"), "NA", None) or bool(cell != cell)


def _factorize(vector: Any) -> tuple[Cells, list[Any]]:
    """Codes, and the distinct cells that they index. Code -1 is a gap."""
    if isinstance(vector, np.ndarray) and vector.dtype.kind in "mM":
        distinct, codes = np.unique(vector, return_inverse=True)
        return codes, list(distinct)
    if isinstance(vector, np.ndarray):
        seen: dict[object, int] = {}
        cells = (vector.astype(str) if vector.dtype.kind == "S" else vector).tolist()
        return np.array([seen.setdefault(cell, len(seen)) for cell in cells], dtype=np.int64), list(seen)
    codes, distinct = vector.factorize()
    return codes, list(distinct)


def _coded_column(name: str, vector: Any, as_text: bool) -> Column:
    try:
        codes, distinct = _factorize(vector)
    except TypeError as error:
        raise BadInput(f'a cell of "{name}" is neither a number nor a text ({error}).') from None
    cells = [None if _is_gap(cell) else cell for cell in distinct]
    if not as_text and all(cell is None or isinstance(cell, Real | Decimal | np.bool_) for cell in cells):
        whole = all(isinstance(cell, Integral) and abs(int(cell)) <= _LARGEST_INTEGER for cell in cells)
        if whole and codes.min(initial=0) >= 0:
            return Column(name, np.array(cells, dtype=np.int64)[codes])
        if not any(map(_is_long, cells)):  # as floats, different ids would become one
            return Column(name, np.array([*cells, None], dtype=np.float64)[codes])
    spelt = [None if cell is None else str(cell) for cell in cells]
    texts = sorted({text for text in spelt if text is not None})
    if re.search("[\0\ud800-\udfff]", "".join(texts)):
        raise BadInput(f'a text in "{name}" holds a zero byte, or is not valid Unicode.')
    code_of: dict[str | None, int] = {text: code for code, text in enumerate(texts)}
    return Column(name, np.array([*(code_of.get(text, -1) for text in spelt), -1], dtype=np.int64)[codes], texts)


def column_of(name: str, vector: Any, as_text: bool = False) -> Column:
    """`vector` is a NumPy vector, or a Series, Index or array of pandas."""
    kind = vector.dtype.kind
    if kind == "c":
        raise BadInput(f'"{name}" holds complex numbers. Give the real and imaginary parts as two columns.')
    if kind not in NUMBER_KINDS:
        return _coded_column(name, vector, as_text)
    if not isinstance(vector.dtype, np.dtype) and np.any(vector.isna()):
        cells = vector.to_numpy(np.float64, na_value=np.nan)
        exact = kind == "f" or not (np.abs(cells) >= _FIRST_INEXACT).any()
    else:
        cells = np.asarray(vector, getattr(vector.dtype, "numpy_dtype", None))
        exact = kind != "u" or cells.max(initial=0) <= _LARGEST_INTEGER
    return _number_column(name, cells) if exact else _coded_column(name, vector, as_text)


def _spells_number(cell: object) -> bool:
    try:
        return "_" not in str(cell) and math.isfinite(float(str(cell)))
    except ValueError:
        return False


def _is_plain_text(vector: Any) -> bool:
    """Whether most of its cells, in rows from all over it, are something other than numbers."""
    sample = vector.take(np.arange(0, len(vector), len(vector) // _CELLS_SAMPLED + 1)).tolist()
    cells = [cell for cell in sample if isinstance(cell, list | np.ndarray) or not _is_gap(cell)]
    return 2 * sum(isinstance(cell, bool | np.bool_) or _spells_number(cell) for cell in cells) < len(cells)


def _fault_of(column: Column, table: str) -> str:
    """Numbers that are held as text may be measurements with a stray cell, or codes. Nothing tells which."""
    texts = column.texts or []
    stray = np.array([*(not _spells_number(text) for text in texts), False])[column.cells]
    cure = "Convert it to numbers, or name it in exclude or categorical."
    if not stray.any() and any(abs(float(text)) >= _FIRST_INEXACT for text in texts):
        return f'{table}: "{column.name}" holds numbers too long for a float. Name it in exclude, or convert it.'
    if not stray.any():
        return f'{table}: "{column.name}" holds numbers as text. {cure}'
    row = int(stray.argmax())
    return f'{table}, row {row}: "{column.name}" is a column of numbers, but holds "{texts[column.cells[row]]}". {cure}'


def table_of(name: str, vectors: Iterable[tuple[object, Any]], reads_text: bool) -> Table:
    """Unless a step `reads_text`, a text column is only marked as one: encoding it could outlast the step."""
    table = Table(0, [])
    for position, (key, vector) in enumerate(vectors):
        label = name_of(key)
        if vector.ndim != 1 or (position > 0 and len(vector) != table.rows):
            raise BadInput(f'{name}: "{label}" is not a vector of the length of the other columns.')
        table.rows = len(vector)
        text = vector.dtype.name == "category" or (vector.dtype.kind not in "biufc" and _is_plain_text(vector))
        if text and not reads_text:
            column = Column(label, np.zeros(table.rows, np.int64), [""])
        else:
            column = column_of(label, vector, text)
        if column.texts is not None and not text:
            table.faults[position] = _fault_of(column, name)
        table.columns.append(column)
    return table
