"""Draw the environments' pictures in docs/images, from the scenes in each benchmark's ``MANUAL``.

python scripts/draw_doc_images.py [ID ...]    with ids, only their pictures

A setting whose pages need other pictures has a script of its own for them.
"""

import sys
from collections.abc import Sequence

from PIL import Image
from write_reference import DOCS, manuals, page_name

import decisiongym as dg
from decisiongym.benchmarks.shared.manual import Scene

FOLDER = DOCS / "images"
COLOURS = 128  # A palette keeps the files small.


def draw_scene(scene: Scene) -> None:
    """Let the scene's agent play, and save the last frame under the name of the id."""
    env = dg.make(scene.env_id, render_mode="rgb_array", **scene.options)
    agent = dg.make_agent(scene.agent, env.task)
    observation, _ = env.reset(seed=1)
    memory = None
    for _ in range(scene.steps):
        action, memory = agent.predict(observation, memory)
        observation, *_ = env.step(action)
    picture = Image.fromarray(env.render()).quantize(COLOURS)
    picture.save(FOLDER / f"{page_name(scene.env_id)}.png", optimize=True)


def main(env_ids: Sequence[str]) -> None:
    """Draw the scenes of these ids, or all scenes."""
    scenes = {scene.env_id: scene for manual in manuals().values() for scene in manual.scenes}
    unknown = [env_id for env_id in env_ids if env_id not in scenes]
    if unknown:
        sys.exit(f"No benchmark has a scene for {', '.join(unknown)}\n\n{__doc__}")
    for env_id in env_ids or scenes:
        draw_scene(scenes[env_id])


if __name__ == "__main__":
    main(sys.argv[1:])
