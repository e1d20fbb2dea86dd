"""Put links and joints together into a model, whatever they were read from."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import Problem
from robodyn_ros.model.bounds import MOST_COORDINATES, require_within
from robodyn_ros.model.inertia import Inertia
from robodyn_ros.model.joints import Joint
from robodyn_ros.model.model import Model
from robodyn_ros.model.topology import follow, walk

WORLD = 'world'


def assemble(
    name: str,
    links: Mapping[str, Inertia],
    joints: Mapping[str, Joint],
    language: str,
    problems: list[Problem],
) -> Model:
    """Build a model whose coordinates are the moving joints that mimic no other, in their order.

    Args:
        name: The robot's name.
        links: The inertia of each link in its own frame, by name.
        joints: The joints by name.
        language: The format that was read, such as 'urdf'. It is put before each problem's code.
        problems: What the reader found doubtful. More may be appended.

    Raises:
        DescriptionError: The joints form no tree, have too many coordinates, or mimic an unknown
            joint or each other in a cycle.
    """
    count = sum(len(joint.velocity_names) for joint in joints.values())
    require_within('joint coordinates', count, MOST_COORDINATES)
    walk(links, joints.values())
    for joint in joints.values():
        leader = joints[follow(joint, joints).leader]
        if joint.moves and not leader.moves:
            message = f'joint {joint.name!r} mimics the fixed joint {leader.name!r}: it never moves'
            problems.append(Problem('mimic', 'warning', message))
    coordinates = tuple(name for name, joint in joints.items() if joint.moves and not joint.mimic)
    found = tuple(replace(problem, code=f'{language}.{problem.code}') for problem in problems)
    return Model(name, links, joints, coordinates, file_problems=found)


def with_floating_base(model: Model) -> Model:
    """Return the model with a floating joint below its root link, as the first coordinate.

    If all of the robot's mass hangs from one floating joint already, that one is moved to the
    front.
    """
    root, _ = walk(model.links, model.joints.values())
    below = [joint for joint in model.joints.values() if joint.parent == root]
    if [joint.kind for joint in below] == ['floating'] and not model.links[root].mass:
        others = (name for name in model.coordinates if name != below[0].name)
        return replace(model, coordinates=(below[0].name, *others))
    world = unused(WORLD, model.links)
    name = unused('root_joint', model.joints)
    return replace(
        model,
        links={world: Inertia(), **model.links},
        joints={name: Joint(name, 'floating', world, root, np.eye(4)), **model.joints},
        coordinates=(name, *model.coordinates),
    )


def weld(joints: dict[str, Joint], parent: str, child: str, origin: Array) -> None:
    """Add a fixed joint named after its child.

    Args:
        joints: The joints by name, which are changed in place.
        parent: The name of the link that carries the child.
        child: The name of the link to fix.
        origin: The child's 4x4 pose in the parent's frame.
    """
    name = unused(f'{child}_mount', joints)
    joints[name] = Joint(name, 'fixed', parent, child, origin)


def offset_child(
    links: dict[str, Inertia], joints: dict[str, Joint], name: str, child_pose: Array
) -> None:
    """Move a joint's child link away from the joint's frame, which becomes a link without mass.

    Args:
        links: The inertias by link name, which are changed in place.
        joints: The joints by name, which are changed in place.
        name: The joint's name.
        child_pose: The child's 4x4 pose in the joint's frame.
    """
    frame = unused(f'{name}_frame', links)
    links[frame] = Inertia()
    weld(joints, frame, joints[name].child, child_pose)
    joints[name] = replace(joints[name], child=frame)


def unused(name: str, taken: Collection[str]) -> str:
    """Return `name`, with as many underscores appended as it takes not to be among `taken`."""
    while name in taken:
        name += '_'
    return name
