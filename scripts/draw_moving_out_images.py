"""Draw the two composite pictures of docs/moving-out.md: the built-in maps, and two carries round corners."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

import decisiongym as dg
from decisiongym.envs.moving_out import MODES
from decisiongym.viz.canvas import Canvas

FOLDER = Path(__file__).parent.parent / "docs" / "images"
ARENA_WIDTH = 400  # The part of a frame, in pixels, that is left of the panel.
CARRY_STEPS = {"sofa": (12, 22, 32, 44), "slalom": (22, 40, 62, 84)}


def frames(map_name: str, steps: Sequence[int]) -> Iterator[np.ndarray]:
    """The frames at these steps of an episode that two planners play."""
    env = dg.make("decisiongym/MovingOut-v0", map=map_name, partners="planner", seat=0, render_mode="rgb_array")
    agent = dg.make_agent("planner", env.task)
    observation, _ = env.reset(seed=1)
    memory = None
    for step in range(max(steps) + 1):
        if step in steps:
            yield env.render()
        action, memory = agent.predict(observation, memory)
        observation, _, _, _, _ = env.step(action)


def captioned(frame: np.ndarray, words: str) -> np.ndarray:
    """The arena alone, with words under it."""
    caption = Canvas(ARENA_WIDTH, 44)
    caption.text(words, (ARENA_WIDTH / 2, 16), 24, anchor="center")
    return np.vstack([frame[:, :ARENA_WIDTH], caption.pixels()])


def save_grid(rows: list[list[np.ndarray]], file_name: str) -> None:
    """Save rows of pictures as one, at half their size."""
    pixels = np.vstack([np.hstack(row) for row in rows])
    image = Image.fromarray(pixels).reduce(2).quantize(128, Image.Quantize.FASTOCTREE)
    image.save(FOLDER / file_name, optimize=True)


def draw_maps() -> None:
    """Draw the start of each built-in map, with a row for each mode."""
    rows = [[captioned(next(frames(name, [0])), name) for name in names] for names in MODES.values()]
    save_grid(rows, "moving-out-maps.png")


def draw_carries() -> None:
    """Draw four moments of each of two carries."""
    rows = []
    for name, steps in CARRY_STEPS.items():
        moments = zip(steps, frames(name, steps), strict=True)
        rows.append([captioned(frame, f"{name}, step {step}") for step, frame in moments])
    save_grid(rows, "moving-out-corners.png")


if __name__ == "__main__":
    draw_maps()
    draw_carries()
