"""JaxMARL's tag, or its SMAX, for teamwork.py. For each line read, prints the CPU seconds of a joint step.

python teamwork_peers.py LANES [SCENARIO]
"""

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

    if len(sys.argv) > 2:
        from jaxmarl.environments.smax import map_name_to_scenario

        env = jaxmarl.make("HeuristicEnemySMAX", scenario=map_name_to_scenario(sys.argv[2]))
    else:
        env = jaxmarl.make("MPE_simple_tag_v3")

    def step_one(key, state, joint):
        """Only the agents' observations are kept, so that no time goes into a world state, which ours leaves out."""
        observations, state, rewards, ended, _ = env.step(key, state, joint)
        return [observations[agent] for agent in env.agents], state, rewards, ended

    key = jax.random.PRNGKey(0)
    step = jax.jit(jax.vmap(step_one))
    keys = jax.random.split(key, lanes)
    drawn = jax.random.randint(key, (STEPS, len(env.agents), lanes), 0, env.action_space(env.agents[0]).n)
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
