"""What the vector environments share: addressing their rows as if each were an environment of its own."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.simulator import Buffers
from decisiongym.core.spaces import export
from decisiongym.wrappers.adapters.base import Adapter, info_of

_CHANGES_NO_ROW = ("snapshot",)


class VectorAdapter(Adapter):
    """Serves the ``get_attr``, ``set_attr`` and ``call`` of other libraries. A row is one of their environments.

    A row has its own masks, frame and reset, and keeps what is set on it. Anything else is the whole batch's.
    """

    num_envs: int
    single_names: ClassVar[Mapping[str, str]] = {}
    """Where the vector keeps those attributes of a single environment that it has under another name."""

    @functools.cached_property
    def row_values(self) -> dict[str, dict[int, Any]]:
        """What has been set on the rows, by name and then by row. A row without an entry has the vector's value."""
        return {}

    def restart_rows(self, chosen: np.ndarray, seed: Any, options: Mapping[str, Any] | None) -> Buffers:
        """Begin an episode in the rows that ``chosen`` marks. A subclass also clears what it keeps of the last."""
        return self.simulator.restart(chosen, seed, options)

    def get_in_rows(self, name: str, rows: Sequence[int]) -> list[Any]:
        """Return an attribute of each row, or raise an ``AttributeError``."""
        if name in self._row_methods:
            return [functools.partial(self._call_in_row, name, row) for row in rows]
        values = self.row_values.get(name, {})
        own_name = self.single_names.get(name, name)
        return [values[row] if row in values else getattr(self, own_name) for row in rows]

    def set_in_rows(self, name: str, values: Mapping[int, Any]) -> None:
        """Set an attribute, given its value by row.

        Raises:
            InputError: The whole batch shares that attribute, and the rows would differ in it.
        """
        own_name = self.single_names.get(name, name)
        is_shared = hasattr(self, own_name) and name not in self.row_values
        if len(values) == self.num_envs and all(value is values[0] for value in values.values()):
            setattr(self, own_name, values[0])
            if not is_shared:
                self.row_values[name] = {}
        elif is_shared:
            raise InputError(f"all {self.num_envs} environments share their {name}, so it is set for all at once")
        else:
            self.row_values.setdefault(name, {}).update(values)

    def call_in_rows(self, name: str, rows: Sequence[int], /, *arguments: Any, **keywords: Any) -> list[Any]:
        """Return what a method gives in each row, or the value of an attribute that is no method.

        Raises:
            InputError: The method acts on the whole batch, and some rows were left out.
        """
        if name in self._row_methods:
            return self._row_methods[name](rows, *arguments, **keywords)
        found = self.get_in_rows(name, rows)
        if name in self.row_values or not any(map(callable, found)):
            return [value(*arguments, **keywords) if callable(value) else value for value in found]
        if len(set(rows)) < self.num_envs and name not in _CHANGES_NO_ROW:
            raise InputError(f"{name} acts on all {self.num_envs} environments at once, so it takes no indices")
        return [found[0](*arguments, **keywords)] * len(rows)

    def _call_in_row(self, name: str, row: int, /, *arguments: Any, **keywords: Any) -> Any:
        return self.call_in_rows(name, [row], *arguments, **keywords)[0]

    @property
    def _row_methods(self) -> dict[str, Callable[..., list[Any]]]:
        """The methods of a single environment that a row has too. Each takes the rows first."""
        return {
            "action_masks": lambda rows: list(self.action_masks()[list(rows)]),
            "get_wrapper_attr": lambda rows, name: self.get_in_rows(name, rows),
            "set_wrapper_attr": self._set_each,
            "render": self._render_each,
            "reset": self._reset_each,
        }

    def _set_each(self, rows: Sequence[int], name: str, value: Any) -> list[bool]:
        self.set_in_rows(name, dict.fromkeys(rows, value))
        return [True] * len(rows)

    def _render_each(self, rows: Sequence[int]) -> list[np.ndarray | None]:
        frames = self.frames()
        return [None if frames is None else frames[row] for row in rows]

    def _reset_each(
        self, rows: Sequence[int], *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> list[tuple[Any, dict[str, Any]]]:
        chosen = np.zeros(self.num_envs, bool)
        chosen[list(rows)] = True
        after = self.restart_rows(chosen, [seed] * self.num_envs, options)
        return [(export(after.observation[row, 0]), info_of(after, row)) for row in rows]
