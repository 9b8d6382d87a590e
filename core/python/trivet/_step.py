"""A function for each algorithm, and steps that are prepared once and called often."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from numbers import Number
from typing import Any, Protocol, cast

from . import _core
from ._call import Given, convert_inputs, give_inputs, job_of, run_options, set_parameters, set_wishes
from ._declaration import Declaration, python_name
from ._errors import BadInput
from ._frames import is_arrow
from ._host import host
from ._result import Result

_WISHES = frozenset({"outputs", "save", "report"})


class Algorithm(Protocol):
    """The function of an algorithm. `help` shows its arguments, which its plugin declares."""

    def __call__(self, *inputs: Any, **keywords: Any) -> Result: ...

    def prepare(self, *inputs: Any, **keywords: Any) -> "Prepared": ...


def _run(on: _core.Host, job: _core.Job, declaration: Declaration, arguments: dict[str, Any]) -> Result:
    set_wishes(job, declaration, run_options(declaration, arguments))
    return Result(*on.run_step(job))


def _bind(declaration: Declaration, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    """By keyword, without those that are None. The host says which are missing."""
    if any(isinstance(data, Number) for data in inputs):
        raise TypeError(f"{declaration.keyword}(): only inputs go by position. Give parameters by name.")
    try:
        arguments = declaration.signature.bind_partial(*inputs, **keywords).arguments
    except TypeError as error:
        raise TypeError(f"{declaration.keyword}(): {error}") from None
    return {  # an iterator could be read only once
        keyword: list(value) if isinstance(value, Iterator) and not is_arrow(value) else value
        for keyword, value in arguments.items()
        if value is not None
    }


class Prepared:
    """A step whose fixed inputs have been read, checked and indexed. Calling it gives a `Result`.

    A call takes the arguments that the algorithm lets vary, such as `queries` and `k`, and `outputs`, `save` and
    `report`. Threads may share it. After pickling or a fork, the first call builds the index again.
    """

    __module__ = "trivet"

    def __init__(self, declaration: Declaration, inputs: dict[str, Given], arguments: dict[str, Any]) -> None:
        """The inputs must never change."""
        self._declaration, self._inputs = declaration, inputs
        given = {entry.keyword for entry in declaration.inputs if entry.name in inputs}
        self._arguments = {keyword: value for keyword, value in arguments.items() if keyword not in given}
        self._built: tuple[tuple[_core.Host, int], _core.Job] | None = None

    def _on(self, current: _core.Host) -> _core.Job:
        built = self._built
        surroundings = current, current.default_threads()  # an index belongs to its device, and so to its threads
        if built is None or built[0] != surroundings:
            built = surroundings, job_of(self._declaration, self._inputs, self._arguments)
            current.prepare(built[1])
            self._built = built
        return built[1]

    def build(self) -> None:
        """Builds the index now, unless this process has it."""
        self._on(host())

    def __call__(self, *inputs: Any, **keywords: Any) -> Result:
        declaration = self._declaration
        varying = [entry.keyword for entry in declaration.inputs if entry.keyword in declaration.varying]
        if len(inputs) > len(varying) or keywords.keys() - declaration.varying - _WISHES:
            allowed = ", ".join([*sorted(declaration.varying), *sorted(_WISHES)])
            raise TypeError(f"a prepared {declaration.keyword} takes only {allowed}")
        given = dict(**dict(zip(varying, inputs, strict=False)), **keywords)
        arguments = self._arguments | {keyword: value for keyword, value in given.items() if value is not None}
        current = host()
        job = self._on(current).copy()
        give_inputs(job, declaration, convert_inputs(declaration, arguments))
        set_parameters(job, declaration, arguments)
        return _run(current, job, declaration, arguments)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_built": None}

    def __repr__(self) -> str:
        return f"<trivet.Prepared {self._declaration.keyword}>"


def prepared_on(algorithm: str, **arguments: Any) -> Prepared:
    """For arrays that the caller owns and never changes. Nothing is copied, nor built before the first call."""
    declaration = _declaration(host(), algorithm)
    arguments = _bind(declaration, (), arguments)
    return Prepared(declaration, convert_inputs(declaration, arguments), arguments)


@cache
def _declaration(of: _core.Host, algorithm: str) -> Declaration:
    return Declaration.read(of.declaration(algorithm))


@cache
def _function(declaration: Declaration) -> Algorithm:
    def function(*inputs: Any, **keywords: Any) -> Result:
        arguments = _bind(declaration, inputs, keywords)
        job = job_of(declaration, convert_inputs(declaration, arguments), arguments)
        return _run(host(), job, declaration, arguments)

    def prepare(*inputs: Any, **keywords: Any) -> Prepared:
        """Takes the function's arguments, copies the inputs, and does now what all later calls can share."""
        arguments = _bind(declaration, inputs, keywords)
        prepared = Prepared(declaration, copy.deepcopy(convert_inputs(declaration, arguments)), arguments)
        prepared.build()
        return prepared

    function.__name__ = function.__qualname__ = declaration.keyword
    function.__module__ = "trivet"
    function.__doc__ = declaration.docstring()
    vars(function).update(__signature__=declaration.signature, prepare=prepare)
    return cast(Algorithm, function)


@cache
def _function_in(of: _core.Host, keyword: str) -> Algorithm | None:
    names = [name for name in of.algorithms() if python_name(name) == keyword]
    return _function(_declaration(of, names[0])) if names else None


def function_called(keyword: str) -> Algorithm | None:
    """Raises BadInput, with the cause, if the algorithm's plugins are there but cannot be loaded."""
    return _function_in(host(), keyword)


def algorithms() -> dict[str, Algorithm]:
    """The function of every algorithm whose plugin loads, by its name in this package."""
    functions = {}
    for name in host().algorithms():
        with suppress(BadInput):
            functions[python_name(name)] = _function(_declaration(host(), name))
    return functions
