"""DBSCAN and the pairs within a radius, each with its own ratio to reach."""

from bench.rows.row import Row

TARGETS = [
    ("dbscan plane2 radius=0.1 min_samples=10", "grid", 3),
    ("dbscan plane2 radius=1 min_samples=10", "grid", 2),
    ("dbscan places:1000000 metric=haversine radius=10 min_samples=10", "grid", 2),
    ("dbscan topics5 radius=0.15 min_samples=10", "grid", 3),
    ("dbscan patches25:100000 radius=20 min_samples=10", "onedal/f32", 30),
    ("radius-neighbors plane2 radius=0.1", "ckdtree", 2),
    ("radius-neighbors axes50:60000 radius=2.5", "faiss/f32", 20),
]

ROWS = [Row(work, peers, settings=("openmp", "tbb"), seed=0, target=target) for work, peers, target in TARGETS]
