"""Check that links and joints form one tree, and follow chains of mimic joints."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from robodyn_ros.errors import DescriptionError, listing, unknown
from robodyn_ros.model.bounds import LARGEST_NUMBER
from robodyn_ros.model.joints import Joint, Mimic


def walk(links: Collection[str], joints: Iterable[Joint]) -> tuple[str, list[Joint]]:
    """Order joints from the root outward.

    Args:
        links: The names of all links.
        joints: All joints, in the description's order.

    Returns:
        The root link's name, and the joints depth first, each after the one that carries it.

    Raises:
        DescriptionError: A joint names an unknown link, a link has two parents, or there is a cycle
            or more than one root.
    """
    joint_above: dict[str, Joint] = {}
    joints_below: dict[str, list[Joint]] = defaultdict(list)
    for joint in joints:
        for link in (joint.parent, joint.child):
            if link not in links:
                raise DescriptionError(f'joint {joint.name!r}: {unknown("link", link, links)}')
        if (first := joint_above.setdefault(joint.child, joint)) is not joint:
            cause = f'two parents, through joints {first.name!r} and {joint.name!r}'
            raise DescriptionError(f'link {joint.child!r} has {cause}: a closed loop is not a tree')
        joints_below[joint.parent].append(joint)

    roots = [link for link in links if link not in joint_above]
    if len(roots) > 1:
        names = listing(map(repr, roots))
        raise DescriptionError(f'links {names} have no parent joint: a robot has one root link')
    try:
        TopologicalSorter({link: [joint.parent] for link, joint in joint_above.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1][:0:-1]  # From child to parent, and without the repeated link.
        names = listing(repr(joint_above[link].name) for link in cycle)
        message = f'joints {names} form a cycle through links {listing(map(repr, cycle))}'
        raise DescriptionError(message) from None
    ordered: list[Joint] = []
    pending = joints_below[roots[0]][::-1]
    while pending:
        ordered.append(pending.pop())
        pending += joints_below[ordered[-1].child][::-1]
    return roots[0], ordered


def follow(joint: Joint, joints: Mapping[str, Joint]) -> Mimic:
    """Relate a joint's true position to the reported one of the joint that finally leads it.

    Args:
        joint: Any joint. One that mimics no other is its own leader.
        joints: All joints by name.

    Returns:
        The whole chain as one `Mimic`, whose offset includes each `position_offset` on the way.

    Raises:
        DescriptionError: A leader is unknown, the chain is a cycle, or its numbers grow too large.
    """
    multiplier = 1.0
    offset = joint.position_offset
    chain = {joint.name: None}
    while joint.mimic:
        mimic = joint.mimic
        if mimic.leader not in joints:
            cause = unknown('joint', mimic.leader, joints)
            raise DescriptionError(f'joint {joint.name!r}: mimic of {cause}')
        if mimic.leader in chain:
            raise DescriptionError(f'mimic joints {listing(map(repr, chain))} form a cycle')
        joint = joints[mimic.leader]
        chain[joint.name] = None
        offset += multiplier * (mimic.offset + mimic.multiplier * joint.position_offset)
        multiplier *= mimic.multiplier
    if not max(abs(multiplier), abs(offset)) <= LARGEST_NUMBER:
        raise DescriptionError(f'mimic joints {listing(map(repr, chain))} multiply up too far')
    return Mimic(joint.name, multiplier, offset)
