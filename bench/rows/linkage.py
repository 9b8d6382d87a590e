"""Ward's, average and complete linkage, each row with its own ratio to reach."""

from bench.rows.row import Row

METHODS = ("ward", "average", "complete")

TARGETS = [
    ("linkage plane2:100000 method=ward", "fastcluster", 100),
    ("linkage patches25:30000 method=ward", "fastcluster", 30),
    *((f"linkage patches25:30000 method={method}", "fastcluster", 20) for method in METHODS[1:]),
    *(
        (f"linkage {hard} method={method}", "fastcluster", 1)
        for hard in ("noise25:10000", "widening:10000+f64")
        for method in METHODS
    ),
    # No peer can run these.
    ("linkage equal:1000000x25 method=average", "", None),
    ("linkage plane2 method=complete", "", None),
    ("single-linkage patches25:1000000", "", None),
    ("linkage patches25:1000000 method=ward", "", None),
    *((f"linkage patches25:200000 method={method}", "", None) for method in METHODS[1:]),
]

ROWS = [Row(work, peers, settings=("openmp",), seed=0, target=target) for work, peers, target in TARGETS]
