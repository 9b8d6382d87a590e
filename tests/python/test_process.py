"""The package as a guest in someone else's process: threads, signals, forks and imports."""

import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import trivet
from numpy.testing import assert_array_equal
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

ROWS = np.random.default_rng(3).normal(size=(3000, 8))
CORES = len(os.sched_getaffinity(0))
several_cores = pytest.mark.skipif(trivet._core.usable_cores() != CORES or CORES < 2, reason="needs two whole cores")


def nearest(backend):
    return trivet.neighbors(ROWS, backend=backend, threads=2).indices


def test_threads_share_functions_and_an_index_beside_scikit_learn():
    search = trivet.NearestNeighbors(n_jobs=2).fit(ROWS)

    def work(turn):
        KMeans(3, n_init=1, max_iter=2).fit(ROWS)
        return nearest(["openmp", "tbb"][turn % 2]), search.kneighbors(return_distance=False)

    with ThreadPoolExecutor(2) as pool:
        assert_array_equal(list(pool.map(work, range(6))), np.broadcast_to(nearest("serial"), (6, 2, 3000, 5)))


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("backend", ["auto", "openmp"])
def test_a_forked_child_computes_on_threads(backend):
    search = trivet.NearestNeighbors(backend=backend, n_jobs=2).fit(ROWS)
    expected = nearest(backend)

    def child():
        assert_array_equal(nearest(backend), expected)
        assert_array_equal(search.kneighbors(return_distance=False), expected)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


def test_ctrl_c_stops_a_step_that_has_released_the_gil(python):
    output = python("""
        import _thread, signal, sys, threading, time, trivet
        signal.signal(signal.SIGINT, signal.default_int_handler)
        trivet.add_plugin_folder(sys.argv[1])
        trivet.probe([1])
        threading.Timer(0.2, _thread.interrupt_main).start()
        try:
            trivet.probe([1], act="wait")
        except KeyboardInterrupt as interrupt:
            print("interrupted", interrupt.__context__, trivet.probe([1], terms=7).sum)
    """)
    assert output.endswith("interrupted None 7")


def test_the_interpreter_ends_while_a_daemon_thread_computes(python):
    output = python("""
        import sys, threading, time, trivet
        trivet.add_plugin_folder(sys.argv[1])
        trivet.probe([1])
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)
        slow = Slow()
        threading.Thread(target=trivet.probe, args=[[1]], kwargs={"act": "wait"}, daemon=True).start()
        time.sleep(0.1)
        print("ended")
    """)
    assert "ended" in output


def test_only_numpy_is_needed_and_the_environment_stays_as_it_was(python):
    output = python("""
        import ctypes, os, sys
        for name in "GOMP_SPINCOUNT", "OMP_WAIT_POLICY":
            os.environ.pop(name, None)
        import trivet
        print("numpy" in sys.modules)
        sys.modules.update(scipy=None, pandas=None, sklearn=None)
        graph = trivet.laplacian([[0], [1], [2]], k=2, normalized=False).matrix
        print(type(graph).__name__, round(trivet.eigen(graph, k=2).values[1], 6))
        print(ctypes.CDLL(None).getenv(b"GOMP_SPINCOUNT"))
        try:
            trivet.KMedoids
        except ImportError as error:
            print(str(error).rpartition(": ")[2])
    """)
    assert output.splitlines() == ["False", "Sparse 3.0", "0", "pip install scikit-learn"]


def test_many_threads_with_few_queries_keep_to_the_limit_of_memory(python):
    """If each thread kept its own neighbours for all the queries, those alone would take 256 MB."""
    output = python("""
        import pathlib, numpy, trivet
        def peak_bytes():
            return 1024 * int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
        rows = numpy.random.default_rng(4).standard_normal((17_000, 100), numpy.float32)
        before = peak_bytes()
        trivet.neighbors(rows[1000:], rows[:1000], k=1000, backend="openmp", threads=16, memory=200_000_000)
        print(peak_bytes() - before)
    """)
    assert int(output) < 200_000_000


@several_cores
@pytest.mark.parametrize(("binding", "earlier"), [("OMP_PROC_BIND='true'", "sys"), ("OMP_PLACES='threads'", "sklearn")])
@pytest.mark.parametrize("backend", ["openmp", "tbb"])
def test_binding_openmp_costs_no_core_and_leaves_the_caller_as_it_was(python, binding, earlier, backend):
    """scikit-learn's own copy of libgomp has pinned the caller already."""
    output = python(f"""
        import os
        os.environ.pop("OMP_NUM_THREADS", None)
        os.environ.update({binding})
        import {earlier}
        before = os.sched_getaffinity(0)
        import numpy, trivet
        threads = set(os.listdir("/proc/self/task"))
        found = trivet.neighbors(numpy.random.default_rng(0).normal(size=(3000, 8)), backend="{backend}")
        cores = [len(os.sched_getaffinity(int(new))) for new in set(os.listdir("/proc/self/task")) - threads]
        print(found.record["device"].rpartition(", ")[2], len(cores), max(cores), os.sched_getaffinity(0) == before)
    """)
    # The package's own thread, whose affinity those that read files inherit, and the backend's workers.
    assert output == f"{CORES} threads {CORES} {CORES} True"


@several_cores
def test_threadpoolctl_limits_even_the_first_call(python):
    output = python("""
        import os
        os.environ.pop("OMP_NUM_THREADS", None)
        import trivet
        from threadpoolctl import threadpool_limits
        def threads(**options):
            return trivet.neighbors([[0], [1]], k=1, backend="tbb", **options).record["device"].rpartition(", ")[2]
        with threadpool_limits(1):
            print(threads(), threads(threads=3))
        with threadpool_limits(1, user_api="blas"):
            print(threads())
    """)
    assert output.splitlines() == ["1 thread 3 threads", f"{CORES} threads"]


@several_cores
def test_threadpoolctl_limits_an_index_that_was_built_before():
    search = trivet.neighbors.prepare(ROWS, backend="openmp")
    unlimited = search(ROWS[:9])
    with threadpool_limits(1):
        limited = search(ROWS[:9])
    assert limited.record["device"].endswith(", 1 thread")
    assert search(ROWS[:9]).record["device"] == unlimited.record["device"]
    assert_array_equal(limited.indices, unlimited.indices)


@pytest.mark.parametrize("backend", ["openmp", "tbb"])
def test_threads_that_cannot_start_leave_fewer_or_an_error(python, backend):
    """The room grows from none for the package's own thread, through none for a worker, to that for a few."""
    output = python(f"""
        import os, pathlib, resource, sys, trivet
        trivet.add_plugin_folder(sys.argv[1])
        probe = trivet.probe
        trivet.backends()
        for megabytes in 1, 6, 10, 12, 20, 200:
            if os.fork() == 0:
                used = 1024 * int(pathlib.Path("/proc/self/status").read_text().split("VmSize:")[1].split()[0])
                resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), resource.RLIM_INFINITY))
                try:
                    print(probe([1, 2, 3], backend="{backend}", threads=200).parity.tolist(), flush=True)
                except trivet.Error:
                    print("error", flush=True)
                os._exit(0)
            assert os.wait()[1] == 0
    """).splitlines()
    assert set(output) <= {"error", "[0, 1, 0]"}
    assert output[-1] == "[0, 1, 0]"


@pytest.mark.skipif(shutil.which("cmake") is None, reason="needs CMake")
def test_another_python_than_at_first_gets_its_own_headers(tmp_path):
    module = Path(__file__).parents[2] / "core/python/ChoosePython.cmake"
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(trial NONE)
        include("{module}")
        file(WRITE found "${{Python_FOUND}} ${{Python_INCLUDE_DIRS}}")
    """)

    def configure(python):
        subprocess.run(["cmake", "-B", "build", f"-DPython_EXECUTABLE={python}"], cwd=tmp_path, check=True)
        return (tmp_path / "found").read_text()

    expected = f"TRUE {sysconfig.get_path('include')}"
    assert configure(sys.executable) == expected
    # The cache now remembers the headers of some other version.
    (tmp_path / "patchlevel.h").write_text('#define PY_VERSION "3.99.0"\n')
    for header in "Python.h", "pyconfig.h":
        (tmp_path / header).touch()
    cache = tmp_path / "build/CMakeCache.txt"
    cache.write_text(re.sub("(_Python_INCLUDE_DIR:INTERNAL=).*", rf"\g<1>{tmp_path}", cache.read_text()))
    (tmp_path / "python").symlink_to(os.path.realpath(sys.executable))
    assert configure(tmp_path / "python") == expected
