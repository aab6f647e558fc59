"""The base of agents that learn from demonstrations."""

import dataclasses
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from decisiongym.agents.common.torch_learner import TorchLearner, TorchSettings
from decisiongym.core.demonstrations import Demonstrations, files_in, read_demonstrations
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.io.archive import read_archive
from decisiongym.core.io.text import locate
from decisiongym.core.options import Count, Probability, checked, option
from decisiongym.core.records import digest
from decisiongym.core.spaces import flatten_rows
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task


@dataclass(frozen=True)
class ImitationSettings(TorchSettings):
    demonstrations: Any = option(None, "A file of demonstrations, a folder, or a list. None: demonstrators play.")
    demonstrators: Any = option(None, "The agents that play then, given like partners. None: the training partners.")
    episodes: Count = option(200, "How many episodes the demonstrators play.")
    slips: Probability = option(0.0, "The chance that a demonstrator's action is noted but a random one is played.")
    seats: Literal["demonstrated", "all"] = option("demonstrated", "Whether it learns from the partners' seats too.")
    observation: str | None = option(None, "The form that it sees. None: the task's.")
    steps: Count = option(500_000, "Its default budget: demonstrated steps to train on, repeats included.")


class Examples(NamedTuple):
    """Seats' trajectories end to end."""

    observations: np.ndarray
    """Flat, as float32."""
    actions: np.ndarray
    starts: np.ndarray
    """Where each trajectory begins, and then where the last ends."""


class Files:
    """Demonstrations on disk. A comparison knows them by their content, so it reruns an agent when they change."""

    def __init__(self, given: Any) -> None:
        paths = checked(
            list[str | os.PathLike], given if isinstance(given, list | tuple) else [given], "demonstrations"
        )
        self.paths = [os.path.abspath(locate(path)) for path in paths]

    def to_record(self) -> list[str]:
        """A digest of each file."""
        return [digest(read_archive(file)) for file in files_in(self.paths)]


class ImitationAgent(TorchLearner):
    """Gets its demonstrations from files, or else has scripted demonstrators play on the training split.

    Its ``steps`` count the demonstrated steps that it trains on, so it uses at most that many of the environment's.
    """

    Settings: ClassVar[type[Any]] = ImitationSettings
    file_settings = ("demonstrations",)

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self.observation = self.settings.observation or self.observation
        self.default_steps = self.settings.steps
        if self.observation not in self.task.forms:
            raise InputError(unknown_name("observation form", self.observation, self.task.forms))

    @classmethod
    def resolve_settings(cls, task: Task, settings: Mapping[str, Any]) -> Any:
        resolved = super().resolve_settings(task, settings)
        if resolved.demonstrations is None or isinstance(resolved.demonstrations, Demonstrations | Files):
            return resolved
        return dataclasses.replace(resolved, demonstrations=Files(resolved.demonstrations))

    def forms_needed(self) -> list[str]:
        """The forms that its demonstrations must have."""
        return [self.observation]

    def demonstrations(self, budget: int) -> Demonstrations:
        """What it learns from, checked against its task. Demonstrators play no more than the budget can use."""
        given, forms = self.settings.demonstrations, self.forms_needed()
        if isinstance(given, Files):
            return read_demonstrations(given.paths, self.task, forms)
        if given is not None:
            given.check(self.task, forms)
            return given
        from decisiongym.agents.imitation.demonstrators import demonstrate

        episodes = min(self.settings.episodes, -(-budget // self.task.horizon))
        seed = derive_seed(self.seed, "demonstrations")
        return demonstrate(self.task, self.settings.demonstrators, episodes, seed, forms, self.settings.slips)

    def examples(self, demonstrations: Demonstrations) -> Examples:
        """What each seat that it learns from saw and did."""
        seats = [
            (episode, seat)
            for episode in demonstrations.episodes
            for seat in np.flatnonzero(episode.demonstrated | (self.settings.seats == "all"))
        ]
        if not seats:
            raise InputError("the demonstrations have no seat to learn from")
        seen = np.concatenate([episode.observations[self.observation][:-1, seat] for episode, seat in seats])
        actions = [episode.actions[:, seat] for episode, seat in seats]
        starts = np.cumsum([0, *map(len, actions)])
        return Examples(flatten_rows(self.observation_space, seen), np.concatenate(actions), starts)

    def to_record(self) -> dict[str, Any]:
        """A saved agent names its files, and needs them only to learn more. It keeps no episodes or agents."""
        record, given = super().to_record(), self.settings.demonstrations
        if given is not None:
            record["settings"]["demonstrations"] = given.paths if isinstance(given, Files) else []
        try:
            json.dumps(self.settings.demonstrators, default=os.fspath)
        except TypeError:
            record["settings"]["demonstrators"] = []
        return record
