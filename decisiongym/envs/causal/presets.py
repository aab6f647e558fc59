"""The built-in models. The three ``lee`` ones are the tasks of Lee and Bareinboim (2018)."""

from typing import Any

from decisiongym.envs.causal.model import Model


def _noisy(bit: int, flip: float) -> float:
    """The chance of 1, when ``bit`` is flipped with this probability."""
    return 1 - flip if bit else flip


_MIXTURE_MEANS = ((0.9, 0.1), (0.1, 0.9), (0.4, 0.4), (0.2, 0.2))

# Each is the chance of 1 for each variable, then the hidden ones. The rewards are the Y nodes.
_PRESETS: dict[str, tuple[dict[str, Any], tuple[str, ...]]] = {
    "mixture": (
        {
            "Z": 0.5,
            "A": lambda Z: _noisy(Z, 0.2),
            "B": lambda Z: _noisy(Z, 0.3),
            "Y1": lambda A, B: _MIXTURE_MEANS[2 * A + B][0],
            "Y2": lambda A, B: _MIXTURE_MEANS[2 * A + B][1],
        },
        (),
    ),
    "instrument": (
        {
            "U": 0.5,
            "Z": 0.6,
            "X": lambda Z, U: _noisy(Z ^ U, 0.1),
            "Y1": lambda X, U: _noisy(X == U, 0.1),
            "Y2": lambda X: 0.2 + 0.6 * X,
        },
        ("U",),
    ),
    "crossed": (
        {
            "U": 0.5,
            "V": 0.5,
            "A": lambda U: _noisy(U, 0.1),
            "B": lambda V: _noisy(V, 0.1),
            "Y1": lambda A, V: 0.1 + 0.6 * A + 0.2 * V,
            "Y2": lambda B, U: 0.1 + 0.6 * B + 0.2 * U,
        },
        ("U", "V"),
    ),
    "lee-1": (
        {
            "Z1": 0.54,
            "Z2": 0.44,
            "X1": lambda Z1, Z2: _noisy(Z1 ^ Z2, 0.54),
            "X2": lambda Z1, Z2: _noisy(1 ^ Z1 ^ Z2, 0.67),
            "Y": lambda X1, X2: 1.0 if X1 and X2 else 0.58,
        },
        (),
    ),
    "lee-2": (
        {"C": 0.51, "Z": 0.6, "X": lambda C, Z: _noisy(C ^ Z, 0.11), "Y": lambda C, X: _noisy(1 ^ C ^ X, 0.15)},
        ("C",),
    ),
    "lee-3": (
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
        ("C", "D"),
    ),
}
PRESETS = tuple(_PRESETS)


def preset(name: str) -> tuple[Model, dict[str, int]]:
    """The model and its rewards."""
    functions, hidden = _PRESETS[name]
    return Model.from_functions(functions, hidden=hidden), {node: 1 for node in functions if node.startswith("Y")}
