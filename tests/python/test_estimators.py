"""The estimators, beside scikit-learn's."""

import pickle

import numpy as np
import pytest
import trivet
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import linkage
from sklearn import neighbors
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

ESTIMATORS = ["KMedoids", "SingleLinkage", "NearestNeighbors", "KNeighborsClassifier", "KNeighborsRegressor"]
METRICS = ["euclidean", "cityblock", "chebyshev", "cosine", "haversine"]


@pytest.fixture
def angles():
    return np.random.default_rng(2).uniform(-1.5, 1.5, size=(80, 2))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learns_checks(name):
    check_estimator(getattr(trivet, name)(), on_skip=None)


@pytest.mark.parametrize("metric", METRICS)
def test_neighbours_and_votes_are_scikit_learns(angles, metric):
    known, queries = angles[:60], angles[60:]
    classes = np.array(["b", "c", "a"])[np.arange(60) % 3]
    for name, target in ("KNeighborsClassifier", classes), ("KNeighborsRegressor", known[:, 0]):
        for weights in "uniform", "distance":
            ours = getattr(trivet, name)(4, metric=metric, weights=weights).fit(known, target)
            theirs = getattr(neighbors, name)(4, metric=metric, weights=weights).fit(known, target)
            for rows in queries, None:
                assert ours.predict(rows) == pytest.approx(theirs.predict(rows))
                assert_array_equal(ours.kneighbors(rows, 7)[1], theirs.kneighbors(rows, 7)[1])
            if name == "KNeighborsClassifier":
                assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries), atol=1e-6)
    graphs = [search.kneighbors_graph(queries, mode="distance").toarray() for search in (ours, theirs)]
    assert_allclose(*graphs, atol=1e-12)


@pytest.mark.parametrize("metric", METRICS)
def test_medoids_are_those_of_the_distances(angles, metric):
    distances = pairwise_distances(angles, metric=metric)
    distances = (distances + distances.T) / 2
    model = trivet.KMedoids(4, metric=metric).fit(angles)
    assert_array_equal(model.predict(angles), model.labels_)
    assert_allclose(model.transform(angles), distances[:, model.medoid_indices_], atol=1e-12)
    assert -model.score(angles) == pytest.approx(model.inertia_)
    given = trivet.KMedoids(4, metric="precomputed").fit(distances)
    assert_array_equal(given.predict(distances[:9]), model.labels_[:9])
    assert given.inertia_ == pytest.approx(model.inertia_)


def test_a_tie_between_medoids_is_predicted_as_it_was_fitted():
    rows = np.array([[5.0], [0], [0], [0], [4], [4], [4], [2]])
    model = trivet.KMedoids(2).fit(rows)
    assert model.labels_[-1] == model.predict(rows)[-1] == 1


@pytest.mark.parametrize("metric", METRICS)
def test_single_linkage_is_scikit_learns(angles, metric):
    theirs = AgglomerativeClustering(5, metric="precomputed", linkage="single", compute_distances=True)
    theirs.fit(pairwise_distances(angles, metric=metric))
    assert_allclose(trivet.SingleLinkage(1, metric=metric).fit(angles).distances_, theirs.distances_, atol=1e-12)
    for limit in {"n_clusters": 5}, {"max_distance": theirs.distances_[-5:-3].mean()}:
        assert (
            adjusted_rand_score(trivet.SingleLinkage(metric=metric, **limit).fit_predict(angles), theirs.labels_) == 1
        )


@pytest.mark.parametrize("limit", [{}, {"n_clusters": 5}, {"max_distance": 0.3}])
def test_single_linkage_keeps_the_whole_tree_as_scikit_learn_does(angles, limit):
    assert_allclose(trivet.SingleLinkage(**limit).fit(angles).tree_, linkage(angles))


def test_single_linkage_under_a_size_limit_and_of_one_row(angles):
    model = trivet.SingleLinkage(max_size=9).fit(angles)
    assert np.bincount(model.labels_).max() <= 9 and np.isinf(model.distances_).sum() == model.n_clusters_ - 1
    assert trivet.SingleLinkage(1).fit_predict(angles[:1]).tolist() == [0]


@pytest.mark.parametrize("name", ESTIMATORS[2:])
@pytest.mark.parametrize("p", [1, 2, np.inf])
def test_p_alone_chooses_the_metric(angles, name, p):
    found = [getattr(of, name)(p=p).fit(angles, np.arange(80) % 2).kneighbors()[0] for of in (trivet, neighbors)]
    assert_allclose(*found)


def test_a_target_of_none_is_refused(angles):
    with pytest.raises(ValueError, match="y contains NaN"):
        trivet.KNeighborsRegressor().fit(angles, [None, *range(79)])


def test_degrees_are_refused_where_radians_are_meant():
    with pytest.raises(ValueError, match="in radians"):
        trivet.NearestNeighbors(metric="haversine").fit([[48.1, 11.6], [52.5, 13.4]])


@pytest.mark.parametrize("name", ["KMedoids", "KNeighborsClassifier", "KNeighborsRegressor"])
def test_changing_the_data_after_fit_changes_nothing(points, name):
    queries, target = points + 0.1, np.arange(90.0) % 3
    model = getattr(trivet, name)().fit(points, target)
    before = model.predict(queries)
    points[:], target[:] = 0, 0
    assert_array_equal(model.predict(queries), before)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(queries), before)


def test_the_index_is_built_once():
    points = np.random.default_rng(4).normal(size=(5000, 2))
    search = trivet.NearestNeighbors().fit(points)._search
    assert "index" in trivet.neighbors(points, points).record["phases"]
    assert "index" not in search(points).record["phases"]


def test_a_grid_search_in_two_processes(points):
    classes = np.repeat([0, 1, 2], 30)
    model = make_pipeline(StandardScaler(), trivet.KMedoids(), trivet.KNeighborsClassifier())
    grid = {"kmedoids__n_clusters": [2, 3], "kneighborsclassifier__n_neighbors": [1, 59]}
    scores = [
        GridSearchCV(model, grid, cv=3, n_jobs=jobs, error_score="raise")
        .fit(points, classes)
        .cv_results_["mean_test_score"]
        for jobs in (2, 1)
    ]
    assert_array_equal(*scores)
    assert scores[0].max() > 0.9 > scores[0].min()
