"""An algorithm's declaration, and the signature and docstring that follow from it."""

import keyword
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from inspect import Parameter as Argument
from inspect import Signature
from typing import Any

from . import _core

# The numbers are those of trivet/abi.h.
Form = IntEnum("Form", "POINTS NUMBERS COLUMN LABELS TABLE DISTANCES SPARSE TREE")
OPTIONAL, LIST, VARIES, OR_BESIDE = 1, 2, 4, 8
INTEGER, REAL, BOOLEAN, TEXT = 1, 2, 3, 4

_TYPES: dict[int, Any] = {INTEGER: int, REAL: float, BOOLEAN: bool, TEXT: str}
_FORMS = {
    Form.COLUMN: "vector, Series or FILE:COLUMN",
    Form.LABELS: "vector, Series or FILE:COLUMN",
    Form.DISTANCES: "square or condensed array, or file",
    Form.SPARSE: "sparse matrix, square table or file",
    Form.TREE: "linkage matrix or file",
}


def python_name(name: str) -> str:
    name = name.replace("-", "_")
    return name + "_" if keyword.iskeyword(name) else name


@dataclass(frozen=True)
class Entry:
    name: str
    help: str

    @cached_property
    def keyword(self) -> str:
        return python_name(self.name)


@dataclass(frozen=True)
class Input(Entry):
    form: int
    flags: int
    instead_of: str
    rows_of: str
    table_when: str
    may_be_vector: bool

    def describe(self) -> str:
        nature = ("vector, " if self.may_be_vector else "") + _FORMS.get(Form(self.form), "array, DataFrame or file")
        if self.instead_of:
            return (
                f"{nature}, instead of {'or beside ' if self.flags & OR_BESIDE else ''}{python_name(self.instead_of)}"
            )
        return nature + (", optional" if self.flags & OPTIONAL else "")


@dataclass(frozen=True)
class Parameter(Entry):
    type: int
    flags: int
    allowed: str
    default: Any = None

    def describe(self) -> str:
        allowed = self.allowed + (", or a list" if self.flags & LIST else "")
        return allowed if self.default is None else f"{allowed}; default {self.default!r}"

    def argument(self) -> Argument:
        annotation = _TYPES[self.type]
        if self.flags & LIST:
            annotation |= Sequence[annotation]  # type: ignore[valid-type]
        required = self.default is None and not self.flags & OPTIONAL
        if self.default is None and not required:
            annotation |= None
        default = Argument.empty if required else self.default
        return Argument(self.keyword, Argument.KEYWORD_ONLY, default=default, annotation=annotation)


@dataclass(frozen=True)
class Output(Entry):
    on_request: bool

    def heading(self) -> str:
        return self.keyword + (" : only if named in outputs" if self.on_request else "")


READING_OPTIONS = tuple(Parameter(**fields) for fields in _core.reading_options())
RUN_OPTIONS = (
    Entry("backend", '"auto" (the default), or one of trivet.backends()'),
    Entry("threads", "By default OMP_NUM_THREADS, or else every core that the process may use"),
    Entry("device", "Which GPU, from 0"),
    Entry("memory", "The bytes that the step may use beyond its inputs"),
    Entry("outputs", "The names of the outputs that are needed; by default all but those made only on request"),
    Entry("save", 'Files to write, such as {"labels": "labels.csv"}'),
    Entry("report", "An .html file to write, with the step's plots"),
)


@dataclass(frozen=True)
class Declaration(Entry):
    inputs: tuple[Input, ...]
    parameters: tuple[Parameter, ...]
    outputs: tuple[Output, ...]
    figures: tuple[Entry, ...]

    @classmethod
    def read(cls, fields: dict[str, Any]) -> "Declaration":
        return cls(
            fields["name"],
            fields["help"],
            tuple(Input(**entry) for entry in fields["inputs"]),
            tuple(Parameter(**entry) for entry in fields["parameters"]),
            tuple(Output(**entry) for entry in fields["outputs"]),
            tuple(Entry(**entry) for entry in fields["figures"]),
        )

    def _untaken(self, options: Iterable[Entry]) -> tuple[Entry, ...]:
        """Those whose names the algorithm has not taken."""
        own = {entry.keyword for entry in (*self.inputs, *self.parameters)}
        return tuple(option for option in options if option.name not in own)

    @cached_property
    def reading_options(self) -> tuple[Entry, ...]:
        return self._untaken(READING_OPTIONS)

    @cached_property
    def run_options(self) -> tuple[Entry, ...]:
        return self._untaken(RUN_OPTIONS)

    @cached_property
    def varying(self) -> frozenset[str]:
        """The keywords that may differ between the calls of a prepared step."""
        entries: tuple[Input | Parameter, ...] = (*self.inputs, *self.parameters)
        return frozenset(entry.keyword for entry in entries if entry.flags & VARIES)

    @cached_property
    def signature(self) -> Signature:
        """Inputs go by position or name, and those that stand instead of another by name alone."""
        usual = [entry for entry in self.inputs if not entry.instead_of]
        others = [entry for entry in self.inputs if entry.instead_of]
        return Signature(
            [
                *(Argument(entry.keyword, Argument.POSITIONAL_OR_KEYWORD, default=None) for entry in usual),
                *_optional_keywords(others),
                *(parameter.argument() for parameter in self.parameters),
                *_optional_keywords((*self.reading_options, *self.run_options)),
            ],
            return_annotation="trivet.Result",
        )

    def docstring(self) -> str:
        arguments: tuple[Input | Parameter, ...] = (*self.inputs, *self.parameters)
        sections = {
            "Parameters": [_item(f"{entry.keyword} : {entry.describe()}", entry) for entry in arguments],
            "Returns": [
                *(_item(entry.heading(), entry) for entry in self.outputs),
                *(_item(entry.keyword, entry) for entry in self.figures),
            ],
            "Other Parameters": [_item(entry.keyword, entry) for entry in (*self.reading_options, *self.run_options)],
        }
        parts = ["\n".join([title, "-" * len(title), *items]) for title, items in sections.items()]
        return "\n\n".join([self.help + ".", *parts])


def _optional_keywords(entries: Iterable[Entry]) -> list[Argument]:
    return [Argument(entry.keyword, Argument.KEYWORD_ONLY, default=None) for entry in entries]


def _item(heading: str, entry: Entry) -> str:
    return heading + "\n" + textwrap.indent(textwrap.fill(entry.help + ".", 96), "    ")
