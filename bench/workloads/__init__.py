"""Makes the benchmark inputs, each named NAME:ROWS[xCOLUMNS][+f64][+FORM]..., and keeps them as files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.csv
import scipy.io
import scipy.sparse

from bench.workloads import forms, matrices, points, sparse_files

USUAL_ROWS = {
    **{"patches25": 2_000_000, "colours32": 35_840, "wide423": 18_432, "plane2": 1_000_000},
    **{"axes50": 300_000, "topics5": 1_000_000},
    **{"shaft": 150_000, "bone": 1_000_000, "strata": 900_000, "poisson": 1_000_000},
    **{"iris": 150, "digits": 1797, "breast_cancer": 569},
}


def numbers_of(table: pyarrow.Table) -> np.ndarray:
    columns = [column.to_numpy() for column in table.columns if not pyarrow.types.is_string(column.type)]
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def table_of(array: np.ndarray) -> pyarrow.Table:
    return pyarrow.table({f"x{i}": column for i, column in enumerate(array.reshape(len(array), -1).T)})


def load(path: Path) -> Any:
    """An array, or a sparse matrix."""
    if path.suffix == ".mtx":
        return scipy.sparse.csr_array(scipy.io.mmread(path, spmatrix=False))
    if path.suffix in sparse_files.LOADERS:
        return sparse_files.LOADERS[path.suffix](path)
    return np.load(path) if path.suffix == ".npy" else numbers_of(pyarrow.csv.read_csv(path))


def save(path: Path, data: Any) -> None:
    if path.suffix == ".mtx":
        scipy.io.mmwrite(path, scipy.sparse.tril(data), symmetry="symmetric")
    elif path.suffix in sparse_files.SAVERS:
        sparse_files.SAVERS[path.suffix](path, data)
    elif path.suffix == ".npy":
        np.save(path, data)
    else:
        pyarrow.csv.write_csv(data if isinstance(data, pyarrow.Table) else table_of(data), path)


def kept(path: Path, make: Callable[[], Any]) -> Path:
    if not path.exists():
        partial = path.with_stem(f"partial-{path.stem}")
        save(partial, make())
        partial.rename(path)
    return path


def original(folder: Path, request: str, seed: int, is_float64: bool) -> Path:
    name, _, size = request.partition(":")
    if name == "fashion784":
        return kept(folder / f"{name}-{size}.npy", lambda: points.fashion784(size))
    size = size or str(USUAL_ROWS[name])
    rows, *columns = map(int, size.split("x"))
    stem, rng = f"{name}-{size}" + (f"-seed{seed}" if seed else ""), np.random.default_rng(seed)
    if name in matrices.MAKERS:
        return kept(folder / f"{stem}.mtx", lambda: matrices.MAKERS[name](rows, rng))
    file, dtype = (f"{stem}-f64.npy", np.float64) if is_float64 else (f"{stem}.npy", np.float32)
    return kept(folder / file, lambda: np.ascontiguousarray(points.MAKERS[name](rows, rng, *columns), dtype))


def made(folder: Path, request: str, seed: int) -> Path:
    """The request's file, made if it is missing. Points are float32 unless the request says +f64."""
    source, _, form = request.rpartition("+")
    if not source or form == "f64":
        return original(folder, source or form, seed, is_float64=form == "f64")
    path = made(folder, source, seed)
    name = form.rstrip("0123456789")
    derive, suffix = forms.FORMS[name]
    numbers = [int(form[len(name) :])] if form != name else []
    return kept(folder / f"{path.stem}-{form}{suffix}", lambda: derive(load(path), *numbers))
