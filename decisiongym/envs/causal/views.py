"""Pictures of the bandits. The scene is the last round, and the panel has the arms with their share of the pulls."""

import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence

import numpy as np

from decisiongym.envs.causal.layout import Link, hull_outline, lay_out, padded_range
from decisiongym.envs.causal.linear import LinearModel
from decisiongym.envs.causal.model import Model
from decisiongym.envs.common.bandit import BanditTask
from decisiongym.viz.canvas import Canvas, Point
from decisiongym.viz.colours import AGENT, FAINT, GOAL, INK, MUTED, SHADOW, STEEL, WHITE, darker, lighter, translucent
from decisiongym.viz.figures import RIM, draw_gem
from decisiongym.viz.look import Cast
from decisiongym.viz.views import PANEL_WIDTH, Header, SceneView, Trail, draw_bar

_GRAPH_SIZE = (310, 290)
_CHART_CORNER = np.array([32.0, 44.0])
_CHART_SIZE = np.array([176.0, 216.0])
_MACHINES_SIZE = (370, 264)  # The part of the scene above its last line.
_MACHINE_SIZE = (1.15, 1.5)  # The room that one takes, in its own units.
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
        canvas.text(f"True mean of {self._y_name}", (0, 10), 12, MUTED, width=PANEL_WIDTH)
        canvas.text("A disc's area is its share of pulls", (0, 27), 11, MUTED)
        canvas.text(self._x_name, (left + width / 2, top + height + 28), 12, MUTED, "center", width=width)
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
            canvas.disc(centres[arm], 2 + 20 * shares[arm] ** 0.5, translucent(AGENT, 0.4))
        for centre in centres:
            canvas.disc(centre, 2.5, INK)
        if last_arm < len(centres):
            canvas.disc(centres[last_arm], 6, AGENT, outline=2)

    def _draw_hull(self, canvas: Canvas, bottom_left: tuple[float, float]) -> None:
        """The hull, and the floor on the second reward if it is in sight."""
        outline = self._to_pixels(hull_outline(self._points, self._low))
        canvas.polygon([*outline, bottom_left], lighter(GOAL, 0.9))
        canvas.line(outline, GOAL, 2)
        floor = self._floors[1]
        if floor > self._low[1]:
            ends = np.array([[self._low[0], floor], [self._high[0], floor]])
            canvas.line(self._to_pixels(ends), MUTED)

    def _to_pixels(self, points: np.ndarray) -> list[tuple[float, float]]:
        fractions = (points - self._low) / (self._high - self._low)
        fractions[:, 1] = 1 - fractions[:, 1]  # On the canvas, y grows downward.
        return (_CHART_CORNER + _CHART_SIZE * fractions).tolist()


class BanditView(SceneView):
    """What the bandits' pictures share: the header, the chart of the arms, and a caption of the last round."""

    def __init__(self, task: BanditTask) -> None:
        self.task = task

    def header(self, trail: Trail) -> Header:
        lane = trail[-1]
        rounds = self.task.horizon
        choices = [past["choice"] for past in trail if past["steps"]]
        score = self.score_text(lane, np.bincount(np.array(choices, int), minlength=len(self.task.arms) + 1))
        return Header(f"Round {lane['steps']:,} of {rounds:,}", score, lane["steps"] / rounds)

    def draw_panel(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        chart = ArmChart(self.means_in(trail[-1]), self.task.reward_labels, self.task.floors)
        chart.draw(canvas, self.shares(trail), int(trail[-1]["arm"]))

    def footer(self, trail: Trail) -> str:
        lane = trail[-1]
        if not lane["steps"]:
            return "Nothing played yet"
        played = self.task.arm_name(lane["arm"])
        if lane["choice"] != lane["arm"]:
            played = f"query: {played}"
        rewards = zip(self.task.reward_labels, lane["rewards"], strict=False)
        return f"{played}      " + ", ".join(f"{name} {value:.3g}" for name, value in rewards)

    def shares(self, trail: Trail) -> np.ndarray:
        """The share of the rounds so far in which each arm was played, also through a query."""
        arms = [past["arm"] for past in trail if past["steps"]]
        return np.bincount(np.array(arms, int), minlength=len(self.task.arms)) / max(len(arms), 1)

    def means_in(self, lane: np.void) -> np.ndarray:
        """The arms' means in this lane's episode, as (arms, rewards)."""
        return self.task.means

    @abstractmethod
    def score_text(self, lane: np.void, pulls: np.ndarray) -> str:
        """The header's figure. ``pulls`` counts each arm and then the queries."""


class CausalView(BanditView):
    """The graph with the chosen intervention: set variables are blue, and the arrows into them fade."""

    size = _GRAPH_SIZE

    def __init__(self, task: BanditTask, model: Model | LinearModel, manipulable: Collection[str]) -> None:
        super().__init__(task)
        self._model = model
        self._manipulable = manipulable
        self._drawing = lay_out(model.graph, task.reward_names, *_GRAPH_SIZE)

    def score_text(self, lane: np.void, pulls: np.ndarray) -> str:
        arm_pulls = pulls[:-1]
        if np.isfinite(self.task.floors).any():
            means = arm_pulls @ self.task.means / max(pulls.sum(), 1)
            return "Means " + ", ".join(f"{mean:.2f}" for mean in means)
        return f"Regret {arm_pulls @ self.task.gaps:.4g}"

    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        lane = trail[-1]
        intervened = self.task.arms[lane["arm"]] if lane["steps"] else {}
        for link in self._drawing.links:
            _draw_link(canvas, link, intervened)
        for name in self._drawing.centres:
            self._draw_node(canvas, lane, name, is_set=name in intervened)

    def _draw_node(self, canvas: Canvas, lane: np.void, name: str, is_set: bool) -> None:
        x, y = self._drawing.centres[name]
        radius = self._drawing.radius
        if is_set:
            fill = AGENT
        elif name in self.task.reward_names:
            fill = lighter(GOAL, 0.7)
        else:
            fill = WHITE
        canvas.disc((x, y), radius, fill)
        canvas.disc((x, y), radius, AGENT if name in self._manipulable else MUTED, outline=1.5)

        ink = WHITE if is_set else INK
        font_size = int(np.clip(radius * 0.55, 7, 13))
        shows_state = lane["steps"] > 0 and radius > _LEAST_RADIUS_FOR_STATES
        name_y = y - 0.5 * font_size if shows_state else y
        canvas.text(name, (x, name_y), font_size, ink, "center", bold=True, width=2.4 * radius)
        if shows_state:
            value = lane["values"][self._model.variables.index(name)]
            shown = str(self._model.states[name][value]) if isinstance(self._model, Model) else f"{value:.3g}"
            canvas.text(shown, (x, y + 0.6 * font_size), font_size - 2, ink, "center", width=1.8 * radius)


def _draw_link(canvas: Canvas, link: Link, intervened: Collection[str]) -> None:
    """A solid arrow or a dashed double one, which fades if an arrowhead points at a set variable."""
    path = link.path
    if link.directed:
        colour = FAINT if link.target in intervened else INK
        canvas.line(path, colour, 1.5)
    else:
        colour = FAINT if link.target in intervened or link.source in intervened else MUTED
        canvas.segments(list(zip(path[::2], path[1::2], strict=False)), colour, 1.2)
    for head in link.heads:
        canvas.polygon(head, colour)


class MachinesView(BanditView):
    """A slot machine for each arm of a Bernoulli bandit, above its share of the pulls.

    The one that was played is blue, and a gem shows in each that paid or would have.
    """

    size = (370, 300)

    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        lane = trail[-1]
        arms = len(self.task.arms)
        columns = max(range(1, arms + 1), key=lambda count: min(np.divide(_MACHINES_SIZE, _hall_size(arms, count))))
        hall = canvas.fitted((0, 0), _MACHINES_SIZE, _hall_size(arms, columns))
        for arm, share in enumerate(self.shares(trail)):
            row, column = divmod(arm, columns)
            machine = hall.at(np.multiply(_MACHINE_SIZE, (column + 0.45, row + 0.45)))
            has_paid = bool(lane["paid"][arm]) if lane["steps"] else None
            _draw_machine(machine, arm, is_played=lane["steps"] > 0 and arm == lane["arm"], has_paid=has_paid)
            draw_bar(machine, (-0.4, 0.64), (0.8, 0.08), share, AGENT)
        canvas.text(self.tally(lane), (self.size[0] / 2, 284), 13, MUTED, "center")

    @abstractmethod
    def tally(self, lane: np.void) -> str:
        """The line under the machines."""


class QueryView(MachinesView):
    """The machines, and the queries that are left."""

    def __init__(self, task: BanditTask, regret: Callable[[np.ndarray], np.ndarray]) -> None:
        super().__init__(task)
        self._regret = regret

    def score_text(self, lane: np.void, pulls: np.ndarray) -> str:
        return f"Regret {self._regret(pulls):.4g}"

    def tally(self, lane: np.void) -> str:
        return f"Queries left: {lane['queries']:,} of {self.task.queries:,}"


class BayesView(MachinesView):
    """The machines, beside the episode's own means."""

    def means_in(self, lane: np.void) -> np.ndarray:
        return lane["means"][: len(self.task.arms), None]

    def score_text(self, lane: np.void, pulls: np.ndarray) -> str:
        return f"Regret {lane['regret']:.3g}"

    def tally(self, lane: np.void) -> str:
        return f"Wins: {lane['wins'].sum():,}; losses: {lane['losses'].sum():,}"


def _hall_size(arms: int, columns: int) -> Point:
    return np.multiply(_MACHINE_SIZE, (columns, math.ceil(arms / columns)))


def _draw_machine(canvas: Canvas, arm: int, is_played: bool, has_paid: bool | None) -> None:
    colour = AGENT if is_played else STEEL
    knob = (0.51, 0.3) if is_played else (0.51, -0.34)
    canvas.ellipse((0, 0.53), (0.48, 0.05), SHADOW)
    canvas.line([(0.36, 0.02), (0.47, 0.02), knob], darker(STEEL, 0.5), 0.04)
    canvas.disc(knob, 0.065, colour, rim=RIM)
    canvas.shape("M -.37 .44 L -.37 -.32 C -.37 -.66 .37 -.66 .37 -.32 L .37 .44 Z", colour, rim=RIM)
    canvas.box((-0.42, 0.42), (0.84, 0.1), darker(colour, 0.25), 0.03, rim=RIM)
    canvas.text(str(arm), (0, -0.41), 0.18, WHITE if is_played else INK, "center", bold=True)
    canvas.box((-0.27, -0.27), (0.54, 0.44), WHITE, 0.06, rim=RIM)
    canvas.box((-0.18, 0.26), (0.36, 0.07), darker(colour, 0.6), 0.035)
    if has_paid:
        draw_gem(canvas.at((0, -0.06), 0.42))
    elif has_paid is not None:
        canvas.line([(-0.09, -0.05), (0.09, -0.05)], STEEL, 0.05)
