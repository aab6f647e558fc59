"""Taking Python objects apart, in a way that is the same in every process.

A pickle would not do for a digest, since it holds line numbers, file names, and a random tag for each script's class.
"""

import copyreg
import functools
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

from decisiongym.experiments.execution.inputs.modules import is_library

_CLASS_BOOKKEEPING = ("__doc__", "__firstlineno__", "__slotnames__", "_abc_impl")
_CLASS_FACTORIES = ("abc", "types")  # A class that a call makes may claim to be from these.
_PICKLE_PROTOCOL = 4


def travels_by_name(definition: type | types.FunctionType) -> bool:
    """Whether a worker imports this class or function. One from a script or a function's body is sent whole."""
    module = definition.__module__
    if module == "__main__":
        return False
    if isinstance(definition, type) and is_library(module) and module not in _CLASS_FACTORIES:
        return True
    found: object = sys.modules.get(module)
    for name in definition.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is definition


def of_class(kind: type) -> list[object]:
    """A class's bases and members."""
    members = {name: member for name, member in vars(kind).items() if name not in _CLASS_BOOKKEEPING}
    return [kind.__qualname__, kind.__bases__, members]


def of_function(function: types.FunctionType) -> list[object]:
    """A function's code, and the values that it can reach. The globals of a library's function are left out."""
    parts: list[object] = [function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)]
    parts += [_content(cell) for cell in function.__closure__ or ()]
    scope = function.__globals__
    if not is_library(scope.get("__name__")):
        names = names_in(function)
        parts.append({name: scope[name] for name in names if name in scope and name != "__file__"})
    return parts


def names_in(function: types.FunctionType) -> list[str]:
    """The names of the globals, attributes and imported modules that a function's code uses."""
    return [name for code in _nested(function.__code__) for name in code.co_names]


def _content(cell: types.CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # The variable has no value yet.
        return None


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


def instructions(outermost: types.CodeType) -> str:
    """What a piece of code does, without where it stands in its file."""
    parts: list[object] = []
    for code in _nested(outermost):
        parts += [code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames, code.co_argcount]
        for constant in code.co_consts:
            if not isinstance(constant, types.CodeType):
                parts.append(sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant)
    return repr(parts)


def of_object(value: Any) -> list[object]:
    """What pickle would store of an object. Of one that cannot be pickled, only its class."""
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, functools.cached_property):
        return [value.func]
    if isinstance(value, types.MappingProxyType):
        return [dict(value)]
    if hasattr(type(value), "__numba__"):
        return [value.py_func]
    try:
        if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
            return [type(value), value.numpy(force=True)]  # A tensor's pickle holds its address.
        reducer: Callable[[Any], Any] | None = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(_PICKLE_PROTOCOL)
    except Exception:
        return [type(value)]
    if isinstance(reduced, str):  # It is found by this name, as a cached function is.
        return [reduced, getattr(value, "__wrapped__", None)]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]
