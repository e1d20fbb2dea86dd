"""Fewer inertial parameters that give the same dynamics, and so shorter kernels."""

from robodyn_ros.dynamics.inertias import RigidInertia
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.spatial import Transform
from robodyn_ros.dynamics.vectors import Matrix, Vector


def regrouped_inertias(mechanism: Mechanism) -> list[RigidInertia]:
    """Move what inertia a turning joint cannot feel to its parent body.

    A thin rod along a joint's axis of rotation may as well belong to the parent. Each body hands
    over the rod that leaves it with no mass, no first moment along z and no yy. What is left is not
    physical, and says nothing about the load on a joint's bearings.

    Returns:
        A new list by body index, the root first, each in its body's frame.
    """
    inertias = list(mechanism.inertias)
    for body in reversed(mechanism.tree.bodies):
        if body.kind in ('revolute', 'continuous'):
            whole = inertias[body.index]
            across = whole.tensor.y.y
            tensor = Matrix(Vector(x=across), Vector(y=across), Vector())
            rod = RigidInertia(whole.mass, Vector(z=whole.moment.z), tensor)
            rest = RigidInertia(0.0, whole.moment - rod.moment, whole.tensor - tensor)
            inertias[body.index] = rest
            inertias[body.parent] += rod.to_parent(Transform.from_rows(body.placement))
    return inertias
