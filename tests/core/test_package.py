"""What ``import decisiongym`` loads and offers."""

import pytest

import decisiongym as dg
from decisiongym import authoring
from tests.processes import python


def test_importing_the_package_loads_nothing_heavy():
    script = """
import sys, gymnasium, decisiongym
assert "decisiongym/Tiger-v0" in gymnasium.registry
heavy = {"torch", "numba", "pygame", "scipy", "pydantic", "matplotlib", "charset_normalizer"}
assert not heavy & sys.modules.keys(), heavy & sys.modules.keys()
import decisiongym.authoring
assert not {"torch", "numba", "pygame"} & sys.modules.keys()
env = gymnasium.make("decisiongym/Tiger-v0", render_mode="rgb_array")
env.reset(seed=0), env.step(0)
assert not {"torch", "pygame"} & sys.modules.keys()
print(env.render().shape)
"""
    assert python("-c", script, SDL_VIDEODRIVER="no such driver").stdout == "(400, 640, 3)\n"


@pytest.mark.parametrize("module", [dg, authoring])
def test_every_public_name_is_there(module):
    assert [name for name in module.__all__ if not hasattr(module, name)] == []


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="no attribute 'maek'"):
        _ = dg.maek
