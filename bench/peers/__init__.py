"""The peers, each called at its best. "NAME" computes in float64, and "NAME/f32" is given float32 inputs.

A peer takes the inputs and options, and gives outputs under Trivet's names. It imports its own package, so that a
missing one stops only itself.
"""

import importlib
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench import workloads
from bench.peers import eigen, files, hdbscan, interior, linkage, medoids, radius, search, steps
from bench.peers.peer import Peer, Values
from bench.rows.row import Row
from bench.timing import Timing, best_of, die_after, peak_bytes

PEERS: dict[str, dict[str, Peer]] = search.PEERS | medoids.PEERS | linkage.PEERS | eigen.PEERS | steps.PEERS
PEERS |= radius.PEERS | hdbscan.PEERS
PEERS["eigen"] |= interior.PEERS

# Loaded before any clock starts: these for every peer, and the others only for their own, since packages that each
# bring a BLAS slow one another down.
COMMON_PACKAGES = ["bench.peers", "polars", "sklearn.metrics", "sklearn.neighbors", "sklearn.preprocessing"]
OWN_PACKAGES = {
    "amg": "pyamg",
    "cholmod": "sksparse.cholmod",
    "fasterpam": "kmedoids",
    "fastpam1": "kmedoids",
    "grid": "dbscan",
    "nanoflann": "pynanoflann",
    "onedal": "sklearnex.neighbors",
    "pardiso": "pypardiso",
    "pykdtree": "pykdtree.kdtree",
    "slepc": "slepc4py.SLEPc",
    **{name: name for name in ("faiss", "fastcluster", "kmedoids", "mlpack", "primme", "quitefastmst", "simsimd")},
}

# What a first run may lose by being cold.
LENIENCY = 1.1
COLD_SECONDS = 0.25

# The output that Trivet's is compared with.
ANSWERS = {"kmedoids": "medoids", "single-linkage": "weight", "eigen": "values", "spectral.toml": "values"}
ANSWERS |= dict.fromkeys(radius.PEERS, "counted") | {"hdbscan": "weight", "linkage": "weight"}


def is_exact(name: str) -> bool:
    """Distances by matrix products lose digits. That counts only where the distances are the result."""
    return not name.endswith("/f32") and name != "products"


def as_type(value: Any, name: str) -> Any:
    """A single column of whole numbers is of labels."""
    is_labels = value.ndim == 1 and value.dtype.kind == "i"
    return value if is_labels else value.astype(np.float32 if name.endswith("/f32") else float, copy=False)


def job_of(row: Row, name: str, inputs: dict[str, Path], folder: Path) -> Callable[[], Values]:
    if row.via == "read":
        return lambda: {key: files.READERS[name](path) for key, path in inputs.items()}
    if row.via == "write":
        return files.writing(name, next(iter(inputs.values())), folder)
    peer = PEERS[row.algorithm][name.removesuffix("/f32")]
    if row.via == "whole":
        return lambda: files.write_all(
            peer({key: as_type(files.read(path), name) for key, path in inputs.items()}, row.options), folder
        )
    data = {key: as_type(workloads.load(path), name) for key, path in inputs.items()}
    if row.via == "query":
        return search.querying(name.removesuffix("/f32"), data, row.options)
    return lambda: peer(data, row.options)


def time_peer(row: Row, name: str, inputs: dict[str, Path], folder: Path, to_beat: float) -> Timing:
    """The process dies in a run that is far slower than `to_beat`."""
    for word in OWN_PACKAGES.keys() & re.split("[-/]", name):
        importlib.import_module(OWN_PACKAGES[word])
    if name.startswith("fast_hdbscan") and row.algorithm == "hdbscan":
        hdbscan.compile_fast_hdbscan(as_type(workloads.load(inputs["points"]), name), row.options)
    elif name.startswith("fast_hdbscan"):
        linkage.compile_fast_hdbscan()
    of_packages = peak_bytes()
    job = job_of(row, name, inputs, folder)

    def run() -> Timing:
        die_after(LENIENCY * to_beat + COLD_SECONDS)
        began = time.perf_counter()
        outputs = job()
        seconds = time.perf_counter() - began
        answer = outputs.get(ANSWERS.get(row.algorithm, ""), [])
        return Timing(seconds, peak_bytes() - of_packages, np.ravel(answer).tolist())

    return best_of(run, hopeless=to_beat + COLD_SECONDS)
