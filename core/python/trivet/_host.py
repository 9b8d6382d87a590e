"""This process's plugin host, which is made when it is first needed."""

import os
from contextlib import suppress
from functools import cache

from . import _core
from ._errors import BadInput

__version__ = _core.version()

_folders: list[str] = []


@cache
def host() -> _core.Host:
    return _core.Host.create(_folders)


# Another thread may have held the host's locks at the fork, and a GPU does not survive one.
os.register_at_fork(after_in_child=host.cache_clear)


def load_openmp() -> None:
    """Loads libgomp, so that threadpoolctl finds it, and gives it the command's short spin.

    By default its idle workers starve others on a busy machine. libgomp reads the variable once, as it loads. So a
    libgomp that is loaded already, the copies that other packages carry, and child processes keep their own policy,
    and so does a user who has set one.
    """
    chosen = "GOMP_SPINCOUNT" in os.environ or "OMP_WAIT_POLICY" in os.environ
    if not chosen:
        os.putenv("GOMP_SPINCOUNT", "10000")
    with suppress(BadInput):  # a run that needs it says why it is unusable
        _core.Host.create([]).count_devices("openmp")
    if not chosen:
        os.unsetenv("GOMP_SPINCOUNT")


def add_plugin_folder(folder: str | os.PathLike[str]) -> None:
    """Looks for plugins in `folder` before any other place, and finds those added to the others since."""
    path = os.path.abspath(folder)
    if not os.path.isdir(path):
        raise BadInput(f"{path}: there is no such plugin folder.")
    _folders.insert(0, path)
    host.cache_clear()


def backends() -> list[str]:
    """The backends that are usable on this machine."""
    usable = []
    for name in host().backends():
        with suppress(BadInput):
            host().count_devices(name)
            usable.append(name)
    return usable
