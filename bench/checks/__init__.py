"""Checks Trivet's answers in plain float64, on a sample of rows where all would take long. Each yields its faults."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from bench.checks import clusters, hdbscan, linkage, radius, search, steps
from bench.checks.case import Case


class Check(NamedTuple):
    faults: Callable[[Case], Iterator[str]]
    outputs: tuple[str, ...]


CHECKS = {
    "kmedoids": Check(clusters.kmedoids, ("medoids", "labels")),
    "silhouette": Check(clusters.silhouette, ("widths",)),
    "single-linkage": Check(clusters.single_linkage, ("edges",)),
    "hdbscan": Check(hdbscan.hdbscan, ("labels", "core_distances")),
    "linkage": Check(linkage.linkage, ("tree",)),
    "cut": Check(clusters.cut, ("labels",)),
    "neighbors": Check(search.neighbors, ("indices", "distances")),
    "radius-neighbors": Check(radius.radius_neighbors, ("counts", "pairs")),
    "dbscan": Check(radius.dbscan, ("labels", "core")),
    "knn": Check(search.knn, ("labels",)),
    "laplacian": Check(search.laplacian, ("matrix",)),
    "classify.toml": Check(search.classify, ("labels",)),
    "spectral.toml": Check(steps.spectral, ("values", "vectors")),
    "eigen": Check(steps.eigen, ("values", "vectors")),
    "distances": Check(steps.distances, ("distances",)),
    "scale": Check(steps.scale, ("points",)),
    "score": Check(steps.score, ()),
}
