"""Sparse matrices in the files that SciPy writes and reads."""

import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import trivet
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def matrix():
    random = np.random.default_rng(5)
    cells = random.integers(1, 9, (12, 18)) * (random.random((12, 18)) < 0.3)
    stored = scipy.sparse.csr_matrix(cells, dtype=float)
    stored.data[::7] = 0
    return stored


def assert_same_entries(found, expected):
    expected = expected.tocsr()
    expected.sum_duplicates()
    assert found.shape == expected.shape
    for part in "indptr", "indices", "data":
        assert_array_equal(getattr(found, part), getattr(expected, part))


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
def test_every_npz_is_read_as_scipy_reads_it(probe, matrix, layout, tmp_path):
    file = tmp_path / "m.npz"
    for number, dtype in enumerate(["f8", "f4", "i1", "u2", "i8", "?", np.longdouble]):
        typed = matrix.astype(dtype)
        given = typed.tobsr((2, 3)) if layout == "bsr" else typed.asformat(layout)
        expected = given.astype(float)
        if number % 3 == 0:
            given.data = np.asfortranarray(given.data)
        scipy.sparse.save_npz(file, given, compressed=number % 2 == 0)
        assert_same_entries(probe(matrix=file).matrix, expected)


def test_npz_may_have_any_indices_and_repeat_a_place(probe, tmp_path):
    file = tmp_path / "m.npz"
    common = {"format": "coo", "shape": (2, 3), "data": np.array([1, 2, 4], ">f8")}
    for dtype in "u1", ">i2", "i8", "u8":
        rows, columns = np.array([[1, 0, 1], [2, 0, 2]], dtype)
        for places in {"row": rows, "col": columns}, {"coords": [rows, columns]}:
            np.savez(file, **common, **places)
            assert probe(matrix=file).matrix.toarray().tolist() == [[2, 0, 0], [0, 0, 5]]


def test_scipy_reads_a_written_npz(probe, matrix, tmp_path):
    probe(matrix=matrix, save={"matrix": tmp_path / "m.npz"})
    assert zipfile.ZipFile(tmp_path / "m.npz").testzip() is None
    found = scipy.sparse.load_npz(tmp_path / "m.npz")
    assert_same_entries(found, matrix)
    assert found.indices.dtype == np.int32


def test_a_complex_or_swollen_npz_is_refused(probe, matrix, tmp_path):
    file = tmp_path / "m.npz"
    scipy.sparse.save_npz(file, matrix * 1j)
    with pytest.raises(trivet.BadInput, match="complex"):
        probe(matrix=file)
    np.savez_compressed(file, format="csr", shape=(1, 1), indptr=[0, 1], indices=[0], data=np.zeros(10**6))
    with pytest.raises(trivet.BadInput, match="unpacks to 8 MB"):
        probe(matrix=file)
    np.savez(file, data=np.eye(2))
    with pytest.raises(trivet.BadInput, match=r"no sparse matrix.*numpy\.save"):
        probe(matrix=file)


def test_harwell_boeing_is_read_as_scipy_writes_it(probe, matrix, tmp_path):
    square = (matrix[:, :12] * -1.2345e-5).tocsc()
    scipy.io.hb_write(tmp_path / "m.rua", square)
    assert_same_entries(probe(matrix=tmp_path / "m.rua").matrix, square)


def test_triplets_may_be_a_frame_and_name_their_freedoms(tmp_path):
    stiffness = pd.DataFrame({"value": [2, -1, 2, 5], "row": [0, 1, 1, 2], "col": [0, 0, 1, 2]})
    assert_allclose(trivet.eigen(stiffness, k=3).values, [1, 3, 5])
    (tmp_path / "k.mtx").write_text("4,1, 4,1, 2\n9,3, 4,1, -1\n9,3, 9,3, 2\n")
    result = trivet.eigen(tmp_path / "k.mtx", k=2)
    assert_allclose(result.values, [1, 3])
    assert result.node_ids.tolist() == [[4, 1], [9, 3]]
