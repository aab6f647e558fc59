"""JaxMARL's tag for teamwork.py, in its own Python. For each line read, prints the CPU seconds of a joint step."""

import os
import sys
import time

STEPS = 100

if __name__ == "__main__":
    lanes = int(sys.argv[1])
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the peer prints must not be taken for a result.
    import jax
    import jaxmarl

    env = jaxmarl.make("MPE_simple_tag_v3")
    key = jax.random.PRNGKey(0)
    step = jax.jit(jax.vmap(env.step))
    keys = jax.random.split(key, lanes)
    drawn = jax.random.randint(key, (STEPS, len(env.agents), lanes), 0, 5)
    actions = [dict(zip(env.agents, joint, strict=True)) for joint in drawn]
    state = jax.vmap(env.reset)(keys)[1]
    for _ in range(2):
        state = step(keys, state, actions[0])[1]
    for _ in sys.stdin:
        began = time.process_time()
        for joint in actions:
            observations, state, *_ = step(keys, state, joint)
        jax.block_until_ready(observations)
        print((time.process_time() - began) / (STEPS * lanes), file=results, flush=True)
