"""Errors that name their cause."""

import difflib
from collections.abc import Iterable
from importlib.util import find_spec

_EXTRAS = {
    "train": ("torch", "stable_baselines3", "sb3_contrib"),
    "cluster": ("distributed",),
    "tune": ("optuna",),
    "offline": ("minari", "h5py"),
    "llm": ("torch", "transformers", "trl", "peft"),
}
_MOST_NAMES_LISTED = 80
_MOST_NAMES_SEARCHED = 10_000


class InputError(ValueError):
    """A file, option or action that cannot be used. The message says why."""


class MissingExtraError(InputError, ImportError):
    """An optional group of dependencies is needed and absent."""

    extra = ""
    """The name of that group."""


class LineError(InputError):
    """An error in a file, with its line. The reader that catches it adds the file's name."""

    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


def listed(names: Iterable[object]) -> str:
    """The names with commas between them, cut short when there are many."""
    words = [str(name) for name in names]
    if len(words) > _MOST_NAMES_LISTED:
        return f"{', '.join(words[:_MOST_NAMES_LISTED])}, ... ({len(words):,} in all)"
    return ", ".join(words) or "none"


def unknown_name(kind: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that is not among ``known``, with the nearest one that is."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name), known[:_MOST_NAMES_SEARCHED], n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"unknown {kind} {name!r}.{hint} Valid: {listed(known)}"


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Raise with the install command unless the extra is installed, or these ``modules`` of it. Imports nothing."""
    if not all(find_spec(module) for module in modules or _EXTRAS[extra]):
        error = MissingExtraError(f"{purpose} needs the {extra!r} extra. {how_to_install(extra)}")
        error.extra = extra
        raise error


def how_to_install(extra: str) -> str:
    """The sentence that gives the command which installs an extra."""
    return f'In a clone of decisiongym, run: pip install ".[{extra}]"'
