"""What the adapters to other libraries share."""

from typing import Any

from decisiongym.core.errors import InputError
from decisiongym.core.simulator import Simulator, Snapshot
from decisiongym.core.task import Task
from decisiongym.wrappers.rendering import RENDER_MODES, Rendered
from decisiongym.wrappers.stack import Wrap, make_simulator


class Adapter:
    """Holds a one-seat simulator, and offers its task, snapshots and frames."""

    simulator: Simulator
    task: Task
    metadata: dict[str, Any]
    render_mode: str | None

    def attach(
        self, task: str | Task, lanes: int, wrap: Wrap, render_mode: str | None, options: dict[str, Any]
    ) -> None:
        """Build the simulator."""
        simulator = make_simulator(task, lanes, wrap=wrap, **options)
        self.task, self.render_mode = simulator.task, render_mode
        if self.task.seats != 1:
            raise InputError(f"{self.task.name} has {self.task.seats} seats: use make_simulator")
        self.simulator = simulator if render_mode is None else Rendered(simulator, render_mode)
        self.metadata = {"render_modes": RENDER_MODES, "render_fps": self.task.frames_per_second}
        if self.task.reward_space is not None:
            # MO-Gymnasium's names.
            self.reward_space, self.reward_dim = self.task.reward_space, self.task.reward_space.shape[0]

    def snapshot(self) -> Snapshot:
        """A copy of everything that the future depends on, wrappers' memory included."""
        return self.simulator.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        """Return to a snapshot."""
        self.simulator.restore(snapshot)

    def frames(self) -> list[Any] | None:
        """A picture of each lane in ``rgb_array`` mode. The window of ``human`` mode is always current."""
        if isinstance(self.simulator, Rendered) and self.simulator.mode == "rgb_array":
            return [self.simulator.frame(lane) for lane in range(self.simulator.lanes)]
        return None

    def close_window(self) -> None:
        """Close the window, if one is open."""
        if isinstance(simulator := getattr(self, "simulator", None), Rendered):
            simulator.close()
