"""Spanning trees and dendrograms. Most peers of the first stop at the edges, and make no tree of merges or labels."""

import numpy as np
import scipy.sparse
from scipy.cluster import hierarchy
from scipy.sparse import csgraph
from scipy.spatial import KDTree, distance

from bench.peers.peer import SCIPY_METRICS, Options, Peer, Values, embedded, from_chords, matrix_of, metric_of


def weighed(lengths: np.ndarray, options: Options) -> Values:
    return {"weight": lengths[lengths <= float(options.get("max_distance", "inf"))].sum(dtype=float)}


def quitefastmst(data: Values, options: Options) -> Values:
    import quitefastmst

    lengths, rows = quitefastmst.mst_euclid(embedded(data["points"], metric_of(options)))
    return {"edges": np.column_stack([rows, lengths])} | weighed(from_chords(lengths, metric_of(options)), options)


def mlpack(data: Values, options: Options) -> Values:
    import mlpack

    edges = mlpack.emst(embedded(data["points"], metric_of(options)), leaf_size=4)["output"]
    return weighed(from_chords(edges[:, 2], metric_of(options)), options)


def fast_hdbscan(data: Values, options: Options) -> Values:
    from fast_hdbscan.hdbscan import compute_minimum_spanning_tree

    return weighed(compute_minimum_spanning_tree(data["points"], min_samples=1)[0][:, 2], options)


def compile_fast_hdbscan() -> None:
    fast_hdbscan({"points": np.random.default_rng(0).random((100, 3), np.float32)}, {})


def fastcluster(data: Values, options: Options) -> Values:
    import fastcluster

    if "distances" in data:
        return weighed(fastcluster.linkage(data["distances"], "single")[:, 2], options)
    metric = SCIPY_METRICS.get(metric_of(options), metric_of(options)).replace("chebyshev", "chebychev")
    return weighed(fastcluster.linkage_vector(data["points"], "single", metric)[:, 2], options)


def fastcluster_matrix(data: Values, options: Options) -> Values:
    return fastcluster({"distances": distance.squareform(matrix_of(data, options), checks=False)}, options)


def fastcluster_by_method(data: Values, options: Options) -> Values:
    """Only Ward's method has a form without the matrix."""
    import fastcluster

    method, metric = options.get("method", "ward"), SCIPY_METRICS.get(metric_of(options), metric_of(options))
    link = fastcluster.linkage_vector if method == "ward" and "points" in data else fastcluster.linkage
    return weighed(link(data.get("points", data.get("distances")), method, metric)[:, 2], options)


def scipy_linkage(data: Values, options: Options) -> Values:
    return weighed(hierarchy.single(data["distances"])[:, 2], options)


def ckdtree(data: Values, options: Options) -> Values:
    """Only the labels under max_distance, as the components of the pairs that are so near."""
    x = data["points"]
    tree = KDTree(x, 16, balanced_tree=False, compact_nodes=False)
    pairs = tree.query_pairs(float(options["max_distance"]), output_type="ndarray")
    graph = scipy.sparse.coo_array((np.ones(len(pairs), bool), pairs.T), shape=(len(x), len(x)))
    return {"labels": csgraph.connected_components(graph, directed=False)[1]}


def scipy_cut(data: Values, options: Options) -> Values:
    height = data["tree"][-int(options["min_clusters"]), 2]
    return {"labels": hierarchy.fcluster(data["tree"], height, "distance")}


PEERS: dict[str, dict[str, Peer]] = {
    "single-linkage": {
        **{peer.__name__: peer for peer in (quitefastmst, mlpack, fast_hdbscan, fastcluster, ckdtree)},
        "fastcluster-matrix": fastcluster_matrix,
        "scipy": scipy_linkage,
    },
    "linkage": {"fastcluster": fastcluster_by_method},
    "cut": {"scipy": scipy_cut},
}
