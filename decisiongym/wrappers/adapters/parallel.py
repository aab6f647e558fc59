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
from decisiongym.core.simulator import STEP, Buffers, Snapshot
from decisiongym.core.spaces import bounds, export, shape_of
from decisiongym.core.streams import check_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.adapters.base import Adapter, fixed_seating
from decisiongym.wrappers.rendering import RENDER_MODES
from decisiongym.wrappers.stack import Wrap, task_of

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
        task = task_of(task, wrap, options)
        task = fixed_seating(task) if isinstance(task, TeamTask) else task
        self.attach(task, 1, wrap, render_mode)
        self.metadata |= {"name": task.name, "is_parallelizable": True}
        self.max_cycles = checked(Count | None, max_cycles, "max_cycles") or task.horizon
        if self.max_cycles > task.horizon:
            raise InputError(
                f"max_cycles = {max_cycles} can only shorten an episode, and the horizon is {task.horizon}"
            )
        self._team = most = getattr(task, "team_size", task.seats)
        if isinstance(task, TeamTask) and task.options.partners is not None:
            most = max(task.controlled_counts)
        places = [*range(most), *range(self._team, task.seats)]
        self._places = {task.seat_names[place]: place for place in places}
        self.possible_agents, self.agents = list(self._places), list[str]()
        self._seats: dict[str, int] = {}
        self.observation_spaces = {agent: self._space_of(place) for agent, place in self._places.items()}
        # A copy each, so that seeding one agent's space leaves the others' alone.
        self.action_spaces = {agent: copy.deepcopy(self.simulator.action_space) for agent in self._places}
        self.state_space = task.forms["state"].space
        whole = self.simulator.observation_space
        self._cut = {agent: own.shape[0] for agent, own in self.observation_spaces.items() if own != whole}
        self._split = getattr(task, "seat_info_fields", ())
        space = self.simulator.action_space
        self._choices = range(space.start, space.start + space.n) if isinstance(space, spaces.Discrete) else range(0)

    def _space_of(self, seat: int) -> Any:
        whole, task = self.simulator.observation_space, self.task
        filtered = whole != task.observation_space
        return whole if filtered or not isinstance(task, TeamTask) else task.seat_space(seat, task.options.observation)

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        most = sum(place < self._team for place in self._places.values())
        if options and np.max(options.get("num_controlled") or 0) > most:
            raise InputError(f"num_controlled can be up to {most} here")
        after = self.simulator.restart(_THE_LANE, None if seed is None else check_seed(seed), options)
        self._take_seats()
        return self._observations(after), self._infos(after)

    def _take_seats(self) -> None:
        controlled, order, _ = self.simulator.seating
        seats = {agent: int(order[0, place]) for agent, place in self._places.items()}
        self._seats = {agent: seat for agent, seat in seats.items() if controlled[0, seat]}
        lane = self.simulator.states[0]
        self._cycles = int(lane["steps"])
        self.agents = list(self._seats) if lane["status"] == RUNNING and self._cycles < self.max_cycles else []

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        if not self.agents:
            if self._seats and not actions:  # PettingZoo's own environments allow this.
                return {}, {}, {}, {}, {}
            raise NotRunningError("no episode is running: call reset() first")
        self._load(actions)
        after = self.simulator.advance(_STEP)
        self._cycles += 1
        terminated = after.terminated.item()
        truncated = after.truncated.item() or (not terminated and self._cycles >= self.max_cycles)
        if terminated or truncated:
            self.agents = []
        seats, paid = self._seats, after.reward[0].tolist() if after.reward.ndim == 2 else after.reward[0].copy()
        rewards = {agent: paid[seat] for agent, seat in seats.items()}
        ends = dict.fromkeys(seats, terminated), dict.fromkeys(seats, truncated)
        return self._observations(after), rewards, *ends, self._infos(after)

    def _load(self, actions: Mapping[str, Any]) -> None:
        if not isinstance(actions, dict | Mapping):
            raise InputError(f"the actions are a dict with one for each of {listed(self._seats)}, not {actions!r:.60}")
        if actions.keys() != self._seats.keys():
            if missing := [agent for agent in self._seats if agent not in actions]:
                raise InputError(f"there is no action for {listed(missing)}")
            strange = [agent for agent in actions if agent not in self._seats]
            raise InputError(f"there is an action for {listed(strange)}, but the agents are {listed(self._seats)}")
        if isinstance(self.simulator.action_space, spaces.Text):
            return self.simulator.load_actions(list(actions.values()))
        held = self.simulator.actions
        for agent, seat in self._seats.items():
            action = actions[agent]
            # Plain integers skip the array checks, which would cost more than the step itself.
            plain = (type(action) is int or type(action) is np.int64) and int(action) in self._choices
            held[0, seat] = action if plain else self._checked(agent, action)
        return None

    def _checked(self, agent: str, action: Any) -> np.ndarray:
        space = self.action_spaces[agent]
        with suppress(ValueError):
            given, (low, high) = np.asarray(action), bounds(space)
            kinds = "iuf" if isinstance(space, spaces.Box) else "iu"
            fits = given.dtype.kind in kinds and given.shape == shape_of(space)
            if fits and ((given.ravel() >= low) & (given.ravel() <= high)).all():
                return given
        raise InputError(f"the action {action!r:.60} of {agent} is not in {space}")

    def _observations(self, after: Buffers) -> dict[str, Any]:
        seen = after.observation[0]
        observations = {agent: export(seen[seat]) for agent, seat in self._seats.items()}
        for agent, length in self._cut.items():
            observations[agent] = observations[agent][:length]
        return observations

    def _infos(self, after: Buffers) -> dict[str, dict[str, Any]]:
        infos: dict[str, dict[str, Any]] = {agent: {} for agent in self._seats}
        for name, values in after.info.items():
            for agent, seat in self._seats.items():
                value = values[0, seat] if name in self._split else values[0]
                infos[agent][name] = value.copy() if value.ndim else value.item()
        return infos

    def state(self) -> Any:
        """The privileged form ``state``, as the first seat sees it."""
        return export(self.simulator.observe("state")[0, 0])

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self._take_seats()

    def render(self) -> Any:
        frames = self.frames()
        return frames[0] if frames else None

    def close(self) -> None:
        self.close_window()
