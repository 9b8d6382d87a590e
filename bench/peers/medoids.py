"""K-medoids and silhouettes. The kmedoids package reads a transposed matrix five times faster."""

from bench.peers.peer import THREADS, Options, Peer, Values, matrix_of, metric_of


def threads_for(rows: int) -> int:
    """The package's own rule."""
    return THREADS if rows >= 1000 else 1


def fastpam1(data: Values, options: Options) -> Values:
    import kmedoids

    result = kmedoids.fastpam1(matrix_of(data, options).T, int(options["k"]), init="build", max_iter=10_000)
    return {"medoids": result.medoids, "labels": result.labels}


def fasterpam(data: Values, options: Options) -> Values:
    import kmedoids

    matrix = matrix_of(data, options).T
    result = kmedoids.fasterpam(matrix, int(options["k"]), random_state=0, n_cpu=threads_for(len(matrix)))
    return {"medoids": result.medoids, "labels": result.labels}


def fasterpam_serial(data: Values, options: Options) -> Values:
    import kmedoids

    result = kmedoids.fasterpam(matrix_of(data, options).T, int(options["k"]), random_state=0, n_cpu=1)
    return {"medoids": result.medoids, "labels": result.labels}


def kmedoids_silhouette(data: Values, options: Options) -> Values:
    import kmedoids

    matrix = matrix_of(data, options)
    return {"mean": kmedoids.silhouette(matrix, data["labels"], n_cpu=threads_for(len(matrix)))[0]}


def sklearn_silhouette(data: Values, options: Options) -> Values:
    from sklearn.metrics import silhouette_score

    x, metric = (data["distances"], "precomputed") if "distances" in data else (data["points"], metric_of(options))
    return {"mean": silhouette_score(x, data["labels"], metric=metric)}


PEERS: dict[str, dict[str, Peer]] = {
    "kmedoids": {"fastpam1": fastpam1, "fasterpam": fasterpam, "fasterpam-serial": fasterpam_serial},
    "silhouette": {"kmedoids": kmedoids_silhouette, "sklearn": sklearn_silhouette},
}
