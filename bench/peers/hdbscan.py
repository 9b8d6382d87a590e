"""HDBSCAN. Neither peer counts a row among its own samples."""

import numpy as np

from bench.peers.peer import Options, Peer, Values

# Beyond this many columns fast_hdbscan takes its neighbours from PyNNDescent, and its tree is not the least.
MOST_EXACT_COLUMNS = 30


def fast_hdbscan(data: Values, options: Options) -> Values:
    from fast_hdbscan import HDBSCAN

    model = HDBSCAN(min_samples=int(options["min_samples"]) - 1, min_cluster_size=int(options["min_cluster_size"]))
    outputs = {"labels": model.fit(data["points"]).labels_}
    if data["points"].shape[1] <= MOST_EXACT_COLUMNS:
        outputs["weight"] = model._min_spanning_tree[:, 2].sum(dtype=float)
    return outputs


def compile_fast_hdbscan(points: np.ndarray, options: Options) -> None:
    fast_hdbscan({"points": points[:2000]}, options)


def quitefastmst(data: Values, options: Options) -> Values:
    """Only the spanning tree, which is HDBSCAN's first half."""
    import quitefastmst

    return {"weight": quitefastmst.mst_euclid(data["points"], M=int(options["min_samples"]) - 1)[0].sum(dtype=float)}


PEERS: dict[str, dict[str, Peer]] = {"hdbscan": {peer.__name__: peer for peer in (fast_hdbscan, quitefastmst)}}
