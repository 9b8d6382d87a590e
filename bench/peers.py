"""Times one peer at its best, in a process of its own: python -m bench.peers PEER INPUTS OPTIONS, both as JSON.

Each function reads its inputs and imports its package, and returns the job to time. The job gives the numbers
that Trivet's answer is compared with.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

Job = Callable[[], np.ndarray]
Strings = dict[str, str]


def distance_matrix(x: np.ndarray) -> np.ndarray:
    """By matrix products in x's own type, and in the column order that kmedoids reads five times faster."""
    norms, matrix = np.square(x).sum(axis=1), np.empty((len(x), len(x)), x.dtype)
    left, right = np.c_[-2 * x, norms, np.ones_like(norms)], np.c_[x, np.ones_like(norms), norms].T.copy()
    for start in range(0, len(x), 256):
        rows = np.matmul(left[start : start + 256], right, out=matrix[start : start + 256])
        np.sqrt(np.maximum(rows, 0, out=rows), out=rows)
    np.fill_diagonal(matrix, 0)
    return matrix.T


def fastpam1(inputs: Strings, options: Strings, dtype: type = np.float32) -> Job:
    import kmedoids

    x = np.load(inputs["points"]).astype(dtype)
    return lambda: kmedoids.fastpam1(distance_matrix(x), int(options["k"]), init="build", max_iter=10_000).medoids


def fastpam1_float64(inputs: Strings, options: Strings) -> Job:
    return fastpam1(inputs, options, np.float64)


def fasterpam(inputs: Strings, options: Strings) -> Job:
    import kmedoids

    x = np.load(inputs["points"])
    return lambda: kmedoids.fasterpam(distance_matrix(x), int(options["k"]), random_state=0).medoids


def sklearn_silhouette(inputs: Strings, _: Strings) -> Job:
    from sklearn.metrics import silhouette_score

    x, labels = np.load(inputs["points"]), np.load(inputs["labels"])
    return lambda: np.array([silhouette_score(x, labels)])


def faiss(inputs: Strings, options: Strings) -> Job:
    # Faiss's own OpenBLAS does not know the newest processors, and falls back to kernels six times slower.
    if "avx512f" in Path("/proc/cpuinfo").read_text():
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
    import faiss

    x, queries = np.load(inputs["points"]), np.load(inputs["queries"])
    return lambda: faiss.knn(queries, x, int(options["k"]))[1][:1]


def onedal(inputs: Strings, options: Strings) -> Job:
    from sklearnex.neighbors import NearestNeighbors

    x, queries = np.load(inputs["points"]), np.load(inputs["queries"])
    return lambda: NearestNeighbors(n_neighbors=int(options["k"]), algorithm="brute").fit(x).kneighbors(queries)[1][:1]


def pykdtree(inputs: Strings, options: Strings) -> Job:
    from pykdtree.kdtree import KDTree

    x, queries = np.load(inputs["points"]), np.load(inputs["queries"])
    return lambda: KDTree(x).query(queries, k=int(options["k"]))[1][:1]


def quitefastmst(inputs: Strings, _: Strings) -> Job:
    import quitefastmst

    x = np.load(inputs["points"])
    return lambda: np.array([quitefastmst.mst_euclid(x)[0].sum(dtype=float)])


def cholmod(inputs: Strings, options: Strings) -> Job:
    import scipy.io
    from scipy.sparse import csc_matrix, linalg
    from sksparse.cholmod import cho_factor

    a = csc_matrix(scipy.io.mmread(inputs["matrix"]))

    def shift_invert() -> np.ndarray:
        inverse = linalg.LinearOperator(a.shape, matvec=cho_factor(a).solve, dtype=float)
        return linalg.eigsh(a, int(options["k"]), sigma=0, OPinv=inverse, tol=1e-8)[0]

    return shift_invert


def primme(inputs: Strings, options: Strings) -> Job:
    import primme
    import pyamg
    import scipy.io
    from scipy.sparse import csr_matrix

    a = csr_matrix(scipy.io.mmread(inputs["matrix"]))

    def davidson() -> np.ndarray:
        return primme.eigsh(
            a,
            int(options["k"]),
            which="SA",
            OPinv=pyamg.smoothed_aggregation_solver(a, max_coarse=500).aspreconditioner(),
            method="PRIMME_GD_Olsen_plusK",
            convtest=lambda value, _, residual: residual <= 1e-6 * abs(value),
        )[0]

    return davidson


def peak_bytes() -> int:
    """Unlike ru_maxrss, this does not inherit the parent's peak."""
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def main() -> None:
    job = globals()[sys.argv[1]](json.loads(sys.argv[2]), json.loads(sys.argv[3]))
    began = time.perf_counter()
    answer = job()
    seconds = time.perf_counter() - began
    print(json.dumps({"seconds": seconds, "peak_bytes": peak_bytes(), "answer": answer.ravel().tolist()}))


if __name__ == "__main__":
    main()
