"""What the mass matrix, the Coriolis matrix and the derivatives of the torques have in common.

Each of their columns stands for a change that all the bodies beyond one joint share: an
acceleration α and a velocity β. Those bodies, as one composite, then need the force I α + B β,
and every joint that carries them feels it. This is the method of Echeandia and Wensing for the
Coriolis matrix, and of Singh, Russell and Wensing for the derivatives; B is twice theirs.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import NamedTuple

from robodyn_ros.dynamics.inertias import RigidInertia
from robodyn_ros.dynamics.kinematics import relative_poses
from robodyn_ros.dynamics.limbs import JointAxis, Limbs, MatrixColumns
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.regrouping import regrouped_inertias
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Force, Motion
from robodyn_ros.dynamics.vectors import Matrix
from robodyn_ros.kernels.strips import entry, strip
from robodyn_ros.model.tree import ROOT


@dataclass(slots=True)
class Composite:
    """Sums over some moving bodies, in the frame of their limb.

    Attributes:
        inertia: I.
        tensor_rate: The rate of change of I's tensor, in kg·m²/s.
        momentum: The bodies' momentum. With `tensor_rate`, it makes up B.
        force: What their motion takes, gravity included.
    """

    inertia: RigidInertia
    tensor_rate: Matrix
    momentum: Force
    force: Force

    @classmethod
    def of_body(cls, inertia: RigidInertia, velocity: Motion, acceleration: Motion) -> Composite:
        """Build it from one body's inertia, velocity and spatial acceleration, all in one frame."""
        half = velocity.angular.skew() @ inertia.tensor
        half -= velocity.linear.skew() @ inertia.moment.skew()
        momentum = inertia @ velocity
        force = inertia @ acceleration + velocity.cross_force(momentum)
        return cls(inertia, half + half.transposed(), momentum, force)

    def __add__(self, other: Composite) -> Composite:
        return Composite(
            self.inertia + other.inertia,
            self.tensor_rate + other.tensor_rate,
            self.momentum + other.momentum,
            self.force + other.force,
        )

    def coriolis(self, velocity: Motion) -> Force:
        """Return B β = (dI/dt) β + β ×* momentum. The linear part of β cancels."""
        spin = velocity.angular
        return Force(
            spin.cross(self.momentum.linear) * 2.0,
            self.tensor_rate.apply(spin) + spin.cross(self.momentum.angular),
        )

    def coriolis_transposed(self, motion: Motion) -> Force:
        """Return Bᵀ S: the force whose power on any β is that of `coriolis(β)` on `motion`."""
        moment = self.momentum.linear.cross(motion.linear) * 2.0
        moment += self.momentum.angular.cross(motion.angular)
        return Force(angular=moment + self.tensor_rate.apply(motion.angular))


class AxisState(NamedTuple):
    """A joint's axis and what surrounds it, in the frame of its limb.

    Attributes:
        motion: S, the motion for one unit of its speed.
        parent_velocity: Of the body that carries the joint.
        parent_acceleration: Likewise, less gravity.
        velocity: Of the body that the joint moves, or the parent's if that turns S just as fast.
        carried: All the bodies that the joint carries.
    """

    motion: Motion
    parent_velocity: Motion
    parent_acceleration: Motion
    velocity: Motion
    carried: Composite


class ColumnChange(NamedTuple):
    """What one column of a matrix does to the bodies beyond its joint.

    Attributes:
        acceleration: α.
        velocity: β.
        turned: A further force, which only the joints that carry this one feel.
    """

    acceleration: Motion
    velocity: Motion = Motion()
    turned: Force = Force()


class _Layer(NamedTuple):
    """At most one axis for each coordinate, as strips. Mimic joints need further layers."""

    axes: list[JointAxis]
    columns: MatrixColumns
    states: AxisState


class Composites:
    """A robot's axes at one instant, from which matrices of torques are built row by row.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.
        a: Accelerations in rad/s² or m/s², length nv.
    """

    def __init__(self, mechanism: Mechanism, q: Scalars, v: Scalars, a: Scalars) -> None:
        tree = mechanism.tree
        self._size = tree.nv
        limbs = Limbs(mechanism, relative_poses(mechanism, q))
        velocities = limbs.velocities(v)
        accelerations, of_parents = limbs.accelerations(velocities, v, a)
        carried = _carried(limbs, velocities, accelerations)
        parents = [ROOT, *(body.parent for body in tree.bodies)]

        def state(axis: JointAxis) -> AxisState:
            body = axis.body
            parent = velocities[parents[body]]
            # S × S is zero, so only a joint with several axes turns its own.
            own = velocities[body] if tree.quaternions else parent
            return AxisState(axis.motion, parent, of_parents[body], own, carried[body])

        self._layers = [
            _Layer(
                [axis for axis in axes if axis.body != ROOT],
                MatrixColumns(mechanism, [axis.body for axis in axes]),
                strip([state(axis) for axis in axes], mechanism.anchor),
            )
            for axes in _in_layers(limbs)
        ]

    def rows(
        self, change: Callable[[AxisState], ColumnChange], is_symmetric: bool = False
    ) -> list[Scalar]:
        """Compute the torques of the links, without the drives', for a change in each column.

        Args:
            change: Says what a column does, given its axis.
            is_symmetric: Whether only the upper triangle needs to be right.

        Returns:
            A strip for each of the nv rows.
        """
        rows = [0.0] * self._size
        for _, columns, states in self._layers:
            acceleration, velocity, turned = change(states)
            force = states.carried.inertia @ acceleration + states.carried.coriolis(velocity)
            force += turned
            for axes, _, own in self._layers:
                by_acceleration = own.carried.inertia @ own.motion
                by_velocity = own.carried.coriolis_transposed(own.motion)
                for body, row, motion in axes:
                    # A joint nearer the root moves all that this one carries. One farther out
                    # moves only a part, whose force this joint takes.
                    inner = acceleration.dot(entry(by_acceleration, row))
                    inner += velocity.dot(entry(by_velocity, row))
                    first = row if is_symmetric else None
                    rows[row] += columns.by_kinship(body, inner, motion.dot(force), first)
        return rows


def _carried(
    limbs: Limbs, velocities: list[Motion], accelerations: list[Motion]
) -> list[Composite]:
    """By body index, the composite of the body and all beyond it. The root's is empty."""
    mechanism = limbs.mechanism
    bodies = mechanism.tree.bodies
    nothing = Composite.of_body(RigidInertia.from_parameters([0.0] * 10), Motion(), Motion())
    carried = [nothing]
    if bodies:
        inertia = strip(regrouped_inertias(mechanism)[1:], mechanism.anchor)
        pose = strip(limbs.poses[1:], mechanism.anchor)
        velocity = strip(velocities[1:], mechanism.anchor)
        acceleration = strip(accelerations[1:], mechanism.anchor)
        alone = Composite.of_body(inertia.to_parent(pose), velocity, acceleration)
        carried += [entry(alone, index) for index in range(len(bodies))]
    for body in reversed(bodies):
        if body.parent != ROOT:
            carried[body.parent] += carried[body.index]
    return carried


def _in_layers(limbs: Limbs) -> list[list[JointAxis]]:
    """Deal the axes out by coordinate. An axis that moves nothing fills each gap."""
    by_coordinate: list[list[JointAxis]] = [[] for _ in range(limbs.mechanism.tree.nv)]
    for axis in chain(*limbs.axes):
        by_coordinate[axis.coordinate].append(axis)
    gap = JointAxis(ROOT, 0, Motion())
    return [list(layer) for layer in zip_longest(*by_coordinate, fillvalue=gap)]
