"""The view of any model: its belief. The presets' views draw their own worlds."""

from collections.abc import Sequence

import numpy as np

from decisiongym.envs.common.tabular.model import Model, state_label
from decisiongym.envs.mepomdp.posterior import update_posteriors
from decisiongym.viz.canvas import Canvas, Point
from decisiongym.viz.colours import BELIEF, INK, MUTED
from decisiongym.viz.look import Cast
from decisiongym.viz.views import PANEL_WIDTH, Header, SceneView, Trail, draw_bar

_MOST_BARS = 11


class BeliefView(SceneView):
    """What an agent that takes the starts as equally likely would believe, beside the truth."""

    size: Point = (370, 300)

    def __init__(self, model: Model, horizon: int, discount: float) -> None:
        self.model = model
        self.horizon = horizon
        self.discount = discount
        # The posterior is kept from frame to frame, with the (action, observation) pairs that led to it.
        self._history: list[tuple[int, int]] = []
        self._joint = model.prior()

    def header(self, trail: Trail) -> Header:
        steps = trail[-1]["steps"]
        total = sum(float(lane["reward"]) * self.discount ** max(lane["steps"] - 1, 0) for lane in trail)
        label = "Final return" if steps >= self.horizon else "Return"
        return Header(f"Step {steps} of {self.horizon}", f"{label} {total:.4g}", steps / self.horizon)

    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        self.draw_world(canvas, trail, self._posterior(trail).sum(axis=0))

    def draw_world(self, canvas: Canvas, trail: Trail, belief: np.ndarray) -> None:
        """Draw the scene. ``belief`` is the posterior over the states."""
        names = [state_label(name) for name in self.model.states]
        _draw_bars(canvas.at((4, 0)), "state", self.size[0] - 8, names, belief, int(trail[-1]["state"]))

    def draw_panel(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        belief = self._posterior(trail).sum(axis=1)
        _draw_bars(canvas, "start", PANEL_WIDTH, self.model.start_names, belief, int(trail[-1]["start"]))

    def footer(self, trail: Trail) -> str:
        lane = trail[-1]
        if not lane["steps"]:
            return "Nothing observed yet"
        action = self.model.actions[lane["action"]]
        return (
            f"action {action}      observed {self.model.observations[lane['symbol']]}      reward {lane['reward']:.4g}"
        )

    def _posterior(self, trail: Trail) -> np.ndarray:
        """P(start, state) at the end of the trail."""
        history = [(int(lane["action"]), int(lane["symbol"])) for lane in trail if lane["steps"]]
        if history[: len(self._history)] != self._history:  # This is another episode.
            self._history = []
            self._joint = self.model.prior()
        for action, symbol in history[len(self._history) :]:
            update_posteriors(self.model, self._joint[None], np.array([True]), np.array([action]), np.array([symbol]))
        self._history = history
        return self._joint


def _draw_bars(canvas: Canvas, noun: str, width: float, names: Sequence[str], belief: np.ndarray, truth: int) -> None:
    """Draw a bar for each of the likeliest entries, in their own order. The true one is among them, after an arrow."""
    priority = belief.copy()
    priority[truth] = np.inf
    shown = np.sort(np.argsort(-priority, kind="stable")[:_MOST_BARS])
    count = f" ({len(shown)} of {len(belief):,})" if len(shown) < len(belief) else ""
    canvas.text(f"Belief in each {noun}{count}", (0, 10), 12, MUTED, width=width)
    label_width = width * 0.44
    for row, index in enumerate(shown):
        middle = 34 + row * 23
        if index == truth:
            canvas.polygon([(0, middle - 5), (9, middle), (0, middle + 5)], INK)
        canvas.text(names[index], (14, middle), 12, INK if belief[index] else MUTED, width=label_width)
        draw_bar(canvas, (18 + label_width, middle - 7), (width - label_width - 54, 14), belief[index], BELIEF)
        canvas.text(f"{belief[index]:.0%}", (width, middle), 11, MUTED, "midright")
    canvas.text(f"► the true {noun}", (0, 34 + 23 * len(shown)), 11, MUTED)
