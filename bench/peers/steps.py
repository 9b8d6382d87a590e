"""Matrices of distances, scaling and scores."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import distance

from bench.peers.peer import THREADS, Options, Peer, Values, embedded, matrix_by_cdist, matrix_by_products, metric_of


def cdist(data: Values, options: Options) -> Values:
    x, metric = data["points"], metric_of(options)
    if metric == "gower":
        x, metric = x / (np.ptp(x, axis=0) * x.shape[1]), "manhattan"
    return {"distances": matrix_by_cdist(x, metric)}


def pdist(data: Values, _: Options) -> Values:
    return {"distances": distance.pdist(data["points"])}


def products(data: Values, options: Options) -> Values:
    return {"distances": matrix_by_products(data["points"], metric_of(options))}


def simsimd(data: Values, options: Options) -> Values:
    import simsimd

    x, is_cosine = data["points"], metric_of(options) == "cosine"
    return {"distances": simsimd.cdist(x, x, "cosine" if is_cosine else "euclidean", threads=THREADS)}


def numpy_scale(data: Values, options: Options) -> Values:
    x, method = data["points"], options.get("method", "standard")
    if method in ("log", "unit"):
        return {"points": np.log1p(x) if method == "log" else embedded(x, "cosine")}
    if method == "robust":
        low, middle, high = np.percentile(x, (25, 50, 75), axis=0)
        shifted, spread = x - middle, high - low
    elif method == "range":
        shifted = x - x.min(axis=0)
        spread = shifted.max(axis=0)
    else:
        shifted = x - x.mean(axis=0)
        spread = np.sqrt(np.einsum("ij,ij->j", shifted, shifted) / len(x))
    return {"points": np.divide(shifted, spread, out=shifted)}


def sklearn_scale(data: Values, options: Options) -> Values:
    from sklearn import preprocessing

    names = {"standard": "StandardScaler", "range": "MinMaxScaler", "robust": "RobustScaler", "unit": "Normalizer"}
    return {"points": getattr(preprocessing, names[options.get("method", "standard")])().fit_transform(data["points"])}


def sklearn_score(data: Values, options: Options) -> Values:
    from sklearn import metrics

    truth, predicted = data["truth"], data["predicted"]
    if options.get("task") != "cluster":
        return {"rmse": metrics.root_mean_squared_error(truth, predicted), "r2": metrics.r2_score(truth, predicted)}
    counts = metrics.cluster.contingency_matrix(truth, predicted)
    return {
        "accuracy": counts[linear_sum_assignment(counts, maximize=True)].sum() / len(truth),
        "adjusted_rand": metrics.adjusted_rand_score(truth, predicted),
    }


PEERS: dict[str, dict[str, Peer]] = {
    "distances": {peer.__name__: peer for peer in (cdist, pdist, products, simsimd)},
    "scale": {"numpy": numpy_scale, "sklearn": sklearn_scale},
    "score": {"sklearn": sklearn_score},
}
