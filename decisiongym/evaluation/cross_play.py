"""Every agent beside every partner."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.lookup import make_task
from decisiongym.core.options import Count, checked
from decisiongym.core.partner import parse_partner
from decisiongym.core.streams import check_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.episodes.runner import EpisodeRunner, sample_returns
from decisiongym.loading.outside import agent_of


def returns_by_partner(runner: EpisodeRunner, seed: int, episodes: int) -> np.ndarray:
    """The team's returns as (repeats, numbers of controlled seats, partners), from ``episodes`` rounded up."""
    assert isinstance(runner.task, TeamTask)
    counts, partners = np.unique(runner.task.controlled_counts), len(runner.task.pool)
    shape = (-(-episodes // (len(counts) * partners)), len(counts), partners)
    _, count, partner = np.indices(shape).reshape(3, -1)
    options = {"num_controlled": counts[count], "partner": partner}
    return sample_returns(runner, seed, len(partner), options=options).reshape(shape)


def cross_play(
    agents: Sequence[Any], task: Task | str, partners: Sequence[Any] | None = None, seed: int = 0, episodes: int = 200
) -> np.ndarray:
    """The team's mean return with agent i in the controlled seats and partner j in the rest, as a matrix.

    Both are given as partners are; without ``partners``, the agents partner one another. ``episodes`` is for each cell.
    """
    task = make_task(task)
    if not isinstance(task, TeamTask):
        raise InputError(f"cross-play needs a task for a team, and {task.name} is none")
    agents = list(agents) if isinstance(agents, list | tuple) else [agents]
    task = task.replace(split="test", partners=agents if partners is None else partners)
    total = checked(Count, episodes, "episodes") * len(task.pool)
    runners = [EpisodeRunner(agent_of(parse_partner(agent), task), task) for agent in agents]
    return np.array([returns_by_partner(runner, check_seed(seed), total).mean(axis=(0, 1)) for runner in runners])
