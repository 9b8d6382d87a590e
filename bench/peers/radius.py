"""DBSCAN, and searches within a radius. `counted` holds the figures that Trivet's are compared with."""

import numpy as np
from scipy.spatial import KDTree

from bench.peers.peer import EARTH_KM, Options, Peer, Values, embedded, metric_of


def clustering(labels: np.ndarray) -> Values:
    return {"labels": labels, "counted": [labels.max() + 1, np.count_nonzero(labels < 0)]}


def grid(data: Values, options: Options) -> Values:
    """The package of Wang, Gu and Shun. It knows only Euclidean distances, so places become unit vectors.

    Beyond two columns it misses some cores that brute force finds, so its figures then confirm nothing.
    """
    import dbscan

    metric, radius = metric_of(options), float(options["radius"])
    if metric == "haversine":
        radius = 2 * np.sin(radius / EARTH_KM / 2)
    x = embedded(data["points"], metric)
    labels = dbscan.DBSCAN(x, radius, int(options["min_samples"]))[0]
    return clustering(labels) if x.shape[1] <= 2 else {"labels": labels}


def onedal(data: Values, options: Options) -> Values:
    from sklearnex.cluster import DBSCAN

    model = DBSCAN(float(options["radius"]), min_samples=int(options["min_samples"]), algorithm="brute")
    return clustering(model.fit(data["points"]).labels_)


def ckdtree(data: Values, options: Options) -> Values:
    """Each pair once, in no order and without its distance, which is the least that a peer can give."""
    tree = KDTree(data["points"], 16, balanced_tree=False)
    pairs = tree.query_pairs(float(options["radius"]), output_type="ndarray")
    return {"pairs": pairs, "counted": [2 * len(pairs)]}


def faiss(data: Values, options: Options) -> Values:
    import faiss

    x = data["points"]
    index = faiss.IndexFlatL2(x.shape[1])
    index.add(x)
    _, squares, rows = index.range_search(x, float(options["radius"]) ** 2)
    return {"rows": rows, "squares": squares, "counted": [len(rows) - len(x)]}


PEERS: dict[str, dict[str, Peer]] = {
    "dbscan": {"grid": grid, "onedal": onedal},
    "radius-neighbors": {"ckdtree": ckdtree, "faiss": faiss},
}
