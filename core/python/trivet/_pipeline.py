"""Runs a pipeline file."""

import os
from collections.abc import Mapping
from itertools import permutations
from typing import Any

from . import _core
from ._call import check_same_order
from ._frames import is_a
from ._host import host
from ._inputs import value_of
from ._result import Run
from ._settings import as_dict, set_files, set_key, set_run_options

Path = str | os.PathLike[str]


def run(
    file: Path,
    *,
    inputs: Mapping[str, Any] | None = None,
    set: Mapping[str, Any] | None = None,
    out: Path | None = None,
    save: Mapping[str, Path] | None = None,
    report: Path | None = None,
    backend: str | None = None,
    threads: int | None = None,
    device: int | None = None,
    memory: int | None = None,
) -> Run:
    """Runs a pipeline as `trivet run` does: it writes the pipeline's files, and gives every step's results.

    Parameters
    ----------
    file
        The pipeline, in TOML.
    inputs
        Arrays, frames, sparse matrices or other files, by the names of the inputs whose paths they replace.
    set
        Keys to change, such as {"groups.k": 4}.
    out
        The folder of the files written; by default the working directory.
    save
        Further files to write, such as {"groups.labels": "labels.npy"}.
    report
        An .html file to write, with the run's steps and plots.
    backend, threads, device, memory
        As for an algorithm's function.
    """
    job = _core.Job.of_file(file)
    inputs = as_dict("inputs", inputs, '{"penguins": frame}')
    for (name, data), partner in permutations(inputs.items(), 2):
        # Such as labels or weights, which go with another input's rows.
        if is_a(data, "pandas", "Series") or (is_a(data, "pandas", "DataFrame") and data.shape[1] == 1):
            check_same_order(name, data, *partner)
    for name, data in inputs.items():
        if isinstance(data, str | os.PathLike):
            job.give_file(name, data)
        else:
            value_of(name, data).give(job, name)
    for key, value in as_dict("set", set, '{"groups.k": 4}').items():
        set_key(job, key, value, f"set {key}")
    if out is not None:
        job.set_folder(out)
    set_files(job, {"save": save, "report": report})
    set_run_options(job, {"backend": backend, "threads": threads, "device": device, "memory": memory})
    return Run(*host().run_pipeline(job))
