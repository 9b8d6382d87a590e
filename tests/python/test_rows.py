"""Results line up with the user's rows: those of a table with gaps, and the nodes of an edge list."""

import pickle

import numpy as np
import pandas as pd
import pytest
import trivet
from numpy.testing import assert_array_equal
from scipy.cluster import hierarchy


def test_a_cut_lines_up_with_the_table_and_the_tree_suits_scipy(points, tmp_path):
    points[[0, 17, 89], 1] = np.nan
    expected = np.repeat([0, 1, 2], 30)
    expected[[0, 17, 89]] = -1
    files = {"tree": tmp_path / "tree.npy", "single-linkage.tree": tmp_path / "tree.csv"}
    result = trivet.single_linkage(points, missing="drop", save=files)
    for tree in result.tree, pickle.loads(pickle.dumps(result)).tree, *files.values():
        assert_array_equal(trivet.cut(tree, min_clusters=3).labels, expected)
    for tree in np.load(tmp_path / "tree.npy"), pd.read_csv(tmp_path / "tree.csv").to_numpy(float):
        assert hierarchy.is_valid_linkage(tree) and len(set(hierarchy.fcluster(tree, 3, "maxclust"))) == 3
        assert len(hierarchy.dendrogram(tree, no_plot=True)["leaves"]) == 87


def test_the_tree_of_one_row_is_cut(tmp_path):
    files = {"tree": tmp_path / "tree.npy", "single-linkage.tree": tmp_path / "tree.csv"}
    for tree in trivet.single_linkage([[1.0, 2]], save=files).tree, *files.values():
        assert trivet.cut(tree, min_clusters=1).labels.tolist() == [0]


@pytest.mark.parametrize("ids", [[30, 4, 100], ["c", "a", "b"]])
def test_an_edge_list_is_a_graph_whose_nodes_are_named(ids, tmp_path):
    edges = pd.DataFrame({"weight": [2, 5], "target": ids[1:], "source": ids[:2]})
    result = trivet.laplacian(adjacency=edges, normalized=False, save={"matrix": tmp_path / "l.mtx"})
    order = np.argsort(ids)
    assert result.node_ids.tolist() == sorted(ids)
    assert_array_equal(result.matrix.toarray(), np.array([[2, -2, 0], [-2, 7, -5], [0, -5, 5]])[order][:, order])
    trivet.eigen(tmp_path / "l.mtx", k=1, save={"vectors": tmp_path / "v.csv"})
    assert pd.read_csv(tmp_path / "v.csv")["node_id"].tolist() == sorted(ids)


def test_a_small_square_is_a_matrix():
    path = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    for given in path, pd.DataFrame(path), pd.DataFrame(path, columns=list("abc")):
        result = trivet.laplacian(adjacency=given, normalized=False)
        assert_array_equal(result.matrix.toarray(), np.diag([1, 2, 1]) - path)
        assert result.node_ids is None


def test_a_dropped_row_is_no_class_in_npy(tmp_path):
    trivet.knn([0, 1, np.nan, 9, 10], [-1, -1, 0, 1, 1], k=1, missing="drop", save={"labels": tmp_path / "l.npy"})
    assert_array_equal(np.load(tmp_path / "l.npy"), [-1, -1, np.nan, 1, 1])


def test_classes_in_npy_keep_minus_one_and_long_numbers(points, tmp_path):
    classes = np.repeat([-1, 0, 1], 30)
    np.save(tmp_path / "labels.npy", classes)
    assert_array_equal(trivet.knn(points, tmp_path / "labels.npy").labels, classes)
    np.save(tmp_path / "long.npy", (classes + 1).astype(np.uint64) + 2**63)
    assert trivet.knn(points, tmp_path / "long.npy").labels.tolist() == [str(2**63 + 1 + int(c)) for c in classes]


@pytest.mark.parametrize("names", ["x", "xy"])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_row_of_gaps_keeps_its_place_in_a_written_file(library, names, tmp_path):
    columns = {name: [None, 1.0, None, 2.0, 9.0, None] for name in names}
    file = tmp_path / "t.csv"
    if library == "pandas":
        pd.DataFrame(columns).to_csv(file, index=False)
    else:
        pytest.importorskip("polars").DataFrame(columns).write_csv(file)
    for table in pd.DataFrame(columns), file:
        assert trivet.neighbors(table, k=1, missing="drop").indices.ravel().tolist() == [-1, 3, -1, 1, 3, -1]
        with pytest.raises(trivet.BadInput, match=r'missing ?= ?"drop"'):
            trivet.neighbors(table, k=1)
    if (library, names) != ("pandas", "x"):  # whose "" is a gap beyond doubt
        assert trivet.neighbors(file, k=1, empty_rows="skip").indices.ravel().tolist() == [1, 0, 1]


def test_gaps_lists_the_marks_of_a_file(tmp_path):
    file = tmp_path / "t.csv"
    file.write_text("x,y\n1,1\n-999,2\n3,lost\n4,4\n5,5\n")
    options = {"k": 2, "missing": "drop"}
    for gaps in [-999, "lost"], ("lost", "-999.0"):
        assert trivet.neighbors(file, {"x": [0], "y": [0]}, gaps=gaps, **options).indices.tolist() == [[0, 3]]
    with pytest.raises(trivet.BadInput, match="one mark or several"):
        trivet.neighbors(file, gaps="-999,lost", **options)
    for queries in {"x": [0], "y": [-999]}, {"x": [0], "y": ["lost"]}, np.array([[0, -999.0]]):
        with pytest.raises(trivet.BadInput, match="queries is in memory and has one"):
            trivet.neighbors(file, queries, gaps=[-999, "lost"], **options)
