"""What a planner decides when its plan has run out, gone wrong, or been overtaken."""

import math

import numpy as np

from decisiongym.agents.moving_out.planner.hauls import Haul, plan_haul
from decisiongym.agents.moving_out.planner.jobs import LEAST_GAIN, Job, choose_job, choose_parking
from decisiongym.agents.moving_out.planner.state import (
    BACK_OFF,
    CARRY,
    DRAG,
    FETCH,
    FOLLOW,
    IDLE,
    JOINT,
    ME,
    MOST_WAYPOINTS,
    PARK,
    PARTNER,
    RELEASE,
)
from decisiongym.agents.moving_out.planner.survey import Survey
from decisiongym.envs.moving_out.shapes import MIDDLE
from decisiongym.envs.moving_out.state import MOVER_RADIUS, NOTHING

# How many steps a plan lasts.
_SHORT_PLAN = 5
_USUAL_PLAN = 12
_CARRYING_PLAN = 18
_DRAGGING_PLAN = 24
_JOINT_PLAN = 40
_FOLLOWING_PLAN = 8
_BACKING_PLAN = 5
# For how many steps it leaves an item alone.
_BRIEF_SHUN = 2
_SHORT_SHUN = 5
_LONG_SHUN = 20
# For how many steps it waits: for a partner to pass, for one that stands idle to help, and for any other to help.
_YIELDING_STEPS = 12
_SHORT_WAIT = 40
_LONG_WAIT = 120

_BLOCKING_GAP = 0.25  # A partner this near to a stuck mover is taken for the cause.


class Replanner:
    """Makes one new plan from a survey, and writes it into the planner's state.

    Args:
        survey: The scene.
        state: One lane's ``PlannerState``, which is changed in place.
        draw: A uniform draw, which breaks ties between two planners of one style.
    """

    def __init__(self, survey: Survey, state: np.void, draw: float) -> None:
        self._survey = survey
        self._state = state
        self._draw = draw
        self._step = int(state["step"])
        self._held = survey.held[ME]
        self._partner_is_free = survey.held[PARTNER] == NOTHING
        self._partner_gap = math.dist(survey.position(ME), survey.position(PARTNER)) - 2 * MOVER_RADIUS
        self._is_stuck = state["stuck"] >= 2
        self._haul_is_over = state["mode"] in (CARRY, DRAG, JOINT) and state["waypoint"] >= state["path_length"]

    def replan(self) -> None:
        """Set the mode, the path, and when to plan again."""
        survey = self._survey
        state = self._state
        if self._is_stuck:
            state["setbacks"] += 1
        elif not state["astray"]:
            state["setbacks"] = 0

        if self._held == NOTHING:
            self._plan_on_foot()
        elif survey.bodies[self._held].delivered and (self._haul_is_over or self._is_stuck):
            self._release()
        elif survey.is_small(self._held):
            self._plan_carry()
        elif self._held == survey.held[PARTNER]:
            self._plan_joint_carry()
        else:
            self._plan_lone_hold()
        state["stuck"] = 0
        state["astray"] = 0

    def _adopt(self, mode: int, steps: int, path: np.ndarray | None = None) -> None:
        """Take up a plan that lasts this many steps."""
        state = self._state
        state["mode"] = mode
        state["replan_at"] = self._step + steps
        state["waypoint"] = 0
        state["path_length"] = 0
        if path is not None:
            length = min(len(path), MOST_WAYPOINTS)
            state["path_length"] = length
            state["path"][:length] = path[:length]

    def _release(self, shun_steps: int = 0) -> None:
        """Let go of the item, and leave it alone for a while."""
        self._state["shunned_until"][self._held] = self._step + shun_steps
        self._adopt(RELEASE, 1)

    def _gives_way(self, after: int) -> bool:
        """Whether it yields in a conflict, which gets likelier with each setback beyond ``after``."""
        chance = (self._state["setbacks"] - after) * (1.1 - self._survey.style.lead) * 0.6
        return chance > self._draw

    def _is_pointless(self, haul: Haul) -> bool:
        if len(haul.path) == 0:
            return True
        least_gain = LEAST_GAIN / 2 if self._haul_is_over else 0.01
        return not haul.delivers and haul.gain < least_gain

    def _next_job(self) -> Job | None:
        state = self._state
        if self._step < state["yields_until"]:
            return None
        current = None
        if state["mode"] == FETCH and state["target"] and state["setbacks"] < 2:
            current = Job(int(state["target"]), int(state["spot"]))
        shunned = np.flatnonzero(state["shunned_until"] > self._step).tolist()
        return choose_job(self._survey, current, shunned, self._draw)

    def _plan_on_foot(self) -> None:
        """With empty hands: fetch an item, park out of the way, or back out of a jam."""
        survey = self._survey
        state = self._state
        partner_is_near = self._partner_gap < _BLOCKING_GAP
        tolerated_setbacks = 1 if survey.is_small(survey.held[PARTNER]) else 0
        if self._is_stuck and partner_is_near and self._gives_way(after=tolerated_setbacks):
            state["yields_until"] = self._step + _YIELDING_STEPS + int(state["setbacks"])

        job = self._next_job()
        if job is None:
            self._adopt(PARK, _USUAL_PLAN, survey.route(ME, choose_parking(survey)))
        elif state["setbacks"] > 2 and not partner_is_near:
            state["shunned_until"][job.item] = self._step + _SHORT_SHUN
            state["setbacks"] = 0
            self._adopt(BACK_OFF, 2)
        else:
            state["target"] = job.item
            state["spot"] = job.spot
            path = survey.route(ME, survey.spots.places[job.item, job.spot])
            self._adopt(FETCH, _SHORT_PLAN if self._partner_gap < 0.3 else _USUAL_PLAN, path)

    def _partner_could_take_item(self) -> bool:
        """Whether the partner is free, and the held item lies between the movers and within its reach."""
        survey = self._survey
        distance = math.dist(survey.position(self._held), survey.position(PARTNER))
        lies_between = distance < self._partner_gap + 2 * MOVER_RADIUS - 0.05
        is_in_reach = distance < MOVER_RADIUS + survey.bodies[self._held].reach + 0.1
        return self._partner_is_free and lies_between and is_in_reach

    def _plan_carry(self) -> None:
        """With a small item: carry it on, hand it over, put it down, or back out of a jam."""
        survey = self._survey
        haul = plan_haul(survey, self._held, [survey.position(ME)], survey.bodies[ME].angle)
        partner_is_nearer_goal = survey.to_goal(survey.position(PARTNER)) < survey.to_goal(survey.position(ME))
        # It has the right of way over a free partner ahead of it, and over a loaded one behind it.
        tolerated_setbacks = 3 if partner_is_nearer_goal == self._partner_is_free else 1

        if survey.bodies[self._held].delivered and (haul.crowded or not haul.delivers):
            self._release()
        elif haul.crowded and partner_is_nearer_goal and self._partner_could_take_item():
            self._release(_LONG_SHUN)  # Handing over is quicker than getting past.
        elif self._is_pointless(haul):
            self._release(_SHORT_SHUN)
        elif not (self._is_stuck and self._gives_way(after=tolerated_setbacks)):
            self._adopt(CARRY, _SHORT_PLAN if self._partner_gap < 0.5 else _CARRYING_PLAN, haul.path)
        elif self._state["setbacks"] > 6:
            self._release(_LONG_SHUN)
        else:
            self._adopt(BACK_OFF, _BACKING_PLAN)

    def _plan_joint_carry(self) -> None:
        """With an item that both hold: lead, follow, or give up this hold."""
        survey = self._survey
        state = self._state
        if state["astray"]:
            state["setbacks"] += 1
        if state["setbacks"] > 8:
            self._release(_BRIEF_SHUN)
        elif state["mode"] == JOINT and self._gives_way(after=0):
            if self._is_stuck:
                state["push_sign"] *= -1
            self._adopt(FOLLOW, _FOLLOWING_PLAN)
        else:
            haul = plan_haul(survey, self._held, [survey.position(ME), survey.position(PARTNER)])
            if self._is_pointless(haul):
                self._release(_BRIEF_SHUN)
            else:
                self._adopt(JOINT, _JOINT_PLAN, haul.path)

    def _partner_waits_for_help(self) -> bool:
        """Whether the partner holds an undelivered heavy item that this mover could reach."""
        survey = self._survey
        index = survey.held[PARTNER]
        return index in survey.remaining and not survey.is_small(index) and survey.cost_to_grasp(ME, index) < math.inf

    def _plan_lone_hold(self) -> None:
        """With a heavy item and no help: drag it, wait, or let go."""
        survey = self._survey
        item = survey.bodies[self._held]
        if item.delivered:
            self._release()
            return
        both_wait = self._partner_waits_for_help()
        if both_wait and self._draw < (1.1 - survey.style.lead) * 0.7:
            self._release(_SHORT_SHUN)
            return
        if item.size == MIDDLE:
            haul = plan_haul(survey, self._held, [survey.position(ME)])
            if haul.gain > 0:
                self._adopt(DRAG, _SHORT_PLAN if both_wait else _DRAGGING_PLAN, haul.path)
                return
        # A partner that is free and stands still has found no room to take hold, so another place is tried soon.
        partner_is_idle = self._partner_is_free and survey.partner_speed == 0
        waited = self._step - self._state["hold_changed_at"]
        if waited > (_SHORT_WAIT if partner_is_idle else _LONG_WAIT):
            self._release(_SHORT_SHUN)
        else:
            self._adopt(IDLE, _SHORT_PLAN)
