"""What a planner decides when its plan has run out, gone wrong, or been overtaken."""

import math
from typing import Any

import numpy as np

from decisiongym.agents.moving_out.planner.jobs import LEAST_GAIN, Job, choose_job, choose_parking
from decisiongym.agents.moving_out.planner.state import (
    BACK_OFF,
    CARRY,
    DRAG,
    FETCH,
    FOLLOW,
    IDLE,
    JOINT,
    MOST_WAYPOINTS,
    PARK,
    RELEASE,
)
from decisiongym.agents.moving_out.planner.survey import ME, PARTNER, Haul, Survey
from decisiongym.envs.moving_out.shapes import MIDDLE
from decisiongym.envs.moving_out.state import MOVER_RADIUS, NOTHING

# All in steps.
_LOOK_AGAIN, _LOOK_SOON, _LONG_HAUL = 12, 5, 40
_YIELDING, _FOLLOWING, _BACKING, _SHUNNING, _WAITING = 12, 8, 5, 20, 120


class Thought:
    """Reads a survey and writes a plan into the mind. ``luck`` is a uniform draw."""

    def __init__(self, survey: Survey, mind: Any, luck: float) -> None:
        self._survey, self._mind, self._luck = survey, mind, luck
        self._step, self._mine = int(mind["step"]), survey.held[ME]
        self._stuck = mind["stuck"] >= 2
        self._finished = mind["mode"] in (CARRY, DRAG, JOINT) and mind["cursor"] >= mind["length"]
        mind["setbacks"] = mind["setbacks"] + 1 if self._stuck else mind["setbacks"] * (mind["astray"] > 0)
        self._gap = math.dist(survey.at(ME), survey.at(PARTNER)) - 2 * MOVER_RADIUS

    def decide(self) -> None:
        """Set the mode, the path, and when to think again."""
        if self._mine == NOTHING:
            self._on_foot()
        elif self._survey.bodies[self._mine].delivered and (self._finished or self._stuck):
            self._release(0)
        elif self._survey.is_small(self._mine):
            self._carry()
        elif self._mine == self._survey.held[PARTNER]:
            self._carry_together()
        else:
            self._hold_alone()
        self._mind["stuck"] = self._mind["astray"] = 0

    def _plan(self, mode: int, steps: int, path: np.ndarray | None = None) -> None:
        mind, length = self._mind, 0 if path is None else min(len(path), MOST_WAYPOINTS)
        mind["mode"], mind["due"], mind["cursor"], mind["length"] = mode, self._step + steps, 0, length
        if path is not None:
            mind["path"][:length] = path[:length]

    def _release(self, shun_for: int) -> None:
        self._mind["shunned_until"][self._mine] = self._step + shun_for
        self._plan(RELEASE, 1)

    def _gives_way(self, after: int) -> bool:
        """Ever likelier as setbacks mount, and by chance, so that two planners of one style fall out of step."""
        return (self._mind["setbacks"] - after) * (1.1 - self._survey.style.lead) * 0.6 > self._luck

    def _is_pointless(self, haul: Haul) -> bool:
        return not len(haul.path) or (not haul.delivers and haul.gain < (LEAST_GAIN / 2 if self._finished else 0.01))

    def _on_foot(self) -> None:
        survey, mind = self._survey, self._mind
        if self._stuck and self._gap < 0.25 and self._gives_way(after=survey.is_small(survey.held[PARTNER])):
            mind["yields_until"] = self._step + _YIELDING + int(mind["setbacks"])
        job = None
        if self._step >= mind["yields_until"]:
            trusted = mind["mode"] == FETCH and mind["target"] and mind["setbacks"] < 2
            shunned = np.flatnonzero(mind["shunned_until"] > self._step).tolist()
            job = choose_job(
                survey, Job(int(mind["target"]), int(mind["spot"])) if trusted else None, shunned, self._luck
            )
        if job is None:
            self._plan(PARK, _LOOK_AGAIN, survey.route(ME, choose_parking(survey)))
        elif mind["setbacks"] > 2 and self._gap >= 0.25:
            mind["shunned_until"][job.item], mind["setbacks"] = self._step + _LOOK_SOON, 0
            self._plan(BACK_OFF, 2)
        else:
            mind["target"], mind["spot"] = job
            path = survey.route(ME, survey.spots[0][job])
            self._plan(FETCH, _LOOK_SOON if self._gap < 0.3 else _LOOK_AGAIN, path)

    def _carry(self) -> None:
        survey, item = self._survey, self._survey.bodies[self._mine]
        haul = survey.haul(self._mine, [survey.at(ME)], survey.bodies[ME].angle)
        if item.delivered and (haul.crowded or not haul.delivers):
            return self._release(0)
        reaches = math.dist(item[:2], survey.at(PARTNER)) < self._gap + 2 * MOVER_RADIUS - 0.05
        better_placed = survey.to_goal(survey.at(PARTNER)) < survey.to_goal(survey.at(ME))
        touching = math.dist(item[:2], survey.at(PARTNER)) < MOVER_RADIUS + item.reach + 0.1
        if haul.crowded and touching and reaches and better_placed and survey.held[PARTNER] == NOTHING:
            return self._release(_SHUNNING)  # Handing over is quicker than getting past.
        if self._is_pointless(haul):
            return self._release(_LOOK_SOON)
        if self._stuck and self._gives_way(after=3 if better_placed == (survey.held[PARTNER] == NOTHING) else 1):
            if self._mind["setbacks"] > 6:
                return self._release(_SHUNNING)
            return self._plan(BACK_OFF, _BACKING)
        return self._plan(CARRY, _LOOK_SOON if self._gap < 0.5 else _LOOK_AGAIN + 6, haul.path)

    def _carry_together(self) -> None:
        survey, mind = self._survey, self._mind
        mind["setbacks"] += mind["astray"] > 0
        if mind["setbacks"] > 8:
            return self._release(2)
        if mind["mode"] == JOINT and self._gives_way(after=0):
            mind["along"] *= -1 if self._stuck else 1
            return self._plan(FOLLOW, _FOLLOWING)
        haul = survey.haul(self._mine, [survey.at(ME), survey.at(PARTNER)])
        if self._is_pointless(haul):
            return self._release(2)
        return self._plan(JOINT, _LONG_HAUL, haul.path)

    def _hold_alone(self) -> None:
        survey, item, waited = self._survey, self._survey.bodies[self._mine], self._step - self._mind["since"]
        rival = survey.held[PARTNER] in survey.remaining and not survey.is_small(survey.held[PARTNER])
        rival = rival and survey.spots[1][ME, survey.held[PARTNER]].min() < math.inf
        if item.delivered:
            return self._release(0)
        if rival and self._luck < (1.1 - survey.style.lead) * 0.7:
            return self._release(_LOOK_SOON)
        if item.size == MIDDLE and (haul := survey.haul(self._mine, [survey.at(ME)])).gain > 0:
            return self._plan(DRAG, _LOOK_SOON if rival else 2 * _LOOK_AGAIN, haul.path)
        # A partner that is free and keeps away has found no room to take hold, so another place is tried.
        unhelped = survey.held[PARTNER] == NOTHING and math.hypot(*survey.partner_velocity) == 0
        if waited > (2 * _SHUNNING if unhelped else _WAITING):
            return self._release(_LOOK_SOON)
        return self._plan(IDLE, _LOOK_SOON)
