"""Draw the two composite pictures of docs/moving-out.md: the built-in maps, and two carries round corners."""

from collections.abc import Sequence

import numpy as np
from draw_doc_images import save_picture, titled_grid

import decisiongym as dg
from decisiongym.envs.moving_out import MODES

SIDE = 200  # Of the arena, in pixels.
CARRY_STEPS = {"sofa": (12, 22, 32, 44), "slalom": (22, 40, 62, 84)}


def frames(map_name: str, steps: Sequence[int]) -> list[np.ndarray]:
    """The scenes at these steps of an episode that two planners play."""
    task = dg.make_task("decisiongym/MovingOut-v0", map=map_name, partners="planner", seat=0)
    agent = dg.make_agent("planner", task)
    return dg.rollout(agent, task, frames=steps, style="scene", size=(SIDE, SIDE + 15), show=False).frames


def draw_maps() -> None:
    """Draw the start of each built-in map, with a row for each mode."""
    starts = {}
    for names in MODES.values():
        for name in names:
            env = dg.parallel_env(
                "MovingOut-v0", map=name, render_mode="rgb_array", render_style="scene", render_size=SIDE
            )
            env.reset(seed=1)
            starts[name] = env.render()
    save_picture(titled_grid(starts, len(starts) // len(MODES)), "moving-out-maps.png")


def draw_carries() -> None:
    """Draw four moments of each of two carries."""
    moments = {}
    for name, steps in CARRY_STEPS.items():
        for step, frame in zip(steps, frames(name, steps), strict=True):
            moments[f"{name}, step {step}"] = frame
    save_picture(titled_grid(moments, 4), "moving-out-corners.png")


if __name__ == "__main__":
    draw_maps()
    draw_carries()
