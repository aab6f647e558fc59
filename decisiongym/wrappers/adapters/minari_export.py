"""Demonstrations as a Minari dataset."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_dataset import DATASET_ID_RE
from minari.storage import get_dataset_path

from decisiongym.core.demonstrations import Demonstrations
from decisiongym.core.errors import InputError
from decisiongym.core.spaces import export
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.adapters.constructors import make


def write_dataset(
    demonstrations: Demonstrations, dataset_id: str, options: Mapping[str, Any], metadata: Mapping[str, Any]
) -> minari.MinariDataset:
    """Do what ``Demonstrations.to_minari`` says. All is checked first, since Minari would leave half a dataset."""
    _check_id(dataset_id)
    env = make(demonstrations.task["id"], **{**demonstrations.task["options"], **options})
    env.single_spec.to_json()  # This refuses an environment that could not be recovered.
    form = env.task.options.observation
    demonstrations.check(env.task, [form])
    if env.observation_space != env.task.observation_space:
        raise InputError(f"the demonstrations hold the form {form!r}, but the environment's wrappers change it")
    episodes = list(_seat_episodes(demonstrations, env.task))
    if not episodes:
        raise InputError("there are no episodes of a demonstrated seat to store")
    defaults = {"algorithm_name": demonstrations.origin or None, "jpeg_encoding": False}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"`\w+` is set to None")  # Minari warns of each detail that is not given.
        return minari.create_dataset_from_buffers(dataset_id, episodes, env, **{**defaults, **metadata})


def _check_id(dataset_id: str) -> None:
    parts = DATASET_ID_RE.fullmatch(str(dataset_id))
    if parts is None or parts["version"] is None:
        raise InputError(f"a Minari id has the form 'namespace/name-v0' or 'name-v0', unlike {dataset_id!r:.60}")
    folder = get_dataset_path(dataset_id)
    if folder.exists():
        raise InputError(f"{folder}: the Minari dataset {dataset_id!r} exists. Delete it, or give another version")


def _seat_episodes(demonstrations: Demonstrations, task: Task) -> Iterator[EpisodeBuffer]:
    """Yield an episode for each demonstrated seat. A team's opponents play another problem, and are left out."""
    seats = task.team_size if isinstance(task, TeamTask) else task.seats
    for episode in demonstrations.episodes:
        is_last = np.arange(len(episode.actions)) == len(episode.actions) - 1
        for seat in np.flatnonzero(episode.demonstrated[:seats]):
            yield EpisodeBuffer(
                observations=export(episode.observations[task.options.observation][:, seat]),
                actions=export(episode.actions[:, seat]),
                rewards=list(episode.rewards[:, seat]),
                terminations=list(is_last & episode.terminated),
                truncations=list(is_last & (not episode.terminated)),
            )
