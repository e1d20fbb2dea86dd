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
    count = sum(len(joint.velocity_names) for joint in joints.values())
    require_within('joint coordinates', count, MOST_COORDINATES)
    walk(links, joints.values())
    for joint in joints.values():
        leader = joints[follow(joint, joints).leader]
        if joint.moves and not leader.moves:
            message = f'joint {joint.name!r} mimics the fixed joint {leader.name!r}: it never moves'
            problems.append(Problem(f'{language}.mimic', 'warning', message))
    coordinates = tuple(name for name, joint in joints.items() if joint.moves and not joint.mimic)
    return Model(name, links, joints, coordinates, file_problems=tuple(problems))


def with_floating_base(model: Model) -> Model:
    """Free the root link, unless all the robot's mass hangs from one floating joint already."""
    root, _ = walk(model.links, model.joints.values())
    below = [joint for joint in model.joints.values() if joint.parent == root]
    if [joint.kind for joint in below] == ['floating'] and not model.links[root].mass:
        others = (name for name in model.coordinates if name != below[0].name)
        return replace(model, coordinates=(below[0].name, *others))
    world, name = unused(WORLD, model.links), unused('root_joint', model.joints)
    return replace(
        model,
        links={world: Inertia(), **model.links},
        joints={name: Joint(name, 'floating', world, root, np.eye(4)), **model.joints},
        coordinates=(name, *model.coordinates),
    )


def weld(joints: dict[str, Joint], parent: str, child: str, origin: Array) -> None:
    name = unused(f'{child}_mount', joints)
    joints[name] = Joint(name, 'fixed', parent, child, origin)


def offset_child(
    links: dict[str, Inertia], joints: dict[str, Joint], name: str, child_pose: Array
) -> None:
    """Give a joint's child this pose in the joint's frame, which becomes a link without mass."""
    joint, frame = joints[name], unused(f'{name}_frame', links)
    links[frame], joints[name] = Inertia(), replace(joint, child=frame)
    weld(joints, frame, joint.child, child_pose)


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += '_'
    return name
