"""How the node is doing, for diagnostics."""

import enum
import math
from collections import Counter
from typing import NamedTuple

from robodyn_ros.control.commander import Phase
from robodyn_ros.control.pacer import Pacer
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.errors import Problem, listing

# Below this share of its rate, the loop is reported as slow.
_RATE_TO_HOLD = 0.9


class Level(enum.IntEnum):
    """As in diagnostic_msgs/DiagnosticStatus."""

    OK = 0
    WARN = 1
    ERROR = 2


class Status(NamedTuple):
    """One entry of /diagnostics."""

    name: str
    level: Level
    message: str
    values: dict[str, object]
    blocks_output: bool = False
    """Whether the node is silent for this reason, which its log should then say too."""


class Health:
    """A counter raises a warning only if it grew since the last report."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._time = math.nan

    def _growth(self, name: str, count: int) -> int:
        growth = count - self._counts[name]
        self._counts[name] = count
        return growth

    def report(self, pipeline: Pipeline, pacer: Pacer, failure: str) -> list[Status]:
        """How things went since the last report, after which a new period begins.

        Args:
            failure: Why enabling or a switch of controllers failed, if it did.
        """
        statuses = [
            self._loop(pipeline, pacer),
            self._inputs(pipeline),
            self._commands(pipeline, failure),
            _collision_status(pipeline),
        ]
        if pipeline.arm.settings.imu_link:
            statuses.append(_imu_status(pipeline))
        self._time = pipeline.now
        pipeline.peak_kinetic_energy = 0.0
        return statuses

    def _loop(self, pipeline: Pipeline, pacer: Pacer) -> Status:
        elapsed = pipeline.now - self._time
        settings = pipeline.arm.settings
        ticks = self._growth('ticks', pacer.ticks)
        rate = ticks / elapsed if elapsed > 0.0 else 0.0
        values: dict[str, object] = {'rate held': f'{rate:.1f}', 'overruns': pacer.overruns}
        if elapsed == 0.0:
            return Status('loop', Level.WARN, 'the clock stands still', values, True)
        if settings.trigger == 'rate' and ticks + 1 < _RATE_TO_HOLD * settings.rate * elapsed:
            return Status('loop', Level.WARN, f'{rate:.0f} Hz of {settings.rate:g} Hz', values)
        return Status('loop', Level.OK, 'running', values)

    def _inputs(self, pipeline: Pipeline) -> Status:
        dropped = pipeline.reporter.dropped
        values: dict[str, object] = {
            'state age': f'{pipeline.state_age():.4f}',
            'missing joints': ', '.join(pipeline.awaited()),
            'velocities not used': ', '.join(pipeline.check.unused_velocities()),
            'dropped messages': dropped.total(),
            **{f'dropped on {topic}': count for topic, count in dropped.items()},
        }
        lately = self._growth('dropped', dropped.total())
        if pipeline.fresh_state() is None:
            level = Level.ERROR if pipeline.check.reported.state else Level.WARN
            return Status('inputs', level, pipeline.why_no_state(), values, True)
        if fault := pipeline.check.velocity_fault():
            return Status('inputs', Level.WARN, fault, values)
        if lately:
            return Status('inputs', Level.WARN, f'dropped on {pipeline.reporter.last_drop}', values)
        return Status('inputs', Level.OK, 'fresh', values)

    def _commands(self, pipeline: Pipeline, failure: str) -> Status:
        commander = pipeline.commander
        supervisor = pipeline.supervisor
        values: dict[str, object] = {
            'phase': commander.phase.value,
            'mode': supervisor.mode.name,
            'last mode ended': supervisor.last_ending,
            'saturated ticks': commander.saturated_ticks,
            'ticks without feedback': commander.ticks_without_feedback,
            'references discarded': supervisor.discards,
            'last discarded because': supervisor.last_cause,
        }
        saturated = self._growth('saturated', commander.saturated_ticks)
        discarded = self._growth('discarded', supervisor.discards)
        unfed = self._growth('without feedback', commander.ticks_without_feedback)
        warning = supervisor.mode.warning(pipeline.arm)
        blocked = commander.blocked if commander.phase is Phase.WAITING else None
        for applies, level, message in (
            (failure, Level.ERROR, failure),
            (blocked, Level.ERROR, f'blocked: {blocked}'),
            (commander.phase is Phase.STALE, Level.ERROR, commander.phase.value),
            (discarded, Level.WARN, f'reference discarded: {supervisor.last_cause}'),
            (warning, Level.WARN, warning),
            (saturated, Level.WARN, 'saturated at an effort limit'),
            (unfed, Level.WARN, 'states came too slowly for the PD term'),
        ):
            if applies:
                return Status('commands', level, message, values, bool(blocked))
        return Status('commands', Level.OK, commander.phase.value, values)


def _imu_status(pipeline: Pipeline) -> Status:
    imu = pipeline.imu
    values: dict[str, object] = {
        'gravity': ', '.join(f'{x:.3f}' for x in imu.gravity),
        'tilt in degrees': f'{math.degrees(imu.tilt()):.2f}',
        'age': f'{imu.age(pipeline.now):.4f}',
    }
    if cause := imu.why_unknown(pipeline.now):
        level = Level.WARN if imu.is_awaited and not imu.refusal else Level.ERROR
        return Status('imu', level, cause, values, blocks_output=True)
    return Status('imu', Level.OK, 'fresh', values)


def _collision_status(pipeline: Pipeline) -> Status:
    energy = pipeline.peak_kinetic_energy
    settings = pipeline.arm.settings
    monitor = pipeline.watch.monitor
    limit = settings.collision_max_kinetic_energy
    values: dict[str, object] = {
        'state': monitor.state.name,
        'latched': monitor.latched,
        'contact expected for': f'{pipeline.reaction.expected_for(pipeline.now):.1f}',
        'peak kinetic energy': f'{energy:.4g}',
    }
    if pipeline.reaction.kind:
        return Status('collision', Level.ERROR, pipeline.reaction.refusal, values)
    if limit and energy > limit:
        message = f'the kinetic energy reached {energy:.3g} J, above the limit of {limit:g} J'
        return Status('collision', Level.WARN, message, values)
    if monitor.reason:
        # Someone who never set thresholds does not count on detection.
        is_counted_on = settings.collision_reaction != 'report' or any(
            joint.thresholds for joint in pipeline.arm.joints
        )
        level = Level.WARN if is_counted_on else Level.OK
        return Status('collision', level, f'unknown: {monitor.reason}', values)
    if monitor.event:
        return Status('collision', Level.WARN, f'contact on {monitor.event.link!r}', values)
    return Status('collision', Level.OK, 'clear', values)


def model_status(backend: str, problems: list[Problem], refusal: str) -> Status:
    """`refusal` is why the latest description on the topic was not taken, if it was not."""
    values: dict[str, object] = {'backend': backend, 'model problems': len(problems)}
    values |= {f'problem {index}': str(problem) for index, problem in enumerate(problems[:20], 1)}
    if refusal:
        return Status('model', Level.WARN, refusal, values)
    if codes := {problem.code for problem in problems if problem.severity != 'info'}:
        return Status('model', Level.WARN, f'doubtful: {listing(sorted(codes))}', values)
    return Status('model', Level.OK, 'loaded', values)
