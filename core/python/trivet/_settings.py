"""Passes keyword arguments on to a job. The host checks them against the declarations."""

import os
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from . import _core
from ._errors import BadInput
from ._host import host

_MOST_DEVICES = 2**31 - 1
_MOST_BYTES = 2**63 - 1


def _scalar(key: str, value: object) -> int | float | bool | str:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    raise BadInput(f"{key.partition('.')[2] or key} takes numbers, truths or texts; found {value!r}.")


def is_list(value: object) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) and getattr(value, "ndim", 1) > 0
    )


def set_key(job: _core.Job, key: str, value: Any, place: str = "") -> None:
    """`key` is STEP.KEY, INPUT.KEY, or one of the run's own."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    job.set(key, [_scalar(key, item) for item in (value if is_list(value) else [value])], is_list(value), place)


def _count(key: str, value: Any, most: int) -> int:
    if not isinstance(value, Real) or not 0 <= float(value) <= most or value % 1:
        raise BadInput(f"{key} must be a whole number, at least 0; found {value!r}.")
    return min(int(float(value)), most)


def set_run_options(job: _core.Job, options: Mapping[str, Any]) -> None:
    for key in ("backend", "threads"):
        if options.get(key) is not None:
            set_key(job, key, options[key])
    if not job.has_threads():
        set_key(job, "threads", host().default_threads())
    if options.get("device") is not None:
        job.set_device(_count("device", options["device"], _MOST_DEVICES))
    if options.get("memory") is not None:
        job.set_memory(_count("memory", options["memory"], _MOST_BYTES))


def as_dict(key: str, value: Any, example: str) -> Mapping[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise BadInput(f"{key} takes a dict, such as {example}; found a {type(value).__name__}.")
    return value or {}


def _path(key: str, value: Any) -> str | os.PathLike[str]:
    if not isinstance(value, str | os.PathLike):
        raise BadInput(f"{key} takes the name of a file; found {value!r}.")
    return value


def set_files(job: _core.Job, options: Mapping[str, Any]) -> None:
    for references, file in as_dict("save", options.get("save"), '{"labels": "labels.csv"}').items():
        job.save(_path("save", file), references)
    if options.get("report") is not None:
        job.set_report(_path("report", options["report"]))
