"""Options and settings: frozen dataclasses, checked against their annotations."""

import dataclasses
import functools
import numbers
import typing
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.limits import MOST_COUNT

T = TypeVar("T")

Count = Annotated[int, Field(ge=1, le=MOST_COUNT)]
Natural = Annotated[int, Field(ge=0)]
"""A seed or an index. A size takes ``Count``, or a narrower type from ``limits``."""
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Probability = Annotated[float, Field(ge=0, le=1)]


def option(default: Any, doc: str) -> Any:
    """Declare an option of a task, or a setting of an agent, as a field of a frozen dataclass.

    Args:
        default: The value that it has unless the user gives one.
        doc: The description that ``decisiongym list`` and the docs show.

    Returns:
        The dataclass field. Its annotation is what a user's value is checked against.
    """
    return dataclasses.field(default=default, metadata={"doc": doc})


def parse(schema: type[T], values: Mapping[str, Any], owner: str) -> T:
    """Build the dataclass ``schema`` from a user's values. ``owner`` opens any error message."""
    annotations = _annotations(typing.cast(type, schema))
    for name in values:
        if name not in annotations:
            raise InputError(f"{owner}: {unknown_name('option', name, annotations)}")
    arguments = {name: checked(annotations[name], value, f"{owner}: {name}") for name, value in values.items()}
    return schema(**arguments)


def adopt_type_argument(owner: type, attribute: str) -> None:
    """Let ``class Mine(Task[MyOptions])`` stand for ``Options = MyOptions``, and likewise for an agent's settings.

    A class that sets ``attribute`` itself keeps it. One that names no dataclass inherits it in the usual way.
    """
    if attribute in vars(owner):
        return
    for base in vars(owner).get("__orig_bases__", ()):
        for argument in typing.get_args(base):
            if hasattr(base, attribute) and dataclasses.is_dataclass(argument):
                setattr(owner, attribute, argument)
                return


def checked(annotation: object, value: object, name: str) -> Any:
    """``value`` as the annotated type, or an error that calls it ``name``."""
    if annotation is Any:
        return value
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    try:
        result = _adapter(annotation).validate_python(value)
    except ValidationError as error:
        reasons = dict.fromkeys(item["msg"].removeprefix("Input ") for item in error.errors())
        raise InputError(f"{name} = {value!r:.80}: {', or '.join(reasons)}") from None
    if isinstance(value, bool) and not isinstance(result, bool):
        raise InputError(f"{name} = {value!r}: should be a number")
    return result


def is_integer(value: object) -> bool:
    """True for Python and NumPy integers, but not for booleans."""
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def values_of(options: Any) -> dict[str, Any]:
    """The dataclass's fields by name, without the deep copy that ``asdict`` makes."""
    return {field.name: getattr(options, field.name) for field in dataclasses.fields(options)}


def describe(schema: type) -> list[dict[str, Any]]:
    """Name, default and meaning of each option."""
    return [
        {"name": field.name, "default": field.default, "doc": field.metadata.get("doc", "")}
        for field in dataclasses.fields(schema)
    ]


@functools.cache
def _annotations(schema: type) -> dict[str, object]:
    hints = typing.get_type_hints(schema, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(schema)}


@functools.cache
def _adapter(annotation: Any) -> TypeAdapter:
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False))
