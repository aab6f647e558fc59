"""Draw the pictures of docs/moving-out.md."""

from pathlib import Path

import numpy as np
from PIL import Image

import decisiongym as dg
from decisiongym.envs.moving_out import MODES
from decisiongym.viz.canvas import Canvas

FOLDER, ID = Path(__file__).parent.parent / "docs" / "images", "decisiongym/MovingOut-v0"


def frames(name, steps):
    """Of two planners, at these steps."""
    env = dg.make(ID, map=name, partners="planner", seat=0, render_mode="rgb_array")
    agent, memory, observation = dg.make_agent("planner", env.task), None, env.reset(seed=1)[0]
    for step in range(max(steps) + 1):
        if step in steps:
            yield env.render()
        action, memory = agent.predict(observation, memory)
        observation = env.step(action)[0]


def captioned(frame, words):
    """The arena alone, with words under it."""
    caption = Canvas(400, 44)
    caption.text(words, (200, 16), 24, anchor="center")
    return np.vstack([frame[:, :400], caption.pixels()])


def save(pixels, name, shrink=1):
    Image.fromarray(pixels).reduce(shrink).quantize(128, Image.Quantize.FASTOCTREE).save(FOLDER / name, optimize=True)


save(next(frames("two-rooms", [240])), "MovingOut-v0.png")
rows = [np.hstack([captioned(next(frames(name, [0])), name) for name in names]) for names in MODES.values()]
save(np.vstack(rows), "moving-out-maps.png", 2)
strips = {"sofa": (12, 22, 32, 44), "slalom": (22, 40, 62, 84)}
rows = [
    np.hstack(
        [captioned(frame, f"{name}, step {step}") for step, frame in zip(steps, frames(name, steps), strict=True)]
    )
    for name, steps in strips.items()
]
save(np.vstack(rows), "moving-out-corners.png", 2)
