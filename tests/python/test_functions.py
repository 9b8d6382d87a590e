"""The algorithms' functions, prepared steps, and pipeline files."""

import gc
import inspect
import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import trivet
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist


def test_a_third_partys_function_follows_its_declaration(probe):
    arguments = inspect.signature(probe).parameters
    assert list(arguments)[:5] == ["points", "queries", "weights", "labels", "numbers"]
    assert (arguments["act"].default, arguments["loud"].annotation) == ("echo", bool)
    assert "terms : a whole number from 1 to 100, or a list; default 1\n    A parameter." in probe.__doc__
    assert trivet.algorithms()["probe"] is probe and "single_linkage" in dir(trivet)
    assert not hasattr(trivet, "absent")


def test_parameters_and_figures_keep_their_types(probe):
    result = probe([1, 2], terms=np.arange(1, 5), drift_size=np.float32(0.5), loud=np.True_)
    assert result.figures == {"sum": 10, "act": "echo", "drift_size": 0.5, "loud": True}
    assert result.loud is True and "A note from C." in repr(result)
    assert probe([1, 2], terms=range(1, 4)).sum == 6


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"terms": 1.5}, ValueError, "^terms must be a whole number from 1 to 100; found 1.5"),
        ({"terms": True}, ValueError, "found true"),
        ({"terms": {}}, ValueError, "terms takes numbers, truths or texts"),
        ({"act": "ecko"}, ValueError, 'Did you mean "echo"'),
        ({"term": 1}, TypeError, r"probe\(\): .*'term'"),
        ({"points": None}, ValueError, "probe needs points or distances"),
        ({"backend": "openpm"}, ValueError, 'Did you mean "openmp"'),
        ({"threads": 0}, ValueError, "threads must be"),
        ({"device": -1}, ValueError, "device must be"),
        ({"outputs": "centres"}, ValueError, "no output 'centres'"),
        ({"save": {"points": 3}}, ValueError, "save takes the name of a file"),
        ({"report": True}, ValueError, "report takes the name of a file"),
        ({"act": "refuse"}, trivet.BadInput, 'points, row 1: "column_1": as asked'),
        ({"act": "fail"}, RuntimeError, "probe: as asked"),
        ({"bytes": 2000, "memory": 1000}, trivet.Failure, "the limit set for the run is"),
    ],
)
def test_errors_are_exceptions(probe, arguments, error, message):
    with pytest.raises(error, match=message):
        probe(**{"points": np.eye(3)} | arguments)


def test_a_parameter_by_position_is_told_to_go_by_name(points):
    with pytest.raises(TypeError, match="Give parameters by name"):
        trivet.kmedoids(points, 3)


def test_a_generator_serves_every_call_of_a_prepared_step(probe):
    prepared = probe.prepare(np.eye(3), terms=(term for term in (1, 2)))
    assert prepared().sum == prepared().sum == 3


def test_every_backend_gives_the_plain_answer(points):
    distances = cdist(points[:10], points)
    for backend in trivet.backends():
        result = trivet.neighbors(points, points[:10], k=4, backend=backend, threads=2)
        assert result.record["backend"] == backend
        assert_array_equal(result.indices, distances.argsort()[:, :4])
        assert_allclose(result.distances, np.sort(distances)[:, :4], rtol=1e-14)


def test_auto_wakes_open_threads_only_for_work_that_repays_it(probe):
    chosen = [probe([1], seconds=seconds, threads=2).record["backend"] for seconds in (1, 1e-3, 1e-4)]
    assert chosen == ["openmp", "openmp", "serial"]


def test_only_the_outputs_asked_for_are_made(points):
    result = trivet.knn(points, np.arange(90) % 3, outputs=["labels"])
    with pytest.raises(AttributeError, match=r"knn made no 'probabilities', but only: labels$"):
        _ = result.probabilities


def test_a_dropped_row_keeps_its_place(probe):
    result = probe([[1], [np.nan], [3], [4]], labels=["a", "b", "c", "d"], missing="drop")
    assert_array_equal(result.points[:, 0], [1, np.nan, 3, 4])
    assert result.next.tolist() == [2, -1, 3, -1]
    assert result.labels.tolist() == ["a", None, "c", "d"]
    assert_array_equal(trivet.distances([1, np.nan, 3], missing="drop").distances[0], [0, np.nan, 2])


def test_results_outlive_their_inputs_and_pickle(points):
    result = pickle.loads(pickle.dumps(trivet.kmedoids(points.copy(), k=[2, 3, 4])))
    labels = trivet.kmedoids(points.copy(), k=3).labels
    gc.collect()
    assert result.k == 3 and pd.DataFrame(result.sweep)["k"].tolist() == [2, 3, 4]
    assert trivet.score(result.labels, 2 - labels).accuracy == 1
    assert pickle.loads(pickle.dumps(trivet.kmedoids)) is trivet.kmedoids


def test_a_prepared_step_keeps_its_state_and_its_own_copy(probe):
    frame = pd.DataFrame({"a": [1.0, 2, 3], "b": [4.0, 5, 6]})
    prepared = probe.prepare(frame)
    frame.iloc[0, 0] = 9
    for step in prepared, pickle.loads(pickle.dumps(prepared)):
        result = step(frame[["b", "a"]])
        assert (result.prepared, result.points[0, 0], result.queries[0, 0]) == (3, 1, 9)
    assert "queries" not in prepared().outputs
    with pytest.raises(TypeError, match="takes only queries"):
        prepared(terms=2)


def test_a_prepared_step_reads_its_file_once(tmp_path):
    file = tmp_path / "points.csv"
    file.write_text("x\n0\n10\n20\n")
    search = trivet.neighbors.prepare(file, k=1)
    file.unlink()
    assert search([[12]]).indices.tolist() == [[1]]
    assert search([[12]], k=2).indices.tolist() == [[1, 2]]


def test_a_step_saves_files_and_a_report(configs, tmp_path):
    file = configs / "data/penguins.csv"
    for name, given in {"file": file, "frame": pd.read_csv(file)}.items():
        save = {"centers": tmp_path / f"{name}.csv"}
        trivet.kmedoids(given, k=3, missing="drop", save=save, report=tmp_path / f"{name}.html")
        assert (tmp_path / f"{name}.html").read_text().lower().startswith("<!doctype html>")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "frame.csv"), pd.read_csv(tmp_path / "file.csv"))


def test_a_pipeline_gives_what_the_command_gives(configs, tmp_path):
    job = configs / "penguins.toml"
    command = [
        sys.executable,
        "-m",
        "trivet",
        "run",
        job,
        "--json",
        "--set",
        "groups.k=4",
        "--out",
        tmp_path / "command",
    ]
    record = json.loads(subprocess.check_output(command))
    run = trivet.run(job, set={"groups.k": 4}, out=tmp_path)
    assert [step.figures for step in run.values()] == [step["figures"] for step in record["steps"]]
    assert (tmp_path / "labelled.csv").read_text() == (tmp_path / "command/labelled.csv").read_text()
    assert "groups" in str(run) and len(run.record["written"]) == 2

    frame = pd.read_csv(configs / "data/penguins.csv")
    trivet.run(job, inputs={"penguins": frame}, set={"groups.k": 4}, out=tmp_path / "frame")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "frame/labelled.csv"), pd.read_csv(tmp_path / "labelled.csv"))
    with pytest.raises(ValueError, match='Did you mean "penguins"'):
        trivet.run(job, inputs={"pengiuns": frame})


def test_a_pipeline_takes_labels_as_a_function_does(points, tmp_path):
    job = tmp_path / "job.toml"
    job.write_text('[inputs.x]\n[inputs.y]\n[[steps]]\nalgorithm = "knn"\npoints = "x"\nlabels = "y"')
    classes = np.repeat([-1, 0, 1], 30)
    assert_array_equal(trivet.run(job, inputs={"x": points, "y": classes})["knn"].labels, classes)
    with pytest.raises(ValueError, match="y and x have the same index in different orders"):
        trivet.run(job, inputs={"x": pd.DataFrame(points), "y": pd.Series(classes)[::-1]})
    with pytest.raises(ValueError, match="set takes a dict"):
        trivet.run(job, set=["knn.k=3"])


@pytest.mark.parametrize("layout", [np.asfortranarray, lambda cells: cells.repeat(2, 0)[::2]])
@pytest.mark.parametrize(("file", "read"), [("x.npy", np.load), ("x.csv", pd.read_csv)])
def test_an_array_in_memory_is_written_as_it_is(tmp_path, layout, file, read):
    job = tmp_path / "job.toml"
    job.write_text(f'[inputs.x]\n[[steps]]\nalgorithm = "scale"\npoints = "x"\n[outputs]\n"{file}" = "x"')
    cells = np.arange(12.0).reshape(4, 3)
    trivet.run(job, inputs={"x": layout(cells)}, out=tmp_path)
    assert_array_equal(read(tmp_path / file), cells)


def test_the_examples_in_the_manual_run(configs, tmp_path, monkeypatch):
    (tmp_path / "configs").symlink_to(configs)
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (configs.parent / "docs/python.md").read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
