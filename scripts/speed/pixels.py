"""Speed of the observation form ``pixels`` beside rendering through ``AddRenderObservation``, on one core.

python scripts/speed/pixels.py [stepping]

Every side steps the same task with random actions, beside the same partners.
"""

import argparse

from gymnasium.wrappers import AddRenderObservation
from harness import random_stepper, run, seconds_per_call

import decisiongym as dg

CASES = (
    ("Kitchen-v0", "default"),
    ("Foraging-v0", "default"),
    ("PredatorPrey-v0", "default"),
    ("Combat-v0", "default"),
    ("MovingOut-v0", "default"),
    ("MovingOut-v0", "random"),  # Its default partners plan, which costs more than the picture does.
)
LANES = 32


def steps_per_second(env_id: str, partners: str) -> dict[str, float]:
    """By the way of observing."""
    task = dg.make_task(env_id, partners=partners)
    frame = dg.make(task, render_mode="rgb_array")
    scene = dg.make(task, render_mode="rgb_array", render_style="scene", render_size=(84, 84))
    seconds = seconds_per_call(
        {
            "frame": (random_stepper(AddRenderObservation(frame)), 20),
            "84 x 84 scene": (random_stepper(AddRenderObservation(scene)), 20),
            "pixels": (random_stepper(dg.make(task, observation="pixels")), 2000),
            "pixels, lanes": (random_stepper(dg.make_vec(task, LANES, observation="pixels")), 250),
            "default, lanes": (random_stepper(dg.make_vec(task, LANES)), 250),
        }
    )
    return {name: (LANES if name.endswith("lanes") else 1) / value for name, value in seconds.items()}


def stepping(arguments: argparse.Namespace) -> None:
    """Steps a second, and as a multiple of AddRenderObservation's with the default frame."""
    for env_id, partners in CASES:
        print(f"{env_id}, {partners} partners")
        rates = steps_per_second(env_id, partners)
        for name, rate in rates.items():
            print(f"  {name:16}{rate:12,.0f}{rate / rates['frame']:10,.1f}x", flush=True)


if __name__ == "__main__":
    run(argparse.ArgumentParser(description=__doc__), stepping)
