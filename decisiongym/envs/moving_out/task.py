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
from decisiongym.envs.common import raster
from decisiongym.envs.moving_out import columns, pixels
from decisiongym.envs.moving_out.actions import COMMANDS, to_discrete
from decisiongym.envs.moving_out.distances import distance_field
from decisiongym.envs.moving_out.observations import observe_original, observe_scene
from decisiongym.envs.moving_out.partners import POOLS
from decisiongym.envs.moving_out.presets import PRESETS
from decisiongym.envs.moving_out.randomisation import RANGES
from decisiongym.envs.moving_out.reader import read_map
from decisiongym.envs.moving_out.rules import reset, step_continuous, step_discrete
from decisiongym.envs.moving_out.shapes import SHAPES
from decisiongym.envs.moving_out.state import FIRST_ITEM, LANE, MovingOutParams

_OBSERVATION_BOUND = 100.0  # Above any coordinate, speed or mass that a map can give.


@dataclass(frozen=True)
class MovingOutOptions(TeamOptions):
    """The options of Moving Out."""

    observation: str = option(
        "scene",
        "The observation form: `scene`, the paper's 121 numbers as `original`, an image as `pixels`, "
        "or the privileged `state`.",
    )
    # ``read_map`` checks this one, with better messages than a declared type would give.
    map: Any = option("lend-a-hand", "A built-in map's name, or a JSON file in the original's format.")
    randomise: bool = option(
        False, "Whether each reset draws poses, shapes, scales and masses from the split's ranges."
    )
    action: Literal["continuous", "discrete"] = option(
        "continuous", "Whether an action is three numbers (throttle, course, grasp) or one of 34 discrete choices."
    )
    reward: Literal["sparse", "dense"] = option(
        "sparse", "`sparse` pays for deliveries only, and `dense` also for the items' progress toward the goals."
    )
    shaping: NonNegative = option(0.0, "The weight of a reward for nearing and grasping an undelivered item.")
    horizon: Annotated[int, Field(ge=1, le=1_000_000)] = option(
        500, "The number of steps after which an episode is truncated."
    )


def _row_space(width: int) -> spaces.Box:
    return spaces.Box(-_OBSERVATION_BOUND, _OBSERVATION_BOUND, (width,), np.float32)


class MovingOut(TeamTask[MovingOutOptions]):
    """Two movers carry items of three sizes into goal areas.

    Observation:
        `scene` is 245 numbers: the seat's own pose, hold and velocity, then its partner's, then each item's pose,
        shape, size, scale, mass, holders and delivery, and last the walls, the goals and the arena's size. `state`
        adds the share of the time that is used. `original` is the paper's 121 numbers. `pixels` is an 84 × 84 image
        of all that `scene` holds but the velocities.

    Actions:
        An action is (m, θ, grasp), each within ±1. The mover turns toward the course θ, in units of π, and drives
        along it at m times its top speed; a grasp above .5 takes hold of the item ahead, or lets go. With
        `action="discrete"` there are 34 actions: wait, grasp, and 16 courses forward and in reverse.

    Reward:
        The team gets +1 when an item enters a goal, −1 when one leaves, and −.001 for each step. `reward="dense"`
        adds the fall in the items' walkable distance to a goal, and `shaping` pays for nearing and grasping an item.

    Ending:
        An episode terminates when every item is delivered, and is truncated after `horizon` steps.

    Verified:
        Speeds, turns, grasps, rewards and metrics are tested against closed forms. Eight short trajectories agree
        with pymunk to .03 in position and .12 rad. pymunk also measures how far bodies overlap under play that rams
        and twists.

    Departures:
        The physics is this package's own: a mover and its load are one rigid body, with friction and no momentum.
        Mass scales a load's speed. A head-on push has an action consistency of 0, where the original gives 1. The
        built-in maps are new, and the default partners are scripted planners rather than models of people.
    """

    setting = "moving-out"
    info_fields = ("completion",)
    frames_per_second = 10
    button = "grasp"
    seats = 2

    def prepare(self) -> None:
        source = self.options.map
        self.map = read_map(source)
        is_built_in = isinstance(source, str) and source.lower() in PRESETS
        if not is_built_in:
            self.loaded["map"] = self.map
        self.horizon = self.options.horizon
        self.discrete = self.options.action == "discrete"
        self.action_space = spaces.Discrete(len(COMMANDS)) if self.discrete else spaces.Box(-1, 1, (3,), np.float32)
        if self.options.observation == "original" and "original" not in self.forms:
            raise InputError(f"the original form has {columns.ORIGINAL_SLOTS} slots, too few for this map's items")

    @functools.cached_property
    def distances(self) -> np.ndarray:
        """The walkable distance to a goal, on a grid."""
        return distance_field(self.map.arena, self.map.walls, self.map.goals).copy()

    @functools.cached_property
    def params(self) -> MovingOutParams:
        """What its kernels take beside a lane."""
        options = self.options
        # Without randomisation the splits have the same rules, so their snapshots can be exchanged.
        ranges = RANGES[options.split if options.randomise else "train"]
        return MovingOutParams(
            start=self.map.as_scene(),
            distances=self.distances,
            horizon=self.horizon,
            progress_weight=1.0 if options.reward == "dense" else 0.0,
            approach_weight=float(options.shaping),
            randomise=options.randomise,
            shapes=np.array([SHAPES.index(shape) for shape in ranges.shapes], np.int64),
            scales=ranges.scales,
            masses=ranges.masses,
        )

    @property
    def rules(self) -> Rules:
        return Rules(LANE, self.params, reset, step_discrete if self.discrete else step_continuous)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        forms = {
            "scene": Form(_row_space(columns.SCENE_WIDTH), observe_scene),
            "state": Form(_row_space(columns.SCENE_WIDTH + 1), observe_scene, privileged=True),
        }
        if len(self.map.items) <= columns.ORIGINAL_SLOTS:
            forms["original"] = Form(_row_space(columns.ORIGINAL_WIDTH), observe_original)
        forms["pixels"] = raster.form(pixels.observe)
        return forms

    def poses(self, snapshot: Mapping[str, Any]) -> np.ndarray:
        """Read where the bodies are in a snapshot.

        Args:
            snapshot: A snapshot of a simulator or an environment of this task.

        Returns:
            A row (x, y, angle) for each mover and then for each item. A snapshot of several lanes adds a first axis.

        Raises:
            InputError: It is no snapshot of Moving Out.
        """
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

    def action_for_keys(self, keys: Keys, state: np.void, seat: int) -> np.ndarray | int:
        """The keys give a direction on the screen, which the mover turns to and drives along."""
        moving = bool(keys.x or keys.y)
        course = math.atan2(-keys.x, keys.y) if moving else float(state["bodies"][seat]["angle"])
        command = np.array([moving, course / math.pi, keys.button], np.float32).clip(-1, 1)
        return int(to_discrete(command)) if self.discrete else command

    def view(self) -> View:
        from decisiongym.envs.moving_out.view import MovingOutView

        return MovingOutView(self.map, self.horizon)
