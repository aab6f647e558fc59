"""The base of agents that learn from demonstrations."""

import dataclasses
import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from typing_extensions import TypeVar

from decisiongym.agents.common.torch_learner import TorchLearner, TorchSettings
from decisiongym.core.demonstrations import Demonstrations, files_in, read_demonstrations
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.io.archive import read_archive
from decisiongym.core.io.text import locate
from decisiongym.core.limits import KeptEpisodes, PositiveSteps
from decisiongym.core.options import Probability, checked, option
from decisiongym.core.records import digest
from decisiongym.core.spaces import flatten_rows
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task


@dataclass(frozen=True)
class ImitationSettings(TorchSettings):
    """The settings of every agent that learns from demonstrations."""

    demonstrations: Any = option(
        None, "What it learns from: a file of demonstrations, a folder, or a list of those. None: demonstrators play."
    )
    demonstrators: Any = option(
        None, "The agents that play if no demonstrations are given, named like partners. None: the training partners."
    )
    episodes: KeptEpisodes = option(200, "How many episodes the demonstrators play.")
    slips: Probability = option(0.0, "The chance that a demonstrator's action is noted but a random one is played.")
    seats: Literal["demonstrated", "all"] = option(
        "demonstrated", "Which seats it learns from: the `demonstrated` ones, or `all`, the partners' included."
    )
    observation: str | None = option(None, "The observation form that it sees. None: the task's.")
    steps: PositiveSteps = option(500_000, "Its default budget: demonstrated steps to train on, repeats included.")


ImitationSettingsT = TypeVar("ImitationSettingsT", bound=ImitationSettings, default=ImitationSettings, covariant=True)


class Examples(NamedTuple):
    """Demonstrated trajectories end to end. A trajectory is what one seat saw and did in one episode."""

    observations: np.ndarray
    """One flat float32 row for each step."""
    actions: np.ndarray
    """The action that followed each observation."""
    starts: np.ndarray
    """The row at which each trajectory begins, and then the number of rows."""


class Files:
    """Demonstrations on disk. A comparison knows them by their content, so it reruns an agent when they change.

    Args:
        given: A file, a folder, or a list of those.
    """

    def __init__(self, given: object) -> None:
        several = given if isinstance(given, list | tuple) else [given]
        paths = checked(list[str | os.PathLike], several, "demonstrations")
        self.paths = [os.path.abspath(locate(path)) for path in paths]

    def to_record(self) -> list[str]:
        """A digest of each file."""
        return [digest(read_archive(file)) for file in files_in(self.paths)]


class ImitationAgent(TorchLearner[ImitationSettingsT]):
    """A learner that reads its demonstrations from files, or else has demonstrators play on the training split.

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
        """The observation forms that its demonstrations must have."""
        return [self.observation]

    def demonstrations(self, budget: int) -> Demonstrations:
        """Read or play the demonstrations. Demonstrators play no more episodes than ``budget`` steps can use.

        Raises:
            InputError: The demonstrations do not fit the task, or there are none and nobody to play them.
        """
        given = self.settings.demonstrations
        forms = self.forms_needed()
        if isinstance(given, Files):
            return read_demonstrations(given.paths, self.task, forms)
        if given is not None:
            given.check(self.task, forms)
            return given
        from decisiongym.agents.imitation.demonstrators import demonstrate

        episodes = min(self.settings.episodes, math.ceil(budget / self.task.horizon))
        seed = derive_seed(self.seed, "demonstrations")
        return demonstrate(self.task, self.settings.demonstrators, episodes, seed, forms, self.settings.slips)

    def examples(self, demonstrations: Demonstrations) -> Examples:
        """Gather the trajectories of the seats that it learns from.

        Raises:
            InputError: There is no such seat.
        """
        all_seats = self.settings.seats == "all"
        observations = []
        actions = []
        for episode in demonstrations.episodes:
            for seat in np.flatnonzero(episode.demonstrated | all_seats):
                # No action follows an episode's last observation.
                observations.append(episode.observations[self.observation][:-1, seat])
                actions.append(episode.actions[:, seat])
        if not actions:
            raise InputError("the demonstrations have no seat to learn from")
        lengths = [len(trajectory) for trajectory in actions]
        return Examples(
            observations=flatten_rows(self.observation_space, np.concatenate(observations)),
            actions=np.concatenate(actions),
            starts=np.cumsum([0, *lengths]),
        )

    def to_record(self) -> dict[str, Any]:
        """The saved agent. It names its files, which it needs only to learn more, and keeps no episodes or agents."""
        record = super().to_record()
        given = self.settings.demonstrations
        if given is not None:
            record["settings"]["demonstrations"] = given.paths if isinstance(given, Files) else []
        if not _is_plain_data(self.settings.demonstrators):
            record["settings"]["demonstrators"] = []
        return record


def _is_plain_data(value: object) -> bool:
    """Whether it is made of JSON values and paths alone."""
    try:
        json.dumps(value, default=os.fspath)
    except TypeError:
        return False
    return True
