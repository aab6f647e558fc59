"""Moving Out as a lean pymunk loop: the benchmark's peer, and the tests' judge. It shares no rule with the kernels.

Motors of limited force drive the movers, and a grasp is a pair of joints. So how two carriers move is not written
here at all: it follows from the forces.
"""

import itertools
import math

import pymunk

SECONDS, HORIZON = 0.1, 500
FORCE, TORQUE = 3e4, 3e3
SIDES = {"triangle": 3, "pentagon": 5, "hexagon": 6, "octagon": 8}
USUAL_MASS = {"small": 0.1, "middle": 0.5, "large": 0.5}


def shapes_of(body, shape, scale):
    side = math.sqrt(math.pi) * scale
    if shape == "circle":
        return [pymunk.Circle(body, scale)]
    if shape in ("square", "rectangle"):
        return [pymunk.Poly.create_box(body, (side, side if shape == "square" else side / 2))]
    if shape == "star":
        points = [pymunk.Vec2d(0, scale * (0.65 if n % 2 else 1.3)).rotated(n * math.pi / 5) for n in range(10)]
        return [pymunk.Poly(body, [(0, 0), points[n - 1], points[n], points[n + 1]]) for n in range(0, 10, 2)]
    count = SIDES[shape]
    side = 2 * scale * math.sqrt(math.pi / count * math.tan(math.pi / count)) * (0.8 if count == 3 else 1)
    tip = pymunk.Vec2d(0, side / 2 / math.sin(math.pi / count))
    return [pymunk.Poly(body, [tip.rotated(2 * math.pi * n / count) for n in range(count)])]


class PymunkMovingOut:
    def __init__(self, layout, substeps=4):
        self.layout, self.substeps = layout, substeps
        self.reset()

    def _add(self, body, shapes, pose, friction):
        body.position, body.angle = tuple(pose[:2]), pose[2]
        for shape in shapes:
            shape.friction, shape.filter = friction, pymunk.ShapeFilter(group=len(self.solids) + 1)
        self.space.add(body, *shapes)
        self.solids.append(shapes)
        return body

    def _add_box(self, left, bottom, right, top, skin, friction):
        body = pymunk.Body(body_type=pymunk.Body.STATIC)
        box = pymunk.Poly(body, [(left, bottom), (right, bottom), (right, top), (left, top)], radius=skin)
        self._add(body, [box], (0, 0, 0), friction)

    def reset(self):
        self.space, self.solids, self.movers, self.items, self.motors = pymunk.Space(), [], [], [], []
        self.space.collision_slop, self.space.collision_bias = 0.001, 1e-9
        self.held, self.welds, self.steps, self.delivered = [None, None], [(), ()], 0, 0
        for pose in self.layout.movers:
            body, control = pymunk.Body(100, 0.72), pymunk.Body(body_type=pymunk.Body.KINEMATIC)
            self.movers.append(self._add(body, [pymunk.Circle(body, 0.12)], pose, 0.5))
            drive, turn = pymunk.PivotJoint(control, body, (0, 0), (0, 0)), pymunk.SimpleMotor(body, control, 0)
            drive.max_bias, drive.max_force = 0, FORCE
            self.space.add(control, drive, turn)
            self.motors.append((control, turn))
        for item in self.layout.items:
            body = pymunk.Body(body_type=pymunk.Body.STATIC)
            self.items.append(self._add(body, shapes_of(body, item.shape, item.scale), item.pose, 0.4))
        for wall in self.layout.walls:
            self._add_box(*wall, 0.01, 0.8)
        x, y = self.layout.arena
        for box in ((-9, -9, -x, 9), (x, -9, 9, 9), (-9, -9, 9, -y), (-9, y, 9, 9)):
            self._add_box(*box, 0.0, 2.0)

    def _toggle(self, seat):
        mover, index = self.movers[seat], self.held[seat]
        if index is None:
            hit = self.space.point_query_nearest(mover.local_to_world((0, 0.095)), 0.04, self.solids[seat][0].filter)
            if hit is None or hit.shape.body not in self.items:
                return
            index = self.items.index(item := hit.shape.body)
            if self.layout.items[index].size == "small" and index in self.held:
                return
            gear = pymunk.GearJoint(mover, item, item.angle - mover.angle, 1)
            self.held[seat], self.welds[seat] = index, (pymunk.PivotJoint(mover, item, item.position), gear)
            gear.collide_bodies = False
            self.space.add(*self.welds[seat])
        else:
            self.space.remove(*self.welds[seat])
            self.held[seat] = None
        item, holders = self.items[index], self.held.count(index)
        item.body_type = pymunk.Body.DYNAMIC if holders else pymunk.Body.STATIC
        if holders:
            # As heavy as a mover, or the joints would need many more iterations.
            item.mass = 1e9 if holders == 1 and self.layout.items[index].size == "large" else 100
            item.moment = item.mass / 50

    def _command(self, seat, throttle, turn):
        (control, motor), index, course = self.motors[seat], self.held[seat], turn * math.pi
        error = (course - self.movers[seat].angle + math.pi) % (2 * math.pi) - math.pi if throttle else 0.0
        speed, spin, item = 0.6 * throttle, min(max(error, -0.5), 0.5), index is not None and self.layout.items[index]
        together = item and index == self.held[1 - seat]
        if item:
            speed *= min(1, USUAL_MASS[item.size] / item.mass)
        if not item or item.size == "small":
            speed *= 0.1 if abs(error) >= 0.4 else 1
        elif not together:
            speed, spin = (speed / 10, error / 100) if item.size == "middle" else (0, 0)
        control.velocity = -speed * math.sin(course), speed * math.cos(course)
        motor.rate, motor.max_force = spin / SECONDS, 0 if together else TORQUE

    def _count_delivered(self):
        count = 0
        for shapes in self.solids[2 : 2 + len(self.items)]:
            box = shapes[0].bb
            for shape in shapes[1:]:
                box = box.merge(shape.bb)
            count += any(
                box.left >= left - 0.05
                and box.bottom >= bottom - 0.05
                and box.right <= right + 0.05
                and box.top <= top + 0.05
                for left, bottom, right, top in self.layout.goals
            )
        return count

    def step(self, actions):
        """The poses, the reward, and whether the episode has ended."""
        for seat, (_, _, grasp) in enumerate(actions):
            if grasp > 0.5:
                self._toggle(seat)
        for seat, (throttle, turn, _) in enumerate(actions):
            self._command(seat, throttle, turn)
        for _ in range(self.substeps):
            self.space.step(SECONDS / self.substeps)
        before, self.steps = self.delivered, self.steps + 1
        if self.held != [None, None]:
            self.delivered = self._count_delivered()
        poses = [(*body.position, body.angle) for body in self.movers + self.items]
        return poses, self.delivered - before - 0.001, self.delivered == len(self.items) or self.steps >= HORIZON

    def deepest_overlap(self, poses):
        """Of any two bodies, with the movers and the items at these poses."""
        for body, (x, y, angle) in zip(self.movers + self.items, poses, strict=True):
            body.position, body.angle = (x, y), angle
            self.space.reindex_shapes_for_body(body)
        shapes = itertools.chain.from_iterable(self.solids[: len(poses)])
        hits = [hit for shape in shapes for hit in self.space.shape_query(shape)]
        return max([0.0, *(-point.distance for hit in hits for point in hit.contact_point_set.points)])
