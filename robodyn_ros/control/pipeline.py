"""From joint states and references to torques: all that the node's loop decides."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import add

from robodyn_ros.control import sources
from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.commander import Commander, Phase
from robodyn_ros.control.controller_stop import ControllerStop
from robodyn_ros.control.course import Course
from robodyn_ros.control.imu import ImuGravity, ImuMessage
from robodyn_ros.control.joint_states import ArmState, JointStateMessage, StateTracker
from robodyn_ros.control.modes.lead_back import after_new_payload
from robodyn_ros.control.modes.mode import Mode, Reference, Torque
from robodyn_ros.control.modes.stop import Stop
from robodyn_ros.control.modes.stream import acceleration_reference, controller_reference
from robodyn_ros.control.reaction import Reaction
from robodyn_ros.control.recent_states import RecentStates
from robodyn_ros.control.reporter import Reporter
from robodyn_ros.control.state_check import StateCheck
from robodyn_ros.control.supervisor import Supervisor
from robodyn_ros.control.watch import CollisionWatch
from robodyn_ros.errors import ArgumentError, RobodynError, listing
from robodyn_ros.motion.trajectory import Waypoint


@dataclass(slots=True)
class ModelOutput:
    """What one tick publishes besides the command.

    Attributes:
        stamp: Of the state that was used, in ns.
        feedforward: The model's torque, N·m or N.
        energy: Kinetic, potential and total, in J, and the feedforward's power, in W.
    """

    stamp: int
    feedforward: Vector
    energy: tuple[float, float, float, float]


class Pipeline:
    """A state passes once through the state check, the collision watch, the mode and the commander.

    Times are seconds on the node's clock. One thread at a time may use it. It builds no model:
    `arm` and `watch` come ready.

    Attributes:
        now: The time of the last `advance`.
        stops: Counts the times that the user stopped the arm or disabled commands.
        peak_kinetic_energy: In J, since it was last set to zero.
    """

    def __init__(self, arm: Arm, watch: CollisionWatch, reporter: Reporter) -> None:
        self.arm = arm
        self.reporter = reporter
        self.check = StateCheck(arm, reporter)
        self.watch = watch
        self.imu = ImuGravity(arm)
        self.recent = RecentStates()
        self.reaction = Reaction()
        self.supervisor = Supervisor(reporter)
        self.commander = Commander(reporter)
        self.commander.configure(arm)
        self.now = math.nan
        self.stops = 0
        self.controller_stop = ControllerStop()
        self.peak_kinetic_energy = 0.0
        self._last_tick = math.nan

    @property
    def tracker(self) -> StateTracker:
        """Of the trusted state."""
        return self.check.trusted

    def configure(self, arm: Arm, watch: CollisionWatch) -> None:
        """Go on with another model or other settings, and with a `watch` that fits them."""
        old = self.arm
        if arm.settings.state_timeout > self.state_age() > old.settings.state_timeout:
            self.check.expire()  # Only a new sample ends staleness.
        self.arm = arm
        self.commander.configure(arm)
        if _joint_layout(arm) != _joint_layout(old):
            self.check = StateCheck(arm, self.reporter)
            self.recent = RecentStates()
            self.supervisor.abort('the joints changed')
        elif watch is not self.watch:
            watch.take_over(self.watch)
            self.check.set_limits(arm)
        self.watch = watch
        self.imu.configure(arm)
        if self.imu.is_measured:
            watch.monitor.set_gravity(self.imu.unfiltered)
        if arm.source != old.source:
            self.supervisor.abort('reference_source changed')
        elif old.settings.commands_enabled and not arm.settings.commands_enabled:
            self.stops += 1
            self.supervisor.end('commands were disabled')
        elif any(new and not was for new, was in zip(arm.kp, old.kp, strict=False)):
            self.supervisor.mode.is_engaged = False  # That joint was free, and may be anywhere.
        elif self.commander.is_active and (state := self.fresh_state()):
            lead_back = after_new_payload(old, arm, self.supervisor.mode, state, self.now)
            if lead_back:
                self.supervisor.start(lead_back, 'the payload changed')

    def advance(self, now: float) -> None:
        """Set the time. Call it before any input is given or any tick is made at that time."""
        step = now - self.now
        self.now = now
        settings = self.arm.settings
        if step < 0.0:
            self.check.forget_times()
            self.supervisor.abort(f'the clock jumped back by {-step:.3g} s')
        elif step > settings.state_timeout and step > 2.0 / settings.rate:
            self.supervisor.abort(f'the clock jumped ahead by {step:.3g} s')

    def notice_silence(self) -> None:
        """Call once the waiting states are taken. The monitor has no clock of its own."""
        state = self.check.trusted.state
        if state is not None and self.now - state.arrival > self.arm.settings.state_timeout:
            self.watch.monitor.interrupt('the joint state is stale')

    def fresh_state(self) -> ArmState | None:
        """The latest trusted state, unless it is incomplete or older than `state_timeout`."""
        return self._if_fresh(self.check.trusted.state)

    def reported_state(self) -> ArmState | None:
        """The same for any finite state, which serves everything but commands."""
        return self._if_fresh(self.check.reported.state)

    def _if_fresh(self, state: ArmState | None) -> ArmState | None:
        if state is not None and self.now - state.arrival <= self.arm.settings.state_timeout:
            return state
        return None

    def state_age(self) -> float:
        """Seconds since the oldest part of the state arrived."""
        return self.now - self.tracker.state.arrival if self.tracker.state else math.inf

    def can_await_state(self) -> bool:
        """Whether the last command holds until the next state. If not, ticks must go on without."""
        settings = self.arm.settings
        patience = min(settings.commands_feedback_timeout, settings.state_timeout)
        return (
            self.state_age() <= patience
            and not self.commander.is_ramping
            and not self.supervisor.mode.why_finished(self.arm, self.now)
        )

    def awaited(self) -> list[str]:
        """The joints in use that have no fresh sample."""
        return self.tracker.awaited(self.now, self.arm.settings.state_timeout)

    def why_no_state(self) -> str:
        """For a user, while there is no fresh state."""
        cause = 'the joint state is stale' if self.tracker.state else 'no complete joint state yet'
        if self.check.distrust and self.reported_state():
            return f'the joint state is distrusted, and counts as stale: {self.check.distrust}'
        return f'{cause}: waiting for {listing(self.awaited(), most=40)} on joint_states'

    def take_state(self, message: JointStateMessage, arrival: float, sent: float = 0.0) -> bool:
        """Return whether it completes a sample. The arguments are as for `StateCheck.take`."""
        is_sending = self.commander.is_sending
        last = (self.check.trusted if self.commander.is_active else self.check.reported).state
        if last and arrival - last.arrival > self.arm.settings.state_timeout:
            # At a low rate, the state can go stale and return between two ticks.
            self.supervisor.abort('the joint state was stale')
        intake = self.check.take(message, arrival, sent, self.arm, is_sending)
        if intake.is_new_pose:
            self.supervisor.mode.is_engaged = False  # It may go on only from near the new pose.
        if intake.is_trusted and (state := self.check.trusted.state):
            if intake.is_new_pose:
                self.watch.monitor.interrupt('the arm is at a new pose')
            if self.imu.is_awaited:
                self.watch.monitor.interrupt(self.imu.why_unknown(self.now))
            else:
                self.watch.take(state)
                self.recent.take(state, self.imu.gravity)
            if self.reaction.kind == 'float':
                self.reaction.watch_floating(self.arm, state)
            self.reaction.update(self.arm, self.watch.monitor, self.now)
        return intake.is_reported

    def take_imu(self, message: ImuMessage, arrival: float) -> None:
        """Follow gravity with a sample of the base's IMU. A bad one is reported and dropped."""
        try:
            self.imu.take(message, arrival)
        except ArgumentError as error:
            self.reporter.drop('imu', str(error))
        else:
            self.watch.monitor.set_gravity(self.imu.unfiltered)

    def take_acceleration(self, values: Sequence[float], arrival: float) -> None:
        """Stream desired accelerations. Bad ones are reported and dropped."""
        self._stream(
            sources.ACCELERATION, lambda: acceleration_reference(self.arm, values), arrival
        )

    def take_controller_state(self, names: Sequence[str], point: Waypoint, arrival: float) -> None:
        """Stream a trajectory controller's reference. A bad one is reported and dropped."""
        source = sources.CONTROLLER_STATE
        self._react()
        if self.reaction.kind and self.arm.source == source:
            self.controller_stop.take(names, point, self.supervisor.mode, self.now)
        else:
            self._stream(source, lambda: controller_reference(self.arm, names, point), arrival)

    def _stream(
        self, source: sources.ReferenceSource, read: Callable[[], Reference], arrival: float
    ) -> None:
        try:
            self._require_open(source)
            self.supervisor.stream(read(), arrival)
        except ArgumentError as error:
            self.reporter.drop(source.topic, str(error))

    def take_trajectory(self, course: Course | None, start: float | None) -> list[int]:
        """Follow `course` from `start`, or from now. No course stops the motion.

        Returns:
            The indices of the joints whose reference will be kept from passing a limit.

        Raises:
            ArgumentError: It is refused, and the mode goes on.
        """
        if course is None:
            self.stops += 1
        self._require_open(sources.TRAJECTORY)
        state = self._state_to_start_from()
        if course is None:
            self.supervisor.stop(self.arm, state, self.now)
            return []
        start = self.now if start is None else start
        follow = self.supervisor.follow(course, start, self.now, state, self.commander.is_sending)
        return [limit.joint for limit in follow.soft_limits]

    def start(self, make_mode: Callable[[Arm, ArmState], Mode]) -> None:
        """Start any mode, from the fresh state. Raises ArgumentError if that cannot be now."""
        self._require_open(self.arm.source)
        mode = make_mode(self.arm, self._state_to_start_from())
        if mode.expects_contact:
            self.reaction.allow_touch(self.now)
        self.supervisor.start(mode)

    def stop(self, cause: str) -> None:
        """End the mode, whichever it is. The arm is braked, and held where it comes to rest."""
        if state := self._controlled_state():
            self.supervisor.start(Stop(self.arm, state, self.now), cause)
        else:
            self.supervisor.end(cause)

    def hand_over(self) -> None:
        """A controller has taken the arm, from the node's commands and from a compliant mode."""
        self.commander.hand_over()
        if self.supervisor.mode.expects_contact:
            self.supervisor.abort('the controller took the arm over')

    def _require_open(self, source: sources.ReferenceSource) -> None:
        settings = self.arm.settings
        if settings.source != source:
            raise ArgumentError(
                f'reference_source is {settings.reference_source!r}, '
                f'which takes ~/{settings.source.topic}'
            )
        self._react()
        if refusal := self.reaction.refusal or self.supervisor.mode.refusal:
            raise ArgumentError(refusal)

    def _controlled_state(self) -> ArmState | None:
        is_enabled = self.commander.phase is not Phase.DISABLED
        return self.fresh_state() if is_enabled else self.reported_state()

    def _state_to_start_from(self) -> ArmState:
        state = self._controlled_state()
        if state is None:
            raise ArgumentError(self.why_no_state())
        self._begin(state)
        return state

    def _begin(self, state: ArmState) -> None:
        is_known = not (self.check.is_undecided or self.imu.is_awaited)
        if is_known and self.commander.begin(self.arm, state):
            self.supervisor.end('commands started')

    def _react(self) -> None:
        """Stop or float for as long as a collision calls for it."""
        reaction = self.reaction
        if self.supervisor.mode.expects_contact:
            reaction.allow_touch(self.now)
        reaction.update(self.arm, self.watch.monitor, self.now)
        if reaction.kind:
            self.reporter.log('warning', reaction.refusal)
            reaction.impose(self.supervisor, self.arm, self._controlled_state(), self.now)
        elif self.supervisor.mode.refusal:
            reaction.release(self.supervisor)

    def expect_contact(self, duration: float) -> None:
        """Open a window for contact. Raises ArgumentError as `Reaction.expect` does."""
        self._react()  # What came before it counts.
        self.reaction.expect(self.now, duration)

    def reset_collision(self) -> None:
        """Clear the latch, and take references again. Raises RobodynError as `Reaction.reset`."""
        self.reaction.reset(self.watch.monitor, self.now)
        self._react()

    def tick(self) -> tuple[ModelOutput | None, Vector | None]:
        """The model's output if the state is fresh, and the command if one is to be sent."""
        # A late tick earns no larger step: the controller would see that as a jump.
        elapsed = self.now - self._last_tick
        period = 1.0 / self.arm.settings.rate
        if not 0.0 < elapsed < period:
            elapsed = period if elapsed > 0.0 else 0.0
        self._last_tick = self.now
        check = self.check
        trusted = self._if_fresh(check.trusted.state)
        reported = trusted if check.reported is check.trusted else self.reported_state()
        if trusted is None and (reported is None or self.commander.is_active):
            self.supervisor.abort('the joint state is stale')
        output = wanted = None
        try:
            if state := trusted or reported:
                output, wanted = self._evaluate(trusted, reported or state, elapsed)
        except RobodynError as error:
            self.reporter.log('error', f'no torque for this state: {error}')
            self.supervisor.abort('the state gives no torque')
        command = self.command(wanted, elapsed) if self.commander.is_sending else None
        return output, command

    def command(self, wanted: Vector | None, elapsed: float) -> Vector | None:
        """The guarded command toward `wanted`, or toward the stale policy's torque."""
        state = self.check.trusted.state
        return self.commander.command(self.arm, state, wanted, elapsed) if state else None

    def _evaluate(
        self, trusted: ArmState | None, state: ArmState, elapsed: float
    ) -> tuple[ModelOutput, Vector | None]:
        """The output for the reported `state`, and the torque to command for the trusted one."""
        arm = self.arm
        if trusted and self.commander.wants_to_begin:
            self._begin(trusted)
        self._react()
        commanded = trusted if self.commander.is_active else None
        self.supervisor.mode.observe(arm, commanded or state, self.now)
        reference = self.supervisor.reference(arm, commanded, self.now)
        mode = self.supervisor.mode
        law = mode.torque(arm, state, reference, elapsed)
        if arm.tilt_torque:
            law = self._tilted(law, state)
        torque = law.feedforward
        if commanded and commanded is not state:
            law = self._tilted(mode.torque(arm, commanded, reference, elapsed), commanded)
        mode.memory = law.memory
        wanted = self._with_feedback(commanded, law) if commanded else None
        energy = arm.model.energy_and_power(state.position, state.velocity, torque)
        kinetic = energy[0]
        if kinetic > self.peak_kinetic_energy:
            self.peak_kinetic_energy = kinetic
        return ModelOutput(state.stamp, torque, energy), wanted

    def _tilted(self, law: Torque, state: ArmState) -> Torque:
        """The model follows the IMU only a few times a second. This adds the rest."""
        if self.arm.tilt_torque is None:
            return law
        added = self.arm.tilt_torque(state.position, self.imu.gravity).tolist()
        return replace(law, feedforward=list(map(add, law.feedforward, added)))

    def _with_feedback(self, state: ArmState, law: Torque) -> Vector:
        arm = self.arm
        torque = law.feedforward
        feedback = law.feedback
        if feedback is None:
            return torque
        age = self.now - state.arrival
        if age <= arm.settings.commands_feedback_timeout:
            return list(map(add, torque, feedback))
        if any(feedback + arm.kp + arm.kd):
            self.commander.ticks_without_feedback += 1
            self.reporter.log(
                'warning',
                f'the PD term stops: the state is {age:.3f} s old, '
                'which is past commands.feedback_timeout',
            )
        return torque


def _joint_layout(arm: Arm) -> tuple[object, ...]:
    return arm.names, [(joint.name, joint.kind) for joint in arm.robot.model.coordinate_joints()]
