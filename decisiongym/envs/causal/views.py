"""Pictures of the bandits: the last round on the left, and the arms with their share of the pulls on the right.

Lengths are in pixels.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence

import numpy as np

from decisiongym.envs.causal.layout import Link, hull_outline, lay_out, padded_range
from decisiongym.envs.causal.linear import LinearModel
from decisiongym.envs.causal.model import Model
from decisiongym.envs.common.bandit import BanditTask
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, WHITE, Canvas, blend

_GRAPH_CORNER = np.array([14.0, 64.0])
_GRAPH_WIDTH = 310
_GRAPH_HEIGHT = 290
_CHART_CORNER = np.array([384.0, 92.0])
_CHART_SIZE = np.array([236.0, 226.0])
_LEAST_RADIUS_FOR_STATES = 14  # A smaller node has room for its name only.


class ArmChart:
    """The arms by their first two true means, or by their index and their only one."""

    def __init__(self, means: np.ndarray, reward_names: Sequence[str], floors: np.ndarray) -> None:
        self._has_hull = len(reward_names) > 1
        if self._has_hull:
            self._points = means[:, :2]
            self._x_name, self._y_name = reward_names[:2]
        else:
            self._points = np.column_stack([np.arange(len(means)), means])
            self._x_name = "arm"
            self._y_name = reward_names[0]
        self._floors = floors
        self._low, self._high = padded_range(self._points)

    def draw(self, canvas: Canvas, shares: np.ndarray, last_arm: int) -> None:
        """Draw each arm as a disc whose area is its share of the pulls, with a ring round the last one."""
        left, top = _CHART_CORNER
        width, height = _CHART_SIZE
        canvas.text(f"True mean of {self._y_name}; area: pulls", (left - 40, top - 14), 12, MUTED, width=width + 40)
        canvas.text(self._x_name, (left + width / 2, top + height + 28), 12, MUTED, "center", width=width)
        canvas.box((left, top), (width, height), WHITE)
        if self._has_hull:
            self._draw_hull(canvas, bottom_left=(left, top + height))
        canvas.box((left, top), (width, height), FAINT, outline=1)

        extremes = np.array([self._points.min(axis=0), self._points.max(axis=0)])
        for (x, y), (x_value, y_value) in zip(self._to_pixels(extremes), extremes, strict=True):
            canvas.text(f"{x_value:.3g}", (x, top + height + 11), 10, MUTED, "center")
            canvas.text(f"{y_value:.3g}", (left - 5, y), 10, MUTED, "midright")

        centres = self._to_pixels(self._points)
        most_pulled_first = np.argsort(-shares)[: np.count_nonzero(shares)]
        for arm in most_pulled_first:
            canvas.disc(centres[arm], 2 + 20 * shares[arm] ** 0.5, blend(WHITE, BLUE, 0.45))
        for centre in centres:
            canvas.disc(centre, 2.5, INK)
        if last_arm < len(centres):
            canvas.disc(centres[last_arm], 7, ORANGE, outline=2.5)

    def _draw_hull(self, canvas: Canvas, bottom_left: tuple[float, float]) -> None:
        """The hull, and the floor on the second reward if it is in sight."""
        outline = self._to_pixels(hull_outline(self._points, self._low))
        canvas.polygon([*outline, bottom_left], blend(WHITE, GREEN, 0.1))
        canvas.line(outline, GREEN, 2)
        floor = self._floors[1]
        if floor > self._low[1]:
            ends = np.array([[self._low[0], floor], [self._high[0], floor]])
            canvas.line(self._to_pixels(ends), MUTED)

    def _to_pixels(self, points: np.ndarray) -> list[tuple[float, float]]:
        fractions = (points - self._low) / (self._high - self._low)
        fractions[:, 1] = 1 - fractions[:, 1]  # On the canvas, y grows downward.
        return (_CHART_CORNER + _CHART_SIZE * fractions).tolist()


class BanditView(ABC):
    """What the bandits' pictures share: the header, the chart of the arms, and a caption of the last round."""

    def __init__(self, task: BanditTask) -> None:
        self.task = task

    def draw(self, trail: Sequence[np.void]) -> np.ndarray:
        """An RGB frame, from the lane's state after each step of the episode so far."""
        lane = trail[-1]
        rounds = self.task.horizon
        choices = [past["choice"] for past in trail if past["steps"]]
        pulls = np.bincount(np.array(choices, int), minlength=len(self.task.arms) + 1)

        canvas = Canvas(640, 400)
        canvas.header(f"Round {lane['steps']:,} of {rounds:,}", self.score_text(lane, pulls), lane["steps"] / rounds)
        self.draw_round(canvas, lane)
        chart = ArmChart(self.means_in(lane), self.task.reward_labels, self.task.floors)
        chart.draw(canvas, pulls[:-1] / max(len(choices), 1), int(lane["arm"]))
        self._draw_caption(canvas, lane)
        return canvas.pixels()

    def means_in(self, lane: np.void) -> np.ndarray:
        """The arms' means in this lane's episode, as (arms, rewards)."""
        return self.task.means

    @abstractmethod
    def score_text(self, lane: np.void, pulls: np.ndarray) -> str:
        """The header's figure. ``pulls`` counts each arm and then the queries."""

    @abstractmethod
    def draw_round(self, canvas: Canvas, lane: np.void) -> None:
        """Draw the last round in the left half."""

    def _draw_caption(self, canvas: Canvas, lane: np.void) -> None:
        canvas.line([(20, 362), (620, 362)], FAINT)
        if not lane["steps"]:
            canvas.text("Nothing played yet", (20, 380), 13, MUTED)
            return
        played = self.task.arm_name(lane["arm"])
        if lane["choice"] != lane["arm"]:
            played = f"query: {played}"
        rewards = zip(self.task.reward_labels, lane["rewards"], strict=False)
        paid = ", ".join(f"{name} {value:.3g}" for name, value in rewards)
        canvas.text(played, (20, 380), width=350)
        canvas.text(paid, (620, 380), 13, GREEN, "midright", bold=True, width=240)


class CausalView(BanditView):
    """The graph with the chosen intervention: set variables are orange, and the arrows into them fade."""

    def __init__(self, task: BanditTask, model: Model | LinearModel, manipulable: Collection[str]) -> None:
        super().__init__(task)
        self._model = model
        self._manipulable = manipulable
        self._drawing = lay_out(model.graph, task.reward_names, _GRAPH_WIDTH, _GRAPH_HEIGHT)

    def score_text(self, lane: np.void, pulls: np.ndarray) -> str:
        arm_pulls = pulls[:-1]
        if np.isfinite(self.task.floors).any():
            means = arm_pulls @ self.task.means / max(pulls.sum(), 1)
            return "Means " + ", ".join(f"{mean:.2f}" for mean in means)
        return f"Regret {arm_pulls @ self.task.gaps:.4g}"

    def draw_round(self, canvas: Canvas, lane: np.void) -> None:
        intervened = self.task.arms[lane["arm"]] if lane["steps"] else {}
        for link in self._drawing.links:
            _draw_link(canvas, link, intervened)
        for name in self._drawing.centres:
            self._draw_node(canvas, lane, name, is_set=name in intervened)

    def _draw_node(self, canvas: Canvas, lane: np.void, name: str, is_set: bool) -> None:
        x, y = self._drawing.centres[name] + _GRAPH_CORNER
        radius = self._drawing.radius
        if is_set:
            fill = blend(WHITE, ORANGE, 0.6)
        elif name in self.task.reward_names:
            fill = blend(WHITE, GREEN, 0.3)
        else:
            fill = WHITE
        canvas.disc((x, y), radius, fill)
        canvas.disc((x, y), radius, BLUE if name in self._manipulable else MUTED, outline=1.5)

        font_size = int(np.clip(radius * 0.55, 7, 13))
        shows_state = lane["steps"] > 0 and radius > _LEAST_RADIUS_FOR_STATES
        name_y = y - 0.5 * font_size if shows_state else y
        canvas.text(name, (x, name_y), font_size, INK, "center", bold=True, width=2.4 * radius)
        if shows_state:
            value = lane["values"][self._model.variables.index(name)]
            shown = str(self._model.states[name][value]) if isinstance(self._model, Model) else f"{value:.3g}"
            canvas.text(shown, (x, y + 0.6 * font_size), font_size - 2, INK, "center", width=1.8 * radius)


def _draw_link(canvas: Canvas, link: Link, intervened: Collection[str]) -> None:
    """A solid arrow or a dashed double one, which fades if an arrowhead points at a set variable."""
    path = (link.path + _GRAPH_CORNER).tolist()
    if link.directed:
        colour = FAINT if link.target in intervened else INK
        canvas.line(path, colour, 1.5)
    else:
        colour = FAINT if link.target in intervened or link.source in intervened else MUTED
        for start in range(0, len(path), 2):
            canvas.line(path[start : start + 2], colour, 1.5)
    for head in link.heads:
        canvas.polygon((head + _GRAPH_CORNER).tolist(), colour)


class QueryView(BanditView):
    """Which arms would have paid in the last round, and the queries that are left."""

    def __init__(self, task: BanditTask, regret: Callable[[np.ndarray], np.ndarray]) -> None:
        super().__init__(task)
        self._regret = regret

    def score_text(self, lane: np.void, pulls: np.ndarray) -> str:
        return f"Regret {self._regret(pulls):.4g}"

    def draw_round(self, canvas: Canvas, lane: np.void) -> None:
        _draw_payments(canvas, lane, len(self.task.arms))
        canvas.text(f"Queries left: {lane['queries']:,} of {self.task.queries:,}", (20, 312), 12, MUTED)
        canvas.box((20, 325), (290, 14), FAINT, 2)
        canvas.box((20, 325), (290 * lane["queries"] / max(self.task.queries, 1), 14), BLUE, 2)


class BayesView(BanditView):
    """Which arms would have paid in the last round, and the episode's own means."""

    def means_in(self, lane: np.void) -> np.ndarray:
        return lane["means"][: len(self.task.arms), None]

    def score_text(self, lane: np.void, pulls: np.ndarray) -> str:
        return f"Regret {lane['regret']:.3g}"

    def draw_round(self, canvas: Canvas, lane: np.void) -> None:
        _draw_payments(canvas, lane, len(self.task.arms))
        canvas.text(f"Wins: {lane['wins'].sum():,}; losses: {lane['losses'].sum():,}", (20, 325), 12, MUTED)


def _draw_payments(canvas: Canvas, lane: np.void, arms: int) -> None:
    """A disc for each arm of a Bernoulli bandit, with a ring round the one that was played."""
    columns = int(np.ceil(np.sqrt(arms)))
    cell = 200 / columns
    canvas.text("Who would have paid, in green", (20, 78), 12, MUTED)
    for arm in range(arms):
        row, column = divmod(arm, columns)
        centre = (65 + cell * (column + 0.5), 92 + cell * (row + 0.5))
        canvas.disc(centre, 0.36 * cell, blend(WHITE, GREEN, 0.55) if lane["paid"][arm] else FAINT)
        canvas.text(str(arm), centre, int(min(0.35 * cell, 18)), INK, "center", bold=True)
        if arm == lane["arm"]:
            canvas.disc(centre, 0.45 * cell, ORANGE, outline=3)
