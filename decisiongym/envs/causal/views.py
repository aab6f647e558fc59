"""Pictures of the bandits: the last round on the left, and the arms with their share of the pulls on the right."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decisiongym.envs.causal.bandit import CausalBandit
from decisiongym.envs.causal.layout import hull_outline, lay_out, padded_range
from decisiongym.envs.causal.queries import QueryBandit
from decisiongym.envs.causal.task import BanditTask
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, WHITE, Canvas, blend

_SCENE_CORNER, _SCENE_SIZE = np.array([14.0, 64.0]), (310, 290)
_CHART_CORNER, _CHART_SIZE = np.array([384.0, 92.0]), np.array([236.0, 226.0])


class BanditView:
    """The arms by their true means. A disc's area is the arm's share of the pulls so far."""

    def __init__(self, task: BanditTask) -> None:
        self.task, means = task, task.means
        self._flat = means.shape[1] == 1
        self._points = np.hstack([np.arange(len(means))[:, None], means]) if self._flat else means[:, :2]
        self._low, self._high = padded_range(self._points)

    def draw(self, trail: Sequence[Any]) -> np.ndarray:
        canvas, lane, task = Canvas(640, 400), trail[-1], self.task
        choices = [past["choice"] for past in trail if past["steps"]]
        pulls = np.bincount(np.array(choices, int), minlength=len(task.arms) + 1)
        canvas.header(
            f"Round {lane['steps']:,} of {task.horizon:,}", self.standing(pulls), lane["steps"] / task.horizon
        )
        self.scene(canvas, lane)
        self._chart(canvas, pulls[:-1] / max(len(choices), 1), int(lane["arm"]))
        canvas.line([(20, 362), (620, 362)], FAINT)
        if lane["steps"]:
            paid = ", ".join(
                f"{name} {value:g}" for name, value in zip(task.reward_names, lane["rewards"], strict=False)
            )
            canvas.text(
                ("query: " if lane["choice"] != lane["arm"] else "") + task.arm_name(lane["arm"]), (20, 380), width=350
            )
            canvas.text(paid, (620, 380), 13, GREEN, "midright", bold=True, width=240)
        else:
            canvas.text("Nothing played yet", (20, 380), 13, MUTED)
        return canvas.pixels()

    def standing(self, pulls: np.ndarray) -> str:
        """The header's figure, from the pulls of each arm and then the queries."""
        raise NotImplementedError

    def scene(self, canvas: Canvas, lane: Any) -> None:
        """The last round."""
        raise NotImplementedError

    def _place(self, points: np.ndarray) -> list[Any]:
        shares = (points - self._low) / (self._high - self._low)
        return (_CHART_CORNER + _CHART_SIZE * (shares * [1, -1] + [0, 1])).tolist()

    def _chart(self, canvas: Canvas, shares: np.ndarray, latest: int) -> None:
        names = ("arm", *self.task.reward_names) if self._flat else self.task.reward_names
        (left, top), (width, height) = _CHART_CORNER, _CHART_SIZE
        canvas.text(f"True mean of {names[1]}; area: pulls", (left - 40, top - 14), 12, MUTED, width=width + 40)
        canvas.text(names[0], (left + width / 2, top + height + 28), 12, MUTED, "center", width=width)
        canvas.box((left, top), (width, height), WHITE)
        if not self._flat:
            outline = self._place(hull_outline(self._points, self._low))
            canvas.polygon([*outline, (left, top + height)], blend(WHITE, GREEN, 0.1))
            canvas.line(outline, GREEN, 2)
            if np.isfinite(floor := self.task.floors[1]) and floor > self._low[1]:
                canvas.line(self._place(np.array([[self._low[0], floor], [self._high[0], floor]])), MUTED)
        canvas.box((left, top), (width, height), FAINT, outline=1)
        extremes = np.array([self._points.min(axis=0), self._points.max(axis=0)])
        for (x, y), (across, up) in zip(self._place(extremes), extremes, strict=True):
            canvas.text(f"{across:.3g}", (x, top + height + 11), 10, MUTED, "center")
            canvas.text(f"{up:.3g}", (left - 5, y), 10, MUTED, "midright")
        places = self._place(self._points)
        for arm in np.argsort(-shares)[: np.count_nonzero(shares)]:
            canvas.disc(places[arm], 2 + 20 * shares[arm] ** 0.5, blend(WHITE, BLUE, 0.45))
        for place in places:
            canvas.disc(place, 2.5, INK)
        if latest < len(places):
            canvas.disc(places[latest], 7, ORANGE, outline=2.5)


class CausalView(BanditView):
    """The graph with the chosen intervention: set variables are orange, and the arrows into them fade."""

    task: CausalBandit

    def __init__(self, task: CausalBandit) -> None:
        super().__init__(task)
        self._drawing = lay_out(task.graph, task.reward_names, *_SCENE_SIZE)

    def standing(self, pulls: np.ndarray) -> str:
        if np.isfinite(self.task.floors).any():
            return "Means " + ", ".join(f"{mean:.2f}" for mean in pulls[:-1] @ self.task.means / max(pulls.sum(), 1))
        return f"Regret {pulls[:-1] @ self.task.gaps:.4g}"

    def scene(self, canvas: Canvas, lane: Any) -> None:
        model, drawing = self.task.model, self._drawing
        chosen = self.task.arms[lane["arm"]] if lane["steps"] else {}
        for link in drawing.links:
            cut = link.target in chosen or (not link.directed and link.source in chosen)
            colour, path = FAINT if cut else INK if link.directed else MUTED, (link.path + _SCENE_CORNER).tolist()
            for piece in [path] if link.directed else [path[first : first + 2] for first in range(0, len(path), 2)]:
                canvas.line(piece, colour, 1.5)
            for head in link.heads:
                canvas.polygon((head + _SCENE_CORNER).tolist(), colour)
        size, radius = int(np.clip(drawing.radius * 0.55, 7, 13)), drawing.radius
        for name, centre in drawing.centres.items():
            x, y = centre + _SCENE_CORNER
            fill = (
                blend(WHITE, ORANGE, 0.6)
                if name in chosen
                else blend(WHITE, GREEN, 0.3 * (name in self.task.reward_names))
            )
            canvas.disc((x, y), radius, fill)
            canvas.disc((x, y), radius, BLUE if name in self.task.manipulable else MUTED, outline=1.5)
            detailed = bool(lane["steps"]) and radius > 14
            canvas.text(name, (x, y - 0.5 * size * detailed), size, INK, "center", bold=True, width=2.4 * radius)
            if detailed:
                state = model.states[name][lane["values"][model.variables.index(name)]]
                canvas.text(str(state), (x, y + 0.6 * size), size - 2, INK, "center", width=1.8 * radius)


class QueryView(BanditView):
    """Which arms would have paid in the last round, and the queries that are left."""

    task: QueryBandit

    def standing(self, pulls: np.ndarray) -> str:
        return f"Regret {self.task.regret(pulls):.4g}"

    def scene(self, canvas: Canvas, lane: Any) -> None:
        arms = len(self.task.arms)
        columns = int(np.ceil(np.sqrt(arms)))
        side = 200 / columns
        canvas.text("Who would have paid, in green", (20, 78), 12, MUTED)
        for arm in range(arms):
            centre = (65 + side * (arm % columns + 0.5), 92 + side * (arm // columns + 0.5))
            canvas.disc(centre, 0.36 * side, blend(WHITE, GREEN, 0.55) if lane["paid"][arm] else FAINT)
            canvas.text(str(arm), centre, int(min(0.35 * side, 18)), INK, "center", bold=True)
            if arm == lane["arm"]:
                canvas.disc(centre, 0.45 * side, ORANGE, outline=3)
        canvas.text(f"Queries left: {lane['queries']:,} of {self.task.queries:,}", (20, 312), 12, MUTED)
        canvas.box((20, 325), (290, 14), FAINT, 2)
        canvas.box((20, 325), (290 * lane["queries"] / max(self.task.queries, 1), 14), BLUE, 2)
