"""The ends of the spectrum of matrices that would fill in too much to be factored."""

from bench.rows.row import Row

ROWS = [
    Row(work, peers, settings=("openmp",), seed=0, target=3)
    for work, peers in (
        ("eigen spins:1048576 k=1", "primme arpack"),
        ("eigen spins:1048576 k=6", "arpack primme"),
        ("eigen ising:262144 k=4", "arpack primme"),
    )
]
