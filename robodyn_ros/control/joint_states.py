"""Merge joint-state messages into one state, joint by joint, and know how old it is."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import hypot
from operator import itemgetter
from typing import Any, NamedTuple

from robodyn_ros._util.arrays import LARGEST, why_unusable
from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.estimation.velocity import next_velocity
from robodyn_ros.kernels.jointwise import row_slices

# Old stamps that advance for this many seconds come from a restarted driver, not from a delay.
_RESTART = 2.0
_MOST_ROUTES = 32
_NONE: frozenset[str] = frozenset()


# Not named tuples: slots are quicker to fill and to read, which counts at every sample.
@dataclass(slots=True)
class JointStateMessage:
    """A sensor_msgs/JointState as plain values. `stamp` is in ns, or zero for none."""

    stamp: int
    names: Sequence[str]
    position: Sequence[float]
    velocity: Sequence[float] = ()
    effort: Sequence[float] = ()

    def why_malformed(self) -> str | None:
        """Which list has the wrong length, if one has."""
        count = len(self.names)
        if len(self.position) != count:
            return f'wrong length: {count} names, but {len(self.position)} positions'
        if self.velocity and len(self.velocity) != count:
            return f'wrong length: {count} names, but {len(self.velocity)} velocities'
        if self.effort and len(self.effort) != count:
            return f'wrong length: {count} names, but {len(self.effort)} efforts'
        return None


@dataclass(slots=True)
class ArmState:
    """The measured state, merged from however many messages carry it. It is never changed.

    Attributes:
        stamp: The newest stamp of the joints in use, in ns.
        arrival: When the oldest of them arrived, in seconds on the node's clock.
        position: Of all joints: those in use, then the others. In rad or m.
        velocity: Of the joints in use, in rad/s or m/s.
        effort: Of the joints in use, in the driver's units; NaN where it is absent.
    """

    stamp: int
    arrival: float
    position: Vector
    velocity: Vector
    effort: Vector

    @property
    def used_position(self) -> Vector:
        """The positions of the joints in use."""
        return self.position[: len(self.velocity)]


def picker(indices: Sequence[int]) -> Callable[[Sequence[Any]], Sequence[Any]]:
    """Return a function that picks the items at `indices` from a sequence, in one call."""
    run = range(indices[0], indices[0] + len(indices)) if indices else range(0)
    return itemgetter(slice(run.start, run.stop)) if [*run] == [*indices] else itemgetter(*indices)


class _Measured(NamedTuple):
    """The latest of one joint. The tracker's table has a row for each field."""

    position: float
    velocity: float = 0.0
    effort: float = math.nan
    stamp: int = 0
    arrival: float = -math.inf


class _Route:
    """Where the values of a message with these `names` go in a table of these `joints`.

    Attributes:
        joints: The names that the table has.
        has_all: Whether those are all of its joints.
        has_repeats: Whether one of them comes twice.
        merge: Picks the new table from the old one, followed by the message's three lists, its
            stamp and its arrival.
        pick: Picks the table's joints from one of those lists, if it has them all.
        pick_used: The same for the first `used` of them.
    """

    def __init__(self, names: Sequence[str], joints: Sequence[str], used: int) -> None:
        self.names = names
        self.joints = frozenset(names).intersection(joints)
        self.has_all = len(self.joints) == len(joints)
        self.has_repeats = sum(map(names.count, self.joints)) > len(self.joints)
        self.no_efforts = (math.nan,) * len(names)
        size = len(_Measured._fields) * len(joints)
        after_lists = size + 3 * len(names)
        sources = list(range(size))
        for index, name in enumerate(joints):
            if name in self.joints:
                in_lists = range(size + names.index(name), after_lists, len(names))
                sources[index :: len(joints)] = [*in_lists, after_lists, after_lists + 1]
        self.merge = picker(sources)
        columns = [names.index(name) for name in joints if name in self.joints]
        self.pick = picker(columns)
        self.pick_used = picker(columns[:used])


_Update = tuple[_Route, Sequence[float], Sequence[float], Sequence[float], int, float]


class StateTracker:
    """Only the joints in use decide whether the state is complete, and how old it is.

    Attributes:
        state: The latest, however old. None until every joint in use has been seen.
    """

    def __init__(self, arm: Arm) -> None:
        joints = arm.robot.model.coordinate_joints()
        self.state: ArmState | None = None
        self._names = [joint.name for joint in joints]
        self._columns = {name: column for column, name in enumerate(self._names)}
        self._turns = [joint.kind != 'prismatic' for joint in joints]
        self._used = self._unseen = self._waiting = frozenset(arm.names)
        self._routes: dict[tuple[str, ...], _Route] = {}
        self._route = self._route_of(())
        # For each joint with a run of old but advancing stamps: the last one, and the run's start.
        self._old_runs: dict[str, tuple[int, float]] = {}
        self._newest_stamp = 0
        # The table is replaced, and never changed in place. A message with every joint in it makes
        # the table obsolete, so it is merged only if something else follows.
        self._merged: list[Any] = []
        self._unmerged: _Update | None = None
        self._store([_Measured(joint.home) for joint in joints])
        self._rows = rows = row_slices(_Measured._fields, len(joints))
        used = {name: slice(row.start, row.start + len(arm.names)) for name, row in rows.items()}
        self._times = itemgetter(used['stamp'], used['arrival'])
        self._vectors = itemgetter(rows['position'], used['velocity'], used['effort'])

    def copy(self) -> 'StateTracker':
        """One that goes on by itself from here."""
        other = copy.copy(self)
        other._old_runs = dict(self._old_runs)
        return other

    def agrees_with(self, other: 'StateTracker') -> bool:
        """Whether both have every joint in the same place."""
        return self.positions() == other.positions()

    def update(
        self,
        message: JointStateMessage,
        arrival: float,
        timeout: float,
        drop: Callable[[str], None],
    ) -> bool:
        """Take a message that is not malformed.

        Args:
            timeout: The age in seconds at which a state is stale.
            drop: Is given the cause for whatever is left out.

        Returns:
            Whether it completes a sample, in which every joint in use is new.
        """
        stamp = message.stamp
        names = message.names
        positions = message.position
        velocities = message.velocity
        efforts = message.effort
        route = self._route
        if route.names is not names:  # The reader repeats one tuple.
            route = self._route = self._route_of(tuple(names))
        if not route.joints:
            return False
        if (
            not (velocities and hypot(*positions) + hypot(*velocities) + hypot(*efforts) <= LARGEST)
            or (stamp and stamp <= self._newest_stamp)
            or route.has_repeats
            or self._old_runs
        ):
            names, positions, velocities, efforts = self._usable(message, arrival, timeout, drop)
            if not names:
                return False
            route = self._route_of(tuple(names))
        efforts = efforts or route.no_efforts
        update = (route, positions, velocities, efforts, stamp, arrival)
        if route.has_all:
            self._unmerged = update
            self._newest_stamp = stamp
            self._unseen = _NONE
            self._waiting = self._used
            pick = route.pick
            used = route.pick_used
            self.state = ArmState(
                stamp, arrival, [*pick(positions)], [*used(velocities)], [*used(efforts)]
            )
            return True
        table = self._merged = _merge(self._table, update)
        self._newest_stamp = max(table[self._rows['stamp']])
        self._unseen -= route.joints
        if not self._unseen:
            stamps, arrivals = self._times(table)
            self.state = ArmState(max(stamps), min(arrivals), *self._vectors(table))
        is_complete = self._waiting <= route.joints
        self._waiting = self._used if is_complete else self._waiting - route.joints
        return is_complete

    @property
    def _table(self) -> list[Any]:
        if self._unmerged:
            self._merged = _merge(self._merged, self._unmerged)
            self._unmerged = None
        return self._merged

    def _route_of(self, names: tuple[str, ...]) -> _Route:
        if names in self._routes:
            return self._routes[names]
        if len(self._routes) >= _MOST_ROUTES:
            self._routes.clear()
        route = self._routes[names] = _Route(names, self._names, len(self._used))
        return route

    def _usable(
        self,
        message: JointStateMessage,
        arrival: float,
        timeout: float,
        drop: Callable[[str], None],
    ) -> Sequence[Sequence[Any]]:
        """The four lists of the joints that can be taken, with what they lack filled in."""
        stamp = message.stamp
        absent = [math.nan] * len(message.names)
        last_stamps = self._table[self._rows['stamp']]
        usable = []
        named = set()
        has_old_stamp = False
        lists = (message.position, message.velocity or absent, message.effort or absent)
        for name, position, velocity, effort in zip(message.names, *lists, strict=True):
            column = self._columns.get(name)
            if column is None:
                continue
            if name in named:  # The state check has judged only the first entry.
                drop(f'it names {name!r} twice')
                continue
            named.add(name)
            if not abs(position) <= LARGEST:
                drop(f'the position of {name!r} is {why_unusable(position)}')
            elif (
                stamp
                and stamp <= last_stamps[column]
                and not self._restarts(name, last_stamps[column], stamp, arrival, timeout)
            ):
                has_old_stamp = True
            else:
                if not abs(velocity) <= LARGEST:
                    velocity = self._estimate_velocity(column, position, stamp, arrival, timeout)
                if not abs(effort) <= LARGEST:
                    effort = math.nan
                usable.append((name, position, velocity, effort))
                self._old_runs.pop(name, None)
        if has_old_stamp:
            drop('its stamp does not advance')
        return list(zip(*usable, strict=True)) or [()] * 4

    def _estimate_velocity(
        self, column: int, position: float, stamp: int, arrival: float, timeout: float
    ) -> float:
        """From the step to this new sample, for a driver that sends none."""
        before, velocity, _, last_stamp, last_arrival = self._table[column :: len(self._names)]
        elapsed = (stamp - last_stamp) * 1e-9 if stamp and last_stamp else arrival - last_arrival
        if elapsed < 0.0 or arrival - last_arrival > timeout:
            return 0.0
        moved = position - before
        if self._turns[column]:
            moved = math.remainder(moved, math.tau)
        return next_velocity(velocity, moved, elapsed)

    def _restarts(self, name: str, last: int, stamp: int, arrival: float, timeout: float) -> bool:
        """Note a stamp that is not after the `last`, and say whether its source has begun anew."""
        if stamp * 1e-9 <= arrival + timeout < last * 1e-9:
            return True  # The last stamp lay in the future, and must not block all after it.
        before, since = self._old_runs.get(name, (stamp, arrival))
        if stamp <= before:
            since = arrival
        self._old_runs[name] = (stamp, since)
        return arrival - since >= _RESTART

    def _load(self) -> dict[str, _Measured]:
        joints = map(_Measured, *(self._table[row] for row in self._rows.values()))
        return dict(zip(self._names, joints, strict=True))

    def _store(self, joints: Sequence[_Measured]) -> None:
        self._unmerged = None
        self._merged = [value for row in zip(*joints, strict=True) for value in row]

    def forget_times(self) -> None:
        """After the clock jumped back."""
        self.expire()
        self._newest_stamp = 0
        self._store([joint._replace(stamp=0) for joint in self._load().values()])

    def expire(self) -> None:
        """Keep the pose, but as stale under any timeout."""
        self._store([joint._replace(arrival=-math.inf) for joint in self._load().values()])
        if self.state:
            self.state = replace(self.state, arrival=-math.inf)

    def awaited(self, now: float, timeout: float) -> list[str]:
        """The joints in use that nothing was heard of for `timeout` seconds."""
        joints = self._load().items()
        return [name for name, j in joints if name in self._used and now - j.arrival > timeout]

    def positions(self) -> dict[str, float]:
        """Where each joint was last seen, or else its home."""
        return dict(zip(self._names, self._table, strict=False))


def _merge(table: list[Any], update: _Update) -> list[Any]:
    route, positions, velocities, efforts, stamp, arrival = update
    return [*route.merge([*table, *positions, *velocities, *efforts, stamp, arrival])]
