"""Plays battles in JaxMARL's SMAX with its noise fixed, in a Python that has JaxMARL, and saves all that happens.

python smax_peers.py SCENARIO NOISE BATTLES OUT.npz
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)  # In single precision, rounding decides a shot at the edge of a range.

from jaxmarl.environments.smax import HeuristicEnemySMAX, map_name_to_scenario  # noqa: E402
from jaxmarl.environments.smax.smax_env import Scenario  # noqa: E402

jnp.float32 = jnp.float64  # SMAX names that type in one place.

STEPS = 101
NORTH = 0
EAST = 1
STOP = 4


def fix_noise(noise):
    """Make every single uniform draw, and every weighted choice, fall at this quantile."""
    draw_uniform = jax.random.uniform

    def uniform(key, shape=(), dtype=float, minval=0.0, maxval=1.0):
        return draw_uniform(key, shape, dtype, minval, maxval) if shape else minval + noise * (maxval - minval)

    def choice(key, options, p):
        return options[jnp.argmax(jnp.cumsum(p > 0) > noise * jnp.sum(p > 0))]

    jax.random.uniform = uniform
    jax.random.choice = choice


def choose_actions(rng, masks, step):
    """Battles take turns among four ways to play, so that wins, draws, the border and the time limit all occur."""
    anything = rng.integers(masks.shape[2], size=masks.shape[:2])
    allowed = (rng.random(masks.shape) * masks).argmax(axis=2)
    attacks = masks[:, :, STOP + 1 :]
    focused = np.where(attacks.any(axis=2), STOP + 1 + attacks.argmax(axis=2), EAST if step < 12 else STOP)
    hiding = np.full_like(anything, NORTH if step < 6 else STOP)
    return np.choose(np.arange(len(masks))[:, None] % 4, [anything, allowed, focused, hiding])


def play(scenario, noise, battles):
    nine_marines = Scenario(jnp.zeros(17, jnp.uint8), 8, 9, False, False)
    env = HeuristicEnemySMAX(scenario=nine_marines if scenario == "8m_vs_9m" else map_name_to_scenario(scenario))
    keys = jax.random.split(jax.random.PRNGKey(0), battles)
    observations, state = jax.vmap(env.reset)(keys)
    # SMAX starts this field in 32 bits, and its loop wants the type that it has later.
    state = state.replace(state=state.state.replace(prev_attack_actions=state.state.prev_attack_actions.astype(int)))
    fix_noise(noise)
    step_all = jax.jit(jax.vmap(env.step_env))
    masks_of = jax.jit(jax.vmap(env.get_avail_actions))
    rng = np.random.default_rng(0)

    def by_seat(values):
        return np.stack([values[agent] for agent in env.agents], axis=1)

    def seen():
        return {
            "observations": by_seat(observations),
            "states": observations["world_state"],
            "masks": by_seat(masks_of(state)),
            "positions": state.state.unit_positions,
            "health": state.state.unit_health,
        }

    moments = [seen()]
    steps = []
    for step in range(STEPS):
        actions = choose_actions(rng, moments[-1]["masks"], step)
        observations, state, rewards, ended, _ = step_all(keys, state, dict(zip(env.agents, actions.T, strict=True)))
        steps.append({"actions": actions, "rewards": by_seat(rewards), "ended": ended["__all__"]})
        moments.append(seen())
    return {name: np.stack([row[name] for row in rows]) for rows in (moments, steps) for name in rows[0]}


if __name__ == "__main__":
    np.savez(sys.argv[4], **play(sys.argv[1], float(sys.argv[2]), int(sys.argv[3])))
