"""What is measured: each row is one step on one workload, with its peer and the ratio to reach."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Row:
    algorithm: str
    workload: str
    peer: str | None
    target: float | None = None
    queries: str | None = None  # made with the next seed
    options: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return " ".join([self.algorithm, self.workload, *(f"{key}={value}" for key, value in self.options.items())])


K10 = {"k": "10"}
FASTERPAM = {"k": "10", "method": "fasterpam"}

ROWS = [
    Row("kmedoids", "colours32", "fastpam1", 20, options=K10),
    Row("kmedoids", "wide423", "fastpam1", 8, options=K10),
    Row("kmedoids", "colours32", "fasterpam", 10, options=FASTERPAM),
    Row("kmedoids", "wide423", "fasterpam", 4, options=FASTERPAM),
    Row("silhouette", "colours32", "sklearn_silhouette", 10),
    Row("neighbors", "fashion784:train", "faiss", 3, "fashion784:test", K10),
    Row("neighbors", "patches25:1000000", "onedal", 10, "patches25:20000", K10),
    Row("neighbors", "noise25:200000", "onedal", 4, "noise25:20000", K10),
    Row("neighbors", "plane2", "pykdtree", 2, "plane2", K10),
    Row("single-linkage", "patches25:200000", "quitefastmst", 50),
    Row("single-linkage", "noise25:50000", "quitefastmst", 20),
    Row("single-linkage", "plane2", "quitefastmst", 2),
    Row("single-linkage", "patches25", None),
    *(
        Row("eigen", workload, peer, target, options={"k": k})
        for workload, peer, target in [
            ("shaft", "cholmod", 2),
            ("bone", "cholmod", 2),
            ("strata:200000", "cholmod", 2),
            ("poisson", "primme", 3),
        ]
        for k in ("1", "10")
    ),
]
