"""The joints' axes in frames that whole limbs share, and matrices with a column for each axis.

A limb is a child of the root with all that it carries. Its frame is that child's at this instant.
Within one frame, the effect of one joint on another is a plain scalar product, so that a matrix's
row is one formula on strips. The world's frame would do too, but loses digits far from its origin.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.kinematics import joint_columns
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Motion, Transform
from robodyn_ros.kernels.control_flow import select
from robodyn_ros.kernels.strips import strip
from robodyn_ros.model.tree import ROOT, Tree


class JointAxis(NamedTuple):
    """One way in which a joint can move.

    Attributes:
        body: The index of the body that the joint moves.
        coordinate: The index into v of the speed that drives it.
        motion: S, the body's motion for one unit of that speed, in the limb's frame.
    """

    body: int
    coordinate: int
    motion: Motion


class Limbs:
    """Where a robot's bodies are and how they move, each in the frame of its limb.

    Args:
        mechanism: The robot's tree and values.
        relative: By body index, its pose in its parent, from `relative_poses`.

    Attributes:
        mechanism: As given.
        poses: By body index.
        axes: By body index, those of its joint.
    """

    def __init__(self, mechanism: Mechanism, relative: list[Transform]) -> None:
        self.mechanism = mechanism
        self._relative = relative
        self.poses = [Transform()]
        self.axes: list[list[JointAxis]] = [[]]
        for body in mechanism.tree.bodies:
            pose = Transform()
            if body.parent != ROOT:
                pose = self.poses[body.parent] @ relative[body.index]
            self.poses.append(pose)
            self.axes.append([
                JointAxis(body.index, coordinate, pose.motion_to_parent(motion))
                for coordinate, motion in joint_columns(body)
            ])  # fmt: skip

    def velocities(self, v: Scalars) -> list[Motion]:
        """Compute each body's velocity, by body index, from the joints' in rad/s or m/s."""
        velocities = [Motion()]
        for body in self.mechanism.tree.bodies:
            velocities.append(velocities[body.parent] + self._joint_motion(body.index, v))
        return velocities

    def accelerations(
        self, velocities: list[Motion], v: Scalars, a: Scalars
    ) -> tuple[list[Motion], list[Motion]]:
        """Compute spatial accelerations, less gravity.

        Args:
            velocities: What `velocities` gives for `v`.
            v: Velocities in rad/s or m/s, length nv.
            a: Accelerations in rad/s² or m/s², length nv.

        Returns:
            By body index, the body's acceleration; and likewise its parent's, in the same frame.
        """
        upward = Motion(linear=self.mechanism.root_acceleration())
        own = [Motion()]
        of_parents = [Motion()]
        for body in self.mechanism.tree.bodies:
            parent = own[body.parent]
            if body.parent == ROOT:
                parent = self._relative[body.index].motion_to_child(upward)
            swept = velocities[body.parent].cross(self._joint_motion(body.index, v))
            own.append(parent + self._joint_motion(body.index, a) + swept)
            of_parents.append(parent)
        return own, of_parents

    def _joint_motion(self, body: int, rates: Scalars) -> Motion:
        return sum((axis.motion * rates[axis.coordinate] for axis in self.axes[body]), Motion())


class MatrixColumns:
    """The columns of a matrix, each of which may belong to a body.

    Args:
        mechanism: The robot's tree and values.
        bodies: For each column, a body's index, or `ROOT` if it belongs to none. Such a column
            must be zero in every strip that is passed in.
    """

    def __init__(self, mechanism: Mechanism, bodies: Sequence[int]) -> None:
        self._ranks, self._ends = _depth_first(mechanism.tree)
        self._is_used = np.array(bodies) != ROOT
        self._numbers = {'rank': self._ranks[list(bodies)], 'end': self._ends[list(bodies)]}
        self._strips = {
            name: strip(numbers.tolist(), mechanism.anchor)
            for name, numbers in self._numbers.items()
        }

    def by_kinship(
        self, body: int, inner: Scalar, outer: Scalar, diagonal: int | None = None
    ) -> Scalar:
        """Put a row together from two strips, by how each column's body is related to one body.

        Args:
            body: That body's index.
            inner: For its own columns, and those of the bodies that carry it.
            outer: For the columns of the bodies that it carries.
            diagonal: For a symmetric matrix, the row's number. The columns before that one need
                not be right, and `outer` serves for the body's own columns too.

        Returns:
            The row. It is zero in the columns of the bodies on other branches.
        """
        rank = self._ranks[body]
        last_inner = rank if diagonal is None else rank - 1
        wanted = self._is_used.copy()
        wanted[: diagonal or 0] = False
        is_later = self._numbers['rank'] > last_inner
        later = self._choose('rank', self._ends[body] - 1, wanted & is_later, 0.0, outer)
        earlier = self._choose('end', rank, wanted & ~is_later, inner, 0.0)
        return self._choose('rank', last_inner, wanted, later, earlier)

    def from_body(self, body: int, values: Scalar) -> Scalar:
        """Return a strip with zeros but in the columns of a body and of those that it carries."""
        return self._between(self._ranks[body], self._ends[body], values)

    def of_body(self, body: int, values: Scalar) -> Scalar:
        """Return a strip with zeros but in the columns of one body."""
        return self._between(self._ranks[body], self._ranks[body] + 1, values)

    def _between(self, first: float, end: float, values: Scalar) -> Scalar:
        before_end = self._choose('rank', end - 1, self._is_used, 0.0, values)
        return self._choose('rank', first - 1, self._is_used, before_end, 0.0)

    def _choose(
        self, name: str, limit: float, wanted: NDArray[np.bool_], above: Scalar, otherwise: Scalar
    ) -> Scalar:
        """Take `above` where the column's number is over `limit`. Only `wanted` columns count."""
        is_above = self._numbers[name][wanted] > limit
        if not is_above.any():
            return otherwise
        if is_above.all():
            return above
        return select(self._strips[name] - (float(limit) + 0.5), above, otherwise)


def identity_rows(mechanism: Mechanism) -> list[Scalar]:
    """Return the identity matrix of size nv, as a strip for each row."""
    size = mechanism.tree.nv
    places = strip([float(place) for place in range(size)], mechanism.anchor)
    beyond = [1.0, *(select(places - (row + 0.5), 1.0, 0.0) for row in range(size - 1)), 0.0]
    return [beyond[row] - beyond[row + 1] for row in range(size)]


def _depth_first(tree: Tree) -> tuple[Array, Array]:
    """Number the bodies so that each carries just those from its own rank up to its end."""
    sizes = np.ones(len(tree.bodies) + 1)
    for body in reversed(tree.bodies):
        sizes[body.parent] += sizes[body.index]
    ranks = np.full_like(sizes, -1.0)
    taken = np.ones_like(sizes)
    for body in tree.bodies:
        ranks[body.index] = ranks[body.parent] + taken[body.parent]
        taken[body.parent] += sizes[body.index]
    return ranks, ranks + sizes
