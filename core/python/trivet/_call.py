"""The arguments of one call of an algorithm, as the pipeline of one step that they stand for."""

import os
from dataclasses import dataclass
from typing import Any

from . import _core
from ._declaration import Declaration, Form, Input
from ._errors import BadInput
from ._frames import Table, is_a
from ._inputs import Value, value_of
from ._settings import is_list, set_files, set_key, set_run_options
from ._values import Array, File, Sparse

_ONE_COLUMN = (Form.LABELS, Form.COLUMN)


@dataclass
class Given:
    """An input, converted, with the reading options that apply to it."""

    value: Value
    options: dict[str, Any]


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if is_list(value) else [value]


def check_same_order(name: str, data: Any, partner_name: str, partner: Any) -> None:
    """pandas pairs rows by their index, and Trivet by their position."""
    if not (is_a(data, "pandas", "Series", "DataFrame") and is_a(partner, "pandas", "Series", "DataFrame")):
        return
    ours, theirs = data.index, partner.index
    if len(ours) == len(theirs) and not ours.equals(theirs) and ours.isin(theirs).all() and theirs.isin(ours).all():
        raise BadInput(
            f"{name} and {partner_name} have the same index in different orders, and rows are paired by position. "
            "Sort both alike, or give .to_numpy() of one."
        )


def _reading_options(entry: Input, value: Value, given: dict[str, Any]) -> dict[str, Any]:
    if entry.form == Form.SPARSE and (isinstance(value, Sparse) or (isinstance(value, Array) and not value.names)):
        return {}
    if "columns" in given and not _listed(given["columns"]):
        raise BadInput("columns is an empty list. Leave it out to use every column.")
    lone_column = (isinstance(value, Array) and value.cells.ndim == 1) or (
        isinstance(value, Table) and value.frame.width == 1 and (value.frame.lone or entry.form in _ONE_COLUMN)
    )
    if lone_column:
        return {key: given[key] for key in given.keys() & {"missing"}}
    return given


def convert_inputs(declaration: Declaration, arguments: dict[str, Any]) -> dict[str, Given]:
    """`arguments` are by keyword, and the result is by declared name."""
    data = {entry.name: arguments[entry.keyword] for entry in declaration.inputs if entry.keyword in arguments}
    options = {entry.name: arguments[entry.name] for entry in declaration.reading_options if entry.name in arguments}
    inputs = {}
    for entry in declaration.inputs:
        if entry.name not in data:
            continue
        for partner in entry.rows_of.split("|"):
            check_same_order(entry.name, data[entry.name], partner, data.get(partner))
        value = value_of(entry.name, data[entry.name], entry.form)
        inputs[entry.name] = Given(value, _reading_options(entry, value, options))
    return inputs


def give_inputs(job: _core.Job, declaration: Declaration, inputs: dict[str, Given]) -> None:
    sources: dict[str, str] = {}  # by file: a file is read once, and a column named in it is left out of its points
    for name, given in inputs.items():
        source = name + "_given" if name == declaration.name else name
        value = given.value
        earlier = sources.setdefault(os.path.realpath(value.path), source) if isinstance(value, File) else source
        if earlier == source:
            value.give(job, source)
            for key, option in given.options.items():
                set_key(job, f"{source}.{key}", option)
        column = value.column if isinstance(value, File) else ""
        set_key(job, f"{declaration.name}.{name}", f"{earlier}.{column}" if column else earlier)


def set_parameters(job: _core.Job, declaration: Declaration, arguments: dict[str, Any]) -> None:
    for parameter in declaration.parameters:
        if parameter.keyword in arguments:
            set_key(job, f"{declaration.name}.{parameter.name}", arguments[parameter.keyword])


def run_options(declaration: Declaration, arguments: dict[str, Any]) -> dict[str, Any]:
    return {option.name: arguments[option.name] for option in declaration.run_options if option.name in arguments}


def set_wishes(job: _core.Job, declaration: Declaration, options: dict[str, Any]) -> None:
    """Says which outputs to make and which files to write."""
    set_files(job, options)
    if "outputs" not in options:
        return
    names = {output.keyword: output.name for output in declaration.outputs}
    wanted = _listed(options["outputs"])
    for keyword in wanted:
        if keyword not in names:
            raise BadInput(f"{declaration.name} has no output {keyword!r}. It has {', '.join(names)}.")
    job.want_only({f"{declaration.name}.{names[keyword]}" for keyword in wanted})


def job_of(declaration: Declaration, inputs: dict[str, Given], arguments: dict[str, Any]) -> _core.Job:
    job = _core.Job.of_step(declaration.name)
    give_inputs(job, declaration, inputs)
    set_parameters(job, declaration, arguments)
    set_run_options(job, run_options(declaration, arguments))
    return job
