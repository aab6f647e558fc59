"""What the adapters to other libraries share."""

from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from decisiongym.core.errors import InputError
from decisiongym.core.options import Count, checked
from decisiongym.core.simulator import Buffers, Seeds, Simulator, Snapshot
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.viz.look import DASHBOARD, Look, checked_look
from decisiongym.wrappers.adapters.seat_rows import SeatRows
from decisiongym.wrappers.adapters.specs import spec_for
from decisiongym.wrappers.adapters.time_limit import TimeLimit
from decisiongym.wrappers.rendering import RENDER_MODES, Rendered
from decisiongym.wrappers.stack import (
    Wrap,
    declares_option,
    has_opponents,
    has_option,
    make_simulator,
    task_and_wrap,
    with_opponents,
)

_NO_TIME_LIMIT = -1  # As in ``gymnasium.make``.


class Adapter:
    """Holds a simulator, and offers its task, its snapshots and its frames."""

    simulator: Simulator
    task: Task
    wrap: Wrap
    """The wrappers that the simulator was built with."""
    metadata: dict[str, Any]
    render_mode: str | None
    rendered: Rendered | None = None
    """The wrapper that draws the lanes, if there is a render mode."""
    single_spec: EnvSpec
    """What Gymnasium makes one game of it from. ``attach_rows`` sets it."""

    def attach(self, task: Task, lanes: int, wrap: Wrap, render_mode: str | None, look: Look, threads: int = 1) -> None:
        """Build the simulator."""
        self.simulator = make_simulator(task, lanes, wrap=wrap, threads=threads)
        self.task = self.simulator.task
        self.wrap = wrap
        self.render_mode = render_mode
        if render_mode is not None:
            self.rendered = Rendered(self.simulator, render_mode, look)
            self.simulator = self.rendered
        self.metadata = {"render_modes": RENDER_MODES, "render_fps": self.task.frames_per_second}
        if self.task.reward_space is not None:
            # These are MO-Gymnasium's names.
            self.reward_space = self.task.reward_space
            self.reward_dim = self.task.reward_space.shape[0]

    def attach_rows(
        self, env_id: str | Task, lanes: int, wrap: Wrap, render_mode: str | None, seats: str, options: dict[str, Any]
    ) -> None:
        """Build a simulator of ``lanes`` games, for a library that knows only one seat.

        Each game gives one row, or with ``seats="all"`` a row for each controlled seat.
        """
        all_seats = checked(Literal["one", "all"], seats, "seats") == "all"
        threads = options.pop("threads", 1)
        most_steps = _pop_time_limit(env_id, options)
        given = {"task": env_id, "render_mode": render_mode, **({"wrap": wrap} if wrap else {}), **options}
        look = pop_look(env_id, options)
        task, wrap = task_and_wrap(env_id, wrap, options)
        if isinstance(task, TeamTask):
            task = fixed_seating(task if all_seats else task.with_partners())
        # Only a task that is not for a team gives out opposed seats as rows.
        if isinstance(task, TeamTask) or not all_seats:
            wrap = with_opponents(task, wrap)
        rows = _rows_per_game(task, wrap)
        if rows > 1 and not all_seats:
            raise InputError(f'this gives you one seat, not {rows}: use parallel_env, or a vector with seats="all"')
        self.attach(task, lanes, wrap, render_mode, look, threads)
        self.single_spec = spec_for(given, self.task, wrap, look, most_steps)
        if most_steps is not None:
            self.simulator = TimeLimit(self.simulator, most_steps)
        if task.seats > 1:
            self.simulator = SeatRows(self.simulator, rows)

    def action_masks(self) -> np.ndarray:
        """Return which actions each lane may take, as (lanes, actions). A task without masks allows them all."""
        masks = self.simulator.action_masks()
        if masks is not None:
            return masks[:, 0]
        space = self.task.action_space
        if not isinstance(space, spaces.Discrete):
            raise InputError(f"only discrete actions have masks, and {self.task.name} has {space}")
        return np.ones((self.simulator.lanes, space.n), bool)

    def snapshot(self) -> Snapshot:
        """Return a copy of everything that the future depends on, the wrappers' memory included."""
        return self.simulator.snapshot()

    def restore(self, snapshot: Snapshot, seed: Seeds = None) -> None:
        """Return to a snapshot of this environment, or of one built the same way.

        Args:
            snapshot: What ``snapshot`` gave.
            seed: None replays the snapshot's own future. With a seed, all that is still to be drawn comes from new
                random streams, as a search needs. Several environments take it as their ``reset`` does.

        Raises:
            InputError: The snapshot is of another environment, or the seed is wrong.
        """
        with self.simulator.new_streams_after(seed):  # A user's wrapper need not take the seed.
            self.simulator.restore(snapshot)

    def frames(self) -> list[np.ndarray] | None:
        """Return a picture for each row in ``rgb_array`` mode. The window of ``human`` mode is always current."""
        if self.rendered is None or self.rendered.mode != "rgb_array":
            return None
        rows_per_game = self.simulator.lanes // self.rendered.lanes
        frames = [self.rendered.frame(game) for game in range(self.rendered.lanes)]
        return [frame for frame in frames for _ in range(rows_per_game)]

    def close_window(self) -> None:
        """Close the window, if one is open."""
        if self.rendered is not None:
            self.rendered.close()


def info_of(after: Buffers, row: int) -> dict[str, Any]:
    """Return the ``info`` of one row, as a single environment gives it."""
    return {name: values.item(row) if values.ndim == 1 else values[row].copy() for name, values in after.info.items()}


def pop_look(env_id: str | Task, options: dict[str, Any]) -> Look:
    """Take ``render_style`` and ``render_size`` out of the options, unless the task has options of those names."""
    given = {
        name: options.pop(name)
        for name in ("render_style", "render_size")
        if name in options and not declares_option(env_id, name)
    }
    if not given:
        return DASHBOARD
    return checked_look(given.get("render_style", DASHBOARD.style), given.get("render_size"), "render_")


def _pop_time_limit(env_id: str | Task, options: dict[str, Any]) -> int | None:
    """Take ``max_episode_steps`` out of the options, unless it is the task's to take."""
    if "max_episode_steps" not in options or has_option(env_id, "max_episode_steps"):
        return None
    most_steps = options.pop("max_episode_steps")
    if isinstance(most_steps, int) and most_steps == _NO_TIME_LIMIT:
        return None
    return checked(Count | None, most_steps, "max_episode_steps")


def fixed_seating(task: TeamTask) -> TeamTask:
    """Return the task with the seating that other libraries expect: the same agents in each episode.

    Beside partners, the user has one seat by default. Asking for fewer seats than the team has brings in partners.
    """
    if task.options.num_controlled is None:
        return task if task.options.partners is None else task.replace(num_controlled=1)
    if set(task.controlled_counts) == {task.team_size}:
        return task
    return task.with_partners()


def _rows_per_game(task: Task, wrap: Wrap) -> int:
    """Return the number of seats that neither partners nor opponents hold."""
    if not isinstance(task, TeamTask):
        return 1 if has_opponents(task, wrap) else task.seats
    if task.options.partners is None:
        return task.team_size
    if len(set(task.controlled_counts)) > 1:
        raise InputError("the rows here are fixed, so num_controlled is one number. Use parallel_env")
    return task.controlled_counts[0]
