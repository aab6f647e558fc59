"""The posterior of a linear model: a Bayesian linear regression of each conditional's variable on its context.

A conditional's terms are the constant 1, its context, and last its variable. A lane's statistics are the sums of the
terms' products, as one square matrix after another, of which only the lower triangles are used.

The priors are vague, and scale with the data, since the agent is not told the variables' units.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.agents.bandits.posterior import log_gamma_draw
from decisiongym.agents.causal.contexts import Lists, families_of, joined
from decisiongym.agents.causal.factorisation import Factorisation
from decisiongym.core.errors import InputError
from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import Stream
from decisiongym.core.normal import normal
from decisiongym.envs.causal.arms import Arm, indices_by_set
from decisiongym.envs.causal.graph import CausalGraph
from decisiongym.envs.causal.model import MOST_ENTRIES
from decisiongym.envs.causal.rewards import Payoffs
from decisiongym.envs.causal.rules import starts_of

_RIDGE = 1e-9  # The prior's weight on each coefficient, in samples.


class RegressionParams(NamedTuple):
    """What is the same in every lane."""

    start: np.ndarray
    """Where each conditional's matrix begins in the statistics, and where the last one ends."""
    families: Lists
    needed: Lists
    """For each arm, the conditionals that give the rewards, causes before effects."""
    set_variables: Lists
    """For each arm, the variables that it sets."""
    set_values: np.ndarray
    """Their values, beside ``set_variables.entries``."""
    reward_variable: np.ndarray
    reward_factor: np.ndarray
    coefficients: np.ndarray
    """Scratch space: each conditional's intercept and then its slopes, beside ``families.entries``."""
    cholesky: np.ndarray
    """Scratch space for the largest matrix's factor."""
    variable_means: np.ndarray
    """Scratch space for one arm."""


@kernel
def add_sample(params: RegressionParams, sums: np.ndarray, conditional: int, variables: np.ndarray) -> None:
    """Add a round's sample to one conditional's sums."""
    family = params.families.entries[params.families.start[conditional] : params.families.start[conditional + 1]]
    terms = len(family) + 1
    corner = params.start[conditional]
    sums[corner] += 1
    for row in range(1, terms):
        value = variables[family[row - 1]]
        sums[corner + row * terms] += value
        for column in range(1, row + 1):
            sums[corner + row * terms + column] += value * variables[family[column - 1]]


@kernel
def draw_means(params: RegressionParams, sums: np.ndarray, stream: Stream, at_random: bool, means: np.ndarray) -> None:
    """Write every arm's means: in a model drawn from the posterior if ``at_random``, else their posterior means."""
    for conditional in range(len(params.start) - 1):
        matrix = sums[params.start[conditional] : params.start[conditional + 1]]
        coefficients = params.coefficients[params.families.start[conditional] : params.families.start[conditional + 1]]
        terms = len(coefficients) + 1
        _factorise(matrix, terms, params.cholesky)
        deviation = _draw_deviation(matrix, terms, params.cholesky, stream) if at_random else 0.0
        _draw_coefficients(params.cholesky, deviation, stream, coefficients)
    for arm in range(len(means)):
        _propagate(params, arm)
        for reward in range(means.shape[1]):
            means[arm, reward] = params.reward_factor[reward] * params.variable_means[params.reward_variable[reward]]


@kernel
def _mean_square(matrix: np.ndarray, terms: int, term: int) -> float:
    """A term's scale: the mean of its square, or 1 while it has only been 0."""
    square_sum = matrix[term * terms + term]
    return square_sum / max(matrix[0], 1.0) if square_sum > 0 else 1.0


@kernel
def _factorise(matrix: np.ndarray, terms: int, lower: np.ndarray) -> None:
    """Cholesky's factor of the sums plus the ridge. Its last entry, squared, is the sum of the squared residuals."""
    for row in range(terms):
        for column in range(row + 1):
            rest = matrix[row * terms + column]
            for inner in range(column):
                rest -= lower[row, inner] * lower[column, inner]
            if column < row:
                lower[row, column] = rest / lower[column, column]
            else:
                lower[row, row] = np.sqrt(max(rest, 0.0) + _RIDGE * _mean_square(matrix, terms, row))


@kernel
def _draw_deviation(matrix: np.ndarray, terms: int, lower: np.ndarray, stream: Stream) -> float:
    """Draw the noise's standard deviation. The prior is worth one residual as large as the variable's own spread."""
    last = terms - 1
    samples = matrix[0]
    scale = _mean_square(matrix, terms, last)
    spread = max(scale - (matrix[last * terms] / samples) ** 2, 0.0) if samples > 1 else scale
    freedom = max(samples - last, 0.0) + 1
    chi_square = 2 * np.exp(log_gamma_draw(stream, freedom / 2))
    # The second term keeps what was never tried uncertain, even for a variable without noise.
    return np.sqrt((lower[last, last] ** 2 + spread) / chi_square + _RIDGE * scale)


@kernel
def _draw_coefficients(lower: np.ndarray, deviation: float, stream: Stream, coefficients: np.ndarray) -> None:
    """Solve Lᵀβ = z + σξ. L is the regressors' part of the factor, z the row below it, and ξ standard normal."""
    last = len(coefficients)
    for row in range(last - 1, -1, -1):
        rest = lower[last, row] + deviation * normal(stream)
        for later in range(row + 1, last):
            rest -= lower[later, row] * coefficients[later]
        coefficients[row] = rest / lower[row, row]


@kernel
def _propagate(params: RegressionParams, arm: int) -> None:
    """Work out the means of the rewards and their ancestors under one arm."""
    means = params.variable_means
    for place in range(params.set_variables.start[arm], params.set_variables.start[arm + 1]):
        means[params.set_variables.entries[place]] = params.set_values[place]
    for place in range(params.needed.start[arm], params.needed.start[arm + 1]):
        conditional = params.needed.entries[place]
        first = params.families.start[conditional]
        last = params.families.start[conditional + 1] - 1
        mean = params.coefficients[first]
        for term in range(first, last):
            mean += params.coefficients[term + 1] * means[params.families.entries[term]]
        means[params.families.entries[last]] = mean


def regression_params(
    factorisation: Factorisation, graph: CausalGraph, arms: Sequence[Arm], payoffs: Payoffs
) -> RegressionParams:
    """Lay out the regressions.

    Raises:
        InputError: They would be too large.
    """
    families = families_of(factorisation, graph)
    terms = np.diff(families.start) + 1
    needed_by_set = dict(zip(indices_by_set(arms), factorisation.needed, strict=True))
    needed = [needed_by_set[tuple(arm)] for arm in arms]
    entries = int((terms**2).sum()) + sum(map(len, needed))
    if entries > MOST_ENTRIES:
        raise InputError(f"its regressions would hold {entries:,} entries, and the limit is {MOST_ENTRIES:,}")
    return RegressionParams(
        start=starts_of(terms**2),
        families=families,
        needed=joined(needed),
        set_variables=joined([[graph.names.index(name) for name in arm] for arm in arms]),
        set_values=np.array([value for arm in arms for value in arm.values()], np.float64),
        reward_variable=np.array([graph.names.index(name) for name in payoffs], np.int64),
        reward_factor=np.concatenate(list(payoffs.values())),
        coefficients=np.zeros(len(families.entries)),
        cholesky=np.zeros((terms.max(), terms.max())),
        variable_means=np.zeros(len(graph.nodes)),
    )
