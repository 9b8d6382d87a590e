"""The ways in which Trivet is run. A setting is a backend, or "ranks" (serial, one on each core), or "python"."""

import os
from pathlib import Path

from bench.peers.peer import THREADS

# oneDAL, SimSIMD and Polars have no such switch, and the other peers use no AVX-512 but that of BLAS.
WITHOUT_AVX512 = {
    "TRIVET_SIMD": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "FAISS_SIMD_LEVEL": "AVX2",
    "ARROW_USER_SIMD_LEVEL": "AVX2",
}


def prepare_environment(avx2: bool) -> None:
    """For every process that is started from here on."""
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    os.environ.pop("OPENBLAS_CORETYPE", None)
    # Faiss's own OpenBLAS does not know the newest processors, and falls back to kernels six times slower.
    if "avx512f" in Path("/proc/cpuinfo").read_text():
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
    if avx2:
        os.environ.update(WITHOUT_AVX512)


def launch(trivet: Path, setting: str, words: list[str]) -> list[str]:
    if setting == "ranks":
        launcher = ["mpirun", "--allow-run-as-root", "-n", str(THREADS)]
        return [*launcher, str(trivet), *words, "--mpi", "--backend", "serial"]
    return [str(trivet), *words, "--backend", setting]
