"""The view of any model: its belief. The presets' views replace the scene on the left."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.envs.common.tabular.model import Model, state_label
from decisiongym.envs.mepomdp.posterior import update_posteriors
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, RED, Canvas, Colour, Point

Trail = Sequence[np.void]
"""The lane, a ``ModelLane``, after each step of the episode so far."""

# All in pixels.
WIDTH = 640
HEIGHT = 400
SCENE_LEFT = 20
SCENE_TOP = 78
SCENE_WIDTH = 360
SCENE_HEIGHT = 272

_MOST_BARS = 11


class BeliefView:
    """What an agent that takes the starts as equally likely would believe, beside the truth."""

    def __init__(self, model: Model, horizon: int, discount: float) -> None:
        self.model = model
        self.horizon = horizon
        self.discount = discount
        # The posterior is kept from frame to frame, with the (action, observation) pairs that led to it.
        self._history: list[tuple[int, int]] = []
        self._joint = model.prior()

    def draw(self, trail: Trail) -> np.ndarray:
        """An RGB frame of the trail's last step."""
        canvas = Canvas(WIDTH, HEIGHT)
        joint = self._posterior(trail)
        lane = trail[-1]
        self._draw_header(canvas, trail)
        self.draw_scene(canvas, trail, joint.sum(axis=0))
        _draw_bars(
            canvas, "Which start?", (400, SCENE_TOP), 220, self.model.start_names, joint.sum(axis=1), int(lane["start"])
        )
        self._draw_footer(canvas, lane)
        return canvas.pixels()

    def draw_scene(self, canvas: Canvas, trail: Trail, belief: np.ndarray) -> None:
        """Fill the scene's rectangle. ``belief`` is the posterior over the states."""
        names = [state_label(name) for name in self.model.states]
        _draw_bars(canvas, "Which state?", (SCENE_LEFT, SCENE_TOP), 350, names, belief, int(trail[-1]["state"]))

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

    def _draw_header(self, canvas: Canvas, trail: Trail) -> None:
        steps = trail[-1]["steps"]
        total = sum(float(lane["reward"]) * self.discount ** max(lane["steps"] - 1, 0) for lane in trail)
        label = "Final return" if steps >= self.horizon else "Return"
        canvas.header(f"Step {steps} of {self.horizon}", f"{label} {total:.4g}", steps / self.horizon)

    def _draw_footer(self, canvas: Canvas, lane: np.void) -> None:
        canvas.line([(20, 362), (620, 362)], FAINT)
        if lane["steps"]:
            reward = float(lane["reward"])
            reward_text = f"reward {reward:+.4g}" if reward else "reward 0"
            canvas.text(f"action {self.model.actions[lane['action']]}", (20, 380), width=160)
            canvas.text(f"observed {self.model.observations[lane['symbol']]}", (190, 380), width=175)
            canvas.text(reward_text, (375, 380), 13, _reward_colour(reward), bold=True)
        else:
            canvas.text("Nothing observed yet", (20, 380), 13, MUTED)
        canvas.box((506, 375), (10, 10), BLUE, 2)
        canvas.text("belief", (520, 380), 11, MUTED)
        canvas.disc((578, 380), 5, ORANGE)
        canvas.text("truth", (587, 380), 11, MUTED)


class Grid(NamedTuple):
    """Where a grid of square cells lies, in pixels."""

    side: float
    """The side of one cell."""
    left: float
    top: float

    def point(self, x: float, y: float) -> Point:
        """The point that lies ``x`` cells right of the grid's corner, and ``y`` cells below it."""
        return self.left + x * self.side, self.top + y * self.side


def fit_grid(rows: int, columns: int) -> Grid:
    """The largest such grid in the middle of the scene."""
    side = min(SCENE_WIDTH / columns, SCENE_HEIGHT / rows)
    left = SCENE_LEFT + (SCENE_WIDTH - side * columns) / 2
    top = SCENE_TOP - 6 + (SCENE_HEIGHT - side * rows) / 2
    return Grid(side, left, top)


def _reward_colour(reward: float) -> Colour:
    if reward == 0:
        return MUTED
    return GREEN if reward > 0 else RED


def _draw_bars(
    canvas: Canvas, title: str, corner: Point, width: float, names: Sequence[str], belief: np.ndarray, truth: int
) -> None:
    """A bar for each of the likeliest entries, in their own order. The true one is always among them."""
    left, top = corner
    priority = belief.copy()
    priority[truth] = np.inf
    shown = np.sort(np.argsort(-priority, kind="stable")[:_MOST_BARS])
    if len(shown) < len(belief):
        title += f"  (likeliest {len(shown)} of {len(belief):,})"
    canvas.text(title, corner, 12, MUTED, width=width)
    label_width = width * 0.44
    bar_left = left + 18 + label_width
    bar_width = width - label_width - 54
    for row, index in enumerate(shown):
        middle = top + 25 + row * 23
        if index == truth:
            canvas.disc((left + 5, middle), 5, ORANGE)
        canvas.text(names[index], (left + 15, middle), 12, INK if belief[index] else MUTED, width=label_width)
        canvas.box((bar_left, middle - 7), (bar_width, 14), FAINT, 2)
        canvas.box((bar_left, middle - 7), (bar_width * belief[index], 14), BLUE, 2)
        canvas.text(f"{belief[index]:.0%}", (left + width, middle), 11, MUTED, "midright")
