"""Steps a peer for kitchen.py, in the peer's own Python. For each line read, prints the CPU seconds of a joint step."""

import itertools
import os
import random
import sys
import time
from collections.abc import Callable

HORIZON = 400


def overcooked(layout: str, lanes: int) -> Callable[[], int]:
    """Its transition and its lossless encoding, without the bookkeeping of its environment class. It has no batches."""
    from overcooked_ai_py.mdp.actions import Action
    from overcooked_ai_py.mdp.overcooked_mdp import OvercookedGridworld

    world = OvercookedGridworld.from_layout_name(layout)
    generator = random.Random(0)
    actions = itertools.cycle([tuple(generator.choices(Action.ALL_ACTIONS, k=2)) for _ in range(997)])

    def episodes() -> int:
        for _ in range(3):
            state = world.get_standard_start_state()
            for _ in range(HORIZON):
                state, _ = world.get_state_transition(state, next(actions))
                world.lossless_state_encoding(state)
        return 3 * HORIZON

    return episodes


def jaxmarl(layout: str, lanes: int) -> Callable[[], int]:
    """Its jitted and vectorised step, with resets. Keys and actions are made beforehand."""
    import jax
    from jaxmarl.environments.overcooked import Overcooked, overcooked_layouts

    env = Overcooked(overcooked_layouts[layout])
    key = jax.random.PRNGKey(0)
    step = jax.jit(jax.vmap(env.step))
    keys = jax.random.split(key, lanes)
    drawn = jax.random.randint(key, (HORIZON, 2, lanes), 0, 6)
    actions = [dict(zip(env.agents, pair, strict=True)) for pair in drawn]
    start = jax.vmap(env.reset)(keys)[1]

    def episodes() -> int:
        state = start
        for joint in actions:
            observations, state, *_ = step(keys, state, joint)
        jax.block_until_ready(observations)
        return HORIZON * lanes

    return episodes


if __name__ == "__main__":
    peer, layout, lanes = sys.argv[1:]
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a peer prints must not be taken for a result.
    play = {"overcooked": overcooked, "jaxmarl": jaxmarl}[peer](layout, int(lanes))
    play()
    for _ in sys.stdin:
        began = time.process_time()
        steps = play()
        print((time.process_time() - began) / steps, file=results, flush=True)
