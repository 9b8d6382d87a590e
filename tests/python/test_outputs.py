"""Noise, pairs, graphs and trees as users get them, also from tables with dropped rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
import trivet
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io, sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, silhouette_score

DROPPED = [0, 17, 209]


@pytest.fixture
def noisy():
    """Three blobs of 60 rows, and 30 rows scattered among them."""
    random = np.random.default_rng(2)
    blobs = random.normal(size=(180, 3)) + 12 * np.eye(3).repeat(60, axis=0)
    return np.vstack([blobs, random.uniform(-10, 25, size=(30, 3))])


@pytest.fixture
def holed(noisy):
    """Those rows as a table with ids and gaps, and the numbers of its whole rows."""
    table = pd.DataFrame(noisy, columns=list("xyz"), copy=True).assign(id=[f"p{row}" for row in range(len(noisy))])
    table.loc[DROPPED, "y"] = np.nan
    return table, np.delete(np.arange(len(noisy)), DROPPED)


def test_a_cut_of_hdbscans_tree_joins_dbscans_cores(noisy):
    spots = trivet.dbscan(noisy, radius=1.2, min_samples=6)
    labels = trivet.cut(trivet.hdbscan(noisy, min_samples=6).tree, max_distance=1.2).labels
    cores = spots.core == 1
    assert adjusted_rand_score(labels[cores], spots.labels[cores]) == 1
    assert (np.bincount(labels)[labels[~cores]] == 1).all()


def test_a_cut_of_linkages_tree_gives_its_labels(holed):
    result = trivet.linkage(holed[0], min_clusters=4, missing="drop")
    assert_array_equal(trivet.cut(result.tree, min_clusters=4).labels, result.labels)


def test_a_dropped_row_is_never_noise(noisy, holed, tmp_path):
    table, kept = holed
    expected = np.full(len(table), np.nan)
    expected[kept] = trivet.dbscan(noisy[kept], radius=1.2).labels
    files = {"labels": tmp_path / "l.npy", "dbscan.labels": tmp_path / "l.csv"}
    result = trivet.dbscan(table, radius=1.2, missing="drop", save=files)
    for labels in result.labels, np.load(tmp_path / "l.npy"), pd.read_csv(tmp_path / "l.csv")["labels"]:
        assert_array_equal(labels, expected)
    assert set((tmp_path / "l.csv").read_text().split()) >= {"NA", "-1"}

    truth = np.repeat([-1, 0, 1, 2], [60, 60, 60, 30])
    clustered = expected >= 0
    for labels in result.labels, *files.values():
        scored = trivet.score(labels, truth, task="cluster")
        assert scored.noise == result.noise > 0
        assert scored.adjusted_rand == pytest.approx(adjusted_rand_score(truth[clustered], expected[clustered]))
        assert scored.adjusted_rand_with_noise == pytest.approx(adjusted_rand_score(truth[kept], expected[kept]))
        judged = trivet.silhouette(table, labels, missing="drop")
        assert judged.mean == pytest.approx(silhouette_score(noisy[clustered], expected[clustered]))
        assert f"{result.noise} of {len(kept)} rows are noise" in repr(judged)


def test_pairs_and_the_graph_count_the_users_rows(noisy, holed, tmp_path):
    table, _ = holed
    queries = table.iloc[[17, 3, 70, 0, 200]].assign(id=list("abcde"))
    files = {"pairs": tmp_path / "p.csv", "graph": tmp_path / "g.mtx", "radius-neighbors.graph": tmp_path / "g.npz"}
    result = trivet.radius_neighbors(table, queries, radius=1, missing="drop", save=files)
    distances = cdist(queries[list("xyz")], table[list("xyz")])
    expected = np.argwhere(distances <= 1).tolist()
    assert sorted(map(list, zip(result.pairs["query"], result.pairs["row"], strict=True))) == expected
    saved = pd.read_csv(tmp_path / "p.csv")
    assert list(saved) == ["query", "query_id", "row", "row_id", "distance"]
    assert_array_equal(saved["query_id"], queries["id"].iloc[saved["query"]])
    assert_array_equal(saved["row_id"], table["id"].iloc[saved["row"]])
    for graph in result.graph, io.mmread(tmp_path / "g.mtx"), sparse.load_npz(tmp_path / "g.npz"):
        entries = graph.tocoo()
        assert entries.shape == distances.shape and (entries.data == 0).sum() == 3
        assert np.column_stack([entries.row, entries.col]).tolist() == expected
        assert_allclose(entries.data, distances[entries.row, entries.col])


def test_a_sparse_output_means_the_same_from_a_file_and_in_python(noisy, holed, tmp_path):
    table, kept = holed
    expected = trivet.laplacian(noisy[kept], k=4)
    files = {"graph": tmp_path / "g.mtx", "neighbors.graph": tmp_path / "g.npz"}
    result = trivet.neighbors(table, k=4, missing="drop", save=files)
    for graph in result.graph, pickle.loads(pickle.dumps(result)).graph, *files.values():
        found = trivet.laplacian(adjacency=graph, save={"matrix": tmp_path / "l.npz"})
        assert found.components == expected.components
        assert_array_equal(found.matrix.toarray()[np.ix_(kept, kept)], expected.matrix.toarray())
    for matrix in found.matrix, tmp_path / "l.npz":
        assert_allclose(trivet.eigen(matrix, k=5).values, trivet.eigen(expected.matrix, k=5).values, atol=1e-9)

    result.graph.data[:] = np.exp(-result.graph.data)
    weights = result.graph.maximum(result.graph.T).toarray()
    for graph in result.graph, pickle.loads(pickle.dumps(result)).graph:
        found = trivet.laplacian(adjacency=graph, normalized=False)
        assert_allclose(found.matrix.toarray(), np.diag(weights.sum(axis=1)) - weights)
        assert found.components == expected.components


def test_outputs_may_be_empty_and_the_large_ones_are_made_on_request(noisy, tmp_path):
    result = trivet.radius_neighbors(noisy, radius=0, save={"pairs": tmp_path / "p.csv"})
    assert len(result.pairs["row"]) == 0 and (tmp_path / "p.csv").read_text() == "query,row,distance\n"
    for made, name in (result, "graph"), (trivet.neighbors(noisy), "graph"), (trivet.hdbscan(noisy), "memberships"):
        with pytest.raises(AttributeError, match="only on request"):
            getattr(made, name)
    assert trivet.neighbors(noisy, k=2, outputs=["graph"]).graph.nnz == 2 * len(noisy)
    assert trivet.hdbscan(noisy, min_cluster_size=150, outputs=["memberships"]).memberships.shape == (len(noisy), 0)


def test_a_prepared_search_gets_its_radius_with_each_call(noisy):
    search = trivet.radius_neighbors.prepare(noisy)
    assert_array_equal(search(noisy[:9], radius=2).counts, (cdist(noisy[:9], noisy) <= 2).sum(axis=1))
    with pytest.raises(trivet.BadInput, match="needs radius"):
        search(noisy[:9])


def test_a_saved_tree_gives_new_clusters_of_the_users_rows(noisy, holed, tmp_path):
    table, kept = holed
    files = {"tree": tmp_path / "t.npy", "hdbscan.tree": tmp_path / "t.csv"}
    first = trivet.hdbscan(table, min_samples=5, missing="drop", save=files)
    options = {"min_cluster_size": 20, "min_samples": 5}
    fresh = trivet.hdbscan(table, missing="drop", save={"condensed": tmp_path / "c.csv"}, **options)
    assert_array_equal(np.flatnonzero(np.isnan(fresh.labels)), DROPPED)
    for tree in first.tree, *files.values():
        again = trivet.hdbscan(tree=tree, min_cluster_size=20)
        assert_array_equal(again.labels, fresh.labels)
        assert_array_equal(again.condensed["child"], fresh.condensed["child"])

    whole = trivet.hdbscan(noisy[kept], **options).condensed
    nodes = np.concatenate([kept, np.arange(len(table), 2 * len(table))])
    saved = pd.read_csv(tmp_path / "c.csv")
    for column in "parent", "child":
        assert_array_equal(saved[column], nodes[whole[column]])
    assert_array_equal(saved["label"], whole["label"])
    assert_array_equal(saved["child_id"].fillna(""), [f"p{node}" if node in kept else "" for node in saved["child"]])


def test_a_mass_may_be_any_kind_of_vector(tmp_path):
    stiffness, mass = np.diag([2.0, 12, 24, 80]), np.array([2, 3, 4, 5])
    np.save(tmp_path / "m.npy", mass)
    io.mmwrite(tmp_path / "m.mtx", sparse.coo_array(mass[:, None]))
    (tmp_path / "row.csv").write_text("2,3,4,5\n")
    (tmp_path / "nodes.csv").write_text("x,mass\n9,2\n8,3\n7,4\n5,5\n")
    files = [tmp_path / name for name in ("m.npy", "m.mtx", "row.csv", "nodes.csv:mass")]
    for given in mass, mass.astype(np.float32), mass[None], pd.Series(mass), sparse.csr_array(mass[None]), *files:
        assert_allclose(trivet.eigen(stiffness, given, k=2).values, [1, 4])


def test_an_interval_may_be_negative_or_hold_no_value(tmp_path):
    matrix = np.diag([-3.0, -1, 2, 5])
    assert_allclose(trivet.eigen(matrix, interval=(-2, 3)).values, [-1, 2])
    files = {"values": tmp_path / "v.csv", "vectors": tmp_path / "v.npy"}
    empty = trivet.eigen(matrix, interval=(0, 1), save=files, report=tmp_path / "page.html")
    assert empty.values.shape == (0,) and empty.vectors.shape == np.load(tmp_path / "v.npy").shape == (4, 0)
    assert (tmp_path / "v.csv").read_text() == "values\n"
