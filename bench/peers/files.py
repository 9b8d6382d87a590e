"""Readers and writers. Alone, they stop at their own tables; in a whole run they give and take arrays."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.csv
import scipy.io
import scipy.sparse

from bench import workloads
from bench.peers.peer import Values


def polars_read(path: Path) -> Any:
    import polars

    return polars.read_csv(path)


def scipy_read(path: Path) -> Any:
    return scipy.io.mmread(path, spmatrix=False) if path.suffix == ".mtx" else workloads.load(path)


READERS: dict[str, Callable[[Path], Any]] = {
    "pyarrow": pyarrow.csv.read_csv,
    "polars": polars_read,
    "scipy": scipy_read,
}


def writing(name: str, source: Path, folder: Path) -> Callable[[], Values]:
    """The job of writing as many numbers as `source` holds."""
    import polars

    data = workloads.load(source)
    if name == "scipy":
        lower = scipy.sparse.tril(data / 3)
        return lambda: {"file": scipy.io.mmwrite(folder / "out.mtx", lower, symmetry="symmetric")}
    table = workloads.table_of(data)
    if name == "pyarrow":
        return lambda: {"file": pyarrow.csv.write_csv(table, folder / "out.csv")}
    frame = polars.DataFrame(table)
    return lambda: {"file": frame.write_csv(folder / "out.csv")}


def read(path: Path) -> Any:
    if path.suffix == ".mtx":
        return workloads.load(path)
    array = polars_read(path).to_numpy(order="c")
    return array[:, 0] if array.shape[1] == 1 else array


def write_all(outputs: Values, folder: Path) -> Values:
    import polars

    for name, value in outputs.items():
        if np.ndim(value) > 0:
            polars.DataFrame(value).write_csv(folder / f"{name}.csv")
    return outputs
