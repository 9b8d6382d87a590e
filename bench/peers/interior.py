"""Eigensolvers for the inside of the spectrum, each on a symmetric indefinite factor."""

import numpy as np
import scipy.sparse
from scipy.sparse import linalg

from bench.peers.eigen import TOLERANCE, pairs
from bench.peers.peer import Options, Peer, Values


def pardiso(data: Values, options: Options) -> Values:
    """ARPACK's shift-invert mode, on MKL's PARDISO."""
    from pypardiso import PyPardisoSolver

    a, shift = data["matrix"], float(options["near"])
    upper = scipy.sparse.csr_matrix(scipy.sparse.triu(a - shift * scipy.sparse.eye_array(a.shape[0])))
    solver = PyPardisoSolver(mtype=-2)
    solver.factorize(upper)
    solver.set_phase(33)  # only solves; the public `solve` compares the whole matrix with its copy at each call
    inverse = linalg.LinearOperator(a.shape, matvec=lambda b: solver._call_pardiso(upper, b), dtype=float)
    return pairs(linalg.eigsh(a, int(options["k"]), sigma=shift, OPinv=inverse, tol=TOLERANCE / 100))


def slepc(data: Values, options: Options) -> Values:
    """Krylov-Schur with spectrum slicing, on MUMPS."""
    from petsc4py import PETSc
    from slepc4py import SLEPc

    a = data["matrix"]
    matrix = PETSc.Mat().createAIJ(a.shape, csr=(a.indptr.astype(np.int32), a.indices.astype(np.int32), a.data))
    matrix.setOption(PETSc.Mat.Option.SYMMETRIC, True)
    PETSc.Options().insertString(
        f"-eps_hermitian -eps_interval {options['interval']} -eps_tol {TOLERANCE / 100} -st_type sinvert"
        " -st_ksp_type preonly -st_pc_type cholesky -st_pc_factor_mat_solver_type mumps"
        " -st_mat_mumps_icntl_13 1 -st_mat_mumps_icntl_14 80"  # an exact inertia, and room for delayed pivots
    )
    solver = SLEPc.EPS().create()
    solver.setOperators(matrix)
    solver.setFromOptions()
    solver.solve()
    values = np.sort([solver.getEigenvalue(i).real for i in range(solver.getConverged())])
    solver.destroy()
    return {"values": values}


PEERS: dict[str, Peer] = {"pardiso": pardiso, "slepc": slepc}
