"""Every agent beside every partner."""

import math
from collections.abc import Sequence

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.limits import Episodes
from decisiongym.core.lookup import make_task
from decisiongym.core.options import Count, checked
from decisiongym.core.partner import SPLITS, parse_partner
from decisiongym.core.streams import check_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.episodes.runner import EpisodeRunner, sample_returns
from decisiongym.loading.agents import agent_of


def returns_by_partner(runner: EpisodeRunner, seed: int, episodes: int) -> np.ndarray:
    """Play each partner equally often with each number of controlled seats, in at least ``episodes`` in all.

    Returns:
        The returns as (repeats, numbers of controlled seats, partners), and then objectives if the reward has any.
    """
    assert isinstance(runner.task, TeamTask)
    checked(Episodes, episodes, "episodes")
    counts = np.unique(runner.task.controlled_counts)
    pool_size = len(runner.task.pool)
    repeats = math.ceil(episodes / (len(counts) * pool_size))
    shape = (repeats, len(counts), pool_size)
    _, count_index, partner = np.indices(shape).reshape(3, -1)
    options = {"num_controlled": counts[count_index], "partner": partner}
    returns = sample_returns(runner, seed, len(partner), options=options)
    return returns.reshape(shape + returns.shape[1:])


def seatings_of(task: TeamTask) -> list[tuple[int, int]]:
    """Return the agent's own seat and its number of seats, for each way in which the task may seat it with partners."""
    seats = range(task.team_size) if task.options.seat is None else [task.options.seat]
    counts = sorted(count for count in set(task.controlled_counts) if count < task.team_size)
    return [(seat, count) for seat in seats for count in counts]


def seating_options(task: TeamTask, repeats: int) -> dict[str, np.ndarray]:
    """Return the reset options of episodes that run through (repeats, seatings, partners)."""
    seats, counts = np.transpose(seatings_of(task))
    _, seating, partner = np.indices((repeats, len(seats), len(task.pool))).reshape(3, -1)
    return {"seat": seats[seating], "num_controlled": counts[seating], "partner": partner}


def returns_by_seating(runner: EpisodeRunner, seed: int, repeats: int) -> np.ndarray:
    """Play each partner in each of ``seatings_of``, and return the returns as (repeats, seatings, partners)."""
    assert isinstance(runner.task, TeamTask)
    options = seating_options(runner.task, repeats)
    returns = sample_returns(runner, seed, len(options["partner"]), options=options)
    return returns.reshape(repeats, -1, len(runner.task.pool))


def cross_play(
    agents: Sequence[object],
    task: Task | str,
    partners: Sequence[object] | str | None = None,
    seed: int = 0,
    episodes: int = 200,
) -> np.ndarray:
    """Score every agent beside every partner, in a task for a team.

    Args:
        agents: Names, saved agents, objects with ``predict``, or tables, as the option ``partners`` takes them.
        task: A task for a team, or its id.
        partners: Given in the same way; or ``"train"``, ``"validation"`` or ``"test"``, for the task's pool of that
            split. None: the agents partner one another.
        seed: The seed of the episodes.
        episodes: The number of episodes for each pair.

    Returns:
        A matrix of the mean return with agent i in the controlled seats and partner j in the team's others. A vector
        reward adds a last axis for its objectives.

    Raises:
        InputError: The task is not for a team, or an agent or a partner does not fit it.
    """
    task = make_task(task)
    if not isinstance(task, TeamTask):
        raise InputError(f"cross-play needs a task for a team, and {task.name} is none")
    agents = list(agents) if isinstance(agents, list | tuple) else [agents]
    if isinstance(partners, str) and partners in SPLITS:
        task = task.with_partners().replace(split=partners)
    else:
        task = task.replace(split="test", partners=agents if partners is None else partners)
    episodes_per_agent = checked(Count, episodes, "episodes") * len(task.pool)
    runners = [EpisodeRunner(agent_of(parse_partner(agent), task), task) for agent in agents]
    rows = [returns_by_partner(runner, check_seed(seed), episodes_per_agent).mean(axis=(0, 1)) for runner in runners]
    return np.array(rows)
