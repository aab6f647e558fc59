"""Harmonic games (Legacci et al., 2024): drawing one, and finding the weights of a given one.

Payoffs are (N, A, …, A), and weights μ are (N, A). A game is harmonic if positive weights make the imbalance
D(a) = Σᵢ Σ_b μᵢ(b)·[uᵢ(a) − uᵢ(b, a₋ᵢ)] zero at every profile a.
"""

import numpy as np
from scipy.special import ndtri

from decisiongym.core.streams import derive_keys, new_streams, uniforms

_WEIGHT_RANGE = (1.0, 4.0)
_LEAST_DRAW = 2.0**-54  # A draw of 0 has no finite normal quantile.
_BALANCED = 1e-8  # An imbalance that counts as none, as a share of the largest payoff times the largest weight.
_MOST_COEFFICIENTS = 20_000_000


def deviation_losses(payoffs: np.ndarray) -> np.ndarray:
    """uᵢ(a) − uᵢ(b, a₋ᵢ), with a row for each profile a and a column for each seat i and action b."""
    columns = []
    for seat, table in enumerate(payoffs):
        for action in range(payoffs.shape[1]):
            columns.append((table - table.take([action], axis=seat)).ravel())
    return np.column_stack(columns)


def harmonic_weights(payoffs: np.ndarray) -> np.ndarray | None:
    """Weights from 1 up under which the game is harmonic. None if there are none, or it is too large to tell."""
    from scipy.optimize import nnls

    if payoffs.size * payoffs.shape[1] > _MOST_COEFFICIENTS:
        return None
    losses = deviation_losses(payoffs / (np.abs(payoffs).max() or 1))
    excess, _ = nnls(losses, -losses.sum(axis=1))
    weights = 1 + excess
    if np.abs(losses @ weights).max() > _BALANCED * weights.max():
        return None
    return weights.reshape(payoffs.shape[:2])


def _along(matrix: np.ndarray, table: np.ndarray, axis: int) -> np.ndarray:
    """Apply a matrix to one axis of a table."""
    return np.moveaxis(np.tensordot(matrix, table, (1, axis)), 0, axis)


def potential_of(payoffs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The table φ of mean 0 for which the game uᵢ − φ is harmonic with these weights.

    With mᵢ = Σμᵢ, and Eᵢ the mean over seat i's action under μᵢ/mᵢ, it solves Σᵢ mᵢ(1 − Eᵢ)φ = Σᵢ mᵢ(1 − Eᵢ)uᵢ. Each Eᵢ
    is diagonal in a basis of one constant vector and A − 1 of mean 0, so there the solution is a division.
    """
    masses = weights.sum(axis=1)
    shares = weights / masses[:, None]
    imbalance = np.zeros(payoffs.shape[1:])
    bases = []
    for seat, table in enumerate(payoffs):
        imbalance += masses[seat] * (table - _along(shares[[seat]], table, seat))
        basis = np.eye(weights.shape[1]) - shares[seat]
        basis[:, 0] = 1
        bases.append(basis)

    coefficients = imbalance
    for seat, basis in enumerate(bases):
        coefficients = _along(np.linalg.inv(basis), coefficients, seat)
    eigenvalues = np.tensordot(masses, np.indices(imbalance.shape) > 0, 1)
    potential = coefficients / np.where(eigenvalues > 0, eigenvalues, np.inf)
    for seat, basis in enumerate(bases):
        potential = _along(basis, potential, seat)
    return potential


def random_game(players: int, actions: int, seed: int, conflict: float) -> tuple[np.ndarray, np.ndarray]:
    """Draw normal payoffs and weights, and mix the game's harmonic part with its potential. Returns both arrays."""
    stream = new_streams(derive_keys(seed, "random game", 1))
    shape = (players, *[actions] * players)
    payoffs = ndtri(uniforms(stream, players * actions**players).clip(_LEAST_DRAW)).reshape(shape)
    least, greatest = _WEIGHT_RANGE
    weights = least + (greatest - least) * uniforms(stream, players * actions).reshape(players, actions)
    potential = potential_of(payoffs, weights)
    return conflict * (payoffs - potential) + (1 - conflict) * potential, weights
