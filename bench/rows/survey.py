"""Many kinds of job. Each group varies one or two things about its first row.

A row whose fastest peer needs only some milliseconds goes through Python, so that a warm call meets a warm call.
"""

from bench.rows.row import Row

TREES = "pykdtree nanoflann ckdtree pykdtree/f32"
PRODUCTS = "onedal sklearn faiss/f32 onedal/f32"
SCANS = "cdist sklearn faiss/f32"

NEIGHBORS = [
    Row("neighbors textures:50000x64 queries=5000 k=10", PRODUCTS),
    Row("neighbors textures:50000x64 queries=5000 k=1", PRODUCTS),
    Row("neighbors textures:50000x64 queries=2000 k=1000", PRODUCTS),
    Row("neighbors textures:50000x64 queries=1000 k=10 metric=manhattan", f"nanoflann {SCANS}"),
    Row("neighbors textures:50000x64 queries=1000 k=10 metric=chebyshev", "ckdtree cdist sklearn faiss/f32"),
    Row("neighbors textures:10000x5000 queries=500 k=10", PRODUCTS),
    Row("neighbors blobs:50000x16+f64 k=10", f"{TREES} onedal mlpack"),
    Row("neighbors blobs:200000x8+f64 queries=20000 k=10", TREES),
    Row("neighbors noise:50000x128 queries=5000 k=10", PRODUCTS),
    Row("neighbors noise:10000x2000+f64 queries=1000 k=10", PRODUCTS),
    Row("neighbors embeddings:50000x384 queries=2000 k=10 metric=cosine", PRODUCTS),
    Row("neighbors embeddings:20000x1536 queries=1000 k=100 metric=cosine", PRODUCTS),
    Row("neighbors embeddings:100000x384 queries=100 k=10", PRODUCTS),
    Row("neighbors embeddings:100000x384 queries=1 k=10", f"simsimd cdist {PRODUCTS} simsimd/f32", "python"),
    Row("neighbors blobs:2000000x3+f64 queries=1 k=10", f"cdist {PRODUCTS}", "python"),
    Row("neighbors embeddings:100000x384 queries=1 k=10", f"simsimd {PRODUCTS} simsimd/f32", "query"),
    Row("neighbors blobs:2000000x3+f64 queries=1 k=10", TREES, "query"),
    Row("neighbors textures:50000x64 queries=100 k=10", PRODUCTS, "query"),
    Row("neighbors blobs:2000000x3+f64 queries=1000 k=10", TREES),
    Row("neighbors blobs:2000000x2+f64 k=1", TREES),
    Row("neighbors blobs:1000x3+f64 queries=1000000 k=1", TREES),
    Row("neighbors blobs:100x32 queries=500000 k=1", PRODUCTS),
    Row("neighbors scan:300000 k=10", f"{TREES} mlpack"),
    Row("neighbors scan:100000 queries=5000 k=1000", TREES),
    Row("neighbors scan:300000 k=10 metric=manhattan", "nanoflann ckdtree"),
    Row("neighbors pixels:500000 queries=100000 k=10", TREES),
    Row("neighbors places:500000+f64 k=10 metric=haversine", TREES),
    Row("neighbors digits+f64 k=5", PRODUCTS, "python"),
    Row("neighbors breast_cancer+f64 k=5", f"{TREES} {PRODUCTS}", "python"),
    Row("neighbors blobs:100x4+f64 k=5", TREES, "python"),
    Row("neighbors blobs:10000x3+f64 k=10", TREES, "python"),
    Row("knn textures:50000x64 labels=+labels queries=5000 k=5", PRODUCTS),
    Row("knn blobs:200000x2+f64 labels=+labels queries=500000 k=15", TREES),
    Row("knn blobs:50000x4 labels=+labels1000 queries=50000 k=50 weighting=distance", TREES),
    Row("knn scan:200000 labels=+column0 queries=100000 k=10 task=regress", TREES),
    Row("knn digits+f64 labels=+labels k=3", PRODUCTS, "python"),
    Row("laplacian scan:200000 k=10", TREES),
    Row("laplacian textures:20000x64 k=30", PRODUCTS),
    Row("laplacian blobs:1000x3+f64 k=10", TREES, "python"),
    Row("laplacian adjacency=network:500000+weights", "scipy"),
]

PAM = "fastpam1 fastpam1/f32"
FASTERPAM = "fasterpam fasterpam-serial fasterpam/f32"
SILHOUETTES = "kmedoids sklearn kmedoids/f32"

MEDOIDS = [
    Row("kmedoids textures:4000x64 k=10", PAM),
    Row("kmedoids textures:4000x64 k=1", PAM),
    Row("kmedoids textures:2000x64 k=100", PAM),
    Row("kmedoids blobs:1500x8+f64 k=1000", PAM),
    Row("kmedoids blobs:4000x2+f64 k=10", PAM),
    Row("kmedoids noise:3000x100+f64 k=10", PAM),
    Row("kmedoids textures:2000x5000 k=10", PAM),
    Row("kmedoids textures:3000x64 k=10 metric=manhattan", PAM),
    Row("kmedoids blobs:3000x16 k=10 metric=chebyshev", PAM),
    Row("kmedoids embeddings:3000x384 k=10 metric=cosine", PAM),
    Row("kmedoids places:3000+f64 k=20 metric=haversine", PAM),
    Row("kmedoids distances=blobs:4000x8+square k=10", PAM),
    Row("kmedoids digits+f64 k=10", PAM, "python"),
    Row("kmedoids iris+f64 k=3", PAM, "python"),
    Row("kmedoids textures:8000x64 k=10 method=fasterpam", FASTERPAM),
    Row("kmedoids textures:8000x64 k=100 method=fasterpam", FASTERPAM),
    Row("kmedoids blobs:8000x8+f64 k=1000 method=fasterpam", FASTERPAM),
    Row("kmedoids pixels:8000 k=16 method=fasterpam", FASTERPAM),
    Row("kmedoids embeddings:5000x1536 k=10 method=fasterpam", FASTERPAM),
    Row("kmedoids textures:5000x64 k=10 method=fasterpam metric=manhattan", FASTERPAM),
    Row("kmedoids distances=blobs:4000x8+square k=10 method=fasterpam", FASTERPAM),
    Row("kmedoids breast_cancer+f64 k=5 method=fasterpam", FASTERPAM, "python"),
    Row("silhouette textures:10000x64 labels=+labels", SILHOUETTES),
    Row("silhouette blobs:10000x2+f64 labels=+labels1000", SILHOUETTES),
    Row("silhouette embeddings:5000x1536 labels=+labels metric=cosine", SILHOUETTES),
    Row("silhouette textures:5000x64 labels=+labels metric=manhattan", SILHOUETTES),
    Row("silhouette distances=blobs:4000x8+square labels=+labels", SILHOUETTES, "python"),
    Row("silhouette iris+f64 labels=+labels3", SILHOUETTES, "python"),
]

TREE_MAKERS = "quitefastmst fastcluster-matrix fastcluster quitefastmst/f32"
LOW_TREE_MAKERS = "quitefastmst mlpack quitefastmst/f32"

LINKAGE = [
    Row("single-linkage textures:10000x64", TREE_MAKERS),
    Row("single-linkage textures:3000x5000", "fastcluster-matrix quitefastmst quitefastmst/f32"),
    Row("single-linkage noise:8000x256+f64", "fastcluster-matrix quitefastmst quitefastmst/f32"),
    Row("single-linkage blobs:50000x8+f64", f"{LOW_TREE_MAKERS} fast_hdbscan/f32"),
    Row("single-linkage blobs:2000000x2+f64", "quitefastmst quitefastmst/f32"),
    Row("single-linkage scan:300000", f"{LOW_TREE_MAKERS} fast_hdbscan/f32"),
    Row("single-linkage pixels:300000", LOW_TREE_MAKERS),
    Row("single-linkage scan:300000 max_distance=8", "quitefastmst ckdtree quitefastmst/f32"),
    Row("single-linkage textures:5000x64 metric=manhattan", "fastcluster-matrix fastcluster"),
    Row("single-linkage blobs:10000x4 metric=chebyshev", "fastcluster fastcluster-matrix"),
    Row("single-linkage embeddings:8000x384 metric=cosine", "fastcluster-matrix quitefastmst quitefastmst/f32"),
    Row("single-linkage places:300000+f64 metric=haversine", LOW_TREE_MAKERS),
    Row("single-linkage distances=blobs:6000x8+condensed", "fastcluster scipy"),
    Row("single-linkage digits+f64", TREE_MAKERS, "python"),
    Row("single-linkage blobs:5000x2+f64", LOW_TREE_MAKERS, "python"),
    Row("single-linkage blobs:100x4+f64", TREE_MAKERS, "python"),
    Row("cut blobs:300000x2+tree min_clusters=100", "scipy"),
]

FACTORS = "cholmod superlu"
ITERATIONS = "primme-amg lobpcg-amg primme"

EIGEN = [
    Row("eigen membrane:90000 k=10", f"{FACTORS} primme-amg"),
    Row("eigen membrane:250000 k=1", f"{FACTORS} {ITERATIONS}"),
    Row("eigen membrane:20000 k=100", FACTORS),
    Row("eigen membrane:2500 k=1000", "lapack cholmod"),
    Row("eigen membrane:40000 mass=+mass k=10", FACTORS),
    Row("eigen membrane:2500 k=10", f"{FACTORS} primme", "python"),
    Row("eigen membrane:100 k=5", f"lapack {FACTORS}", "python"),
    Row("eigen chain:100000 k=10", FACTORS),
    Row("eigen picture:160000 k=6", FACTORS),
    Row("eigen network:20000 k=4", "primme-jacobi primme-amg primme arpack"),
    Row("eigen network:20000 k=4 preconditioner=jacobi", "primme-jacobi"),
    Row("eigen shaft:20000 k=10", FACTORS),
    Row("eigen shaft:20000 k=10 preconditioner=amg", "cholmod"),
    Row("eigen bone:40000 k=20", FACTORS),
    Row("eigen bone:40000 mass=+mass k=6 preconditioner=cholesky", "cholmod"),
    Row("eigen strata:20000 k=1", "cholmod primme-amg"),
    Row("eigen poisson:125000 k=1", f"{ITERATIONS} cholmod"),
    Row("eigen poisson:27000 k=30", f"cholmod {ITERATIONS}"),
    Row("eigen poisson:125000 k=1 preconditioner=none", ITERATIONS),
    Row("eigen poisson:125000 k=1 method=cg preconditioner=ssor", ITERATIONS),
    Row("eigen poisson:125000 k=1 method=descent preconditioner=ssor", ITERATIONS),
]

MATRICES = "cdist simsimd products products/f32"

STEPS = [
    Row("distances textures:4000x64", MATRICES),
    Row("distances blobs:6000x3+f64 form=condensed", "pdist"),
    Row("distances embeddings:2000x1536 metric=cosine", MATRICES),
    Row("distances textures:4000x64 metric=manhattan", "cdist"),
    Row("distances places:4000+f64 metric=haversine", "cdist products"),
    Row("distances blobs:4000x16+f64 metric=gower", "cdist"),
    Row("scale blobs:1000000x16+f64", "numpy sklearn numpy/f32"),
    Row("scale textures:2000x5000 method=range", "numpy sklearn numpy/f32"),
    Row("scale blobs:500000x8 method=robust", "numpy sklearn numpy/f32"),
    Row("scale blobs:500000x8+positive method=log", "numpy numpy/f32", "python"),
    Row("scale embeddings:50000x384 method=unit", "numpy sklearn numpy/f32"),
    Row("score blobs:1000000x2+labels truth=blobs:1000000x2+labels12 task=cluster", "sklearn"),
    Row("score blobs:1000000x2+column0 truth=blobs:1000000x2+column1", "sklearn", "python"),
]

FILE_TO_FILE = [
    Row("neighbors scan:300000+csv k=10", "pykdtree pykdtree/f32", "whole"),
    Row("knn blobs:200000x8+f64+csv labels=+labels+csv queries=20000 k=5", "pykdtree ckdtree pykdtree/f32", "whole"),
    Row("kmedoids textures:4000x64+csv k=10", PAM, "whole"),
    Row("single-linkage scan:300000+csv", "quitefastmst quitefastmst/f32", "whole"),
    Row("scale blobs:500000x8+csv", "numpy", "whole"),
    Row("eigen shaft:20000 k=10", "cholmod", "whole"),
    Row("classify.toml blobs:200000x8+f64+csv labels=+labels+csv queries=20000", "pykdtree ckdtree", "whole"),
    Row("spectral.toml plane2:30000+csv", "pykdtree-cholmod", "whole"),
]

ROWS = NEIGHBORS + MEDOIDS + LINKAGE + EIGEN + STEPS + FILE_TO_FILE
