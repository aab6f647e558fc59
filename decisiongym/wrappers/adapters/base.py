"""What the adapters to other libraries share."""

from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from decisiongym.core.errors import InputError
from decisiongym.core.options import checked
from decisiongym.core.simulator import Simulator, Snapshot
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.adapters.seat_rows import SeatRows
from decisiongym.wrappers.rendering import RENDER_MODES, Rendered
from decisiongym.wrappers.stack import Wrap, make_simulator, task_of


class Adapter:
    """Holds a simulator, and offers its task, snapshots and frames."""

    simulator: Simulator
    task: Task
    metadata: dict[str, Any]
    render_mode: str | None

    def attach(self, task: Task, lanes: int, wrap: Wrap, render_mode: str | None, threads: int = 1) -> None:
        """Build the simulator."""
        self.simulator = make_simulator(task, lanes, wrap=wrap, threads=threads)
        self.task, self.render_mode = self.simulator.task, render_mode
        self.rendered = None if render_mode is None else Rendered(self.simulator, render_mode)
        self.simulator = self.rendered or self.simulator
        self.metadata = {"render_modes": RENDER_MODES, "render_fps": self.task.frames_per_second}
        if self.task.reward_space is not None:
            # MO-Gymnasium's names.
            self.reward_space, self.reward_dim = self.task.reward_space, self.task.reward_space.shape[0]

    def attach_rows(
        self, env_id: str | Task, lanes: int, wrap: Wrap, render_mode: str | None, seats: str, options: dict[str, Any]
    ) -> None:
        """Build a simulator whose lanes are seats: one of each game, or with ``seats="all"`` each controlled one."""
        threads, everyone = options.pop("threads", 1), checked(Literal["one", "all"], seats, "seats") == "all"
        task = task_of(env_id, wrap, options)
        rows = task.seats
        if isinstance(task, TeamTask):
            if task.team_size != task.seats:
                raise InputError(f"{task.seat_names[-1]} is no teammate, and only parallel_env can give you its seat")
            task = fixed_seating(task if everyone else task.with_partners())
            if task.options.partners is not None:
                rows = task.controlled_counts[0]
                if len(set(task.controlled_counts)) > 1:
                    raise InputError("the rows here are fixed, so num_controlled is one number. Use parallel_env")
        if rows > 1 and not everyone:
            raise InputError(f'this gives you one seat, not {rows}: use parallel_env, or a vector with seats="all"')
        self.attach(task, lanes, wrap, render_mode, threads)
        if task.seats > 1:
            self.simulator = SeatRows(self.simulator, rows)

    def action_masks(self) -> np.ndarray:
        """Which actions each lane may take, as (lanes, actions). Without masks, all of them."""
        masks, space = self.task.action_masks(self.simulator.states), self.task.action_space
        if masks is None and not isinstance(space, spaces.Discrete):
            raise InputError(f"only discrete actions have masks, and {self.task.name} has {space}")
        return np.ones((self.simulator.lanes, spaces.flatdim(space)), bool) if masks is None else masks

    def snapshot(self) -> Snapshot:
        """A copy of everything that the future depends on, wrappers' memory included."""
        return self.simulator.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        """Return to a snapshot."""
        self.simulator.restore(snapshot)

    def frames(self) -> list[Any] | None:
        """A picture of each lane in ``rgb_array`` mode. The window of ``human`` mode is always current."""
        if self.rendered is None or self.rendered.mode != "rgb_array":
            return None
        frames = [self.rendered.frame(lane) for lane in range(self.rendered.lanes)]
        return [frame for frame in frames for _ in range(self.simulator.lanes // len(frames))]

    def close_window(self) -> None:
        """Close the window, if one is open."""
        if rendered := getattr(self, "rendered", None):
            rendered.close()


def fixed_seating(task: TeamTask) -> TeamTask:
    """Other libraries want the same agents in each episode, so beside partners there is one by default."""
    if task.options.partners is None:
        if task.options.num_controlled is None or set(task.controlled_counts) == {task.team_size}:
            return task
        return task.with_partners()
    return task.replace(num_controlled=1) if task.options.num_controlled is None else task
