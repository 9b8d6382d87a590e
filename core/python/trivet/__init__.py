"""Exact clustering, nearest neighbours and sparse eigenpairs, on threads and GPUs.

Every algorithm that `trivet.algorithms()` lists is a function here, and `trivet.run` runs a pipeline file:

    labels = trivet.kmedoids(points=X, k=3).labels

The estimators, such as `trivet.KMedoids`, need scikit-learn.
"""

from importlib import import_module

from ._host import load_openmp as _load_openmp

_load_openmp()

TYPE_CHECKING = False  # importing `typing` would take longer than this file does
if TYPE_CHECKING:
    from ._clustering import KMedoids as KMedoids
    from ._clustering import SingleLinkage as SingleLinkage
    from ._errors import BadInput as BadInput
    from ._errors import Error as Error
    from ._errors import Failure as Failure
    from ._host import add_plugin_folder as add_plugin_folder
    from ._host import backends as backends
    from ._neighbors import KNeighborsClassifier as KNeighborsClassifier
    from ._neighbors import KNeighborsRegressor as KNeighborsRegressor
    from ._neighbors import NearestNeighbors as NearestNeighbors
    from ._pipeline import run as run
    from ._result import Result as Result
    from ._result import Run as Run
    from ._step import Algorithm as Algorithm
    from ._step import Prepared as Prepared
    from ._step import algorithms as algorithms
    from ._values import Sparse as Sparse

    __version__: str

# Each name is imported at its first use, so `import trivet` and the command load neither NumPy nor scikit-learn.
_NAMES = {
    "_clustering": ("KMedoids", "SingleLinkage"),
    "_errors": ("BadInput", "Error", "Failure"),
    "_host": ("__version__", "add_plugin_folder", "backends"),
    "_neighbors": ("KNeighborsClassifier", "KNeighborsRegressor", "NearestNeighbors"),
    "_pipeline": ("run",),
    "_result": ("Result", "Run"),
    "_step": ("Algorithm", "Prepared", "algorithms"),
    "_values": ("Sparse",),
}


def __getattr__(name: str) -> "Algorithm":
    for module, names in _NAMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f".{module}", __name__), name)
            return globals()[name]
    if not name.startswith("_") and (function := import_module("._step", __name__).function_called(name)):
        return function
    raise AttributeError(f"trivet has no attribute {name!r}, and no plugin folder held such an algorithm at first use")


def __dir__() -> list[str]:
    from importlib.util import find_spec

    from ._step import algorithms

    unusable = () if find_spec("sklearn") else ("_clustering", "_neighbors")
    return [*algorithms(), *(name for module in _NAMES.keys() - unusable for name in _NAMES[module])]
