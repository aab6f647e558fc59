"""The network of the cloning agents."""

from gymnasium import spaces
from torch import Tensor, nn

from decisiongym.agents.common.heads import DiscreteHead, MixtureHead
from decisiongym.agents.common.networks import Standardiser, perceptron
from decisiongym.core.errors import InputError


class Policy(nn.Module):
    """A perceptron, an optional GRU whose output is added to the perceptron's, and a head for the action space.

    Args:
        inputs: How many features an observation has.
        space: The action space.
        width: The width of each hidden layer and of the GRU.
        layers: How many hidden layers the perceptron has.
        modes: How many Gaussians the head mixes, if the actions are continuous.
        recurrent: Whether it has the GRU.

    Raises:
        InputError: The action space is neither ``Discrete`` nor ``Box``.
    """

    head: DiscreteHead | MixtureHead

    def __init__(self, inputs: int, space: spaces.Space, width: int, layers: int, modes: int, recurrent: bool) -> None:
        super().__init__()
        self.standardise = Standardiser(inputs)
        hidden_sizes = [width] * layers
        self.trunk = perceptron(inputs, *hidden_sizes, activate_output=True)
        self.gru = nn.GRU(width, width, batch_first=True) if recurrent else None
        if isinstance(space, spaces.Discrete):
            self.head = DiscreteHead(width, space)
        elif isinstance(space, spaces.Box):
            self.head = MixtureHead(width, space, modes)
        else:
            raise InputError(f"cloning needs Discrete or Box actions, not {space}")

    def forward(self, observations: Tensor, hidden: Tensor | None = None) -> tuple[Tensor, Tensor | None]:
        """Compute the features for the head.

        Args:
            observations: Flat observations, as (rows, steps, inputs).
            hidden: The GRU's state before them, as (rows, width). None stands for zeros.

        Returns:
            The features, and the GRU's state after the last step, or None if there is no GRU.
        """
        features = self.trunk(self.standardise(observations))
        if self.gru is None:
            return features, None
        initial_state = None if hidden is None else hidden[None]
        recurrent_features, final_state = self.gru(features, initial_state)
        return features + recurrent_features, final_state[0]
