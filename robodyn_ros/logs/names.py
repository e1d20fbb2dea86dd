"""Match a log's topics and joint names with a robot's."""

import shlex
from collections import Counter
from collections.abc import Collection, Mapping
from difflib import get_close_matches

from robodyn_ros.errors import Problem, listing, unknown
from robodyn_ros.logs.log import LogError


class Names:
    """Translates the names in a log to those of `joints`."""

    def __init__(self, joints: Collection[str], rename: Mapping[str, str]) -> None:
        self.joints = joints
        self._rename = rename
        folded = Counter(map(_folded, joints))
        self._by_folded = {_folded(name): name for name in joints if folded[_folded(name)] == 1}

    def __call__(self, name: str) -> str:
        """The robot's name for this one, or else the name as renamed."""
        if name in self._rename:
            name = self._rename[name]
        else:
            for old, new in self._rename.items():
                name = name.replace(old, new, 1)
        return name if name in self.joints else self._by_folded.get(_folded(name), name)

    def choose_topic(
        self, topics: Mapping[str, Collection[str]], wanted: str | None, problems: list[Problem]
    ) -> str:
        """Of topics with their joint names: the one asked for, or the only likely one."""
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
            raise LogError(
                f'several topics hold joint states: give --topic with one of {listing(candidates)}'
            )
        if len(candidates) > 1:
            rest = listing(topic for topic in candidates if topic != likely[0])
            message = f'{likely[0]} is read; --topic chooses another: {rest}'
            problems.append(Problem('log.topic', 'info', message))
        return likely[0]


def renaming_advice(foreign: Collection[str], missing: Collection[str]) -> str:
    """The option that turns most of the log's `foreign` names into the robot's `missing` ones."""
    prefixes: Counter[tuple[str, str]] = Counter()
    for old in foreign:
        for new in missing:
            if shared := sum(old[-n:] == new[-n:] for n in range(1, min(len(old), len(new)) + 1)):
                prefixes[old[:-shared], new[:-shared]] += 1
    pairs = [pair for pair, count in prefixes.most_common(1) if count > 1]
    if not pairs:
        pairs = [(old, new) for old in foreign for new in get_close_matches(old, missing, n=1)]
    options = ' '.join(f'--rename {shlex.quote(f"{old}={new}")}' for old, new in pairs[:8])
    return f'try {options}' if options else '--rename OLD=NEW maps one name to another'


def _folded(name: str) -> str:
    return name.casefold().replace(' ', '_').replace('-', '_')
