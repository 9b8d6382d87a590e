"""`linkage` beside SciPy's, and beside its definition in exact fractions."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
import trivet
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

METHODS = ["ward", "average", "complete"]


def clouds(columns):
    random = np.random.default_rng(columns)
    return random.normal(size=(1500, columns)) * random.uniform(0.1, 1, (1500, 1)) + random.integers(3, size=(1500, 1))


def assert_same_tree(found, expected):
    assert_array_equal(found[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(found[:, 2], expected[:, 2], rtol=1e-9)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("columns", "offset"), [(2, 0), (3, 1e9), (60, -1e6)])
def test_the_tree_is_scipys(method, columns, offset):
    points = clouds(columns) + offset
    assert_same_tree(trivet.linkage(points, method=method).tree, hierarchy.linkage(points, method))


@pytest.mark.parametrize("method", ["average", "complete"])
@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "cosine"])
def test_so_it_is_under_other_metrics(method, metric):
    expected = hierarchy.linkage(clouds(8), method, metric.replace("manhattan", "cityblock"))
    assert_same_tree(trivet.linkage(clouds(8), method=method, metric=metric).tree, expected)


@pytest.mark.parametrize("method", METHODS)
def test_and_of_given_distances(method):
    given = pdist(clouds(5))
    assert_same_tree(
        trivet.linkage(distances=given, method=method, euclidean=True).tree, hierarchy.linkage(given, method)
    )


def test_and_where_threads_share_the_search_of_a_large_cluster():
    """The core takes in the rest row by row, and little memory keeps the matrix away."""
    random = np.random.default_rng(2)
    points = random.normal(size=(3000, 20)) * random.uniform(0.1, 1, (3000, 1))
    found = trivet.linkage(points, method="average", backend="openmp", threads=2, memory=18 << 20)
    assert_same_tree(found.tree, hierarchy.linkage(points, "average"))


def tenths():
    return np.random.default_rng(1).integers(6, size=(90, 3)) / 10


def scaled_dummies():
    """Its columns are in three units, of which two differ in the last bit."""
    random = np.random.default_rng(3)
    dummies = np.eye(24)[random.permutation(40) % 24]
    return (dummies - 1 / 24) * random.choice([0.7, np.nextafter(0.7, 1), 0.9], 24)


@pytest.mark.parametrize("make", [tenths, scaled_dummies])
def test_wards_ties_are_those_of_exact_arithmetic(make):
    """Many distances tie, and many more differ only beyond float64."""
    points = make()
    exact = np.array([[Fraction(cell) for cell in row] for row in points])
    clusters = {row: (row, 1, exact[row]) for row in range(len(points))}  # by least row: node, size, centroid

    def distance(a, b):
        (_, p, x), (_, q, y) = clusters[a], clusters[b]
        return Fraction(2 * p * q, p + q) * ((x - y) ** 2).sum()

    between = {pair: distance(*pair) for pair in itertools.combinations(clusters, 2)}
    expected = []
    while between:
        least, (a, b) = min((value, pair) for pair, value in between.items())
        (left, p, x), (right, q, y) = clusters[a], clusters.pop(b)
        clusters[a] = (len(points) + len(expected), p + q, (p * x + q * y) / (p + q))
        expected.append([*sorted((left, right)), float(least) ** 0.5, p + q])
        between = {pair: distance(*pair) if a in pair else old for pair, old in between.items() if b not in pair}
    assert_same_tree(trivet.linkage(points).tree, np.array(expected))
