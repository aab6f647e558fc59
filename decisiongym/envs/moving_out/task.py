"""The Moving Out task."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.errors import InputError
from decisiongym.core.options import NonNegative, option
from decisiongym.core.task import Form, Rules, View
from decisiongym.core.team import Keys, Pools, TeamOptions, TeamTask
from decisiongym.envs.moving_out import observations
from decisiongym.envs.moving_out.actions import COMMANDS, to_discrete
from decisiongym.envs.moving_out.distances import distance_field
from decisiongym.envs.moving_out.partners import POOLS
from decisiongym.envs.moving_out.presets import PRESETS
from decisiongym.envs.moving_out.randomisation import RANGES
from decisiongym.envs.moving_out.reader import read_map
from decisiongym.envs.moving_out.rules import MovingOutParams, reset, step, step_discrete
from decisiongym.envs.moving_out.shapes import SHAPES
from decisiongym.envs.moving_out.state import FIRST_ITEM, LANE

_BOUND = 100.0  # Above any coordinate, speed or mass that a map can give.


@dataclass(frozen=True)
class MovingOutOptions(TeamOptions):
    observation: str = option("scene", "`scene`, the `original` 121 numbers, or the privileged `state`.")
    map: Any = option("lend-a-hand", "A built-in map's name, or a JSON file in the original's format.")
    randomise: bool = option(False, "Draw poses, shapes, scales and masses at each reset, from the split's ranges.")
    action: Literal["continuous", "discrete"] = option("continuous", "(m, θ, grasp), or 34 discrete actions.")
    reward: Literal["sparse", "dense"] = option("sparse", "`dense` adds the items' progress toward the goals.")
    shaping: NonNegative = option(0.0, "The weight of a reward for nearing and grasping an undelivered item.")
    horizon: Annotated[int, Field(ge=1, le=1_000_000)] = option(500, "Steps until an episode is truncated.")


class MovingOut(TeamTask[MovingOutOptions]):
    """Two movers carry items of three sizes into goal areas."""

    setting = "moving-out"
    info_fields = ("completion",)
    frames_per_second = 10
    button = "grasp"
    seats = 2

    def prepare(self) -> None:
        source = self.options.map
        self.map = read_map(source)
        if not (isinstance(source, str) and source.lower() in PRESETS):
            self.loaded["map"] = self.map
        self.horizon, self.discrete = self.options.horizon, self.options.action == "discrete"
        self.action_space = spaces.Discrete(len(COMMANDS)) if self.discrete else spaces.Box(-1, 1, (3,), np.float32)
        if self.options.observation == "original" and "original" not in self.forms:
            raise InputError(f"the original form has {observations.ORIGINAL_SLOTS} slots, too few for this map's items")

    @functools.cached_property
    def distances(self) -> np.ndarray:
        """The walkable distance to a goal, on a grid."""
        return distance_field(self.map.arena, self.map.walls, self.map.goals).copy()

    @functools.cached_property
    def _params(self) -> MovingOutParams:
        options, ranges = self.options, RANGES[self.options.split if self.options.randomise else "train"]
        return MovingOutParams(
            self.map.as_scene(),
            self.distances,
            self.horizon,
            float(options.reward == "dense"),
            float(options.shaping),
            options.randomise,
            np.array([SHAPES.index(shape) for shape in ranges.shapes], np.int64),
            ranges.scales,
            ranges.masses,
        )

    @property
    def rules(self) -> Rules:
        return Rules(LANE, self._params, reset, step_discrete if self.discrete else step)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        def row(width: int) -> spaces.Box:
            return spaces.Box(-_BOUND, _BOUND, (width,), np.float32)

        forms = {
            "scene": Form(row(observations.SCENE_WIDTH), observations.observe_scene),
            "state": Form(row(observations.SCENE_WIDTH + 1), observations.observe_scene, privileged=True),
        }
        if len(self.map.items) <= observations.ORIGINAL_SLOTS:
            forms["original"] = Form(row(observations.ORIGINAL_WIDTH), observations.observe_original)
        return forms

    def poses(self, snapshot: Mapping[str, Any]) -> np.ndarray:
        """(x, y, angle) of the movers and then the items. A snapshot of several lanes adds a first axis."""
        if not isinstance(snapshot, Mapping) or getattr(snapshot.get("lanes"), "dtype", None) != LANE:
            raise InputError(f"this is not a snapshot of {self!r}")
        bodies = snapshot["lanes"]["bodies"][:, : FIRST_ITEM + len(self.map.items)]
        poses = np.stack([bodies["x"], bodies["y"], bodies["angle"]], axis=-1)
        return poses[0] if len(poses) == 1 else poses

    def conditions(self) -> dict[str, Any]:
        """What demonstrations must share with it. Rewards and drawn attributes do not change what an action means."""
        return {"map": self.map, "action": self.options.action}

    def default_partners(self) -> Pools:
        return POOLS

    def action_for_keys(self, keys: Keys, state: Any, seat: int) -> Any:
        """The keys give a direction on the screen, which the mover turns to and drives along."""
        moving = bool(keys.x or keys.y)
        course = math.atan2(-keys.x, keys.y) if moving else float(state["bodies"][seat]["angle"])
        command = np.array([moving, course / math.pi, keys.button], np.float32).clip(-1, 1)
        return int(to_discrete(command)) if self.discrete else command

    def view(self) -> View:
        from decisiongym.envs.moving_out.view import MovingOutView

        return MovingOutView(self)
