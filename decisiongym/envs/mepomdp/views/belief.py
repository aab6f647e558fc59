"""The view of any model: its belief. The presets' views replace the scene on the left."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decisiongym.envs.mepomdp.posterior import update_posteriors
from decisiongym.envs.mepomdp.task import ModelTask
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, RED, Canvas, Point

WIDTH, HEIGHT = 640, 400
SCENE_CORNER, SCENE_SIZE = (20, 78), (360, 272)

_BAR_ROWS = 11


class BeliefView:
    """What an agent that takes the starts as equally likely would believe, beside the truth."""

    def __init__(self, task: ModelTask) -> None:
        self.task, self.model = task, task.model
        self._seen: list[tuple[int, int]] = []
        self._joint = self.model.prior()[None]

    def draw(self, trail: Sequence[Any]) -> np.ndarray:
        canvas, joint = Canvas(WIDTH, HEIGHT), self._posterior(trail)
        self._header(canvas, trail)
        self.scene(canvas, trail, joint)
        starts = self.model.start_names
        bars(canvas, "Which start?", (400, 78), 220, starts, joint.sum(axis=1), int(trail[-1]["start"]))
        self._footer(canvas, trail[-1])
        return canvas.pixels()

    def scene(self, canvas: Canvas, trail: Sequence[Any], joint: np.ndarray) -> None:
        """Fill the scene's rectangle. ``joint`` is the posterior over (start, state)."""
        names = [f"state {name}" if name.isdigit() else name for name in self.model.states]
        bars(canvas, "Which state?", SCENE_CORNER, 350, names, joint.sum(axis=0), int(trail[-1]["state"]))

    def _posterior(self, trail: Sequence[Any]) -> np.ndarray:
        seen = [(int(lane["action"]), int(lane["symbol"])) for lane in trail if lane["steps"]]
        if seen[: len(self._seen)] != self._seen:
            self._seen, self._joint = [], self.model.prior()[None]
        for action, symbol in seen[len(self._seen) :]:
            update_posteriors(self.model, self._joint, np.array([True]), np.array([action]), np.array([symbol]))
        self._seen = seen
        return self._joint[0]

    def _header(self, canvas: Canvas, trail: Sequence[Any]) -> None:
        lane, horizon = trail[-1], self.task.horizon
        total = sum(float(past["reward"]) * self.task.discount ** max(past["steps"] - 1, 0) for past in trail)
        standing = f"{'Final return' if lane['steps'] >= horizon else 'Return'} {total:.4g}"
        canvas.header(f"Step {lane['steps']} of {horizon}", standing, lane["steps"] / horizon)

    def _footer(self, canvas: Canvas, lane: Any) -> None:
        canvas.line([(20, 362), (620, 362)], FAINT)
        if not lane["steps"]:
            canvas.text("Nothing observed yet", (20, 380), 13, MUTED)
        else:
            reward = float(lane["reward"])
            canvas.text(f"action {self.model.actions[lane['action']]}", (20, 380), width=160)
            canvas.text(f"observed {self.model.observations[lane['symbol']]}", (190, 380), width=175)
            colour = GREEN if reward > 0 else RED if reward < 0 else MUTED
            canvas.text(f"reward {reward:+.4g}" if reward else "reward 0", (375, 380), 13, colour, bold=True)
        canvas.box((506, 375), (10, 10), BLUE, 2)
        canvas.text("belief", (520, 380), 11, MUTED)
        canvas.disc((578, 380), 5, ORANGE)
        canvas.text("truth", (587, 380), 11, MUTED)


def bars(
    canvas: Canvas, title: str, corner: Point, width: float, names: Sequence[str], belief: np.ndarray, truth: int
) -> None:
    """A bar for each of the likeliest entries, in their own order. The true one is always among them."""
    left, top = corner
    ranking = np.where(np.arange(len(belief)) == truth, 2, belief)
    shown = np.sort(np.argsort(-ranking, kind="stable")[:_BAR_ROWS])
    cut = f"  (likeliest {len(shown)} of {len(belief):,})" if len(shown) < len(belief) else ""
    canvas.text(title + cut, (left, top), 12, MUTED, width=width)
    label_width = width * 0.44
    bar_left, bar_width = left + 18 + label_width, width - label_width - 54
    for place, index in enumerate(shown):
        middle = top + 25 + place * 23
        if index == truth:
            canvas.disc((left + 5, middle), 5, ORANGE)
        canvas.text(names[index], (left + 15, middle), 12, INK if belief[index] else MUTED, width=label_width)
        canvas.box((bar_left, middle - 7), (bar_width, 14), FAINT, 2)
        canvas.box((bar_left, middle - 7), (bar_width * belief[index], 14), BLUE, 2)
        canvas.text(f"{belief[index]:.0%}", (left + width, middle), 11, MUTED, "midright")


def fit_grid(rows: int, columns: int) -> tuple[float, float, float]:
    """The side of a square cell, and the left and top edges, that centre a grid in the scene."""
    side = min(SCENE_SIZE[0] / columns, SCENE_SIZE[1] / rows)
    left = SCENE_CORNER[0] + (SCENE_SIZE[0] - side * columns) / 2
    return side, left, SCENE_CORNER[1] - 6 + (SCENE_SIZE[1] - side * rows) / 2
