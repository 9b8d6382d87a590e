"""The search for nearest neighbours, and the votes among them, as scikit-learn estimators."""

from numbers import Integral
from typing import Any, Self

import numpy as np

from ._estimator import Estimator, metric_named  # first, since it says what to install

# isort: split
from scipy.sparse import csr_matrix
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted

from ._errors import BadInput
from ._result import Result
from ._step import Prepared, prepared_on
from ._values import Cells


class _Search(Estimator):
    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        metric: str = "minkowski",
        p: float = 2,
        backend: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.backend = backend
        self.n_jobs = n_jobs

    def _keep(self, X: Cells) -> None:
        """Copies the rows, since the index must not see the caller change them."""
        _count(self.n_neighbors)
        self.effective_metric_ = metric_named(self.metric, self.p)
        self.n_samples_fit_ = len(X)
        self._fit_points = np.array(self._points(X), order="C")
        self._search = self._prepared("neighbors")

    def _prepared(self, algorithm: str, **arguments: Any) -> Prepared:
        options = self._run_options()
        return prepared_on(algorithm, points=self._fit_points, metric=self.effective_metric_, **options, **arguments)

    def _queries(self, X: Any) -> Cells | None:
        check_is_fitted(self)
        return None if X is None else self._points(self._validate(X, reset=False))

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances to each row's neighbours, nearest first, and their row numbers; the lower row on a tie.

        Without X, each fitted row's neighbours, with itself left out.
        """
        queries = self._queries(X)
        found = self._search(queries, k=_count(self.n_neighbors if n_neighbors is None else n_neighbors))
        return (self._distances(found.distances), found.indices) if return_distance else found.indices

    def kneighbors_graph(self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity") -> Any:
        """The same as a CSR matrix of ones, or under mode="distance" of the distances."""
        if mode not in ("connectivity", "distance"):
            raise BadInput(f'mode must be "connectivity" or "distance"; found {mode!r}.')
        distances, indices = self.kneighbors(X, n_neighbors)
        cells = distances.ravel() if mode == "distance" else np.ones(indices.size)
        offsets = np.arange(0, indices.size + 1, indices.shape[1])
        return csr_matrix((cells, indices.ravel(), offsets), shape=(len(indices), self.n_samples_fit_))


def _count(n_neighbors: object) -> int:
    if not isinstance(n_neighbors, Integral) or int(n_neighbors) < 1:
        raise BadInput(f"n_neighbors must be a whole number, at least 1; found {n_neighbors!r}.")
    return int(n_neighbors)


class NearestNeighbors(_Search):
    """Finds the nearest fitted rows exactly, by `trivet.neighbors`. `fit` copies the rows and indexes them.

    Parameters
    ----------
    n_neighbors : int
        Neighbours for each query.
    metric : str
        minkowski, euclidean, manhattan, chebyshev, cosine, or haversine (in radians).
    p : float
        The power of minkowski: 1, 2 or infinity.
    backend : str
        auto, or one of `trivet.backends()`.
    n_jobs : int or None
        Threads; by default OMP_NUM_THREADS, or else every core.
    """

    __module__ = "trivet"

    def fit(self, X: Any, y: Any = None) -> Self:
        self._keep(self._validate(X))
        self._search.build()
        return self


class _Vote(_Search):
    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str = "uniform",
        metric: str = "minkowski",
        p: float = 2,
        backend: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(n_neighbors, metric=metric, p=p, backend=backend, n_jobs=n_jobs)
        self.weights = weights

    def _fit_voters(self, X: Cells, labels: Cells, task: str) -> Self:
        self._keep(X)
        self._voters = self._prepared("knn", labels=labels, task=task, weighting=self.weights)
        self._voters.build()
        return self

    def _vote(self, X: Any, output: str) -> Result:
        queries = self._queries(X)
        return self._voters(queries, k=_count(self.n_neighbors), weighting=self.weights, outputs=output)


class KNeighborsClassifier(ClassifierMixin, _Vote):
    """Labels rows by a vote of their nearest fitted rows, by `trivet.knn`. A tie goes to the first of `classes_`.

    `weights` is uniform, or distance for votes of 1 / distance. The other parameters are those of NearestNeighbors.
    """

    __module__ = "trivet"

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._validate(X, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._fit_voters(X, codes, "classify")

    def predict(self, X: Any) -> Cells:
        """Each row's class. If X is None, each fitted row's, from the others."""
        codes = self._vote(X, "labels").labels
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> Cells:
        """The share of the votes that each of `classes_` has."""
        return self._vote(X, "probabilities").probabilities


class KNeighborsRegressor(RegressorMixin, _Vote):
    """Predicts the mean of the numbers of the nearest fitted rows, by `trivet.knn`.

    `weights` is uniform, or distance for weights of 1 / distance. The other parameters are those of NearestNeighbors.
    """

    __module__ = "trivet"

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._validate(X, y, y_numeric=True)
        y = np.array(y, dtype=np.float64)
        assert_all_finite(y, input_name="y")  # a None has only now become NaN, which `knn` would read as no label
        return self._fit_voters(X, y, "regress")

    def predict(self, X: Any) -> Cells:
        """Each row's number. If X is None, each fitted row's, from the others."""
        return self._vote(X, "labels").labels
