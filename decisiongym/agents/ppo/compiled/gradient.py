"""The compiled back end: the gradient of PPO's loss by hand-written backward passes."""

import numpy as np

from decisiongym.agents.ppo.actions import Actions, Objective, apply_masks
from decisiongym.agents.ppo.compiled.layers import Scratch
from decisiongym.agents.ppo.compiled.towers import Tower
from decisiongym.agents.ppo.minibatches import Losses, LossWeights, chunks_of
from decisiongym.agents.ppo.networks import ActorCritic
from decisiongym.agents.ppo.rollout import Rollout, by_row
from decisiongym.core.jit.kernels import compiled


class CompiledGradient:
    """Writes a minibatch's gradient to the ``weights`` of a network whose towers are built in."""

    def __init__(self, network: ActorCritic, actions: Actions) -> None:
        assert isinstance(network.actor, Tower) and isinstance(network.critic, Tower | None)
        self._network = network
        self._actor = network.actor
        self._critic = network.critic
        self._actions = actions
        self._input_room = Scratch(1)
        self._actor_slope_room = Scratch(network.architecture.actor_outputs(actions))
        self._action_room = Scratch(actions.components)
        self._critic_slope_room = Scratch(1)

    def __call__(self, rollout: Rollout, samples: np.ndarray, rows: np.ndarray, weights: LossWeights) -> Losses:
        """``rows`` is a minibatch of (steps, groups, seats), and ``samples`` has all rows of the rollout."""
        network = self._network
        network.weights.gradient[...] = 0
        actor_rows, critic_rows = _count_learners(samples, rows.ravel())
        objective = Objective(weights.clip_range, weights.entropy, 1 / max(actor_rows, 1))
        seats = rows.shape[2]
        width = rollout.inputs.shape[-1]
        value_weights = (weights.value / critic_rows, weights.team_value * seats / rows.size, seats)
        policy_loss = entropy = squared_error = 0.0
        columns = (by_row(rollout.inputs), by_row(rollout.actions), by_row(rollout.starts), samples)
        for chunk, first_rows in chunks_of(rows):
            inputs = self._input_room(len(chunk) * width).reshape(-1, width)
            taken = self._action_room(len(chunk))
            starts = np.empty(len(chunk), bool)
            known = np.empty(len(chunk), samples.dtype)
            _gather(chunk, *columns, inputs, taken, starts, known)

            outputs = self._actor.forward(inputs, _memory_of(rollout.memory.actor, first_rows), starts)
            if rollout.masks.size:
                apply_masks(outputs, by_row(rollout.masks).take(chunk, axis=0))
            slopes = self._actor_slope_room(len(chunk))
            loss_share, entropy_share = self._actions.add_gradient(
                outputs, network.log_deviations, taken, known, objective, slopes, network.deviation_slopes
            )
            policy_loss += loss_share
            entropy += entropy_share

            if self._critic is None:
                squared_error += _value_gradient(outputs, known, *value_weights, slopes)
            else:
                values = self._critic.forward(inputs, _memory_of(rollout.memory.critic, first_rows), starts)
                value_slopes = self._critic_slope_room(len(chunk))
                squared_error += _value_gradient(values, known, *value_weights, value_slopes)
                self._critic.backward(value_slopes)
            self._actor.backward(slopes)
        for tower in network.compiled_towers:
            tower.first.finish_backward()
        return Losses(policy_loss, entropy, squared_error / critic_rows / 2)


def _memory_of(memory: np.ndarray, first_rows: np.ndarray) -> np.ndarray:
    """A copy for the sequences that begin in these rows. A network without memory has rows from any step."""
    return memory.take(first_rows, axis=0) if memory.size else memory


@compiled
def _count_learners(samples: np.ndarray, rows: np.ndarray) -> tuple[int, int]:
    actor_rows = 0
    critic_rows = 0
    for row in rows:
        actor_rows += samples[row].trains_actor != 0
        critic_rows += samples[row].trains_critic != 0
    return actor_rows, critic_rows


@compiled
def _gather(
    rows: np.ndarray,
    all_inputs: np.ndarray,
    all_actions: np.ndarray,
    all_starts: np.ndarray,
    all_samples: np.ndarray,
    inputs: np.ndarray,
    actions: np.ndarray,
    starts: np.ndarray,
    samples: np.ndarray,
) -> None:
    for place in range(len(rows)):
        row = np.uint64(rows[place])
        for column in range(inputs.shape[1]):
            inputs[place, column] = all_inputs[row, column]
        for column in range(actions.shape[1]):
            actions[place, column] = all_actions[row, column]
        starts[place] = all_starts[row]
        samples[place] = all_samples[row]


@compiled
def _value_gradient(
    outputs: np.ndarray, samples: np.ndarray, weight: float, team_weight: float, seats: int, slopes: np.ndarray
) -> float:
    """Write the gradient in the last column of the outputs, which is the value. Returns the sum of squared errors."""
    column = outputs.shape[1] - 1
    total = 0.0
    for first in range(0, len(samples), seats):
        team_error = -samples[first].team_target
        for row in range(first, first + seats):
            team_error += outputs[row, column]
        for row in range(first, first + seats):
            error = (outputs[row, column] - samples[row].value_target) * samples[row].trains_critic
            total += error * error
            slopes[row, column] = weight * error + team_weight * team_error
    return total
