"""Files alone, and Trivet beside itself: by backend, and under options that should cost little."""

from bench.rows.row import Row

TABLES = "pyarrow polars"

FILES = [
    Row("scale blobs:1000000x25+csv", TABLES, "read"),
    Row("scale blobs:500000x25+f64+csv", TABLES, "read"),
    Row("scale textures:2000x5000+csv", TABLES, "read"),
    Row("scale blobs:2000000x5+f64+rounded3+quoted", TABLES, "read"),
    Row("laplacian adjacency=shaft:60000+weights", "scipy", "read"),
    Row("scale blobs:500000x25+f64", TABLES, "write"),
    Row("laplacian adjacency=shaft:60000+weights", "scipy", "write"),
]

SPARSE_FORMS = ("", "+calculix", "+abaqus", "+boeing", "+npz", "+stored")
SPARSE_FILES = [
    *(Row(f"eigen shaft:20000{form}", "scipy", "read") for form in SPARSE_FORMS),
    Row("laplacian adjacency=shaft:60000+weights+stored", "scipy", "read"),
]

EVERY = ("serial", "openmp", "tbb", "auto", "ranks", "python")
UNDIVIDED = tuple(setting for setting in EVERY if setting != "ranks")

BACKENDS = [
    Row("kmedoids colours32:20000 k=10", settings=EVERY),
    Row("kmedoids wide423:8000 k=10 method=fasterpam", settings=EVERY),
    Row("silhouette colours32:20000 labels=+labels", settings=EVERY),
    Row("neighbors noise25:200000 queries=20000 k=10", settings=EVERY),
    Row("neighbors patches25:1000000 queries=20000 k=10", settings=EVERY),
    Row("knn blobs:200000x2+f64 labels=+labels queries=500000 k=15", settings=EVERY),
    Row("laplacian scan:200000 k=10", settings=EVERY),
    Row("single-linkage patches25:200000", settings=EVERY),
    Row("single-linkage scan:300000", settings=EVERY),
    Row("eigen poisson:216000 method=cg preconditioner=ssor", settings=EVERY),
    Row("eigen poisson:216000 k=4 preconditioner=amg", settings=EVERY),
    Row("eigen shaft:40000 k=10 preconditioner=cholesky", settings=EVERY),
    Row("distances textures:4000x64", settings=UNDIVIDED),
    Row("scale blobs:1000000x16+f64", settings=UNDIVIDED),
    Row("kmedoids digits+f64 k=10", settings=UNDIVIDED),
    Row("neighbors digits+f64 k=5", settings=UNDIVIDED),
    Row("single-linkage digits+f64", settings=UNDIVIDED),
    Row("eigen membrane:2500 k=10", settings=UNDIVIDED),
    Row("kmedoids iris+f64 k=3", settings=UNDIVIDED),
]

PLAIN_LINKAGE = (Row("single-linkage patches25:200000"),)
HARDEST_LINKAGE = (Row("single-linkage noise25:200000"),)
MEDOIDS = "kmedoids colours32:10000"
VOTES = "knn patches25:100000 labels=+labels"
EIGEN = "eigen poisson:216000 preconditioner=ssor"


def sweep(work: str, values: list[int], beside: list[int], target: float) -> Row:
    separate = tuple(Row(f"{work} k={k}") for k in beside)
    return Row(f"{work} k={','.join(map(str, values))}", beside=separate, target=target)


VARIATIONS = [
    *(Row(f"single-linkage patches25:200000 max_size={n}", beside=PLAIN_LINKAGE, target=5) for n in (10, 1000, 100000)),
    *(Row(f"single-linkage patches25:200000 max_diameter={d}", beside=HARDEST_LINKAGE, target=5) for d in (20, 200)),
    Row("single-linkage islands:200000x25", beside=HARDEST_LINKAGE),
    Row("single-linkage equal:1000000x25", beside=HARDEST_LINKAGE),
    Row("single-linkage line:1000000", beside=HARDEST_LINKAGE),
    sweep(MEDOIDS, list(range(2, 11)), list(range(2, 11)), 0.7),
    sweep(f"{MEDOIDS} method=fasterpam", list(range(2, 11)), list(range(2, 11)), 0.7),
    sweep(VOTES, [1, 3, 5, 9, 15], [15], 1.2),
    sweep(f"{VOTES} queries=100000", [1, 3, 5, 9, 15], [15], 1.2),
    Row(f"{EIGEN} method=cg", beside=(Row(f"{EIGEN} method=descent"),), target=0.5),
    Row("kmedoids iris+f64+csv k=3", via="whole"),
]
