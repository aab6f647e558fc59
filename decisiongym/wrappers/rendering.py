"""The wrapper that lets an adapter render."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.lanes import UNSTARTED
from decisiongym.core.simulator import RESET, SKIP, Buffers, Seeds, Simulator, Snapshot, Wrapper, wrappers_of
from decisiongym.core.task import View
from decisiongym.viz.look import DASHBOARD, Cast, Look
from decisiongym.wrappers.opponents import Opponents
from decisiongym.wrappers.partners import partners_in

if TYPE_CHECKING:
    from decisiongym.viz.film import Shot
    from decisiongym.viz.window import Window

RENDER_MODES = ["rgb_array", "human"]


class Rendered(Wrapper):
    """Keeps each lane's states since its reset, so that a view can draw paths and beliefs at any time."""

    def __init__(self, inner: Simulator, mode: str, look: Look = DASHBOARD) -> None:
        if mode not in RENDER_MODES:
            raise InputError(unknown_name("render mode", mode, RENDER_MODES))
        super().__init__(inner)
        inner.will_be_drawn()
        self.mode = mode
        self.look = look
        self._trails: list[list[Any]] = [[] for _ in range(self.lanes)]
        """By lane, what a view draws of each step since its reset."""
        self._view: View | None = None
        self._window: Window | None = None

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        after = self.inner.advance(operations, options)
        scenes = self.scenes()
        for lane in np.flatnonzero(operations != SKIP):
            if operations[lane] == RESET:
                self._trails[lane] = []
            self._trails[lane].append(scenes[lane])
        if self.mode == "human" and operations[0] != SKIP:
            self.show()
        return after

    def frame(self, lane: int = 0) -> np.ndarray:
        """Return a picture of one lane."""
        return self.shot(lane).picture(self.look).pixels()

    def shot(self, lane: int = 0) -> "Shot":
        """Return the present moment of one lane, which can be drawn at any later time."""
        from decisiongym.viz.film import Shot

        trail = self._trails[lane]
        if not trail:
            raise InputError("there is nothing to render yet: call reset() first")
        if self._view is None:
            self._view = self.task.view()
        return Shot(self._view, trail, len(trail) - 1, self._cast(lane))

    def _cast(self, lane: int) -> Cast:
        cast = Cast()
        for wrapper in wrappers_of(self.inner):
            if isinstance(wrapper, Opponents):
                cast = cast._replace(opponent_seats=tuple(wrapper.seats), opponent=wrapper.label_in(lane))
        partners = partners_in(self.inner)
        if partners is not None:
            seats = np.flatnonzero(~partners.controlled[lane, : partners.task.team_size])
            label = partners.labels[partners.seating.partner[lane]]
            cast = cast._replace(partner_seats=tuple(seats.tolist()), partner=label)
        return cast

    def show(self) -> None:
        """Put the first lane in the window."""
        from decisiongym.viz.window import Window

        if self._window is None:
            self._window = Window(self.task.name, self.task.frames_per_second)
        self._window.show(self.frame())

    @property
    def is_open(self) -> bool:
        """Whether its window is open."""
        return self._window is not None and not self._window.closed

    def close(self) -> None:
        """Close the window, if one is open."""
        if self._window is not None:
            self._window.close()
        self._window = None

    def snapshot(self) -> Snapshot:
        return self.inner.snapshot() | {"trails": [list(trail) for trail in self._trails]}

    def restore(self, snapshot: Snapshot, seed: Seeds = None) -> None:
        with self.new_streams_after(seed):
            self.inner.restore(snapshot)
        # A snapshot taken without rendering has no past to draw.
        present = [[state] if state["status"] != UNSTARTED else [] for state in self.states.copy()]
        self._trails = [list(trail) for trail in snapshot.get("trails", present)]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_view": None, "_window": None}
