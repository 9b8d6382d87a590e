"""The package as a guest in someone else's process: threads, signals, forks and imports."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import trivet
from numpy.testing import assert_array_equal
from sklearn.cluster import KMeans

ROWS = np.random.default_rng(3).normal(size=(3000, 8))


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
