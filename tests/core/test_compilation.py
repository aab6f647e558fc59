import os
import time

import numba
import numpy as np
import pytest

from decisiongym.core.jit.kernels import compiled, kernel
from tests.processes import python

CONSTANTS = "GAIN = {gain}\n"
INNER = """
import constants
from decisiongym.core.jit.kernels import kernel

@kernel
def scaled(x):
    return x * constants.GAIN + {offset}
"""
OUTER = """
from typing import NamedTuple
from decisiongym.core.jit.kernels import compiled
from inner import scaled

Pair = NamedTuple("Pair", {fields})

@compiled
def run(pair):
    return scaled(pair.a) - pair.b
"""
MAIN = """
from numba.core import event
from outer import Pair, run
with event.install_recorder("numba:compile") as recorder:
    print(run(Pair(a=10, b=1)), bool(recorder.buffer))
"""


@pytest.fixture
def program(write, tmp_path):
    """Runs a three-file program in a new process. Gives its result, and whether anything was compiled."""

    def program(gain=2, offset=0, fields="ab", cache=tmp_path / "cache"):
        write(CONSTANTS.format(gain=gain), "constants.py")
        write(INNER.format(offset=offset), "inner.py")
        write(OUTER.format(fields=f"[{', '.join(f'({name!r}, int)' for name in fields)}]"), "outer.py")
        result, did_compile = python("-c", MAIN, cwd=tmp_path, NUMBA_CACHE_DIR=cache).stdout.split()
        return int(result), did_compile == "True"

    return program


def test_the_cache_serves_only_the_rules_as_they_are_now(program):
    assert program() == (19, True)
    assert program() == (19, False)
    assert program(gain=3) == (29, True)
    assert program(offset=5) == (24, True)
    assert program(fields="ba") == (19, True)
    assert program() == (19, False)


def test_a_damaged_entry_is_replaced_and_an_old_one_pruned(program, tmp_path):
    program()
    (entry,) = (tmp_path / "cache").rglob("*.kernel")
    entry.write_bytes(entry.read_bytes()[:-200])
    old = entry.with_name("old.kernel")
    foreign = entry.with_name("notes.txt")
    for path in (old, foreign):
        path.touch()
        os.utime(path, (time.time() - 90 * 86400,) * 2)
    assert program() == (19, True)
    assert program() == (19, False)
    assert not old.exists()
    assert foreign.exists()


def test_an_unwritable_cache_costs_only_time(program, write):
    assert program(cache=write("a file, not a folder", "blocked")) == (19, True)


def test_kernels_from_main_are_not_cached(tmp_path):
    script = "from decisiongym.core.jit.kernels import compiled\nprint(compiled(lambda x: x + 1)(1))"
    assert python("-c", script, NUMBA_CACHE_DIR=tmp_path).stdout.split() == ["2"]
    assert not list(tmp_path.rglob("*.kernel"))


@kernel
def doubled_sum(values):
    return (2 * values).sum()


def test_a_kernel_that_allocates_does_not_compile():
    with pytest.raises(numba.core.errors.NumbaError, match="NRT"):
        compiled(lambda values: doubled_sum(values))(np.ones(3))
