"""The joints that move a link: which they are, how far they may go, and positions of them."""

import math
from collections.abc import Sequence

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.pose_errors import carrying_bodies
from robodyn_ros.model.model import Model
from robodyn_ros.model.topology import follow

TURN = 2.0 * math.pi


def position_limits(model: Model) -> tuple[Array, Array]:
    """Find the range of each entry of q within which its mimic joints keep their limits too.

    A mimic joint's limits are ignored if they leave its leader no room. Real descriptions have
    such joints, with a multiplier of −1 and the leader's own limits.

    Returns:
        The lower and the upper ends, each of shape (nq,), in rad or m. They may be infinite.
    """
    joints = model.position_joints()
    lower = np.array([joint.limits.lower for joint in joints])
    upper = np.array([joint.limits.upper for joint in joints])
    for joint in model.joints.values():
        mimic = follow(joint, model.joints)
        if joint.moves and joint.mimic and mimic.multiplier and mimic.leader in model.spans:
            index = model.spans[mimic.leader].q.start
            ends = np.array([joint.limits.lower, joint.limits.upper]) + joint.position_offset
            low, high = np.sort((ends - mimic.offset) / mimic.multiplier)
            if min(high, upper[index]) - max(low, lower[index]) > 1e-3:
                lower[index] = max(low, lower[index])
                upper[index] = min(high, upper[index])
    return lower, upper


class Chains:
    """The joints that move any of some links. A mimic joint counts as its leader.

    Args:
        model: The robot's model.
        links: The links' names.

    Attributes:
        bodies: Those that carry a link, and whose joint is not held.
        places: The joints' entries of q, in rising order.
        speeds: Their entries of v, in rising order.
        periodic: Those of `places` at which a whole turn moves no part of the robot.
        lower: The lower limit of every entry of q, shape (nq,), in rad or m.
        upper: Likewise, the upper limit.
        home: A position of shape (nq,) with these joints at mid-range. Any other joint, and one
            without limits, is as near to neutral as its limits allow.

    Raises:
        ArgumentError: A link is unknown.
    """

    def __init__(self, model: Model, links: Sequence[str]) -> None:
        self._tree = tree = model.tree
        carrying = (x for link in links for x in carrying_bodies(tree, model.frame(link).body))
        self.bodies = [body for body in dict.fromkeys(carrying) if body.ratios]
        self.places = sorted({index for body in self.bodies for index, _ in body.position_ratios})
        self.speeds = sorted({index for body in self.bodies for index, _ in body.ratios})
        aperiodic = {
            index
            for body in tree.bodies
            for index, ratio in body.position_ratios
            if body.kind not in ('revolute', 'continuous') or ratio % 1.0
        }
        self.periodic = [index for index in self.places if index not in aperiodic]
        self.lower, self.upper = position_limits(model)
        self.home = np.clip(np.zeros(tree.nq), self.lower, self.upper)
        self.home[[place.stop - 1 for place in tree.quaternions]] = 1.0
        for index in self.places:
            if self.upper[index] - self.lower[index] < 1e3:  # Files write ±1e16 for no limit.
                self.home[index] = 0.5 * (self.lower[index] + self.upper[index])

    def sample(self, q: Array, count: int, seed: int) -> Array:
        """Draw positions of these joints evenly from their ranges.

        A joint without limits goes half a turn to either side of q, or 1 m if it slides. A ball
        joint takes any orientation.

        Args:
            q: Where the other joints stay, shape (nq,), in rad or m.
            count: The number of positions.
            seed: The same one gives the same positions.

        Returns:
            Shape (count, nq).
        """
        random = np.random.default_rng(seed)
        rows = np.tile(q, (count, 1))
        sliding = {x.position_ratios[0][0] for x in self.bodies if x.kind == 'prismatic'}
        for index in self.places:
            low = self.lower[index]
            high = self.upper[index]
            if high - low >= 1e3:
                width = 2.0 if index in sliding else TURN
                low = max(min(q[index] - 0.5 * width, high - width), low)
                high = low + width
            rows[:, index] = random.uniform(low, high, count)
        for place in self._tree.quaternions:
            if place.start in self.places:
                drawn = random.normal(size=(count, 4))
                rows[:, place] = drawn / np.linalg.norm(drawn, axis=1, keepdims=True)
        return rows
