"""What reaches a plugin from arrays, lists, frames, sparse matrices and files."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import trivet
from numpy.testing import assert_array_equal
from scipy.spatial.distance import pdist, squareform

CELLS = np.arange(1.0, 25).reshape(6, 4) ** 2


def unaligned(cells):
    moved = np.zeros(cells.nbytes + 1, np.uint8)[1:].view(cells.dtype).reshape(cells.shape)
    moved[:] = cells
    return moved


LAYOUTS = {
    "rows": lambda cells: cells,
    "fortran": np.asfortranarray,
    "strided": lambda cells: cells.repeat(2, 0).repeat(3, 1)[::2, ::3],
    "reversed": lambda cells: cells[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": lambda cells: np.broadcast_to(cells, cells.shape),
    "unaligned": unaligned,
    "swapped": lambda cells: cells.astype(cells.dtype.newbyteorder()),
    "objects": lambda cells: cells.astype(object),
    "list": np.ndarray.tolist,
    "frame": pd.DataFrame,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, np.int64, np.uint16, bool])
def test_every_layout_and_type_gives_the_same_cells(probe, layout, dtype):
    cells = CELLS.astype(dtype)
    result = probe(layout(cells), weights=layout(np.zeros((6, 1), dtype)))
    assert_array_equal(result.points, cells)
    assert_array_equal(probe(cells, weights=layout(cells[:, :1])).weights, cells[:, 0])
    assert_array_equal(probe(layout(cells), columns=[3, 1]).points, cells[:, [3, 1]])


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_algorithms_take_every_layout(points, layout):
    labels = trivet.kmedoids(points, k=3).labels
    square = squareform(pdist(points))
    assert_array_equal(trivet.kmedoids(layout(points), k=3).labels, labels)
    assert_array_equal(trivet.kmedoids(distances=layout(square), k=3).labels, labels)
    assert_array_equal(trivet.single_linkage(distances=layout(pdist(points)[:, None]), min_clusters=3).labels, labels)
    assert_array_equal(trivet.cut(layout(trivet.single_linkage(points).tree), min_clusters=3).labels, labels)
    assert_array_equal(trivet.knn(layout(points), labels, layout(points)).labels, labels)
    assert_array_equal(trivet.scale(layout(points)).points, trivet.scale(points).points)


@pytest.mark.parametrize("layout", ["rows", "fortran", "strided", "read-only", "frame"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_python_copies_neither_input_nor_output(probe, layout, dtype):
    given = LAYOUTS[layout](np.ones((100_000, 4), dtype))
    probe(given)
    tracemalloc.start()
    echoed = probe(given).points
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert echoed.dtype == dtype and echoed.flags.writeable
    assert peak < echoed.nbytes / 10


def test_a_frame_gives_what_its_file_gives(configs):
    file = configs / "data/penguins.csv"
    options = {"k": 3, "exclude": "year", "missing": "drop"}
    expected = trivet.kmedoids(file, **options)
    frame = pd.read_csv(file)
    for given in frame, frame.convert_dtypes(), frame.astype(object), frame.astype({"island": "category"}):
        result = trivet.kmedoids(given, **options)
        assert_array_equal(result.labels, expected.labels)
        assert_array_equal(result.medoids, expected.medoids)
        assert result.record["inputs"] == expected.record["inputs"]
    assert_array_equal(expected.labels == -1, frame["body_mass_g"].isna())
    gower = trivet.distances(file, metric="gower", missing="keep").distances
    for given in frame, frame.convert_dtypes(), frame.astype({"sex": "category"}):
        assert_array_equal(trivet.distances(given, metric="gower", missing="keep").distances, gower)
    assert_array_equal(
        trivet.distances(frame, metric="gower", missing="drop", categorical="year").distances,
        trivet.distances(file, metric="gower", missing="drop", categorical="year").distances,
    )


def test_ids_empty_columns_dates_and_the_class_are_left_out(probe):
    frame = pd.DataFrame(
        {
            "Customer ID": [7, 3, 5],
            "x": [1.5, 2.5, 3.5],
            "member": [True, False, True],
            "blank": None,
            "seen": pd.to_datetime(["2020-01-01", None, "2020-01-03"]),
            "zone": pd.Categorical([1, 2, 1]),
            "class": [0, 1, 0],
        }
    )
    result = probe(frame, labels=frame["class"])
    assert result.columns["points"] == ["x", "member"]
    assert probe(frame, labels=frame["class"].astype("category")).columns["points"] == ["x", "member"]
    assert probe(frame, labels=frame[["class"]]).columns["points"] == ["x", "member"]
    with pytest.raises(ValueError, match='weights is named after the column "x", but differs'):
        probe(frame, weights=2 * frame["x"])
    assert probe(frame.rename(columns={"x": " x"}), exclude=" x").columns["points"] == ["member", "class"]
    assert_array_equal(result.points, [[1.5, 1], [2.5, 0], [3.5, 1]])
    assert probe(frame.assign(**{"Customer ID": [7, 7, 5]})).columns["points"] == [
        "Customer ID",
        "x",
        "member",
        "class",
    ]


def test_a_column_of_a_file_is_named_after_a_colon(configs):
    file = configs / "data/penguins.csv"
    result = trivet.knn(file, f"{file}:year", missing="drop")
    assert "year" not in result.record["inputs"]["points"]["used"]
    assert np.isnan(result.labels).sum() == 2


def test_queries_are_matched_by_name_also_to_an_earlier_result(points):
    frame = pd.DataFrame(points, columns=list("abcd"))
    groups = trivet.kmedoids(frame, k=3)
    nearest = trivet.neighbors(groups.centers, frame[list("dcba")], k=1)
    assert_array_equal(nearest.indices[:, 0], groups.labels)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["b", None, "a", float("nan")], ["b", None, "a", None]),
        (np.array(["é", "", "z", "é"]), ["é", None, "z", "é"]),
        (np.array([b"b", b"a", b"a", b"b"]), ["b", "a", "a", "b"]),
        (pd.Series(["1", pd.NA, "2", "1"], dtype="string"), ["1", None, "2", "1"]),
        (pd.Categorical(["y", "x", None, "y"], categories=["y", "x"]), ["y", "x", None, "y"]),
        (pd.Series([5, 7, 7, 5], dtype="category"), [5, 7, 7, 5]),
        (pd.Series([2**60 + 1, 2**60, 0, 1], dtype="Int64"), [2**60 + 1, 2**60, 0, 1]),
        (np.array([2**63 + 1, 2**63, 0, 1], np.uint64), [str(2**63 + 1), str(2**63), "0", "1"]),
        (pd.Series([2**60 + 1, 2**60, None, 1], dtype="Int64"), [str(2**60 + 1), str(2**60), None, "1"]),
        (np.ma.masked_equal([2**60 + 1, 2**60, 0, 1], 0), [str(2**60 + 1), str(2**60), None, "1"]),
        (np.array([-1, 0, 1, 0]), [-1, 0, 1, 0]),
        (np.array([[-1], [0], [1], [0]]), [-1, 0, 1, 0]),
    ],
)
def test_labels_keep_their_values(probe, given, expected):
    assert probe(CELLS[:4], labels=given).labels.tolist() == expected


@pytest.mark.parametrize("held", [np.int64, np.uint64, str])
@pytest.mark.parametrize("first", [2**53, 2**62])
def test_long_ids_stay_different_classes(points, held, first):
    small = np.repeat([0, 1, 2], 30)
    ids = small + first
    assert trivet.score(ids.astype(held), ids[::-1]).accuracy == 1 / 3
    assert trivet.silhouette(points, ids.astype(held)).mean == trivet.silhouette(points, small).mean


def test_a_masked_structured_array_has_gaps(probe):
    table = np.genfromtxt(["a,b", "1,2", "3,", "5,6"], delimiter=",", names=True, usemask=True)
    assert_array_equal(probe(table, missing="drop").points, [[1, 2], [np.nan, np.nan], [5, 6]])


@pytest.mark.parametrize("layout", ["rows", "fortran", "strided", "frame"])
@pytest.mark.parametrize("cell", [np.nan, np.inf])
def test_no_float32_reaches_a_plugin_unless_it_is_finite(probe, layout, cell):
    cells = CELLS.astype(np.float32)
    cells[5, 3] = cell
    for call in probe, probe.prepare, probe.prepare(CELLS), lambda given: probe(given, missing="keep"):
        with pytest.raises(ValueError, match=r"row 5: .* is (missing|infinite)"):
            call(LAYOUTS[layout](cells))


def test_cluster_labels_are_scored_as_clusters(points):
    truth = np.repeat([2, 0, 1], 30)
    labels = trivet.kmedoids(points, k=3).labels
    assert trivet.score(labels, truth).accuracy == trivet.score(labels[10:], truth[10:]).accuracy == 1
    assert trivet.score(labels.tolist(), truth).accuracy == 0


@pytest.mark.parametrize("kind", ["csr_array", "csc_matrix", "coo_array", "lil_matrix", "dia_array"])
def test_sparse_matrices_of_every_format(probe, kind):
    dense = np.diag([2, 3, 4]) + np.eye(3, k=1, dtype=int)
    assert_array_equal(probe(matrix=getattr(scipy.sparse, kind)(dense)).matrix.toarray(), dense)
    assert_array_equal(probe(matrix=dense).matrix.toarray(), dense)


def test_unsorted_and_repeated_entries_are_mended_in_a_copy(probe):
    matrix = scipy.sparse.csr_array(([1.0, 2, 3, 4], [1, 0, 1, 1], [0, 3, 4]))
    assert_array_equal(probe(matrix=matrix).matrix.toarray(), [[2, 4], [0, 4]])
    assert_array_equal(matrix.indices, [1, 0, 1, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"points": [[1, 2], [3, None]]}, r'points, row 1: "1" is missing \(NaN\). Set missing="drop"'),
        ({"points": np.ma.masked_equal([[1, 2], [3, 4]], 3)}, "points, row 1: .* is missing"),
        ({"points": np.asfortranarray([[1, 2], [3, 4], [5, np.inf]])}, "points, row 2: .* is infinite"),
        ({"points": [[1, 2], [3]]}, "its rows differ in length"),
        ({"points": np.ones((2, 2, 2))}, "not an array of 3 dimensions"),
        ({"points": CELLS, "columns": []}, "columns is an empty list"),
        ({"points": {"a": ["$1", "$2"]}}, r'row 0: "a" is a column of numbers, but holds "\$1"'),
        ({"points": pd.DataFrame({0: range(5), 1: 0.5})}, 'counts the rows.*exclude="0"'),
        ({"points": 3}, "not a single int"),
        ({"points": np.ones((0, 2))}, "it is empty, with 0 rows and 2 columns"),
        ({"distances": pd.DataFrame()}, "it is empty"),
        ({"points": np.ones((2, 2), complex)}, "complex numbers"),
        ({"points": {"a": [1, 2], "b": [1]}}, '"b" is not a vector of the length'),
        ({"points": pd.DataFrame({"a": ["1", "2", "?"]})}, r'row 2: "a" is a column of numbers, but holds "\?"'),
        ({"points": pd.DataFrame({"a": ["1", "2", "3"]})}, '"a" holds numbers as text'),
        ({"points": "absent.csv"}, "there is no file absent.csv"),
        ({"points": scipy.sparse.eye(2)}, "not a sparse matrix. Give its .toarray"),
        ({"distances": scipy.sparse.eye(2)}, "would put unlisted pairs at 0"),
        ({"matrix": scipy.sparse.diags([1, np.nan])}, "matrix, row 1, column 1: nan is not a finite number"),
        ({"matrix": trivet.Sparse(np.ones(1), np.array([5]), np.array([0, 1]), (1, 1))}, "lie within the matrix"),
        ({"matrix": trivet.Sparse(np.ones(1), np.array([0]), np.array([0, 2]), (1, 1))}, "row offsets must ascend"),
        ({"points": [1, 2], "labels": ["a\0b", "a\0c"]}, "holds a zero byte"),
        ({"points": CELLS, "labels": [1, 2]}, "must match row for row"),
        ({"points": pd.DataFrame(CELLS), "labels": pd.Series(range(6))[::-1]}, "same index in different orders"),
    ],
)
def test_bad_data_is_a_value_error_that_names_the_cause(probe, arguments, message):
    with pytest.raises(ValueError, match=message):
        probe(**arguments)


def test_gaps_lists_the_marks_of_a_file_and_not_of_a_frame(probe, tmp_path):
    file = tmp_path / "t.csv"
    file.write_text("x,country\n1,NA\n2,DE\n")
    assert probe(file, labels=f"{file}:country", gaps="NA").labels.tolist() == [None, "DE"]
    assert probe(file, labels=f"{file}:country", gaps=[]).labels.tolist() == ["NA", "DE"]
    with pytest.raises(ValueError, match="points is in memory"):
        probe(pd.read_csv(file), gaps=2)
