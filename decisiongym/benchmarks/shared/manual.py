"""What a setting tells the docs about itself. The navigation, the index and the pictures are generated from it."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Scene(NamedTuple):
    """The moment of an episode that an environment's picture shows."""

    env_id: str
    agent: str
    """The name of the agent that plays."""
    steps: int
    """How many steps it takes before the picture."""
    options: Mapping[str, Any] = {}
    """The task's options, where they differ from the defaults."""


class Manual(NamedTuple):
    """A setting's part of the docs."""

    title: str
    question: str
    """What the setting asks, in one sentence for the index."""
    pages: tuple[str, ...]
    """Its files in ``docs/``, the main one first."""
    scenes: tuple[Scene, ...] = ()
    """The pictures that ``scripts/draw_doc_images.py`` draws."""
