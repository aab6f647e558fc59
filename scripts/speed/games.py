"""Speed of FTRL+ in self-play beside plain NumPy, on one core.

python scripts/speed/games.py [self_play]

Our side is the whole of ``dg.evaluate``, with its set-up, regrets and curves. NumPy's side only learns, and adds up the
Nash gap in the last tenth of the rounds.
"""

import argparse
import functools

import numpy as np
from harness import run, seconds_per_call

import decisiongym as dg

ROUNDS = 10_000
REPETITIONS = 20


def plain_ftrl_plus(payoffs: np.ndarray, scores: np.ndarray) -> float:
    """Play three seats from first scores of (3, A), or several runs at once from (runs, 3, A). Returns the mean gap."""
    guesses = np.zeros(scores.shape)
    squared_errors = np.zeros((*scores.shape[:-1], 1))
    gap = 0.0
    for played in range(ROUNDS):
        logits = (scores + guesses) / np.sqrt(1 + squared_errors)
        strategies = np.exp(logits - logits.max(axis=-1, keepdims=True))
        strategies /= strategies.sum(axis=-1, keepdims=True)
        vectors = np.empty(scores.shape)
        vectors[..., 0, :] = np.einsum("abc,...b,...c->...a", payoffs[0], strategies[..., 1, :], strategies[..., 2, :])
        vectors[..., 1, :] = np.einsum("abc,...a,...c->...b", payoffs[1], strategies[..., 0, :], strategies[..., 2, :])
        vectors[..., 2, :] = np.einsum("abc,...a,...b->...c", payoffs[2], strategies[..., 0, :], strategies[..., 1, :])
        scores = scores + vectors
        errors = vectors - guesses
        squared_errors += (errors.max(axis=-1, keepdims=True) - errors.min(axis=-1, keepdims=True)) ** 2
        guesses = vectors
        if played >= 0.9 * ROUNDS:
            gap += (vectors.max(axis=-1) - (strategies * vectors).sum(axis=-1)).sum(axis=-1).mean()
    return gap / (0.1 * ROUNDS)


def self_play(arguments: argparse.Namespace) -> None:
    """Rounds of three seats, over 20 repetitions of 10,000 (target: 20× the plain loop)."""
    for game in ("curved", "random"):
        task = dg.make_task("decisiongym/MatrixGame-v0", game=game, rounds=ROUNDS)
        ours = functools.partial(dg.evaluate, dg.make_agent("ftrl-plus", task), task, episodes=REPETITIONS)
        scores = np.random.default_rng(0).normal(size=(REPETITIONS, *task.payoffs.shape[:2]))
        plain = functools.partial(plain_ftrl_plus, task.payoffs, scores[0])
        batched = functools.partial(plain_ftrl_plus, task.payoffs, scores)
        print(f"{game}: the mean gap is {ours()['nash_gap']:.1e}, and NumPy's {batched():.1e}")

        seconds = seconds_per_call({"ours": (ours, 5), "plain": (plain, 1), "batched": (batched, 1)})
        our_rate = REPETITIONS * ROUNDS / seconds["ours"]
        rates = {
            "the plain loop": ROUNDS / seconds["plain"],
            "NumPy with all repetitions in each call": REPETITIONS * ROUNDS / seconds["batched"],
        }
        for name, rate in rates.items():
            print(f"  {our_rate:,.0f} against {rate:,.0f} rounds/s of {name}; ratio {our_rate / rate:,.1f}×")


if __name__ == "__main__":
    run(argparse.ArgumentParser(description=__doc__), self_play)
