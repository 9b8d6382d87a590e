"""Eigenpairs inside the spectrum, against shift-invert and spectrum slicing on indefinite factors."""

from bench.rows.row import Row

ROWS = [
    Row("eigen anderson:64000 k=20 near=0", "pardiso", settings=("openmp",), seed=0, target=2),
    Row("eigen anderson:64000 interval=-0.01,0.01", "slepc", settings=("openmp",), seed=0, target=2),
    Row("eigen shaft:60000 interval=0.0186,0.04877", "slepc", settings=("openmp",), seed=0, target=4),
    # Others than those that the solver was tuned on.
    Row("eigen anderson:27000 k=5 near=3", "pardiso", settings=("openmp",)),
    Row("eigen poisson:15625 interval=1,1.15", "slepc", settings=("openmp",)),
]
