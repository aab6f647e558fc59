"""Rendering agents' episodes."""

import base64
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from decisiongym.core.agent import Predictor
from decisiongym.core.errors import InputError
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.io.files import check_writable, write_file
from decisiongym.core.io.text import FilePath
from decisiongym.core.limits import FrameRate, KeptEpisodes, check_memory
from decisiongym.core.lookup import make_task
from decisiongym.core.options import Natural, checked
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.episodes.runner import EpisodeRunner, episode_keys, own_rewards
from decisiongym.evaluation.scoring import evaluation_class
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.film import Cell, Shot, draw_page, evenly_spaced, png_bytes
from decisiongym.viz.look import DASHBOARD, Look, Size, Style, checked_look
from decisiongym.viz.video import Frame, gif_bytes, show_video, write_mp4
from decisiongym.wrappers.rendering import Rendered
from decisiongym.wrappers.stack import Wrap

_OUTCOME_SECONDS = 1.5  # An episode's last frame stays this much longer.
_VIDEOS = (".gif", ".mp4")
_FILMSTRIPS = (".png", ".pdf")
_FILMSTRIP_FRAMES = 6
_MOST_AGENTS = 64
_MOST_CHOSEN_FRAMES = 10_000

ChosenFrames = (
    Annotated[int, Field(ge=1, le=_MOST_CHOSEN_FRAMES)]
    | Annotated[list[Natural], Field(min_length=1, max_length=_MOST_CHOSEN_FRAMES)]
    | None
)
"""How many frames of each episode are drawn, or at which steps. None: all that the task films."""


class _Moment(NamedTuple):
    """What one frame of a video shows."""

    shots: Sequence[Shot]
    """One for each agent."""
    is_last: bool
    """Whether it ends an episode."""


class Rollout(list[float]):
    """What ``rollout`` gives: a list of returns, which also holds the pictures, and plays in a notebook.

    With several agents the list has the first one's episodes, then the second one's, and so on. A copy or a pickle is
    a plain list.
    """

    def __init__(
        self,
        by_agent: Mapping[str, list[float]],
        episodes: list[list[_Moment]],
        look: Look,
        rate: float,
        is_strip: bool,
    ) -> None:
        super().__init__(itertools.chain.from_iterable(by_agent.values()))
        self.by_agent = dict(by_agent)
        """The returns under each agent's label. That of an agent that was given by itself is empty."""
        self._episodes = episodes
        self._look = look
        self._rate = rate
        self._is_strip = is_strip

    @functools.cached_property
    def frames(self) -> list[np.ndarray]:
        """The frames as RGB bytes, each (height, width, 3). They are drawn when they are first asked for."""
        count = sum(len(moments) for moments in self._episodes)
        frames = []
        for frame in self._video():
            check_memory(count * frame.pixels.nbytes, f"{count:,} frames")
            frames.append(frame.pixels)
        return frames

    def save(self, out: FilePath) -> None:
        """Write the frames as a ``.gif`` or ``.mp4`` video, or as a ``.png`` or ``.pdf`` filmstrip.

        Raises:
            InputError: The file cannot be written, or the picture is too large.
        """
        suffix = _checked_suffix(out)
        if suffix == ".mp4":
            write_mp4(self._video(), out, self._rate)
        elif suffix == ".gif":
            write_file(out, self._gif)
        elif suffix == ".pdf":
            write_file(out, self._filmstrip().pdf())
        else:
            write_file(out, png_bytes(self._filmstrip().pixels()))

    def _video(self) -> Iterator[Frame]:
        moments = itertools.chain.from_iterable(self._episodes)
        return _video_of(moments, list(self.by_agent), self._look, self._rate)

    @functools.cached_property
    def _gif(self) -> bytes:
        return gif_bytes(self._video())

    def _filmstrip(self) -> Canvas:
        """Return a page with a row for each agent in each episode."""
        rows = []
        for moments in self._episodes:
            shown = moments if self._is_strip else _chosen(moments, _FILMSTRIP_FRAMES)
            for index in range(len(self.by_agent)):
                shots = [moment.shots[index] for moment in shown]
                rows.append([Cell(shot, f"step {shot.step:,}") for shot in shots])
        return draw_page(rows, self._look, list(self.by_agent) * len(self._episodes))

    def _repr_html_(self) -> str:
        if self._is_strip:
            kind, content = "png", png_bytes(self._filmstrip().pixels())
        else:
            kind, content = "gif", self._gif
        source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
        return f'<img src="{source}" alt="A rollout" style="max-width: 100%">'

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def _play(
    runner: EpisodeRunner,
    seed: int,
    episodes: int,
    options: Mapping[str, Any] | None,
    returns: list[float],
    most_steps: int | None = None,
) -> Iterator[_Moment]:
    """Play episodes one after another, and yield the moments that the task films. The arguments are ``frames_of``'s."""
    simulator = Rendered(runner.simulator(1), "rgb_array")
    with seeded_globals(derive_seed(seed, "rollout globals")):
        for keys in episode_keys(seed, "rollout", episodes):
            returns.append(0.0)
            steps = itertools.islice(runner.play(simulator, keys[None], options), most_steps)
            for step, after in enumerate(steps):
                returns[-1] += float(own_rewards(simulator, after).sum())
                is_last = bool(after.terminated[0] or after.truncated[0])
                if is_last or runner.task.is_filmed(step):
                    yield _Moment([simulator.shot()], is_last)


def _video_of(moments: Iterable[_Moment], labels: Sequence[str], look: Look, rate: float) -> Iterator[Frame]:
    for shots, is_last in moments:
        if labels == [""]:
            pixels = shots[0].picture(look).pixels()
        else:
            cells = [Cell(shot, label) for shot, label in zip(shots, labels, strict=True)]
            pixels = draw_page([cells], look).pixels()
        yield Frame(pixels, 1 / rate + _OUTCOME_SECONDS if is_last else 1 / rate)


def frames_of(
    runner: EpisodeRunner,
    seed: int,
    episodes: int,
    rate: float,
    options: Mapping[str, Any] | None,
    returns: list[float],
    most_steps: int | None = None,
) -> Iterator[Frame]:
    """Play episodes one after another, and yield their dashboards.

    Args:
        runner: The agent and the task.
        seed: The seed of the episodes.
        episodes: How many to play.
        rate: Frames per second.
        options: Reset options.
        returns: A list to which each episode's undiscounted return is added as it is played.
        most_steps: Where an episode is cut off. The reset counts as a step.
    """
    return _video_of(_play(runner, seed, episodes, options, returns, most_steps), [""], DASHBOARD, rate)


def _by_episode(moments: Iterable[_Moment]) -> list[list[_Moment]]:
    episodes: list[list[_Moment]] = []
    for moment in moments:
        if not episodes or episodes[-1][-1].is_last:
            episodes.append([])
        episodes[-1].append(moment)
    return episodes


def _at_steps(last_shots: Sequence[Shot], steps: Sequence[int]) -> list[_Moment]:
    """Return the moments at these steps of the agents' episodes. One that is over stays at its last step."""
    moments = []
    for number, step in enumerate(steps, 1):
        shots = [shot._replace(step=min(step, shot.step)) for shot in last_shots]
        moments.append(_Moment(shots, is_last=number == len(steps)))
    return moments


def _side_by_side(by_agent: Sequence[list[_Moment]]) -> list[_Moment]:
    """Join the agents' plays of one episode."""
    steps = {moment.shots[0].step for moments in by_agent for moment in moments}
    return _at_steps([moments[-1].shots[0] for moments in by_agent], sorted(steps))


def _chosen(moments: list[_Moment], frames: int | list[int] | None) -> list[_Moment]:
    """Return those moments of one episode that ``frames`` asks for."""
    if frames is None:
        return moments
    last_shots = moments[-1].shots
    if isinstance(frames, int):
        frames = evenly_spaced(frames, 1 + max(shot.step for shot in last_shots))
    return _at_steps(last_shots, frames)


def _checked_suffix(out: FilePath) -> str:
    check_writable(out)
    suffix = Path(out).suffix.lower()
    if suffix not in _VIDEOS + _FILMSTRIPS:
        raise InputError(f"{out}: a rollout's name must end in .gif or .mp4, or for a filmstrip in .png or .pdf")
    return suffix


def check_destination(out: FilePath | None, show: bool | None = None) -> bool:
    """Return whether ``rollout`` would open a window. Raise an ``InputError`` if it could not, or could not write."""
    if out is not None:
        _checked_suffix(out)
    opens_window = out is None if show is None else checked(bool, show, "show")
    if opens_window:
        from decisiongym.viz.window import has_screen

        if not has_screen():
            raise InputError(
                "there is no display to open a window on: write a .gif or an .mp4 instead, "
                "or in a notebook give show=False"
            )
    return opens_window


def _labelled(agents: Predictor | Mapping[str, Predictor]) -> dict[str, Predictor]:
    if not isinstance(agents, Mapping):
        return {"": agents}
    if not 1 <= len(agents) <= _MOST_AGENTS:
        raise InputError(f"a rollout shows 1 to {_MOST_AGENTS} agents side by side, not {len(agents)}")
    return {checked(str, label, "an agent's label"): agent for label, agent in agents.items()}


def _keeping(moments: Iterable[_Moment], kept: list[_Moment]) -> Iterator[_Moment]:
    for moment in moments:
        kept.append(moment)
        yield moment


def rollout(
    agent: Predictor | Mapping[str, Predictor],
    task: Task | str,
    out: FilePath | None = None,
    *,
    seed: int = 0,
    episodes: int = 1,
    fps: float | None = None,
    options: Mapping[str, Any] | None = None,
    wrap: Wrap = (),
    style: Style = "dashboard",
    size: Size = None,
    frames: int | Sequence[int] | None = None,
    show: bool | None = None,
) -> Rollout:
    """Render episodes as a video or a filmstrip, in a window, or for a notebook.

    Args:
        agent: Any object with Stable-Baselines3's ``predict``. Several, in a dict by their labels, play the same
            episodes side by side.
        task: A task, or its id.
        out: A video's name, which ends in ``.gif`` or ``.mp4``, or a filmstrip's, which ends in ``.png`` or ``.pdf``.
        seed: The seed of the episodes.
        episodes: How many to play, one after another.
        fps: Frames per second. None: the task's own rate.
        options: Reset options, such as ``{"start": 1}``.
        wrap: The wrappers that an outside agent was trained behind, as in ``evaluate``.
        style: ``"scene"`` for the scene alone, or ``"dashboard"`` for the scene with its score and panels.
        size: The width and height of one agent's frame, each from 16 to 8,192 pixels. None: the view's own.
        frames: How many evenly spaced frames of each episode to draw, or a list of the steps to draw. None: six for
            a filmstrip, and otherwise all.
        show: Whether to play in a window. None: only if there is no ``out``.

    Returns:
        A list with the undiscounted return of the agent's own seat in each episode, in which a vector reward's
        objectives are added up. Its ``frames`` are the pictures, and as the value of a notebook's cell it plays there.

    Raises:
        InputError: An agent does not fit, the task has no view, ``out`` cannot be written, a size is beyond its
            limit, or a window is wanted and there is no display.
    """
    opens_window = check_destination(out, show)
    look = checked_look(style, size)
    chosen = checked(ChosenFrames, frames, "frames")
    if chosen is None and out is not None and _checked_suffix(out) in _FILMSTRIPS:
        chosen = _FILMSTRIP_FRAMES
    episodes = checked(KeptEpisodes, episodes, "episodes")
    task = make_task(task)
    rate = task.frames_per_second if fps is None else checked(FrameRate, fps, "fps")
    greedy = evaluation_class(task.setting).greedy
    runners = {label: EpisodeRunner(player, task, wrap, greedy) for label, player in _labelled(agent).items()}

    returns: dict[str, list[float]] = {label: [] for label in runners}
    plays = [_play(runner, seed, episodes, options, returns[label]) for label, runner in runners.items()]
    moments: Iterable[_Moment] = plays[0]  # One agent's whole episodes are shown while it plays them.
    if len(plays) > 1 or chosen is not None:
        by_episode = zip(*[_by_episode(play) for play in plays], strict=True)
        moments = [moment for episode in by_episode for moment in _chosen(_side_by_side(episode), chosen)]

    watched: list[_Moment] = []
    remaining = _keeping(moments, watched)
    if opens_window:
        show_video(_video_of(remaining, list(runners), look, rate), task.name, rate)
    # Closing the window stops the play, unless a file is to be written.
    recorded = watched if opens_window and out is None else [*watched, *remaining]
    run = Rollout(returns, _by_episode(recorded), look, rate, is_strip=chosen is not None)
    if out is not None:
        run.save(out)
    return run
