"""HDBSCAN, and spanning trees in the few columns of a UMAP layout."""

from bench.rows.row import Row

SIZES = "min_samples=10 min_cluster_size=50"

ROWS = [
    *(
        Row(f"hdbscan {points} {SIZES}", "fast_hdbscan/f32", seed=0, target=target)
        for points, target in (("plane2", 15), ("topics5", 50), ("patches25:100000", 25), ("axes50:60000", 12))
    ),
    # This peer finds only the spanning tree. Another seed keeps its times apart from those above.
    *(Row(f"hdbscan {points} {SIZES}", "quitefastmst/f32", target=1.2) for points in ("plane2", "topics5")),
    Row("single-linkage topics5", "quitefastmst/f32", seed=0, target=2),
    *(
        Row(f"single-linkage {points}", "quitefastmst/f32", target=2)
        for points in (
            *("topics:1000000x3", "topics:500000x4", "topics:300000x6", "topics:200000x8", "topics:100000x10"),
            *("textures:300000x4", "textures:100000x9", "blobs:200000x7"),
        )
    ),
]

SCALE = [Row(f"hdbscan patches25 {SIZES}", seed=0, target=2.5, beside=(Row("single-linkage patches25", seed=0),))]
