"""Match a log's topics and joint names with a robot's."""

import shlex
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from itertools import product

from robodyn_ros.errors import Problem, listing, unknown
from robodyn_ros.logs.log import LogError


class JointNameMap:
    """Translates a log's joint names to a robot's. Call it with a name from the log.

    Letter case, and a space or a hyphen for an underscore, do not matter where only one joint fits.

    Args:
        joints: The robot's joint names, which are kept as `joints`.
        rename: Text to replace first, from old to new. An entry for the whole name wins.
        order: The joints that columns without names stand for: all that a log can hold.
        chosen: The user's own list for such columns, if any.
    """

    def __init__(
        self,
        joints: Collection[str],
        rename: Mapping[str, str],
        order: Sequence[str] = (),
        chosen: Sequence[str] = (),
    ) -> None:
        self._order = order
        self._chosen = chosen
        self.joints = joints
        self._rename = rename
        folded = Counter(map(_folded, joints))
        self._by_folded = {_folded(name): name for name in joints if folded[_folded(name)] == 1}

    def __call__(self, name: str) -> str:
        """The robot's name for this one, or else the name as renamed."""
        whole = {name: self._rename[name]} if name in self._rename else None
        for old, new in (whole or self._rename).items():
            name = name.replace(old, new, 1)
        return name if name in self.joints else self._by_folded.get(_folded(name), name)

    def in_order(self, count: int) -> tuple[Sequence[str], bool]:
        """Find the joints that so many columns without names stand for.

        Args:
            count: The number of columns of each quantity.

        Returns:
            The user's joints if they are as many, or else the first of the robot's. And whether
            the count leaves no doubt, as it does for an arm that is logged without its gripper.

        Raises:
            LogError: There are more columns than joints, or fewer than the user chose.
        """
        if count == len(self._chosen):
            return self._chosen, True
        if not len(self._chosen) < count <= len(self._order):
            joints = self._chosen if count < len(self._chosen) else self._order
            cause = f'it has columns for {count} joints, which do not fit {listing(joints)}'
            raise LogError(f'{cause}: choose them with --columns, and their joints with --joints')
        return self._order[:count], count == len(self._order) and not self._chosen

    def choose_topic(
        self, topics: Mapping[str, Collection[str]], wanted: str | None, problems: list[Problem]
    ) -> str:
        """Choose the topic to read.

        Args:
            topics: The log's JointState topics, each with the joint names that it carries.
            wanted: The user's choice. None prefers topics with the robot's joints, and among
                those the one named `joint_states`.
            problems: Gets a note if other topics could have been meant.

        Returns:
            A key of `topics`.

        Raises:
            LogError: `wanted` is not there, or several topics are equally likely.
        """
        if wanted is not None:
            for topic in topics:
                if topic.strip('/') == wanted.strip('/'):
                    return topic
            raise LogError(unknown('JointState topic', wanted, topics))
        ours = [t for t, names in topics.items() if any(self(n) in self.joints for n in names)]
        candidates = ours or list(topics)
        # Commands and this package's own outputs are JointStates too.
        likely = [t for t in candidates if t.rpartition('/')[2] == 'joint_states'] or candidates
        if len(likely) > 1:
            advice = f'give --topic with one of {listing(candidates)}'
            raise LogError(f'several topics hold joint states: {advice}')
        if len(candidates) > 1:
            rest = listing(topic for topic in candidates if topic != likely[0])
            message = f'{likely[0]} is read; --topic chooses another: {rest}'
            problems.append(Problem('log.topic', 'info', message))
        return likely[0]


def renaming_advice(foreign: Collection[str], missing: Collection[str]) -> str:
    """Suggest the `--rename` options that would match most names.

    Args:
        foreign: The log's joint names that the robot lacks.
        missing: The robot's joint names that the log lacks.

    Returns:
        The end of a message: one change of prefix if it fits several names, or else near matches.
    """
    prefixes: Counter[tuple[str, str]] = Counter()
    for old, new in product(foreign, missing):
        endings = (old[start:] for start in range(len(old)))
        if shared := next(filter(new.endswith, endings), ''):
            prefixes[old.removesuffix(shared), new.removesuffix(shared)] += 1
    pairs = [pair for pair, count in prefixes.most_common(1) if count > 1]
    if not pairs:
        pairs = [(old, new) for old in foreign for new in get_close_matches(old, missing, n=1)]
    options = ' '.join(f'--rename {shlex.quote(f"{old}={new}")}' for old, new in pairs[:8])
    return f'try {options}' if options else '--rename OLD=NEW maps one name to another'


def _folded(name: str) -> str:
    return name.casefold().replace(' ', '_').replace('-', '_')
