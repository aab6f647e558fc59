"""``MEPOMDP-v0``: any model."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from decisiongym.core.errors import InputError
from decisiongym.core.options import option
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.reader import read_model
from decisiongym.envs.mepomdp.task import ModelOptions, ModelTask
from decisiongym.envs.mepomdp.tiger import tiger


@dataclass(frozen=True)
class GeneralOptions(ModelOptions):
    model: Any = option(None, "A `.POMDP` file or a `Model`, or a list of them for their union. None: Tiger.")
    initial_states: Any = option(None, "One start in each of these states, by index or name. None: the model's.")


class MEPOMDP(ModelTask):
    """A model from files or arrays."""

    Options = GeneralOptions

    def build_model(self) -> Model:
        given, initial_states = self.options.model, self.options.initial_states
        sources = given if isinstance(given, list | tuple) else [given]
        if not sources:
            raise InputError("model is an empty list")
        named = [_load(source, index) for index, source in enumerate(sources)]
        self.loaded["model"] = [{"name": name, "model": model} for name, model in named]
        models = [model if initial_states is None else model.with_initial_states(initial_states) for _, model in named]
        names = [name for name, _ in named]
        return models[0] if len(models) == 1 else Model.union(models, names if len(set(names)) == len(names) else None)


def _load(source: Any, index: int) -> tuple[str, Model]:
    """The model, and the name that a union gives its states."""
    if source is None or isinstance(source, Model):
        return f"env{index}", source or tiger()
    if isinstance(source, str | os.PathLike):
        file = Path(source)
        return (Path(file.stem) if file.suffix.lower() == ".gz" else file).stem, read_model(source)
    if isinstance(source, Mapping) and source.keys() == {"name", "model"}:
        model = source["model"]
        return source["name"], model if isinstance(model, Model) else Model.from_record(model)
    raise InputError(f"model is a file, a Model, or a list of them, not {source!r:.60}")
