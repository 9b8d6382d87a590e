"""The clusterings as scikit-learn estimators."""

from numbers import Integral
from typing import Any, Self

import numpy as np

from ._estimator import Estimator, metric_named  # first, since it says what to install

# isort: split
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

import trivet

from ._errors import BadInput
from ._step import prepared_on
from ._values import Cells


class _Clustering(ClusterMixin, Estimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _fit_rows(self, X: Any, clusters: object) -> Cells:
        self.effective_metric_ = metric_named(self.metric)
        X = self._validate(X)
        if isinstance(clusters, Integral) and int(clusters) > len(X):
            raise BadInput(f"n_samples={len(X)} should be >= n_clusters={clusters}.")
        return X


class KMedoids(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Clustering):
    """Chooses the rows that best stand for all rows, by `trivet.kmedoids`.

    Parameters
    ----------
    n_clusters : int or list of int
        Of a list, the one with the best mean silhouette is kept.
    metric : str
        euclidean, manhattan, chebyshev, cosine, haversine (in radians), or precomputed.
    method : str
        pam or fasterpam.
    n_init : int
        How many starts to try, keeping the least loss.
    random_state : int, RandomState or None
        Fixes the random starts. The first start of pam is not random.
    backend : str
        auto, or one of `trivet.backends()`.
    n_jobs : int or None
        Threads; by default OMP_NUM_THREADS, or else every core.

    Attributes
    ----------
    labels_ : each row's cluster, counted by first appearance
    medoid_indices_ : each cluster's medoid, as a row number
    cluster_centers_ : those rows; None for precomputed distances
    inertia_ : the sum of the rows' distances to their medoids
    n_iter_ : how many swaps followed the start
    """

    __module__ = "trivet"

    def __init__(
        self,
        n_clusters: int | list[int] = 8,
        *,
        metric: str = "euclidean",
        method: str = "pam",
        n_init: int = 1,
        random_state: int | np.random.RandomState | None = 0,
        backend: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.method = method
        self.n_init = n_init
        self.random_state = random_state
        self.backend = backend
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, weights: Any = None) -> Self:
        """`weights` says how much each row counts in the loss. A row of weight 0 may still be a medoid."""
        X = self._fit_rows(X, self.n_clusters)
        seed = self.random_state
        result = trivet.kmedoids(
            **self._rows(X),
            weights=weights,
            k=self.n_clusters,
            method=self.method,
            restarts=self.n_init,
            seed=seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31),
            outputs=["labels", "medoids"],
            **self._run_options(),
        )
        self.labels_, self.medoid_indices_ = result.labels, result.medoids
        self.inertia_, self.n_iter_ = result.loss / self._unit, result.swaps
        self._n_features_out = len(result.medoids)
        self._clusters = np.argsort(result.medoids)  # in the order of their medoids, of which the lowest wins a tie
        self.cluster_centers_ = None
        if self.effective_metric_ != "precomputed":
            self.cluster_centers_ = X[result.medoids]
            self._search = prepared_on("neighbors", **self._rows(X[np.sort(result.medoids)]), **self._run_options())
        return self

    def _nearest(self, X: Any, count: int) -> tuple[Cells, Cells]:
        """For each row its nearest clusters, and the distances to their medoids."""
        X = self._validate(X, reset=False)
        if self.effective_metric_ == "precomputed":
            distances = X[:, self.medoid_indices_[self._clusters]].astype(np.float64)
            order = np.argsort(distances, axis=1, kind="stable")[:, :count]
            return self._clusters[order], np.take_along_axis(distances, order, axis=1)
        found = self._search(self._points(X), k=count)
        return self._clusters[found.indices], self._distances(found.distances)

    def predict(self, X: Any) -> Cells:
        """The cluster of each row's nearest medoid."""
        check_is_fitted(self)
        return self._nearest(X, 1)[0][:, 0]

    def transform(self, X: Any) -> Cells:
        """The distance from each row to each cluster's medoid."""
        check_is_fitted(self)
        clusters, distances = self._nearest(X, len(self.medoid_indices_))
        by_cluster = np.empty_like(distances)
        np.put_along_axis(by_cluster, clusters, distances, axis=1)
        return by_cluster

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the sum of the rows' distances to their nearest medoids."""
        check_is_fitted(self)
        return -float(self._nearest(X, 1)[1].sum())


class SingleLinkage(_Clustering):
    """Merges the nearest clusters until a limit stops it, by `trivet.single_linkage`.

    Parameters
    ----------
    n_clusters : int or None
        Stop when this many clusters are left. None is 2 if there is no other limit, and else no limit.
    metric : str
        euclidean, manhattan, chebyshev, cosine, haversine (in radians), or precomputed.
    max_distance : float or None
        Stop before the first merge at a greater distance.
    max_size : int or None
        Skip a merge that would put more rows in one cluster.
    max_diameter : float or None
        Skip a merge that would put two rows farther apart in one cluster.
    backend, n_jobs
        As for KMedoids.

    Attributes
    ----------
    labels_ : each row's cluster, counted by first appearance
    n_clusters_ : how many clusters are left
    tree_ : the whole tree, in SciPy's four columns. Under max_size or max_diameter it has only the merges that were
        made, and the clusters left apart join last, at height inf
    children_, distances_, n_leaves_ : the same tree, as AgglomerativeClustering gives it
    """

    __module__ = "trivet"

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        metric: str = "euclidean",
        max_distance: float | None = None,
        max_size: int | None = None,
        max_diameter: float | None = None,
        backend: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.max_distance = max_distance
        self.max_size = max_size
        self.max_diameter = max_diameter
        self.backend = backend
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        unlimited = all(
            limit is None for limit in (self.n_clusters, self.max_distance, self.max_size, self.max_diameter)
        )
        clusters = 2 if unlimited else self.n_clusters
        X = self._fit_rows(X, clusters)
        stops = {"min_clusters": clusters, "max_distance": self._scaled(self.max_distance)}
        skips = {"max_size": self.max_size, "max_diameter": self._scaled(self.max_diameter)}
        arguments = {**self._rows(X), "outputs": ["labels", "tree"], **self._run_options()}
        if len(X) > 1 and all(limit is None for limit in skips.values()):
            self.tree_ = trivet.single_linkage(**arguments).tree
            result = trivet.cut(self.tree_, **stops)
        else:
            result = trivet.single_linkage(**arguments, **stops, **skips)
            self.tree_ = result.tree
        self.labels_, self.n_clusters_, self.n_leaves_ = result.labels, result.clusters, len(X)
        self.tree_[:, 2] /= self._unit
        self.children_, self.distances_ = self.tree_[:, :2].astype(np.intp), self.tree_[:, 2]
        return self

    def _scaled(self, distance: float | None) -> float | None:
        return None if distance is None else distance * self._unit
