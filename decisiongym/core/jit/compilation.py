"""Turning kernels into machine code that is cached under a digest of what they do."""

import hashlib
import sys
import types
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import is_jitted, register_jitable

from decisiongym.core.jit.kernel_cache import KernelCache
from decisiongym.core.jit.marks import is_kernel

# Inlining matters, since a tuple of arrays is passed as dozens of words.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True}


class _Identity(NamedTuple):
    digest: str
    importable: bool  # Code from ``__main__`` or ``exec`` cannot be restored in another process.


# Numba freezes a function's globals when it first sees it, so its identity is frozen then too.
_identities: weakref.WeakKeyDictionary[Any, _Identity] = weakref.WeakKeyDictionary()
_dispatchers: dict[_Identity, Any] = {}


def compile_kernel(function: Any) -> Any:
    """A numba dispatcher for ``function`` and every kernel that it reaches."""
    identity = _identify(function)
    if identity not in _dispatchers:
        # Loops built from one source around different rules must not share a symbol name.
        named = types.FunctionType(
            function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
        )
        named.__qualname__ = f"{function.__name__}_{identity.digest[:16]}"
        dispatcher = numba.njit(nogil=True, **_OPTIONS)(named)
        if identity.importable:
            dispatcher._cache = KernelCache(function.__name__, f"{identity.digest}{_OPTIONS}")
        _dispatchers[identity] = dispatcher
    return _dispatchers[identity]


def specialise(function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """``function`` compiled for these arguments' types, without the type check on each call.

    That check costs more than a small step, so only a caller that owns its arguments may use this.
    """
    dispatcher = compile_kernel(function)
    if not is_jitted(dispatcher):  # NUMBA_DISABLE_JIT=1, to step through a kernel in a debugger.
        return dispatcher
    return dispatcher.compile(tuple(numba.typeof(argument) for argument in arguments))


def _identify(function: Any) -> _Identity:
    if function in _identities:
        return _identities[function]
    _identities[function] = _Identity("recursive", importable=False)
    if is_kernel(function):
        register_jitable(**_OPTIONS)(function)
    module = sys.modules.get(function.__module__)
    importable = (
        module is not None
        and module.__name__ not in ("__main__", "__mp_main__")
        and getattr(module, "__file__", None) is not None
        and vars(module) is function.__globals__
    )
    digest = hashlib.sha256()
    for part in _parts_of(function):
        if isinstance(part, _Identity):
            importable &= part.importable
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
        digest.update(b"\0")
    _identities[function] = _Identity(digest.hexdigest(), importable)
    if is_kernel(function) and function.__closure__:  # Kernels from one factory need symbol names of their own too.
        function.__qualname__ += f"_{digest.hexdigest()[:16]}"
    return _identities[function]


def _parts_of(function: Any) -> Iterator[object]:
    """Everything that decides what ``function`` computes: its code and the values that it reaches."""
    names: dict[str, None] = {}
    codes = [function.__code__]
    for code in codes:
        names |= dict.fromkeys(code.co_names)
        yield from (code.co_code, code.co_names, code.co_varnames, code.co_argcount)
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                codes.append(constant)
            else:
                yield sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant
    reached = [cell.cell_contents for cell in function.__closure__ or ()]
    reached += function.__defaults__ or ()
    reached += [function.__globals__[name] for name in names if name in function.__globals__]
    modules: list[types.ModuleType] = []
    for value in reached:
        if isinstance(value, types.ModuleType):
            yield value.__name__
            if value not in modules and value is not np:
                modules.append(value)
                reached += [vars(value)[name] for name in names if name in vars(value)]
        elif is_kernel(value) or is_jitted(value):
            yield _identify(getattr(value, "py_func", value))
        elif isinstance(value, np.ndarray):
            yield from (value.dtype, value.shape, value.tobytes())
        elif isinstance(value, tuple):
            yield len(value), getattr(value, "_fields", ())
            reached += value
        elif isinstance(value, type):
            members = getattr(value, "__members__", {})
            yield value.__qualname__, getattr(value, "_fields", ()), dict(members)
        elif callable(value):
            yield getattr(value, "__module__", ""), getattr(value, "__qualname__", repr(value))
        else:
            yield value
