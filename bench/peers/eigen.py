"""Eigensolvers, each to about Trivet's default tolerance."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse import linalg

from bench.peers.peer import Options, Peer, Values

TOLERANCE = 1e-6
# As a share of the mean diagonal: it lets a semidefinite matrix be factored, and ends a zero mode's iteration.
NEARLY_ZERO = 1e-11


def pairs(found: tuple[np.ndarray, np.ndarray]) -> Values:
    return {"values": np.sort(found[0]), "vectors": found[1]}


def shift_invert(factor: Callable[[Any], Any], data: Values, options: Options) -> Values:
    a, mass = data["matrix"], data.get("mass")
    shift = NEARLY_ZERO * a.diagonal().mean()
    shifted = a + shift * (scipy.sparse.eye_array(a.shape[0], format="csr") if mass is None else mass)
    inverse = linalg.LinearOperator(a.shape, matvec=factor(shifted.T).solve, dtype=float)
    return pairs(linalg.eigsh(a, int(options["k"]), mass, sigma=-shift, OPinv=inverse, tol=TOLERANCE / 100))


def cholmod(data: Values, options: Options) -> Values:
    from sksparse.cholmod import cho_factor

    return shift_invert(cho_factor, data, options)


def superlu(data: Values, options: Options) -> Values:
    factor = partial(linalg.splu, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return shift_invert(factor, data, options)


def lapack(data: Values, options: Options) -> Values:
    """Past a tenth of the pairs, finding them all is quicker."""
    dense, k = data["matrix"].toarray(), int(options["k"])
    how = {"driver": "evd"} if 10 * k > len(dense) else {"subset_by_index": (0, k - 1)}
    values, vectors = scipy.linalg.eigh(dense, overwrite_a=True, check_finite=False, **how)
    return pairs((values[:k], vectors[:, :k]))


def arpack(data: Values, options: Options) -> Values:
    return pairs(linalg.eigsh(data["matrix"], int(options["k"]), which="SA", tol=TOLERANCE))


def multigrid(a: Any) -> Any:
    import pyamg

    return pyamg.smoothed_aggregation_solver(scipy.sparse.csr_matrix(a), max_coarse=500).aspreconditioner()


def primme(preconditioner: Callable[[Any], Any], method: str, data: Values, options: Options) -> Values:
    import primme

    a = data["matrix"]
    floor = NEARLY_ZERO * a.diagonal().mean()
    return pairs(
        primme.eigsh(
            a,
            int(options["k"]),
            which="SA",
            OPinv=preconditioner(a),
            method=method,
            convtest=lambda value, _, residual: residual <= max(TOLERANCE * abs(value), floor),
        )
    )


def lobpcg(data: Values, options: Options) -> Values:
    """Its tolerance is absolute, so a few steps first estimate the least value."""
    warnings.simplefilter("ignore")  # that those steps do not converge
    a = data["matrix"]
    solve = partial(linalg.lobpcg, a, M=multigrid(a), largest=False)
    values, vectors = solve(np.random.default_rng(0).random((a.shape[0], int(options["k"]))), maxiter=3)
    return pairs(solve(vectors, tol=TOLERANCE * values.min(), maxiter=10_000))


PEERS: dict[str, dict[str, Peer]] = {
    "eigen": {
        **{peer.__name__: peer for peer in (cholmod, superlu, lapack, arpack)},
        "primme": partial(primme, lambda _: None, "PRIMME_DYNAMIC"),
        "primme-jacobi": partial(primme, lambda a: scipy.sparse.diags_array(1 / a.diagonal()), "PRIMME_DYNAMIC"),
        "primme-amg": partial(primme, multigrid, "PRIMME_GD_Olsen_plusK"),
        "lobpcg-amg": lobpcg,
    }
}
