"""Speed of Moving Out beside a lean pymunk loop, and the planners' completion. It needs the benchmark and train extras.

python scripts/speed/moving_out.py [--maps FOLDER] [stepping] [decision] [planners]
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import run, seconds_per_call
from pymunk_moving_out import PymunkMovingOut

import decisiongym as dg
from decisiongym.envs.moving_out import MODES

ID, LANES, HORIZON = "decisiongym/MovingOut-v0", 256, 500


def planned_actions(name: str) -> np.ndarray:
    """One episode of two planners, so that the scene is timed with its loads and contacts."""
    simulator, planner = dg.make_simulator(ID, 1, map=name), dg.make_agent("planner", dg.make_task(ID, map=name))
    observation, memory, actions = simulator.reset(0), None, []
    for _ in range(HORIZON):
        action, memory = planner.predict(observation[0], memory)
        actions.append(action)
        if (after := simulator.step(action[None])).terminated[0]:
            break
        observation = after.observation
    return np.array(actions, float)


def ours(name: str, actions: np.ndarray, reward: str) -> Callable[[], None]:
    simulator = dg.make_simulator(ID, LANES, map=name, reward=reward)

    def episode() -> None:
        simulator.reset()
        for action in actions:
            simulator.step(np.broadcast_to(action, simulator.actions.shape))

    episode()
    return episode


def peer(name: str, actions: np.ndarray) -> Callable[[], None]:
    env, listed = PymunkMovingOut(dg.make_task(ID, map=name).map), actions[:, 0].tolist()

    def episode() -> None:
        env.reset()
        for action in listed:
            env.step(action)

    return episode


def stepping(arguments: argparse.Namespace) -> None:
    """Steps a second with observations, rewards and resets: 256 lanes, and a pymunk loop with as many substeps."""
    for name in (names[0] for names in MODES.values()):
        random = np.random.default_rng(0).uniform(-1, 1, (HORIZON, LANES, 2, 3))
        for play, actions in (("random", random), ("planned", planned_actions(name)[:, None])):
            calls = {reward: (ours(name, actions, reward), 1) for reward in ("sparse", "dense")}
            found = seconds_per_call(calls | {"peer": (peer(name, actions), 5)})
            own, other = LANES * len(actions) / found["sparse"], len(actions) / found["peer"]
            print(
                f"{name}, {play} actions: {own / 1e3:,.0f}k against {other / 1e3:.1f}k; ratio {own / other:.0f}× "
                f"(target 20×); dense reward costs {found['dense'] / found['sparse']:.2f}× (target under 2×)"
            )


def decision(arguments: argparse.Namespace) -> None:
    """The time of a step in which an agent of the default size decides, for one seat (target under 100 ms)."""
    for name in ("bass", "bass-exact"):
        agent = dg.make_agent(name, ID)
        observation = dg.make(ID, observation=agent.observation).reset(seed=0)[0]
        seconds = []
        for _ in range(201):
            began = time.perf_counter()
            agent.predict(observation)
            seconds.append(time.perf_counter() - began)
        print(f"{name}: median {1e3 * statistics.median(seconds[1:]):.2f} ms, slowest {1e3 * max(seconds[1:]):.2f} ms")


def planners(arguments: argparse.Namespace) -> None:
    """Completion of two planners of the default style, and of each training style beside each held-out one."""
    own = list(itertools.chain.from_iterable(MODES.values()))
    original = sorted(arguments.maps.glob("*_*.json")) if arguments.maps else []
    for title, maps in (("Built-in maps", own), ("The original's maps", original)):
        scores = []
        for source in maps:
            task = dg.make_task(ID, map=source)
            alike = dg.evaluate(dg.make_agent("planner", task), task.replace(num_controlled=2), episodes=16)
            styles = [
                {axis: style[axis] for axis in style.keys() - {"name", "label"}}
                for style in task.default_partners()["train"]
            ]
            mixed = [dg.evaluate(dg.make_agent("planner", task, **style), task, n, 4) for n, style in enumerate(styles)]
            scores.append((alike["score"], statistics.mean(metrics["score"] for metrics in mixed)))
            print("  {}: {:.3f}; mixed {:.3f}".format(Path(source).stem, *scores[-1]))
        if scores:
            print("{}: {:.3f}; mixed styles {:.3f}".format(title, *np.mean(scores, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--maps", type=Path, help="The folder of the original's maps.")
    run(parser, stepping, decision, planners)
