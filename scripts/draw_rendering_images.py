"""Draw the moving picture of the README, the pictures of docs/rendering.md, and that of the play window."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from draw_doc_images import FOLDER, last_frame, save_picture, scenes_by_id, titled_grid
from PIL import Image
from write_reference import page_name

import decisiongym as dg
from decisiongym.experiments.play_window import PlayWindow


class Clip(NamedTuple):
    """One panel of the moving picture."""

    title: str
    env_id: str
    agent: str
    """The name of the agent, which also plays the partners."""
    options: dict[str, Any]
    settings: dict[str, Any]
    episodes: int = 1
    ticks_per_step: int = 1


CLIPS = (
    Clip("Kitchen", "Kitchen-v0", "cook", {"layout": "coordination_ring"}, {}),
    Clip("Moving Out", "MovingOut-v0", "planner", {"map": "sofa"}, {}, episodes=2),
    Clip("Foraging", "Foraging-v0", "forager", {"size": 7}, {"convention": "central"}, episodes=4, ticks_per_step=2),
    Clip("Predator-prey", "PredatorPrey-v0", "chaser", {}, {"lead": 0.3, "spread": 0.5}, episodes=2),
)
TICKS = 104
GIF_COLOURS = 255  # The last of 256 marks what has not changed.
TICK_MILLISECONDS = 130
PANEL_SIZE = (250, 269)
GALLERY_SIZE = (290, 240)
GALLERY_COLUMNS = 3


def clip_frames(clip: Clip) -> list[np.ndarray]:
    """A frame for each tick. A clip that is too short begins again."""
    partner = {"name": clip.agent, "label": clip.agent, **clip.settings}
    task = dg.make_task(clip.env_id, partners=[partner], num_controlled=1, seat=0, **clip.options)
    agent = dg.make_agent(clip.agent, task, **clip.settings)
    run = dg.rollout(agent, task, episodes=clip.episodes, style="scene", size=PANEL_SIZE, show=False)
    print(f"{clip.title}: returns {run} in {len(run.frames)} frames")
    held = [frame for frame in run.frames for _ in range(clip.ticks_per_step)]
    return list(itertools.islice(itertools.cycle(held), TICKS))


def draw_moving_picture() -> None:
    """Draw the clips side by side. One palette serves all frames, so that each need hold only what has changed."""
    by_title = {clip.title: clip_frames(clip) for clip in CLIPS}
    pages = [
        titled_grid({title: frames[tick] for title, frames in by_title.items()}, len(CLIPS)) for tick in range(TICKS)
    ]
    sample = Image.fromarray(np.vstack(pages[::20]))
    palette = sample.quantize(GIF_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=100)
    first, *others = (Image.fromarray(page).quantize(palette=palette, dither=Image.Dither.NONE) for page in pages)
    first.save(FOLDER / "rollouts.gif", save_all=True, append_images=others, duration=TICK_MILLISECONDS, loop=0)


def draw_gallery() -> None:
    """Draw the scene of each environment, in its first version."""
    scenes = [scene for env_id, scene in scenes_by_id().items() if env_id.endswith("-v0")]
    frames = {
        page_name(scene.env_id).removesuffix("-v0"): last_frame(scene, render_style="scene", render_size=GALLERY_SIZE)
        for scene in scenes
    }
    save_picture(titled_grid(frames, GALLERY_COLUMNS), "scenes.png")


def draw_filmstrip() -> None:
    """Draw the filmstrip of the example in docs/rendering.md."""
    task = dg.make_task("decisiongym/MovingOut-v0", map="sofa", partners="planner")
    agents = {name: dg.make_agent(name, task) for name in ("planner", "random")}
    dg.rollout(agents, task, FOLDER / "filmstrip.png", frames=[0, 15, 30, 45], style="scene", size=(220, 236))


def draw_play_window() -> None:
    """Draw what one person sees in the kitchen."""
    frame = last_frame(scenes_by_id()["decisiongym/Kitchen-v0"])
    window = PlayWindow("Kitchen", people=1, button=dg.make_task("Kitchen-v0").button)
    save_picture(window.picture(frame, seats=[0], status="Episode 1"), "play.png")


if __name__ == "__main__":
    draw_moving_picture()
    draw_gallery()
    draw_filmstrip()
    draw_play_window()
