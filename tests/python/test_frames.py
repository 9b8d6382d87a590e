"""One table gives the same answers as a file, as a pandas or polars frame, and as any other Arrow stream."""

import csv
import datetime
import pickle
from collections import namedtuple
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import trivet
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture(scope="session")
def pa():
    return pytest.importorskip("pyarrow")


@pytest.fixture(scope="session")
def pl():
    return pytest.importorskip("polars")


@pytest.fixture(params=["pandas", "polars", "pyarrow"])
def make(request):
    """Makes a frame from a dict of lists."""
    library = pytest.importorskip(request.param)
    return library.table if request.param == "pyarrow" else library.DataFrame


def used(result):
    return result.record["inputs"]["points"]["used"]


def random_table(random):
    """Columns of each sort that the rules tell apart, in a random order, and the names of those that are points."""
    rows = int(random.integers(20, 150))

    def with_gaps(cells):
        return [None if row > 5 and random.random() < 0.05 else cell for row, cell in enumerate(cells)]

    def distinct(first):
        return [first + int(number) for number in random.permutation(9 * rows)[:rows]]

    features = {
        "mass": with_gaps(random.normal(size=rows).tolist()),
        "humid": distinct(0),
        "count": with_gaps(random.integers(-5, 5, rows).tolist()),
        "member": with_gaps((random.random(rows) < 0.5).tolist()),
        "price": with_gaps([Decimal(int(cents)).scaleb(-2) for cents in random.integers(-(10**6), 10**6, rows)]),
    }
    others = {
        "customerid": distinct(2**60),
        "cust_no": distinct(100),
        "Sample ID": [f"s{number}" for number in distinct(0)],
        "city": with_gaps(random.choice(["Århus", "a name longer than twelve bytes", 'say "x", y'], rows).tolist()),
        "seen": with_gaps(
            [datetime.date(1969, 12, 1) + datetime.timedelta(int(d)) for d in random.integers(0, 99, rows)]
        ),
        "blank": [None] * rows,
    }
    columns = {"x": random.normal(size=rows).tolist(), "class": random.integers(-1, 2, rows).tolist()}
    columns |= {name: cells for name, cells in (features | others).items() if random.random() < 0.7}
    columns = {str(name): columns[name] for name in random.permutation(list(columns))}
    return columns, [name for name in columns if name == "x" or name in features]


@pytest.mark.parametrize("seed", range(25))
def test_one_table_gives_the_same_from_every_source(pa, pl, tmp_path, seed):
    random = np.random.default_rng(seed)
    columns, features = random_table(random)
    file = tmp_path / "table.csv"
    with file.open("w", newline="", encoding="utf-8") as text:
        csv.writer(text).writerows([columns, *zip(*columns.values(), strict=True)])
    cut = int(random.integers(1, 11))
    padded = pa.table({name: cells[:3] + cells for name, cells in columns.items()}).slice(3)
    frames = [
        pd.DataFrame(columns),
        pd.DataFrame(columns, dtype=object),
        pd.DataFrame(columns).convert_dtypes(),
        padded.to_pandas(types_mapper=pd.ArrowDtype),
        pl.DataFrame(columns),
        pl.concat([pl.DataFrame(columns)[:cut], pl.DataFrame(columns)[cut:]], rechunk=False),
        padded,
        pa.concat_tables([padded.slice(0, cut), padded.slice(cut)]),
        columns,
    ]

    def answers(table, classes):
        votes = trivet.knn(table, classes, k=3, missing="drop")
        gower = trivet.distances(table, metric="gower", missing="keep")
        return votes.labels, gower.distances, votes.record["inputs"]["points"], gower.record["inputs"]["points"]

    labels, distances, *records = answers(file, f"{file}:class")
    assert records[0]["used"] == features
    cells = np.array([columns[name] for name in features], float).T
    assert_array_equal(labels, trivet.knn(cells, columns["class"], k=3, missing="drop").labels)
    for frame in frames:
        found = answers(frame, frame["class"])
        assert_array_equal(found[0], labels)
        assert_array_equal(found[1], distances)
        assert list(found[2:]) == records


def test_the_class_is_no_feature_and_queries_go_by_name(make, tmp_path):
    random = np.random.default_rng(0)
    x, y, noise = random.normal(size=400), random.normal(size=400), 100 * random.integers(0, 2, 400)
    frame = make({"id": list(range(400)), "x": x, "y": y, "noise": noise})
    expected = trivet.knn(np.c_[x, y], noise).labels
    assert 0.4 < np.mean(expected == noise) < 0.6
    job = tmp_path / "job.toml"
    job.write_text('[inputs.x]\n[inputs.y]\n[[steps]]\nalgorithm = "knn"\npoints = "x"\nlabels = "y"')
    for classes in frame["noise"], noise, noise.tolist(), make({"target": noise}):
        assert_array_equal(trivet.knn(frame, classes).labels, expected)
        assert_array_equal(trivet.run(job, inputs={"x": frame, "y": classes})["knn"].labels, expected)
    assert_array_equal(trivet.neighbors(frame, make({"y": y, "x": x}), k=1, exclude="noise").indices[:, 0], range(400))
    assert used(trivet.silhouette(frame, frame["noise"])) == ["x", "y"]
    with pytest.raises(ValueError, match='labels equals the column "noise" in every row'):
        trivet.silhouette(frame, noise)
    with pytest.raises(ValueError, match='named after the column "noise", but differs'):
        trivet.run(job, inputs={"x": frame, "y": make({"noise": noise + 1})["noise"]})


def test_coordinates_go_by_name(make):
    paris, berlin = make({"longitude": [2.3522], "latitude": [48.8566]}), make({"Lat": [52.52], "lon": [13.405]})
    assert_allclose(trivet.neighbors(paris, berlin, k=1, metric="haversine").distances, [[877.5]], atol=0.1)


def test_a_pandas_index_is_no_feature_in_pyarrow_either(pa, probe):
    frame = pd.DataFrame({"year": [1999, 2004, 2001], "x": [0.5, 1.5, 2.5]}).set_index("year")
    assert used(probe(pa.Table.from_pandas(frame))) == used(probe(frame)) == ["x"]


def test_a_column_of_vectors_gives_its_numbers(make, probe):
    vectors = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]
    frame = make({"emb": vectors, "text": ["a", "b", "c"], "x": [7, 8, 9], "tags": [["a"], [], ["b", "c"]]})
    assert probe(frame).columns["points"] == ["emb[0]", "emb[1]", "x"]
    assert_array_equal(probe(frame, columns="emb").points, vectors)
    assert_array_equal(probe(frame["emb"], queries=np.array(vectors)).points, vectors)
    assert used(probe(frame, exclude="emb")) == ["x"]
    assert_array_equal(
        probe(make({"v": [[1, 2], None, [5, 6]]}), missing="drop").points, [[1, 2], [np.nan] * 2, [5, 6]]
    )
    assert_array_equal(probe(make({"v": [[[1], [2]], [[3], [4]]]})).points, [[1, 2], [3, 4]])
    uneven = make({"emb": [[1, 2], [3], [5, 6]], "x": [7, 8, 9]})
    with pytest.raises(ValueError, match='"emb" holds vectors of 2 numbers, but one of 1 in row 1'):
        probe(uneven)
    assert used(probe(uneven, exclude="emb")) == ["x"]


def test_a_report_and_saved_rows_show_a_frames_own_cells(make, tmp_path):
    frame = make(
        {
            "id": ["a", "b"],
            "ok": [True, None],
            "day": [datetime.date(1960, 2, 29)] * 2,
            "x": [1, 2],
            "v": [[73519.0], [73519.0]],
        }
    )
    save = {"centers": tmp_path / "centers.csv"}
    trivet.kmedoids(frame, k=2, exclude=["v", "ok"], save=save, report=tmp_path / "r.html")
    assert save["centers"].read_text().splitlines() == [
        "id,ok,day,x,v[0],cluster,size",
        "a,True,1960-02-29,1,73519,0,1",
        "b,NA,1960-02-29,2,73519,1,1",
    ]
    assert 'v[0]","' not in (tmp_path / "r.html").read_text() and '"73519"' not in (tmp_path / "r.html").read_text()


def test_truths_come_back_as_truths(make):
    frame = make({"x": [0, 1, 10, 11], "ok": [True, True, False, False], "some": [True, None, False, None]})
    votes = trivet.knn(frame, frame["ok"], k=1, columns="x")
    assert votes.labels.dtype == bool and votes.labels.tolist() == [True, True, False, False]
    assert votes.columns["probabilities"] == ["p_False", "p_True"]
    assert trivet.knn(frame, frame["some"], k=1, columns="x").labels.tolist() == [True, True, False, False]
    assert trivet.score(votes.labels, [1, 1, 0, 1]).accuracy == 0.75
    assert trivet.score(votes.labels, ["False", "False", "True", "Unknown"]).accuracy == 0
    gapped = trivet.knn([0, 1, np.nan, 11], frame["ok"], k=1, missing="drop").labels
    assert [repr(label) for label in gapped] == ["True", "True", "None", "True"]


def arrow_columns(pa):
    """Arrays of five cells, and the values that they give as labels."""
    integers = [getattr(pa, f"{sign}int{bits}")() for sign in ("", "u") for bits in (8, 16, 32, 64)]
    for kind in integers:
        limits = np.iinfo(kind.to_pandas_dtype())
        cells = [1, max(limits.min, -(2**52)), min(limits.max, 2**52), 0, 7]
        yield pa.array(cells, kind), cells
        yield pa.array([*cells[:3], None, 7], kind), [*cells[:3], None, 7]
        yield (
            pa.DictionaryArray.from_arrays(pa.array([0, 1, None, 2, 1], kind), ["z", "b", None, "u"]),
            ["z", "b", None, None, "b"],
        )
    for kind in np.float16, np.float32, np.float64:
        yield (
            pa.array(np.array([0, -1.5, 2048, 0, 2**-20], kind), mask=np.arange(5) == 3),
            [0, -1.5, 2048, None, 2**-20],
        )
    words = ["x", "é", None, "twelve bytes", "more than twelve bytes"]
    for kind in pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view():
        yield pa.array(words, kind), words
    for kind in pa.decimal32(9, 3), pa.decimal64(18, 3), pa.decimal128(38, 25), pa.decimal256(70, 40):
        yield (
            pa.array([Decimal(0), Decimal("-0.001"), None, Decimal("12345.678"), Decimal(3)], kind),
            [0, -0.001, None, 12345.678, 3],
        )
    long = [0, 2**64 - 1, 2**64 - 2, None, 5]
    for kind in pa.uint64(), pa.decimal128(30):
        yield pa.array(long, kind), ["0", str(long[1]), str(long[2]), None, "5"]
    yield pa.array([False, True, None, False, True]), [False, True, None, False, True]
    yield pa.array([b"\x00\xff"] * 5, pa.binary(2)), ["0x00ff"] * 5
    yield pa.nulls(5), [None] * 5
    for kind, count, text in [
        (pa.date32(), -1, "1969-12-31"),
        (pa.date64(), 86_400_000, "1970-01-02"),
        (pa.timestamp("s"), -1, "1969-12-31 23:59:59"),
        (pa.timestamp("ns", "UTC"), 5, "1970-01-01 00:00:00.000000005+00:00"),
        (pa.time32("ms"), 3_600_001, "01:00:00.001"),
        (pa.duration("us"), -(10**6), "-00:00:01"),
    ]:
        yield pa.array([count, count, None, count, count], kind), [text, text, None, text, text]


def test_every_arrow_type_keeps_its_values_in_slices_and_chunks(pa, probe):
    for array, expected in arrow_columns(pa):
        pieces = pa.chunked_array([array[1:3], array[:0], array[3:]])
        for given in array[1:], pieces, pa.table({"c": pieces}), pa.record_batch({"c": array})[1:]:
            labels = probe(np.arange(4.0), labels=given).labels.tolist()
            assert [None if label != label else label for label in labels] == expected[1:], array.type
    numbered = pa.array([5, 7, 7, 5]).dictionary_encode()
    assert probe(np.arange(4.0), labels=numbered).labels.tolist() == [5, 7, 7, 5]
    assert used(probe(pa.table({"zone": numbered, "x": [1, 2, 3, 4]}))) == ["x"]


def test_every_arrow_list_and_struct_gives_columns(pa, probe):
    rows = [[0, 0], [1, 2], None, [5, 6], [7, None]]
    for item in pa.float32(), pa.int8():
        for kind in (
            pa.list_(item),
            pa.large_list(item),
            pa.list_(item, 2),
            pa.list_view(item),
            pa.large_list_view(item),
        ):
            cells = probe(pa.table({"v": pa.array(rows, kind)[1:]}), act="table", missing="keep").points
            assert_array_equal([cells["v[0]"], cells["v[1]"]], [[1, np.nan, 5, 7], [2, np.nan, 6, np.nan]])
    fields = pa.StructArray.from_arrays([pa.array([1.0, 2, 3])], ["x"], mask=pa.array([False, True, False]))
    assert_array_equal(probe(pa.table({"s": fields[1:]}), act="table", missing="keep").points["s.x"], [np.nan, 3])
    with pytest.raises(ValueError, match='"r" is a union, is run-end encoded'):
        probe(pa.table({"r": pa.RunEndEncodedArray.from_arrays([2], [1.5]), "x": [1, 2]}))


def test_the_types_of_polars(pl, probe):
    frame = pl.DataFrame(
        {
            "": ["a", "b"],
            "wide": pl.Series([-(2**100), 3], dtype=pl.Int128),
            "zone": pl.Series(["2", "1"], dtype=pl.Categorical),
            "size": pl.Series(["S", "L"], dtype=pl.Enum(["S", "M", "L"])),
            "v": pl.Series([[1, 2], [3, 4]], dtype=pl.Array(pl.Float32, 2)),
        }
    )
    assert_array_equal(probe(frame).points, [[-(2.0**100), 1, 2], [3, 3, 4]])
    assert probe(frame, labels=frame["size"]).labels.tolist() == ["S", "L"]
    with pytest.raises(ValueError, match='row 1: "x" is a column of numbers, but holds "NA"'):
        probe(pl.read_csv(b"x,y\n1.5,1\nNA,2\nNA,3\n"))
    with pytest.raises(ValueError, match="a LazyFrame has named columns, but gives no Arrow stream"):
        probe(frame.lazy())


def test_arrow_numbers_in_one_piece_are_not_copied(pa, probe):
    """A frame that was taken from the caller's array shows a later change to it."""
    from trivet._step import prepared_on

    cells = np.ones((3, 2), np.float32)
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(cells.reshape(-1)), 2)
    for given in pa.table({"name": ["a", "b", "c"], "v": vectors}), pa.array(cells.reshape(-1)):
        cells[0, 0] = 1
        borrowing, copying = prepared_on("probe", points=given), probe.prepare(given)
        borrowing.build()
        cells[0, 0] = 9
        assert (borrowing().points[0, 0], copying().points[0, 0], borrowing().points.dtype) == (9, 1, np.float32)


def test_a_stream_is_read_once_released_and_may_fail(pa, probe):
    def stream(fail):
        def batches():
            yield pa.record_batch({"x": [1, 2], "name": ["a", None]})
            if fail:
                raise OSError("the disk is gone")

        return pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64(), "name": pa.string()}), batches())

    before = pa.total_allocated_bytes()
    probe(stream(False))
    assert pa.total_allocated_bytes() <= before
    prepared = probe.prepare(stream(False), act="table", missing="keep")
    assert pickle.loads(pickle.dumps(prepared))().points["name"].tolist() == ["a", None]
    with pytest.raises(ValueError, match=r"points: its Arrow stream failed: .*the disk is gone"):
        probe(stream(True))


def test_named_columns_are_never_flattened(probe):
    class Sheet:
        columns = ("id", "x")

        def __array__(self, dtype=None, copy=None):
            return np.eye(2)

    with pytest.raises(ValueError, match="a Sheet has named columns"):
        probe(Sheet())
    row = namedtuple("Row", "id x")
    assert used(probe([row(7, 0.5), row(3, 1.5)])) == ["x"]
    assert used(probe([pd.Series({"id": 7, "x": 0.5})])) == ["x"]


def test_pandas_needs_no_pyarrow(python):
    script = """
        import sys
        sys.modules["pyarrow"] = None
        import pandas as pd, trivet
        frame = pd.DataFrame({"id": ["p", "q", "r"], "v": [[0, 0], [0, 1], [9, 9]], "kind": ["a", None, "b"]})
        votes = trivet.knn(frame, frame["kind"], k=1)
        print(*votes.labels, *votes.record["inputs"]["points"]["used"])
    """
    assert python(script) == "a a b v[0] v[1]"


def test_distances_keep_every_column_whatever_it_is_called(make, probe, tmp_path):
    square = {"Valladolid": [0, 3, 7], "Bilbao": [3, 0, 5], "Leonid": [7, 5, 0]}
    pd.DataFrame(square).to_csv(tmp_path / "d.csv", index=False)
    lower = {"town": list(square), "Valladolid": [None, 3, 7], "Bilbao": [None, None, 5], "Leonid": [None] * 3}
    for given in make(square), make(square | {"town": list(square)}), tmp_path / "d.csv":
        assert trivet.kmedoids(distances=given, k=2).loss == 3
    assert probe(distances=make(lower)).distances.tolist() == [3, 7, 5]


def test_a_few_labels_that_equal_a_feature_are_in_doubt():
    frame = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    with pytest.raises(ValueError, match='labels equals the column "a"'):
        trivet.knn(frame, [0, 0, 1, 1], k=1)
    assert used(trivet.knn(frame, [0, 0, 1, 1], k=1, columns=["a", "b"])) == ["a", "b"]


@pytest.mark.parametrize("kind", [str, np.float32])
def test_a_class_of_another_type_is_no_feature(make, kind):
    x, y = np.random.default_rng(0).normal(size=30), np.arange(30) % 3 / 10
    result = trivet.knn(make({"x": x, "y": y}), y.astype(kind), k=1)
    assert "left out y" in str(result)
    assert_array_equal(result.labels, trivet.knn(x[:, None], y.astype(kind), k=1).labels)
