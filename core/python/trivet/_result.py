"""What a step and a pipeline give back."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ._declaration import python_name
from ._values import CLASSES, CLUSTERS_OR_NOISE, FIRST_INEXACT, GRAPH, Array, Cells, Sparse, checksum_of, remembering

_MOST_COLUMNS_SHOWN = 12


def _with_gaps(cells: Cells, positions: Cells | None) -> Cells:
    """Gives each dropped row, whose position is -1, its place again."""
    if positions is None:
        return cells
    whole = cells[positions]
    whole[positions < 0] = -1 if cells.dtype.kind == "i" else np.nan
    return whole


def _scipy_matrix(matrix: Sparse) -> Any:
    try:
        from scipy.sparse import csr_array
    except ImportError:
        return matrix
    # SciPy gives both arrays one type, and the offsets are the smaller to copy.
    offsets = matrix.indptr.astype(np.int32) if len(matrix.data) <= np.iinfo(np.int32).max else matrix.indptr
    return csr_array((matrix.data, matrix.indices, offsets), shape=matrix.shape)


def _decoded(cells: Cells, texts: list[str] | None, truths: bool, positions: Cells | None = None) -> Cells:
    """One column of a table."""
    cells = _with_gaps(cells, positions)
    if texts is not None:
        return np.array([*texts, None], dtype=object)[cells]
    if truths:
        return np.where(np.isnan(cells), np.array(None), cells == 1) if np.isnan(cells).any() else cells == 1
    return cells.view(cells.dtype.str)  # NumPy's usual int64, not the longlong of a C buffer


def _output(
    cells: Any, role: int, names: list[str], positions: Cells | None = None, remarks: Sequence[str] = (), **others: Any
) -> Any:
    if isinstance(cells, tuple):
        entries = remembering(Array(cells[0], [], role, list(remarks), others.get("checksum")))
        return _scipy_matrix(Sparse(entries, *cells[1:]))
    if isinstance(cells, np.ndarray):
        if role == CLUSTERS_OR_NOISE and positions is not None:  # -1 is noise, so it cannot mark the dropped rows
            cells = cells.astype(np.float64)
        return remembering(Array(_with_gaps(cells, positions), names, role, list(remarks)))
    if role != CLASSES:
        return {name: _decoded(codes, texts, truths, positions) for name, codes, texts, truths in cells}
    _, codes, texts, truths = cells[0]
    if texts is None and positions is not None:  # -1 may be a class, so it cannot mark the dropped rows
        if codes.dtype.kind == "i" and np.abs(codes).max(initial=0) >= FIRST_INEXACT:
            return np.where(positions < 0, np.array(None), codes[positions])
        codes = codes.astype(np.float64)
    return remembering(Array(_decoded(codes, texts, truths, positions), [], role))


class Result:
    """A step's outputs and figures, each an attribute, as in `result.labels` and `result.loss`.

    Attributes
    ----------
    outputs
        By name: an array, a sparse matrix, or for a table a dict of its columns, which `pandas.DataFrame` takes.
    figures
        By name, the single values.
    columns
        For each output that is a matrix with named columns, their names.
    node_ids
        If the rows of the outputs are the nodes of an edge list, their ids. For Abaqus' five columns, each row's
        node and degree of freedom. Else None.
    record
        The step's part of the run record: backend, device, seconds, parameters, columns used, and notes.
    """

    __module__ = "trivet"

    def __init__(
        self,
        name: str,
        made: dict[str, dict[str, Any]],
        figures: dict[str, Any],
        record: str,
        on_request: Sequence[str] = (),
    ) -> None:
        self._name, self._made, self._record = name, made, record
        for fields in made.values():
            if fields["role"] == GRAPH and "checksum" not in fields:  # users turn its distances into weights in place
                fields["checksum"] = checksum_of(fields["cells"][0])
        self._on_request = [python_name(output) for output in on_request]
        self.figures = {python_name(key): figure for key, figure in figures.items()}

    @cached_property
    def outputs(self) -> dict[str, Any]:
        return {python_name(name): _output(**fields) for name, fields in self._made.items()}

    @property
    def columns(self) -> dict[str, list[str]]:
        return {python_name(name): fields["names"] for name, fields in self._made.items() if fields["names"]}

    @property
    def node_ids(self) -> Cells | None:
        nodes: list[Any] = next((fields["nodes"] for fields in self._made.values() if "nodes" in fields), [])
        columns = [_decoded(*column[1:]) for column in nodes]
        return np.column_stack(columns) if len(columns) > 1 else next(iter(columns), None)

    @cached_property
    def record(self) -> dict[str, Any]:
        return json.loads(self._record)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self.outputs:
            return self.outputs[name]
        if name in self.figures:
            return self.figures[name]
        if name in self._on_request:
            raise AttributeError(f"{self._name} makes {name!r} only on request. Name it in outputs, or save it.")
        made = ", ".join([*self.outputs, *self.figures])
        raise AttributeError(f"with these arguments, {self._name} made no {name!r}, but only: {made}")

    def __dir__(self) -> list[str]:
        return ["columns", "figures", "node_ids", "outputs", "record", *self.outputs, *self.figures]

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, (self._name, self._made, self.figures, self._record, self._on_request)

    def __repr__(self) -> str:
        record = self.record
        lines = [f"{self._name}: {record['seconds']:.2g} s on {record['backend']}"]
        for name, given in record["inputs"].items():
            facts = [f"{given['rows']} x {given['columns']}", *given.get("notes", [])]
            if used := given.get("used"):
                more = len(used) - _MOST_COLUMNS_SHOWN
                facts[0] += (
                    f" ({', '.join(map(str, used[:_MOST_COLUMNS_SHOWN]))}{f' and {more} more' if more > 0 else ''})"
                )
            if given["dropped_rows"]:
                facts.append(f"{given['dropped_rows']} rows dropped")
            facts += [f"left out {left['column']} ({left['reason']})" for left in given.get("left_out", [])]
            lines.append(f"from {name}: {', '.join(facts)}")
        for name, output in self.outputs.items():
            lines.append(f".{name}: " + (", ".join(output) if isinstance(output, dict) else f"shape {output.shape}"))
        lines += [f".{name} = {figure!r}" for name, figure in self.figures.items()]
        return "\n  ".join([*lines, *record["notes"]])


class Run(Mapping[str, Result]):
    """A pipeline's results by the names of its steps, as in `run["groups"].labels`. It prints as its summary."""

    __module__ = "trivet"

    def __init__(self, steps: list[tuple[Any, ...]], record: str, summary: str) -> None:
        self._steps = {parts[0]: Result(*parts) for parts in steps}
        self._record, self._summary = record, summary

    @cached_property
    def record(self) -> dict[str, Any]:
        """What `trivet run --json` prints."""
        return json.loads(self._record)

    def __getitem__(self, step: str) -> Result:
        return self._steps[step]

    def __iter__(self) -> Iterator[str]:
        return iter(self._steps)

    def __len__(self) -> int:
        return len(self._steps)

    def __repr__(self) -> str:
        return self._summary.rstrip()
