"""The thread that takes the inputs, ticks the pipeline on time, and publishes."""

import contextlib
import math
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from robodyn_ros._util.optional import require
from robodyn_ros.control.arm import Arm
from robodyn_ros.control.commander import Phase
from robodyn_ros.control.pacer import Pacer
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.control.reporter import Reporter
from robodyn_ros.node import scheduling, wire
from robodyn_ros.node.collision_outputs import CollisionOutputs
from robodyn_ros.node.mailboxes import Inbox, simulated_clock
from robodyn_ros.node.messages import waypoint
from robodyn_ros.node.outputs import Outputs

# Between slow ticks the inputs are still taken this often, so that no queue overflows.
_LONGEST_WAIT = 0.01
# The queue holds a quarter of a second of a 1 kHz driver, for the observer needs every sample.
_STATE_DEPTH = 256
_USUAL_STOP = 0.25
# When ticks see no simulated time pass for this long, commands stop in real time.
_PAUSE = 0.1
# `ros2 launch` allows five seconds for a shutdown.
_LONGEST_STOP = 2.0


class Loop:
    """`lock` guards `pipeline`, which is None until there is a robot."""

    def __init__(self, node: Any, reporter: Reporter, on_fallback: Callable[[], None]) -> None:
        self.lock = threading.Lock()
        self.pipeline: Pipeline | None = None
        self.pacer = Pacer()
        self.outputs = Outputs(node)
        self._contacts = CollisionOutputs(node)
        self._node = node
        self._reporter = reporter
        self._on_fallback = on_fallback
        self._fallbacks_seen = 0
        self._states = Inbox.subscribe(node, JointState, 'joint_states', _STATE_DEPTH)
        self._accelerations = Inbox.subscribe(node, Float64MultiArray, '~/desired_acceleration', 8)
        self._controller_states: Inbox | None = None
        self._reader = wire.JointStateReader()
        # Under simulated time the loop takes /clock too, and so never acts on a lagging clock.
        self._clock = simulated_clock(node)
        self._simulated_time = 0.0
        self._has_time = self._clock is None
        # The node's time at the last tick that moved it, and the real time then.
        self._tick_time = self._last_progress = 0.0
        self._awaits_state = False
        self._is_running = True
        self._priority = 0
        self._thread = threading.Thread(target=self._run, name='loop', daemon=True)

    def prepare(self, reference_source: str) -> None:
        """Raises RobodynError if this source needs a package that is missing."""
        if reference_source == 'controller_state' and self._controller_states is None:
            messages = require('control_msgs.msg', 'reference_source controller_state')
            kind = messages.JointTrajectoryControllerState
            self._controller_states = Inbox.subscribe(
                self._node, kind, '~/controller_state', 1, False
            )

    def configure(self, arm: Arm) -> Pipeline:
        """With the lock held."""
        self.outputs.configure(arm)
        self._contacts.configure(arm)
        if self.pipeline is None:
            self.pipeline = Pipeline(arm, self._reporter)
        else:
            self.pipeline.configure(arm)
        self.pipeline.advance(self.now())
        self._announce_fallback(self.pipeline)
        return self.pipeline

    def now(self) -> float:
        return self._simulated_time if self._clock else time.time()

    def start(self, priority: int) -> None:
        self._priority = priority
        self._thread.start()

    def stop(self) -> None:
        self._is_running = False
        if self._thread.is_alive():
            self._thread.join()

    def await_last_command(self) -> None:
        """After disabling: give the loop a moment, so that the caller finds commands stopped."""
        deadline = time.monotonic() + _USUAL_STOP
        while self._is_running and time.monotonic() < deadline:
            if self.pipeline is None or self.pipeline.commander.phase is not Phase.STOPPING:
                return
            time.sleep(0.001)

    def wind_down(self) -> None:
        """After `stop` and disabling: reach the last command in real time, paused clock or not."""
        pipeline, deadline = self.pipeline, time.monotonic() + _LONGEST_STOP
        while pipeline and pipeline.commander.phase is Phase.STOPPING:
            period = min(1.0 / pipeline.arm.settings.rate, _LONGEST_WAIT)
            time.sleep(period)
            self._take(pipeline, self.now())
            if time.monotonic() > deadline:
                # Rather a jump than to leave the controller with a torque from halfway.
                self._reporter.log('warning', 'no time is left to ramp: the last command is a step')
                period = math.inf
            self.outputs.publish(None, pipeline.command(None, period))

    def _ask_for_time(self) -> None:
        scheduling.use_short_slices()
        try:
            if self._priority:
                scheduling.use_real_time(self._priority)
        except OSError as error:
            self._reporter.log(
                'warning',
                f'real-time priority {self._priority} is not allowed ({error}), so the loop runs '
                'without it; raise `rtprio` for this user in /etc/security/limits.conf',
            )

    def _run(self) -> None:
        self._ask_for_time()
        while self._is_running:
            try:
                with self.lock:
                    self._cycle()
                self._wait()
            except Exception:
                self._reporter.log('error', f'the loop failed:\n{traceback.format_exc()}')
                with self.lock, contextlib.suppress(Exception):
                    self._fall_back()
                time.sleep(_LONGEST_WAIT)

    def _fall_back(self) -> None:
        """One step toward the stale policy's torque, outside the regular ticks."""
        if pipeline := self.pipeline:
            period = min(1.0 / pipeline.arm.settings.rate, _LONGEST_WAIT)
            pipeline.supervisor.discard()
            self.outputs.publish(None, pipeline.command(None, period))
            self._announce_fallback(pipeline)

    def _cycle(self) -> None:
        if self._clock:
            for message, _ in self._clock.drain():
                self._clock.subscription.callback(message)
                self._simulated_time = message.clock.sec + message.clock.nanosec * 1e-9
        pipeline, now = self.pipeline, self.now()
        # Zero is also where a simulator that was reset stands.
        self._has_time |= now > 0.0
        if pipeline is None or not self._has_time:
            # With no robot or no time yet, what waits must not pass for new later on.
            for inbox in filter(None, (self._states, self._accelerations, self._controller_states)):
                list(inbox.drain())
            self._contacts.publish_state(
                pipeline.watch.monitor if pipeline else None, round(now * 1e9)
            )
            return
        has_sample = self._take(pipeline, now)
        settings = pipeline.arm.settings
        if settings.trigger == 'state' and (has_sample or pipeline.can_await_state()):
            is_due = self.pacer.on_event(now, settings.rate, has_sample)
        else:
            is_due = self.pacer.is_due(now, settings.rate)
        if is_due:
            output, command = pipeline.tick()
            self.outputs.publish(output, command)
            if output:
                self._contacts.publish_estimates(pipeline.watch.monitor, output.stamp)
            self._announce_fallback(pipeline)
            if now != self._tick_time:
                self._tick_time, self._last_progress = now, time.monotonic()
        if pipeline.commander.phase is Phase.STOPPING and self._is_paused():
            self._fall_back()
        self._awaits_state = settings.trigger == 'state' and pipeline.can_await_state()
        if not has_sample:
            self._publish_contact(pipeline, now)

    def _is_paused(self) -> bool:
        return self._clock is not None and time.monotonic() - self._last_progress > _PAUSE

    def _publish_contact(self, pipeline: Pipeline, now: float) -> None:
        state = pipeline.fresh_state()
        stamp = state.stamp if state and state.stamp else round(now * 1e9)
        self._contacts.publish_state(pipeline.watch.monitor, stamp)

    def _take(self, pipeline: Pipeline, now: float) -> bool:
        """Return whether a new sample of the joints in use came."""
        pipeline.advance(now)
        has_sample = False
        for data, received in self._states.drain():
            if pipeline.take_state(self._reader.read(data), self._arrival(received, now)):
                has_sample = True
                # For each sample, because a short contact can begin and end within one tick.
                self._publish_contact(pipeline, now)
        pipeline.notice_silence()
        for data, received in self._accelerations.drain():
            pipeline.take_acceleration(wire.read_array(data), self._arrival(received, now))
        for state, received in self._controller_states.drain() if self._controller_states else ():
            point, arrival = waypoint(state.reference), self._arrival(received, now)
            pipeline.take_controller_state(state.joint_names, point, arrival)
        return has_sample

    def _arrival(self, received: int, now: float) -> float:
        """A message that waited in its queue is not new."""
        return now if self._clock or not received else min(received * 1e-9, now)

    def _announce_fallback(self, pipeline: Pipeline) -> None:
        if pipeline.commander.fallbacks_wanted != self._fallbacks_seen:
            self._fallbacks_seen = pipeline.commander.fallbacks_wanted
            self._on_fallback()

    def _wait(self) -> None:
        pipeline = self.pipeline
        remaining = _LONGEST_WAIT
        if pipeline and not self._clock:
            remaining = min(max(self.pacer.deadline - time.time(), 0.0), _LONGEST_WAIT)
        if self._clock and not self._awaits_state:
            self._clock.wait(remaining)
        elif pipeline and pipeline.arm.settings.trigger == 'state':
            self._states.wait(remaining)
        else:
            time.sleep(remaining)
