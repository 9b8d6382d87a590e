"""Searches for neighbours, and the votes and graphs that NumPy and SciPy then make of them."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter

import numpy as np
import scipy.sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree, distance

from bench.peers import eigen
from bench.peers.peer import SCIPY_METRICS, THREADS, Options, Peer, Values, embedded, from_chords, in_blocks, metric_of

Found = tuple[np.ndarray, np.ndarray]  # distances and rows
Index = Callable[[np.ndarray], Found]  # answers queries
Search = Callable[[np.ndarray, int, str], Index]  # of points, k and a metric


def pykdtree(x: np.ndarray, k: int, _: str) -> Index:
    from pykdtree.kdtree import KDTree

    return partial(KDTree(x).query, k=k)


def threads_for(queries: np.ndarray) -> int:
    """For the peers that start their threads at each call."""
    return THREADS if len(queries) >= 500 else 1


def ckdtree(x: np.ndarray, k: int, metric: str) -> Index:
    power = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}[metric]
    tree = KDTree(x, 16, balanced_tree=False, compact_nodes=False)
    return lambda queries: tree.query(queries, k, p=power, workers=threads_for(queries))


def nanoflann(x: np.ndarray, k: int, metric: str) -> Index:
    import pynanoflann

    tree = pynanoflann.KDTree(k, leaf_size=20, metric={"euclidean": "l2", "manhattan": "l1"}[metric])
    tree.fit(x)
    return lambda queries: tree.kneighbors(queries, n_jobs=threads_for(queries))


def mlpack(x: np.ndarray, k: int, _: str) -> Index:
    import mlpack

    return lambda queries: itemgetter("distances", "neighbors")(mlpack.knn(reference=x, query=queries, k=k))


def sklearn(x: np.ndarray, k: int, metric: str) -> Index:
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=k, algorithm="brute", metric=metric).fit(x).kneighbors


def onedal(x: np.ndarray, k: int, metric: str) -> Index:
    from sklearnex.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=k, algorithm="brute", metric=metric).fit(x).kneighbors


def faiss(x: np.ndarray, k: int, metric: str) -> Index:
    import faiss

    code = {"euclidean": faiss.METRIC_L2, "manhattan": faiss.METRIC_L1, "chebyshev": faiss.METRIC_Linf}[metric]
    return lambda queries: faiss.knn(queries, x, k, code)


def least(every: np.ndarray, k: int) -> Found:
    rows = np.argpartition(every, k - 1)[:, :k]
    rows = np.take_along_axis(rows, np.take_along_axis(every, rows, 1).argsort(), 1)
    return np.take_along_axis(every, rows, 1), rows


def cdist(x: np.ndarray, k: int, metric: str) -> Index:
    def find(queries: np.ndarray) -> Found:
        name = SCIPY_METRICS.get(metric, metric)
        parts = in_blocks(len(queries), lambda part: least(distance.cdist(queries[part], x, name), k), 16)
        return np.concatenate([near for near, _ in parts]), np.concatenate([rows for _, rows in parts])

    return find


def simsimd(x: np.ndarray, k: int, _: str) -> Index:
    import simsimd

    return lambda queries: least(np.asarray(simsimd.cdist(x, queries, "euclidean", threads=THREADS)).T, k)


def neighbors(search: Search, data: Values, options: Options) -> Values:
    metric, itself = metric_of(options), int("queries" not in data)
    x = embedded(data["points"], metric)
    queries = x if itself else embedded(data["queries"], metric)
    found = search(x, int(options["k"]) + itself, metric if metric in SCIPY_METRICS else "euclidean")(queries)
    near, rows = (part.reshape(len(queries), -1)[:, itself:] for part in found)
    return {"indices": rows, "distances": from_chords(near, metric)}


def querying(name: str, data: Values, options: Options) -> Callable[[], Values]:
    """The job of asking an index that is already built."""
    index = SEARCHES[name](data["points"], int(options["k"]), metric_of(options))
    return lambda: {"found": index(data["queries"])}


def knn(search: Search, data: Values, options: Options) -> Values:
    found = neighbors(search, data, options)
    votes = data["labels"][found["indices"]]
    if options.get("task") == "regress":
        return {"labels": votes.mean(axis=1)}
    weights = 1 / found["distances"].ravel() if options.get("weighting") == "distance" else None
    classes = data["labels"].max() + 1
    cells = (votes + classes * np.arange(len(votes))[:, None]).ravel()
    return {"labels": np.bincount(cells, weights, classes * len(votes)).reshape(-1, classes).argmax(axis=1)}


def laplacian(search: Search, data: Values, options: Options) -> Values:
    rows = neighbors(search, data, options)["indices"].astype(np.int32)
    n, k = rows.shape
    graph = scipy.sparse.csr_array((np.ones(n * k), rows.ravel(), np.arange(0, n * k + 1, k, dtype=np.int32)), (n, n))
    return graph_laplacian({"adjacency": graph.maximum(graph.T)}, options)


def graph_laplacian(data: Values, _: Options) -> Values:
    return {"matrix": csgraph.laplacian(data["adjacency"], normed=True)}


def classify(search: Search, data: Values, _: Options) -> Values:
    mean, deviation = data["points"].mean(axis=0), data["points"].std(axis=0)
    return knn(search, data | {name: (data[name] - mean) / deviation for name in ("points", "queries")}, {"k": "5"})


def spectral(search: Search, data: Values, _: Options) -> Values:
    return eigen.cholmod({"matrix": laplacian(search, data, {"k": "30"})["matrix"].tocsr()}, {"k": "8"})


SEARCHES: dict[str, Search] = {
    search.__name__: search for search in (pykdtree, ckdtree, nanoflann, mlpack, sklearn, onedal, faiss, cdist, simsimd)
}
USES = {
    "neighbors": neighbors,
    "knn": knn,
    "laplacian": laplacian,
    "classify.toml": classify,
}
PEERS: dict[str, dict[str, Peer]] = {
    algorithm: {name: partial(use, search) for name, search in SEARCHES.items()} for algorithm, use in USES.items()
}
PEERS["laplacian"]["scipy"] = graph_laplacian
PEERS["spectral.toml"] = {"pykdtree-cholmod": partial(spectral, pykdtree)}
