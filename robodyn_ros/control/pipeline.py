"""From joint states and references to torques: all that the node's loop decides."""

import math
from collections.abc import Callable, Sequence
from operator import mul
from typing import NamedTuple

from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.commander import Commander, Phase
from robodyn_ros.control.feedforward import feedforward, with_feedback
from robodyn_ros.control.joint_states import JointStateMessage, State, StateTracker
from robodyn_ros.control.references import (
    Reference,
    Streamed,
    acceleration_reference,
    controller_reference,
)
from robodyn_ros.control.reporter import Reporter
from robodyn_ros.control.supervisor import Supervisor
from robodyn_ros.control.watch import FLOATING, CollisionWatch
from robodyn_ros.errors import ArgumentError, RobodynError, listing
from robodyn_ros.motion.trajectory import Waypoint, Waypoints


class ModelOutput(NamedTuple):
    stamp: int
    feedforward: Vector
    energy: tuple[float, float, float, float]
    """Kinetic, potential, total, and the feedforward's power."""


class Pipeline:
    """Times are seconds on the node's clock. One thread at a time may use it."""

    def __init__(self, arm: Arm, reporter: Reporter) -> None:
        self.arm = arm
        self.reporter = reporter
        self.tracker = StateTracker(arm, reporter)
        self.supervisor = Supervisor(reporter)
        self.watch = CollisionWatch(arm)
        self.commander = Commander(reporter)
        self.commander.configure(arm)
        self._now = self._last_tick = math.nan

    def configure(self, arm: Arm) -> None:
        """Go on with another model or other settings."""
        if arm.settings.state_timeout > self.state_age() > self.arm.settings.state_timeout:
            self.tracker.expire()  # Only a new sample ends staleness.
        old, self.arm = self.arm, arm
        self.commander.configure(arm)
        if _joint_layout(arm) != _joint_layout(old):
            self.watch, self.tracker = CollisionWatch(arm), StateTracker(arm, self.reporter)
            self.supervisor.discard('the joints changed')
            return
        self.watch.configure(arm, self.tracker.positions())
        if arm.settings.reference_source != old.settings.reference_source:
            self.supervisor.discard('reference_source changed')
        elif old.settings.commands_enabled and not arm.settings.commands_enabled:
            self.supervisor.discard()
        elif any(new and not was for new, was in zip(arm.kp, old.kp, strict=True)):
            self.supervisor.disengage()

    def advance(self, now: float) -> None:
        """Call before any input is given or any tick is made at this time."""
        step, self._now = now - self._now, now
        settings = self.arm.settings
        if step < 0.0:
            self.tracker.forget_times()
            self.supervisor.discard(f'the clock jumped back by {-step:.3g} s')
        elif step > max(settings.state_timeout, 2.0 / settings.rate):
            self.supervisor.discard(f'the clock jumped ahead by {step:.3g} s')

    def notice_silence(self) -> None:
        """Call once the waiting states are taken. The monitor has no clock of its own."""
        if self.tracker.state and not self.fresh_state():
            self.watch.monitor.interrupt('the joint state is stale')

    def fresh_state(self) -> State | None:
        state = self.tracker.state
        is_fresh = state and self._now - state.arrival <= self.arm.settings.state_timeout
        return state if is_fresh else None

    def state_age(self) -> float:
        return self._now - self.tracker.state.arrival if self.tracker.state else math.inf

    def can_await_state(self) -> bool:
        """Whether the last command holds until the next state. If not, ticks must go on without."""
        settings = self.arm.settings
        patience = min(settings.commands_feedback_timeout, settings.state_timeout)
        return (
            self.state_age() <= patience
            and not self.commander.is_ramping
            and not self.supervisor.has_lapsed(self.arm, self._now)
        )

    def awaited(self) -> list[str]:
        return self.tracker.awaited(self._now, self.arm.settings.state_timeout)

    def why_no_state(self) -> str:
        cause = 'the joint state is stale' if self.tracker.state else 'no complete joint state yet'
        return f'{cause}: waiting for {listing(self.awaited(), most=40)} on joint_states'

    def take_state(self, message: JointStateMessage, arrival: float) -> bool:
        """Return whether the message completes a new sample of the joints in use."""
        timeout, state = self.arm.settings.state_timeout, self.tracker.state
        if state and arrival - state.arrival > timeout:
            # At a low rate, the state can go stale and return between two ticks.
            self.supervisor.discard('the joint state was stale')
        is_complete = self.tracker.update(message, arrival, timeout)
        if is_complete and self.tracker.state:
            self.watch.take(self.tracker.state)
        return is_complete

    def take_acceleration(self, values: Sequence[float], arrival: float) -> None:
        self._stream(
            'desired_acceleration',
            'acceleration',
            lambda: acceleration_reference(self.arm, values),
            arrival,
        )

    def take_controller_state(self, names: Sequence[str], point: Waypoint, arrival: float) -> None:
        self._stream(
            'controller_state',
            'controller_state',
            lambda: controller_reference(self.arm, names, point),
            arrival,
        )

    def _stream(
        self, topic: str, source: str, read: Callable[[], Reference], arrival: float
    ) -> None:
        try:
            self._require_open(source)
            self.supervisor.stream(Streamed(read(), arrival))
        except ArgumentError as error:
            self.reporter.drop(topic, str(error))

    def take_trajectory(self, points: Waypoints | None, start: float | None) -> None:
        """No points stop the motion, and no start means now. Raises ArgumentError."""
        self._require_open('trajectory')
        state, now = self.fresh_state(), self._now
        if state is None:
            raise ArgumentError(self.why_no_state())
        self._begin(state)
        if points is None:
            self.supervisor.stop(state, now)
        else:
            start, is_commanding = now if start is None else start, self.commander.is_sending
            self.supervisor.follow(self.arm, points, start, now, state, is_commanding)

    def _require_open(self, source: str) -> None:
        if self.arm.settings.reference_source != source:
            actual = self.arm.settings.reference_source
            raise ArgumentError(f'reference_source is {actual!r}, not {source!r}')
        if self.watch.is_floating:
            raise ArgumentError(FLOATING)

    def _begin(self, state: State) -> None:
        if self.commander.begin(self.arm, state):
            self.supervisor.discard()

    def tick(self) -> tuple[ModelOutput | None, Vector | None]:
        """The model's output if the state is fresh, and the command if one is to be sent."""
        # A late tick earns no larger step: the controller would see that as a jump.
        elapsed, self._last_tick = self._now - self._last_tick, self._now
        elapsed = min(elapsed, 1.0 / self.arm.settings.rate) if elapsed > 0.0 else 0.0
        output = wanted = None
        if state := self.fresh_state():
            try:
                output, wanted = self._evaluate(state)
            except RobodynError as error:
                self.reporter.log('error', f'no torque for this state: {error}')
        if output is None:
            self.supervisor.discard('the joint state is stale')
        return output, self.command(wanted, elapsed)

    def command(self, wanted: Vector | None, elapsed: float) -> Vector | None:
        """The guarded command toward `wanted`, or toward the stale policy's torque."""
        state = self.tracker.state
        return self.commander.command(self.arm, state, wanted, elapsed) if state else None

    def _evaluate(self, state: State) -> tuple[ModelOutput, Vector]:
        arm, now = self.arm, self._now
        self._begin(state)
        if is_floating := self.watch.is_floating:
            self.supervisor.discard('a collision')
            self.reporter.log('warning', FLOATING)
        is_commanding = self.commander.phase is Phase.ACTIVE and not is_floating
        reference, target = self.supervisor.reference(arm, state, now, is_commanding)
        wanted = torque = feedforward(arm, state, reference)
        if now - state.arrival <= arm.settings.commands_feedback_timeout:
            if is_floating:
                wanted = self.watch.damped(state, torque)
            elif target:
                wanted = with_feedback(arm, state, target, torque)
        elif target and target.position and any(arm.kp + arm.kd):
            self.commander.ticks_without_feedback += 1
            self.reporter.log(
                'warning',
                f'the PD term stops: the state is {now - state.arrival:.3f} s old, '
                'which is past commands.feedback_timeout',
            )
        energy = arm.robot.energy(state.position, arm.padded(state.velocity))
        self.watch.peak_kinetic_energy = max(self.watch.peak_kinetic_energy, energy.kinetic)
        power = sum(map(mul, torque, state.velocity))
        return ModelOutput(state.stamp, torque, (*energy, power)), wanted


def _joint_layout(arm: Arm) -> tuple[object, ...]:
    return arm.names, [(joint.name, joint.kind) for joint in arm.robot.model.coordinate_joints()]
