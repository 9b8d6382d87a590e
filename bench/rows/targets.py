"""Large inputs that Trivet was tuned on, each with its own ratio to reach."""

from bench.rows.row import Row

TARGETS = [
    # In float32 the peer makes other swaps here, so only float64 confirms the answer.
    ("kmedoids colours32 k=10", "fastpam1 fastpam1/f32", 20),
    ("kmedoids wide423 k=10", "fastpam1/f32", 8),
    ("kmedoids colours32 k=10 method=fasterpam", "fasterpam/f32", 10),
    ("kmedoids wide423 k=10 method=fasterpam", "fasterpam/f32 fasterpam-serial/f32", 4),
    ("silhouette colours32 labels=+labels", "sklearn/f32 kmedoids/f32", 10),
    ("neighbors fashion784:train queries=fashion784:test k=10", "faiss/f32", 3),
    ("neighbors patches25:1000000 queries=20000 k=10", "onedal/f32", 10),
    ("neighbors noise25:200000 queries=20000 k=10", "onedal/f32 faiss/f32", 4),
    ("neighbors plane2 queries=1000000 k=10", "pykdtree/f32 nanoflann/f32 ckdtree", 2),
    ("single-linkage patches25:200000", "quitefastmst/f32", 50),
    ("single-linkage noise25:50000", "quitefastmst/f32", 20),
    ("single-linkage plane2", "quitefastmst/f32", 2),
    ("single-linkage patches25", "", None),
    *((f"eigen {solid} k={k}", "cholmod", 2) for solid in ("shaft", "bone", "strata:200000") for k in (1, 10)),
    *((f"eigen poisson k={k}", "primme-amg", 3) for k in (1, 10)),
]

ROWS = [Row(work, peers, settings=("openmp", "tbb"), seed=0, target=target) for work, peers, target in TARGETS]
