"""`dbscan` and the graphs of neighbours, beside scikit-learn's."""

import numpy as np
import pytest
import trivet
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

EARTH_KM = 6371.0088


def blobs(rows, columns):
    rng = np.random.default_rng(columns)
    spreads = rng.uniform(0.02, 0.1, 12)
    which = rng.integers(12, size=rows)
    return rng.uniform(-1, 1, (12, columns))[which] + spreads[which, None] * rng.standard_normal((rows, columns))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("metric", "columns", "radius"),
    [
        ("euclidean", 2, 0.015),
        ("haversine", 2, 0.015),
        ("manhattan", 6, 0.2),
        ("chebyshev", 12, 0.1),
        ("cosine", 40, 0.01),
    ],
)
def test_cores_their_clusters_and_noise_are_scikit_learns(metric, columns, radius, weighted):
    x = blobs(2500, columns)
    weights = np.arange(len(x)) % 7 / 2 - 0.5 if weighted else None
    expected = DBSCAN(radius, min_samples=6, metric=metric).fit(x, sample_weight=weights)
    if metric == "haversine":
        x, radius = np.degrees(x), radius * EARTH_KM
    found = trivet.dbscan(x, weights=weights, radius=radius, min_samples=6, metric=metric)
    cores = expected.core_sample_indices_
    assert found.clusters > 1 and found.noise > 0
    assert_array_equal(np.flatnonzero(found.core), cores)
    assert_array_equal(found.labels < 0, expected.labels_ < 0)
    assert adjusted_rand_score(found.labels[cores], expected.labels_[cores]) == 1


def test_graphs_are_scikit_learns():
    x = blobs(300, 3)
    within = trivet.radius_neighbors(x, radius=0.1, outputs=["graph"]).graph
    assert_allclose(within.toarray(), radius_neighbors_graph(x, 0.1, mode="distance").toarray())
    nearest = trivet.neighbors(x, k=4, outputs=["graph"]).graph
    assert_allclose(nearest.toarray(), kneighbors_graph(x, 4, mode="distance").toarray())
