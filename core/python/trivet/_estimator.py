"""What the estimators share: scikit-learn's names and units, in Trivet's terms."""

from numbers import Integral
from typing import Any

import numpy as np

try:
    from sklearn.base import BaseEstimator
    from sklearn.utils.validation import validate_data
except ImportError as error:
    raise ImportError("Trivet's estimators need scikit-learn 1.6 or later: pip install scikit-learn") from error

from . import _core
from ._errors import BadInput
from ._values import Cells

_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev"}
_MINKOWSKI = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
_EARTH_RADIUS_KM = 6371.0088  # of Trivet's haversine


def metric_named(metric: Any, p: float = 2) -> Any:
    """Any other name goes to the plugin, which refuses it with the valid ones."""
    if metric == "minkowski" and p not in _MINKOWSKI:
        raise BadInput(f"p must be 1, 2 or infinity; found {p!r}.")
    return _MINKOWSKI[p] if metric == "minkowski" else _ALIASES.get(metric, metric)


class Estimator(BaseEstimator):
    """As in scikit-learn, haversine takes and gives radians; the plugins take degrees and give km."""

    metric: str
    backend: str
    n_jobs: int | None
    effective_metric_: str

    def _validate(self, X: Any, *y: Any, **options: Any) -> Any:
        return validate_data(self, X, *y, dtype=[np.float64, np.float32], **options)

    @property
    def _unit(self) -> float:
        """One of the estimator's distances, in the plugins'."""
        return _EARTH_RADIUS_KM if self.effective_metric_ == "haversine" else 1

    def _points(self, X: Cells) -> Cells:
        if self.effective_metric_ != "haversine":
            return X
        if np.abs(X[:, 0]).max() > np.pi / 2:
            raise BadInput("haversine takes latitude, then longitude, in radians. Convert degrees with numpy.radians.")
        return np.clip(np.degrees(X, dtype=np.float64), [-90, -np.inf], [90, np.inf]) if X.shape[1] == 2 else X

    def _distances(self, distances: Cells) -> Cells:
        return distances if self._unit == 1 else distances / self._unit

    def _rows(self, X: Cells) -> dict[str, Any]:
        """The arguments of a clustering."""
        if self.effective_metric_ != "precomputed":
            return {"points": self._points(X), "metric": self.effective_metric_}
        if X.shape[0] != X.shape[1]:
            raise BadInput(f"precomputed distances must be square; their shape is {X.shape}.")
        return {"distances": X}

    def _run_options(self) -> dict[str, Any]:
        threads = self.n_jobs
        if isinstance(threads, Integral) and threads < 0:  # -1 is every core, -2 all but one
            threads = max(1, _core.usable_cores() + 1 + int(threads))
        return {"backend": self.backend, "threads": threads}
