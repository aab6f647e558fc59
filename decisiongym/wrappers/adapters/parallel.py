"""A simulator as a PettingZoo environment."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from decisiongym.core.engine import NotRunningError
from decisiongym.core.errors import InputError, listed
from decisiongym.core.lanes import RUNNING
from decisiongym.core.options import Count, checked
from decisiongym.core.simulator import STEP, Buffers, Seeds, Snapshot
from decisiongym.core.spaces import bounds, export, is_action_type, shape_of
from decisiongym.core.streams import check_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.adapters.base import Adapter, fixed_seating, pop_look
from decisiongym.wrappers.rendering import RENDER_MODES
from decisiongym.wrappers.stack import Wrap, has_opponents, task_and_wrap

ByAgent = dict[str, Any]

_STEP = np.array([STEP], np.uint8)
_THE_LANE = np.array([True])


class TaskParallelEnv(Adapter, ParallelEnv):
    """One lane of a task. Beside partners, the agents are ``agent_0`` and up, whichever seats they hold."""

    metadata = {"render_modes": RENDER_MODES}  # noqa: RUF012  (PettingZoo reads it from the class.)

    def __init__(
        self,
        task: str | Task,
        render_mode: str | None = None,
        wrap: Wrap = (),
        max_cycles: int | None = None,
        **options: Any,
    ) -> None:
        look = pop_look(task, options)
        task, wrap = task_and_wrap(task, wrap, options)
        if isinstance(task, TeamTask):
            task = fixed_seating(task)
        self.attach(task, 1, wrap, render_mode, look)
        self.metadata |= {"name": task.name, "is_parallelizable": True}
        self.max_cycles = checked(Count | None, max_cycles, "max_cycles") or task.horizon
        if self.max_cycles > task.horizon:
            raise InputError(
                f"max_cycles = {max_cycles} can only shorten an episode, and the horizon is {task.horizon}"
            )
        self._most_controlled = _most_controlled(task)
        self._places = self._places_in_order()
        self._seats: dict[str, int] = {}
        """The seat of each agent of the present episode."""
        self.possible_agents = list(self._places)
        self.agents: list[str] = []
        self.observation_spaces = {agent: self._space_of(place) for agent, place in self._places.items()}
        # Each agent has a copy, so that seeding one's space leaves the others' alone.
        self.action_spaces = {agent: copy.deepcopy(self.simulator.action_space) for agent in self._places}
        self.state_space = task.forms["state"].space
        self._shorter_observations = {
            agent: shape_of(space)[0]
            for agent, space in self.observation_spaces.items()
            if space != self.simulator.observation_space
        }
        self._seat_info_fields = task.seat_info_fields if isinstance(task, TeamTask) else ()
        self._discrete_actions = range(0)
        space = self.simulator.action_space
        if isinstance(space, spaces.Discrete):
            self._discrete_actions = range(space.start, space.start + space.n)

    def _places_in_order(self) -> dict[str, int]:
        """Return, for each possible agent, where the simulator's ``seating.order`` gives its seat."""
        task = self.task
        is_opposed = has_opponents(task, self.wrap)
        if is_opposed and not isinstance(task, TeamTask):
            user_seat = self.simulator.seating.order[0, 0]
            return {task.seat_names[user_seat]: 0}
        places = list(range(self._most_controlled))
        if isinstance(task, TeamTask) and not is_opposed:
            places += range(task.team_size, task.seats)
        return {task.seat_names[place]: place for place in places}

    def _space_of(self, seat: int) -> spaces.Space:
        is_filtered = self.simulator.observation_space != self.task.observation_space
        if isinstance(self.task, TeamTask) and not is_filtered:
            return self.task.seat_space(seat, self.task.options.observation)
        return self.simulator.observation_space

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        if options and np.max(options.get("num_controlled") or 0) > self._most_controlled:
            raise InputError(f"num_controlled can be up to {self._most_controlled} here")
        after = self.simulator.restart(_THE_LANE, None if seed is None else check_seed(seed), options)
        self._take_seats()
        return self._observations(after), self._infos(after)

    def _take_seats(self) -> None:
        """Read from the simulator which agents play, in which seats, and how far the episode is."""
        seating = self.simulator.seating
        seats = {agent: int(seating.order[0, place]) for agent, place in self._places.items()}
        self._seats = {agent: seat for agent, seat in seats.items() if seating.controlled[0, seat]}
        lane = self.simulator.states[0]
        self._cycles = int(lane["steps"])
        is_running = lane["status"] == RUNNING and self._cycles < self.max_cycles
        self.agents = list(self._seats) if is_running else []

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            if self._seats and not actions:  # PettingZoo's own environments allow this.
                return {}, {}, {}, {}, {}
            raise NotRunningError("no episode is running: call reset() first")
        self._load_actions(actions)
        after = self.simulator.advance(_STEP)
        self._cycles += 1
        terminated = after.terminated.item()
        truncated = after.truncated.item() or (not terminated and self._cycles >= self.max_cycles)
        if terminated or truncated:
            self.agents = []
        by_seat = after.reward[0].tolist() if after.reward.ndim == 2 else after.reward[0].copy()
        rewards = {agent: by_seat[seat] for agent, seat in self._seats.items()}
        terminations = dict.fromkeys(self._seats, terminated)
        truncations = dict.fromkeys(self._seats, truncated)
        return self._observations(after), rewards, terminations, truncations, self._infos(after)

    def _load_actions(self, actions: Mapping[str, Any]) -> None:
        if not isinstance(actions, dict | Mapping):  # The test for dict is much the quicker.
            raise InputError(f"the actions are a dict with one for each of {listed(self._seats)}, not {actions!r:.60}")
        if actions.keys() != self._seats.keys():
            raise self._wrong_agents(actions)
        if isinstance(self.simulator.action_space, spaces.Text):
            self.simulator.load_actions(list(actions.values()))
            return
        joint_action = self.simulator.actions
        for agent, seat in self._seats.items():
            action = actions[agent]
            # Plain integers skip the array checks, which would cost more than the step itself.
            is_plain = (type(action) is int or type(action) is np.int64) and int(action) in self._discrete_actions
            joint_action[0, seat] = action if is_plain else self._checked_action(agent, action)

    def _wrong_agents(self, actions: Mapping[str, Any]) -> InputError:
        missing = [agent for agent in self._seats if agent not in actions]
        if missing:
            return InputError(f"there is no action for {listed(missing)}")
        unknown = [agent for agent in actions if agent not in self._seats]
        return InputError(f"there is an action for {listed(unknown)}, but the agents are {listed(self._seats)}")

    def _checked_action(self, agent: str, action: object) -> np.ndarray:
        space = self.action_spaces[agent]
        with suppress(ValueError):
            given = np.asarray(action)
            low, high = bounds(space)
            is_number = isinstance(space, spaces.Box) and given.dtype.kind == "f"
            fits = (is_number or is_action_type(space, given)) and given.shape == shape_of(space)
            if fits and ((given.ravel() >= low) & (given.ravel() <= high)).all():
                return given
        raise InputError(f"the action {action!r:.60} of {agent} is not in {space}")

    def _observations(self, after: Buffers) -> ByAgent:
        by_seat = after.observation[0]
        observations = {agent: export(by_seat[seat]) for agent, seat in self._seats.items()}
        for agent, length in self._shorter_observations.items():
            observations[agent] = observations[agent][:length]
        return observations

    def _infos(self, after: Buffers) -> ByAgent:
        infos: ByAgent = {agent: {} for agent in self._seats}
        for name, values in after.info.items():
            for agent, seat in self._seats.items():
                value = values[0, seat] if name in self._seat_info_fields else values[0]
                infos[agent][name] = value.copy() if value.ndim else value.item()
        return infos

    def action_masks(self) -> np.ndarray:
        """Return which actions the agents may take, with a row for each. A task without masks gives one row."""
        masks = self.simulator.action_masks()
        return super().action_masks() if masks is None else masks[0, list(self._seats.values())]

    def state(self) -> Any:
        """Return the privileged form ``state``, as the first seat sees it."""
        return export(self.simulator.observe("state")[0, 0])

    def restore(self, snapshot: Snapshot, seed: Seeds = None) -> None:
        super().restore(snapshot, seed)
        self._take_seats()

    def render(self) -> np.ndarray | None:
        frames = self.frames()
        return frames[0] if frames else None

    def close(self) -> None:
        self.close_window()


def _most_controlled(task: Task) -> int:
    """Return the most seats that the user may have in the team, or in a task that is not for a team, in all."""
    if not isinstance(task, TeamTask):
        return task.seats
    return task.team_size if task.options.partners is None else max(task.controlled_counts)
