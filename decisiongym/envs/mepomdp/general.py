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
    """The options of ``MEPOMDP-v0``. The task checks the two that are typed ``Any`` itself."""

    model: Any = option(None, "A `.POMDP` or POMDPX file or a `Model`, or a list of them for their union. None: Tiger.")
    initial_states: Any = option(
        None, "A list of states, by index or name, each of which is a start. None: the model's own starts."
    )


class MEPOMDP(ModelTask[GeneralOptions]):
    """A model from files or arrays.

    Observation:
        `Discrete(Z + 1)`: one of the model's Z observations, or Z before the first action. The privileged form
        `state` is the hidden state. A policy may not see its rewards.

    Actions:
        `Discrete(A)`: the model's actions, whose names are `task.model.actions`.

    Reward:
        The model's R(s, a, s′, o) for the outcome that was drawn, undiscounted.

    Ending:
        An episode terminates after `horizon` actions.

    Verified:
        Steps are compared with the model's arrays by a χ² test. Public `.POMDP` files are read and solved, and
        their values are compared with those of pomdp-solve 5.5 and of a sequence-form LP.

    Departures:
        Brice et al.'s code lets the agent halt for a reward of 0. Ours cannot, so negative values differ.
    """

    Options = GeneralOptions

    def build_model(self) -> Model:
        given = self.options.model
        sources = given if isinstance(given, list | tuple) else [given]
        if not sources:
            raise InputError("model is an empty list")
        named_models = [_load(source, index) for index, source in enumerate(sources)]
        self.loaded["model"] = [{"name": name, "model": model} for name, model in named_models]
        names = [name for name, _ in named_models]
        models = [model for _, model in named_models]
        if self.options.initial_states is not None:
            models = [model.with_initial_states(self.options.initial_states) for model in models]
        if len(models) == 1:
            return models[0]
        names_differ = len(set(names)) == len(names)
        return Model.union(models, names if names_differ else None)


def _load(source: object, index: int) -> tuple[str, Model]:
    """The name that a union gives the states of one item of the option ``model``, and the item's model."""
    if source is None:
        return f"env{index}", tiger()
    if isinstance(source, Model):
        return f"env{index}", source
    if isinstance(source, str | os.PathLike):
        file = Path(source)
        if file.suffix.lower() == ".gz":
            file = Path(file.stem)
        return file.stem, read_model(source)
    if isinstance(source, Mapping) and source.keys() == {"name", "model"}:  # As ``loaded`` holds it.
        model = source["model"]
        return source["name"], model if isinstance(model, Model) else Model.from_record(model)
    raise InputError(f"model is a file, a Model, or a list of them, not {source!r:.60}")
