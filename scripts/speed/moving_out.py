"""Speed of Moving Out beside a lean pymunk loop, and the planners' completion. It needs the benchmark and train extras.

python scripts/speed/moving_out.py [--maps FOLDER] [stepping] [decision] [planners]
"""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from harness import run, seconds_per_call
from pymunk_moving_out import PymunkMovingOut

import decisiongym as dg
from decisiongym.envs.moving_out import MODES

ID = "decisiongym/MovingOut-v0"
LANES = 256
HORIZON = 500
DECISIONS = 200


def planned_actions(map_name: str) -> np.ndarray:
    """One episode of two planners, as (steps, 1, seats, 3), so that the scene is timed with its loads and contacts."""
    simulator = dg.make_simulator(ID, 1, map=map_name)
    planner = dg.make_agent("planner", dg.make_task(ID, map=map_name))
    observation = simulator.reset(0)
    memory = None
    actions = []
    for _ in range(HORIZON):
        action, memory = planner.predict(observation[0], memory)
        actions.append(action[None])
        after = simulator.step(action[None])
        if after.terminated[0]:
            break
        observation = after.observation
    return np.array(actions, float)


def our_episode(map_name: str, actions: np.ndarray, reward: str) -> Callable[[], None]:
    """A call that plays the actions in every lane of a simulator that is already compiled."""
    simulator = dg.make_simulator(ID, LANES, map=map_name, reward=reward)

    def episode() -> None:
        simulator.reset()
        for action in actions:
            simulator.step(np.broadcast_to(action, simulator.actions.shape))

    episode()
    return episode


def pymunk_episode(map_name: str, actions: np.ndarray) -> Callable[[], None]:
    """A call that plays the first lane's actions in pymunk."""
    env = PymunkMovingOut(dg.make_task(ID, map=map_name).map)
    first_lane = actions[:, 0].tolist()

    def episode() -> None:
        env.reset()
        for action in first_lane:
            env.step(action)

    return episode


def stepping(arguments: argparse.Namespace) -> None:
    """Steps a second with observations, rewards and resets: 256 lanes, and a pymunk loop with as many substeps."""
    random_actions = np.random.default_rng(0).uniform(-1, 1, (HORIZON, LANES, 2, 3))
    for names in MODES.values():
        name = names[0]
        for kind, actions in (("random", random_actions), ("planned", planned_actions(name))):
            seconds = seconds_per_call(
                {
                    "sparse": (our_episode(name, actions, "sparse"), 1),
                    "dense": (our_episode(name, actions, "dense"), 1),
                    "pymunk": (pymunk_episode(name, actions), 5),
                }
            )
            our_rate = LANES * len(actions) / seconds["sparse"]
            pymunk_rate = len(actions) / seconds["pymunk"]
            print(
                f"{name}, {kind} actions: {our_rate / 1e3:,.0f}k against {pymunk_rate / 1e3:.1f}k; "
                f"ratio {our_rate / pymunk_rate:.0f}× (target 20×); "
                f"dense reward costs {seconds['dense'] / seconds['sparse']:.2f}× (target under 2×)"
            )


def decision(arguments: argparse.Namespace) -> None:
    """The time of a step in which an agent of the default size decides, for one seat (target under 100 ms)."""
    for name in ("bass", "bass-exact"):
        agent = dg.make_agent(name, ID)
        observation, _ = dg.make(ID, observation=agent.observation).reset(seed=0)
        agent.predict(observation)  # The first call builds the network and loads the kernels.
        milliseconds = []
        for _ in range(DECISIONS):
            began = time.perf_counter()
            agent.predict(observation)
            milliseconds.append(1e3 * (time.perf_counter() - began))
        print(f"{name}: median {statistics.median(milliseconds):.2f} ms, slowest {max(milliseconds):.2f} ms")


def planner_scores(source: str | Path) -> tuple[float, float]:
    """On one map: the completion of two default planners, and of the training styles beside the held-out ones."""
    task = dg.make_task(ID, map=source)
    alike = dg.evaluate(dg.make_agent("planner", task), task.replace(num_controlled=2), episodes=16)["score"]
    mixed = []
    for seed, partner in enumerate(task.default_partners()["train"]):
        style = {axis: value for axis, value in partner.items() if axis not in ("name", "label")}
        mixed.append(dg.evaluate(dg.make_agent("planner", task, **style), task, seed, episodes=4)["score"])
    return alike, statistics.mean(mixed)


def print_planner_scores(title: str, maps: Sequence[str | Path]) -> None:
    """Print the scores on each map, and their means."""
    scores = []
    for source in maps:
        alike, mixed = planner_scores(source)
        print(f"  {Path(source).stem}: {alike:.3f}; mixed {mixed:.3f}")
        scores.append((alike, mixed))
    mean_alike, mean_mixed = np.mean(scores, axis=0)
    print(f"{title}: {mean_alike:.3f}; mixed styles {mean_mixed:.3f}")


def planners(arguments: argparse.Namespace) -> None:
    """Completion of two planners of the default style, and of each training style beside each held-out one."""
    print_planner_scores("Built-in maps", [name for names in MODES.values() for name in names])
    original_maps = sorted(arguments.maps.glob("*_*.json")) if arguments.maps else []
    if original_maps:
        print_planner_scores("The original's maps", original_maps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--maps", type=Path, help="The folder of the original's maps.")
    run(parser, stepping, decision, planners)
