"""Draw docs/images/pixels.png: the observation form ``pixels`` of each environment that has it, enlarged."""

import numpy as np
from draw_doc_images import save_picture, titled_grid

import decisiongym as dg

ENLARGEMENT = 2
# By id: the scripted agent that plays every seat, the steps that it plays, and the task's options.
SCENES = {
    "Kitchen-v0": ("cook", 27, {}),
    "Foraging-v0": ("forager", 0, {}),
    "PredatorPrey-v0": ("chaser", 5, {}),
    "Combat-v0": ("fighter", 7, {"scenario": "3s_vs_5z"}),
    "MovingOut-v0": ("planner", 25, {}),
}


def last_picture(env_id: str, name: str, steps: int, options: dict[str, str]) -> np.ndarray:
    """Let the agent play, and return what its seat then observes as pixels."""
    env = dg.make(env_id, partners=name, **options)
    agent = dg.make_agent(name, env.task)
    env.reset(seed=1)
    memory = None
    for _ in range(steps):
        action, memory = agent.predict(env.simulator.observe(agent.observation)[0, 0], memory)
        env.step(action)
    return env.simulator.observe("pixels")[0, 0].repeat(ENLARGEMENT, axis=0).repeat(ENLARGEMENT, axis=1)


if __name__ == "__main__":
    pictures = {env_id: last_picture(env_id, *scene) for env_id, scene in SCENES.items()}
    save_picture(titled_grid(pictures, len(pictures)), "pixels.png")
