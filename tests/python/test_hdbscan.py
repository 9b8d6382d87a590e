"""`hdbscan` beside scikit-learn's, and from a saved tree."""

import numpy as np
import pytest
import trivet
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score

if not hasattr(cluster, "HDBSCAN"):
    pytest.skip("scikit-learn is older than 1.3", allow_module_level=True)

THEIR_NAMES = {"selection": "cluster_selection_method", "selection_distance": "cluster_selection_epsilon"}


@pytest.fixture
def clouds():
    random = np.random.default_rng(3)
    spreads = random.uniform(0.2, 1, size=(8, 1)).repeat(40, axis=0)
    rows = random.uniform(0, 15, size=(8, 2)).repeat(40, axis=0) + spreads * random.normal(size=(320, 2))
    return np.vstack([rows, random.uniform(0, 15, size=(40, 2))])


def theirs(points, **parameters):
    named = {THEIR_NAMES.get(name, name): value for name, value in parameters.items()}
    return cluster.HDBSCAN(copy=True, **named).fit(points)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine"])
@pytest.mark.parametrize("min_samples", [1, 5, 40])
def test_the_trees_weight_is_scikit_learns(clouds, metric, min_samples):
    weight = theirs(clouds, metric=metric, min_samples=min_samples)._single_linkage_tree_["value"].sum()
    assert trivet.hdbscan(clouds, metric=metric, min_samples=min_samples).weight == pytest.approx(weight, rel=1e-9)


# Up to min_samples 2, a reachability is a distance, so none tie. Its undoing of splits fails with some NumPys.
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"min_cluster_size": 15},
        {"selection": "leaf"},
        {"max_cluster_size": 30},
        {"min_cluster_size": 150, "allow_single_cluster": True},
        {"selection_distance": 3.0, "min_cluster_size": 190, "allow_single_cluster": True},
    ],
)
def test_away_from_ties_the_clusters_are_scikit_learns(clouds, parameters):
    expected = theirs(clouds, min_samples=2, **parameters)
    found = trivet.hdbscan(clouds, min_samples=2, **parameters)
    assert found.clusters == expected.labels_.max() + 1 > 0
    assert_array_equal(found.labels == -1, expected.labels_ == -1)
    assert adjusted_rand_score(found.labels, expected.labels_) == 1
    assert_allclose(found.probabilities, expected.probabilities_, rtol=1e-12)


def test_a_saved_tree_serves_other_sizes_and_queries(clouds):
    queries = clouds[::7] + 0.1
    first = trivet.hdbscan(clouds, min_samples=4)
    fresh = trivet.hdbscan(clouds, queries=queries, min_samples=4, min_cluster_size=20)
    assert fresh.clusters < first.clusters
    assert_array_equal(trivet.hdbscan(tree=first.tree, min_cluster_size=20).labels, fresh.labels)
    saved = {"tree": first.tree, "core_distances": first.core_distances, "min_samples": 4}
    assert_array_equal(trivet.hdbscan(clouds, queries=queries, min_cluster_size=20, **saved).predicted, fresh.predicted)


def test_memberships_in_batches_are_those_of_all_rows(clouds):
    model = trivet.hdbscan.prepare(clouds, min_cluster_size=15)
    whole = model(outputs=["memberships", "probabilities", "labels"])
    batches = [model(queries=batch, outputs=["memberships"]).memberships for batch in np.array_split(clouds, 3)]
    assert_array_equal(np.vstack(batches), whole.memberships)
    clustered = whole.labels >= 0
    assert_allclose(whole.memberships.sum(axis=1)[clustered], whole.probabilities[clustered])
