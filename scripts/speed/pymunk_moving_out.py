"""Moving Out as a lean pymunk loop: the benchmark's peer, and the tests' judge. It shares no rule with the kernels.

Motors of limited force drive the movers, and a grasp is a pair of joints. So how two carriers move is not written
here at all: it follows from the forces.
"""

import itertools
import math

import pymunk

STEP_SECONDS = 0.1
HORIZON = 500
MOTOR_FORCE = 3e4
MOTOR_TORQUE = 3e3
MOVER_MASS = 100
GOAL_MARGIN = 0.05
SIDES = {"triangle": 3, "pentagon": 5, "hexagon": 6, "octagon": 8}
USUAL_MASS = {"small": 0.1, "middle": 0.5, "large": 0.5}


def shapes_of(body, shape, scale):
    """The convex pymunk shapes that make up an item."""
    if shape == "circle":
        return [pymunk.Circle(body, scale)]
    if shape in ("square", "rectangle"):
        width = math.sqrt(math.pi) * scale
        height = width if shape == "square" else width / 2
        return [pymunk.Poly.create_box(body, (width, height))]
    if shape == "star":
        radii = [1.3, 0.65] * 5
        points = [pymunk.Vec2d(0, scale * radius).rotated(index * math.pi / 5) for index, radius in enumerate(radii)]
        return [pymunk.Poly(body, [(0, 0), points[tip - 1], points[tip], points[tip + 1]]) for tip in range(0, 10, 2)]
    count = SIDES[shape]
    side = 2 * scale * math.sqrt(math.pi / count * math.tan(math.pi / count))
    if shape == "triangle":
        side *= 0.8
    tip = pymunk.Vec2d(0, side / 2 / math.sin(math.pi / count))
    return [pymunk.Poly(body, [tip.rotated(2 * math.pi * index / count) for index in range(count)])]


class PymunkMovingOut:
    """One episode at a time on a ``Map``."""

    def __init__(self, layout, substeps=4):
        self.layout = layout
        self.substeps = substeps
        self.reset()

    def reset(self):
        """Build the map's start in a new space."""
        self.space = pymunk.Space()
        self.space.collision_slop = 0.001
        self.space.collision_bias = 1e-9
        self.solids = []  # The shapes of each mover, then of each item, then of each wall.
        self.movers = []
        self.motors = []
        self.items = []
        self.held = [None, None]
        self.welds = [(), ()]
        self.steps = 0
        self.delivered = 0
        for pose in self.layout.movers:
            self._add_mover(pose)
        for item in self.layout.items:
            body = pymunk.Body(body_type=pymunk.Body.STATIC)
            self._add(body, shapes_of(body, item.shape, item.scale), item.pose, friction=0.4)
            self.items.append(body)
        for wall in self.layout.walls:
            self._add_box(wall, skin=0.01, friction=0.8)
        x, y = self.layout.arena
        for border in ((-9, -9, -x, 9), (x, -9, 9, 9), (-9, -9, 9, -y), (-9, y, 9, 9)):
            self._add_box(border, skin=0.0, friction=2.0)

    def _add(self, body, shapes, pose, friction):
        x, y, angle = pose
        body.position = (x, y)
        body.angle = angle
        for shape in shapes:
            shape.friction = friction
            shape.filter = pymunk.ShapeFilter(group=len(self.solids) + 1)
        self.space.add(body, *shapes)
        self.solids.append(shapes)

    def _add_mover(self, pose):
        """A disc that is dragged along by a kinematic body, and turned by a motor."""
        body = pymunk.Body(MOVER_MASS, 0.72)
        self._add(body, [pymunk.Circle(body, 0.12)], pose, friction=0.5)
        self.movers.append(body)
        control = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        drive = pymunk.PivotJoint(control, body, (0, 0), (0, 0))
        drive.max_bias = 0
        drive.max_force = MOTOR_FORCE
        motor = pymunk.SimpleMotor(body, control, 0)
        self.space.add(control, drive, motor)
        self.motors.append((control, motor))

    def _add_box(self, sides, skin, friction):
        left, bottom, right, top = sides
        body = pymunk.Body(body_type=pymunk.Body.STATIC)
        box = pymunk.Poly(body, [(left, bottom), (right, bottom), (right, top), (left, top)], radius=skin)
        self._add(body, [box], (0, 0, 0), friction)

    def _grasp(self, seat):
        mover = self.movers[seat]
        (disc,) = self.solids[seat]
        hit = self.space.point_query_nearest(mover.local_to_world((0, 0.095)), 0.04, disc.filter)
        if hit is None or hit.shape.body not in self.items:
            return
        item = hit.shape.body
        index = self.items.index(item)
        if self.layout.items[index].size == "small" and index in self.held:
            return
        gear = pymunk.GearJoint(mover, item, item.angle - mover.angle, 1)
        gear.collide_bodies = False
        self.welds[seat] = (pymunk.PivotJoint(mover, item, item.position), gear)
        self.space.add(*self.welds[seat])
        self.held[seat] = index
        self._suit_to_holders(index)

    def _release(self, seat):
        index = self.held[seat]
        self.space.remove(*self.welds[seat])
        self.held[seat] = None
        self._suit_to_holders(index)

    def _suit_to_holders(self, index):
        """An item is static unless it is held."""
        item = self.items[index]
        holders = self.held.count(index)
        item.body_type = pymunk.Body.DYNAMIC if holders else pymunk.Body.STATIC
        if holders:
            is_too_heavy = holders == 1 and self.layout.items[index].size == "large"
            # Otherwise as heavy as a mover, or the joints would need many more iterations.
            item.mass = 1e9 if is_too_heavy else MOVER_MASS
            item.moment = item.mass / 50

    def _command(self, seat, throttle, course):
        """Set a mover's motors. The course is in radians."""
        index = self.held[seat]
        item = None if index is None else self.layout.items[index]
        together = item is not None and index == self.held[1 - seat]
        error = (course - self.movers[seat].angle + math.pi) % (2 * math.pi) - math.pi if throttle else 0.0
        speed = 0.6 * throttle
        turn = min(max(error, -0.5), 0.5)
        if item is not None:
            speed *= min(1, USUAL_MASS[item.size] / item.mass)
        if item is None or item.size == "small":
            if abs(error) >= 0.4:
                speed *= 0.1
        elif item.size == "middle" and not together:
            speed /= 10
            turn = error / 100
        elif not together:
            speed = turn = 0
        control, motor = self.motors[seat]
        control.velocity = (-speed * math.sin(course), speed * math.cos(course))
        motor.rate = turn / STEP_SECONDS
        motor.max_force = 0 if together else MOTOR_TORQUE

    def _count_delivered(self):
        count = 0
        for shapes in self.solids[2 : 2 + len(self.items)]:
            box = shapes[0].bb
            for shape in shapes[1:]:
                box = box.merge(shape.bb)
            count += any(
                box.left >= left - GOAL_MARGIN
                and box.bottom >= bottom - GOAL_MARGIN
                and box.right <= right + GOAL_MARGIN
                and box.top <= top + GOAL_MARGIN
                for left, bottom, right, top in self.layout.goals
            )
        return count

    def step(self, actions):
        """Play an (m, θ, grasp) for each seat. Returns the poses, the reward, and whether the episode has ended."""
        for seat, (_, _, grasp) in enumerate(actions):
            if grasp > 0.5:
                if self.held[seat] is None:
                    self._grasp(seat)
                else:
                    self._release(seat)
        for seat, (throttle, course, _) in enumerate(actions):
            self._command(seat, throttle, course * math.pi)
        for _ in range(self.substeps):
            self.space.step(STEP_SECONDS / self.substeps)
        self.steps += 1

        delivered_before = self.delivered
        if self.held != [None, None]:
            self.delivered = self._count_delivered()
        poses = [(*body.position, body.angle) for body in self.movers + self.items]
        reward = self.delivered - delivered_before - 0.001
        has_ended = self.delivered == len(self.items) or self.steps >= HORIZON
        return poses, reward, has_ended

    def deepest_overlap(self, poses):
        """The deepest overlap of any two bodies, with the movers and the items at these poses."""
        for body, (x, y, angle) in zip(self.movers + self.items, poses, strict=True):
            body.position = (x, y)
            body.angle = angle
            self.space.reindex_shapes_for_body(body)
        shapes = itertools.chain.from_iterable(self.solids[: len(poses)])
        hits = [hit for shape in shapes for hit in self.space.shape_query(shape)]
        depths = [-point.distance for hit in hits for point in hit.contact_point_set.points]
        return max([0.0, *depths])
