"""The built-in models. The three ``lee`` ones are the tasks of Lee and Bareinboim (2018)."""

from typing import NamedTuple

from decisiongym.envs.causal.functions import Mechanism
from decisiongym.envs.causal.model import Model


class _Preset(NamedTuple):
    """A model of binary variables. Those whose names begin with Y are its rewards."""

    functions: dict[str, Mechanism]
    """Each variable's chance of being 1, given its parents."""
    hidden: tuple[str, ...] = ()


def _noisy(bit: int, flip: float) -> float:
    """The chance of 1, when ``bit`` is flipped with the probability ``flip``."""
    return 1 - flip if bit else flip


# The means of Y1 and Y2, by the states of A and B.
_MIXTURE_MEANS = {(0, 0): (0.9, 0.1), (0, 1): (0.1, 0.9), (1, 0): (0.4, 0.4), (1, 1): (0.2, 0.2)}

_PRESETS = {
    "mixture": _Preset(
        {
            "Z": 0.5,
            "A": lambda Z: _noisy(Z, 0.2),
            "B": lambda Z: _noisy(Z, 0.3),
            "Y1": lambda A, B: _MIXTURE_MEANS[A, B][0],
            "Y2": lambda A, B: _MIXTURE_MEANS[A, B][1],
        }
    ),
    "instrument": _Preset(
        {
            "U": 0.5,
            "Z": 0.6,
            "X": lambda Z, U: _noisy(Z ^ U, 0.1),
            "Y1": lambda X, U: _noisy(X == U, 0.1),
            "Y2": lambda X: 0.2 + 0.6 * X,
        },
        hidden=("U",),
    ),
    "crossed": _Preset(
        {
            "U": 0.5,
            "V": 0.5,
            "A": lambda U: _noisy(U, 0.1),
            "B": lambda V: _noisy(V, 0.1),
            "Y1": lambda A, V: 0.1 + 0.6 * A + 0.2 * V,
            "Y2": lambda B, U: 0.1 + 0.6 * B + 0.2 * U,
        },
        hidden=("U", "V"),
    ),
    "lee-1": _Preset(
        {
            "Z1": 0.54,
            "Z2": 0.44,
            "X1": lambda Z1, Z2: _noisy(Z1 ^ Z2, 0.54),
            "X2": lambda Z1, Z2: _noisy(1 ^ Z1 ^ Z2, 0.67),
            "Y": lambda X1, X2: 1.0 if X1 and X2 else 0.58,
        }
    ),
    "lee-2": _Preset(
        {
            "C": 0.51,
            "Z": 0.6,
            "X": lambda C, Z: _noisy(C ^ Z, 0.11),
            "Y": lambda C, X: _noisy(1 ^ C ^ X, 0.15),
        },
        hidden=("C",),
    ),
    "lee-3": _Preset(
        {
            "C": 0.51,
            "D": 0.54,
            "S": 0.45,
            "T": 0.81,
            "W": lambda C, S: _noisy(C ^ S, 0.07),
            "Z": lambda D: _noisy(D, 0.05),
            "X": lambda Z, C, T: _noisy(1 ^ Z ^ C ^ T, 0.06),
            "Y": lambda D, X, W, T: _noisy(D ^ X ^ W ^ T, 0.06),
        },
        hidden=("C", "D"),
    ),
}
PRESETS = tuple(_PRESETS)


def preset(name: str) -> tuple[Model, dict[str, int]]:
    """A built-in model, and its reward variables with the state that pays."""
    functions, hidden = _PRESETS[name]
    rewards = {variable: 1 for variable in functions if variable.startswith("Y")}
    return Model.from_functions(functions, hidden=hidden), rewards
