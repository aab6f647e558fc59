"""Draw the environments' pictures in docs/images, from the scenes in each benchmark's ``MANUAL``.

python scripts/draw_doc_images.py [ID ...]    with ids, only their pictures

A setting whose pages need other pictures has a script of its own for them.
"""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image
from write_reference import DOCS, manuals, page_name

import decisiongym as dg
from decisiongym.benchmarks.shared.manual import Scene
from decisiongym.viz.canvas import Canvas

FOLDER = DOCS / "images"
GAP = 12
TITLE_HEIGHT = 26


def scenes_by_id() -> dict[str, Scene]:
    """The scenes of all benchmarks."""
    return {scene.env_id: scene for manual in manuals().values() for scene in manual.scenes}


def last_frame(scene: Scene, **render_options: Any) -> np.ndarray:
    """Let the scene's agent play, and return the last frame."""
    env = dg.make(scene.env_id, render_mode="rgb_array", **render_options, **scene.options)
    agent = dg.make_agent(scene.agent, env.task)
    observation, _ = env.reset(seed=1)
    memory = None
    for _ in range(scene.steps):
        action, memory = agent.predict(observation, memory)
        observation, *_ = env.step(action)
    return env.render()


def titled_grid(frames: dict[str, np.ndarray], columns: int) -> np.ndarray:
    """Frames of one size in rows, each under its title."""
    height, width, _ = next(iter(frames.values())).shape
    pitch = (width + GAP, TITLE_HEIGHT + height + GAP)
    rows = math.ceil(len(frames) / columns)
    canvas = Canvas(columns * pitch[0] + GAP, rows * pitch[1])
    for index, (title, frame) in enumerate(frames.items()):
        row, column = divmod(index, columns)
        panel = canvas.at((GAP + column * pitch[0], TITLE_HEIGHT + row * pitch[1]))
        panel.text(title, (width / 2, -TITLE_HEIGHT / 2), 14, anchor="center", bold=True)
        panel.bitmap(frame)
    return canvas.pixels()


def save_picture(pixels: np.ndarray, file_name: str) -> None:
    """Save a picture among the docs' images."""
    Image.fromarray(pixels).save(FOLDER / file_name, optimize=True)


def draw_scene(scene: Scene) -> None:
    """Save the scene's dashboard under the name of the id."""
    save_picture(last_frame(scene), f"{page_name(scene.env_id)}.png")


def main(env_ids: Sequence[str]) -> None:
    """Draw the scenes of these ids, or all scenes."""
    scenes = scenes_by_id()
    unknown = [env_id for env_id in env_ids if env_id not in scenes]
    if unknown:
        sys.exit(f"No benchmark has a scene for {', '.join(unknown)}\n\n{__doc__}")
    for env_id in env_ids or scenes:
        draw_scene(scenes[env_id])


if __name__ == "__main__":
    main(sys.argv[1:])
