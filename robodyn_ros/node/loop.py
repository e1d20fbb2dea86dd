"""The thread that takes the inputs, ticks the pipeline on time, and publishes."""

import contextlib
import math
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

from robodyn_ros.control.arm import Arm
from robodyn_ros.control.commander import Phase
from robodyn_ros.control.configuration import require_commandable
from robodyn_ros.control.pacer import Pacer
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.control.reporter import Reporter
from robodyn_ros.control.watch import CollisionWatch
from robodyn_ros.errors import ArgumentError
from robodyn_ros.node import scheduling
from robodyn_ros.node.collision_outputs import CollisionOutputs
from robodyn_ros.node.inputs import Inputs
from robodyn_ros.node.outputs import Outputs

NO_ROBOT = 'waiting for a robot description, by parameter or on the topic robot_description'
_Result = TypeVar('_Result')
# Between slow ticks the inputs are still taken this often, so that no queue overflows.
_LONGEST_WAIT = 0.01
# With no state and no command there is nothing to tick for, and a state ends the wait at once.
_IDLE_WAIT = 0.05
# Subscribers are counted, and ~/collision is repeated if it is due, this often in real seconds.
_CHORES_PERIOD = 0.02
_USUAL_STOP = 0.25
# When ticks see no simulated time pass for this long, commands stop in real time.
_PAUSE = 0.1
# `ros2 launch` allows five seconds for a shutdown.
_LONGEST_STOP = 2.0
# Controllers subscribe with best effort, so the last command is repeated for this many seconds.
# At shutdown that takes longer: what a slow reader has not taken goes when the publisher does.
_REPEAT = 0.05
_LINGER = 0.6


class Loop:
    """Owns the pipeline. Other threads reach it through `configure` and `between_ticks` only.

    Args:
        on_fallback: Called, in the loop's thread, when the arm is left with a frozen torque.

    Attributes:
        after_cycle: If set, it is called in the loop's thread after each cycle that has a robot.
        has_heartbeat: Whether `after_cycle` sends one, for which an idle loop must wake often.
    """

    def __init__(self, node: Any, reporter: Reporter, on_fallback: Callable[[], None]) -> None:
        self.after_cycle: Callable[[Pipeline], None] | None = None
        self.has_heartbeat = False
        self.pacer = Pacer()
        self.outputs = Outputs(node)
        self._contacts = CollisionOutputs(node)
        # For each sample, because a short contact can begin and end within one tick.
        self._inputs = Inputs(node, on_sample=self._report_contact)
        self.subscribe = self._inputs.subscribe
        self._lock = threading.Lock()
        self._pipeline: Pipeline | None = None
        self._reporter = reporter
        self._on_fallback = on_fallback
        self._fallbacks_seen = 0
        self._has_time = self._inputs.clock is None
        # The node's time at the last tick that moved it, and the real time then.
        self._tick_time = self._last_progress = 0.0
        self._repeat_until = math.inf
        self._awaits_state = False
        self._is_idle = False
        self._chores_due = 0.0
        self._is_running = True
        self._thread: threading.Thread | None = None

    @property
    def arm(self) -> Arm:
        """The arm that the loop runs. Raises ArgumentError until there is a robot."""
        if self._pipeline is None:
            raise ArgumentError(NO_ROBOT)
        return self._pipeline.arm

    @property
    def has_robot(self) -> bool:
        """Whether `configure` has been given an arm."""
        return self._pipeline is not None

    @property
    def phase(self) -> Phase:
        """Whether commands flow, as of a moment ago."""
        return self._pipeline.commander.phase if self._pipeline else Phase.DISABLED

    def between_ticks(self, action: Callable[[Pipeline], _Result]) -> _Result:
        """Run `action` on the pipeline. The loop waits meanwhile, so it must build nothing.

        Raises:
            ArgumentError: There is no robot yet.
        """
        with self._lock:
            if self._pipeline is None:
                raise ArgumentError(NO_ROBOT)
            self._pipeline.advance(self._inputs.now())
            return action(self._pipeline)

    def _watch_for(self, arm: Arm) -> CollisionWatch:
        """The one in use if it fits, and else a new one, which is built while the loop goes on."""
        if self._pipeline is None:
            return CollisionWatch(arm, {})
        watch, positions = self.between_ticks(lambda p: (p.watch, p.tracker.positions()))
        return watch if watch.fits(arm, positions) else CollisionWatch(arm, positions)

    def configure(self, arm: Arm, blocked: str | None) -> None:
        """Go on with `arm`. `blocked` is why the controller must be sent nothing, if so.

        Raises:
            RobodynError: Commands cannot go on with it. Nothing has changed then.
        """
        watch = self._watch_for(arm)
        with self._lock:
            pipeline = self._pipeline
            if pipeline and pipeline.commander.is_sending:
                require_commandable(arm, pipeline.commander.last_command)
            elif arm.settings.commands_enabled:
                require_commandable(arm, None)
            self.outputs.configure(arm)
            self._contacts.configure(arm)
            if pipeline:
                pipeline.configure(arm, watch)
            else:
                pipeline = self._pipeline = Pipeline(arm, watch, self._reporter)
            pipeline.advance(self._inputs.now())
            pipeline.commander.block(blocked)
            self._announce_fallback(pipeline)

    def follow_other_joints(self) -> None:
        """Keep the collision monitor's gripper where the real one is."""
        watch = self._watch_for(self.arm)
        self.between_ticks(lambda pipeline: pipeline.configure(pipeline.arm, watch))

    def start(self, priority: int) -> None:
        """`priority` is for SCHED_FIFO, or zero for ordinary scheduling."""
        self._thread = threading.Thread(target=self._run, args=[priority], name='loop', daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """End the thread after its present cycle."""
        self._is_running = False
        if self._thread:
            self._thread.join()

    def await_last_command(self) -> None:
        """After disabling: give the loop a moment, so that the caller finds commands stopped."""
        deadline = time.monotonic() + _USUAL_STOP
        while self._is_running and self._is_stopping() and time.monotonic() < deadline:
            time.sleep(0.001)

    def _is_stopping(self) -> bool:
        commander = self._pipeline.commander if self._pipeline else None
        return commander is not None and (
            commander.phase is Phase.STOPPING or commander.parting_command is not None
        )

    def wind_down(self) -> None:
        """After `stop` and disabling: reach the last command in real time, paused clock or not."""
        pipeline = self._pipeline
        deadline = time.monotonic() + _LONGEST_STOP
        while pipeline and pipeline.commander.phase is Phase.STOPPING:
            period = min(1.0 / pipeline.arm.settings.rate, _LONGEST_WAIT)
            time.sleep(period)
            with self._lock:
                self._take(pipeline, self._inputs.now())
                if time.monotonic() > deadline:
                    # Rather a jump than to leave the controller with a torque from halfway.
                    message = 'no time is left to ramp: the last command is a step'
                    self._reporter.log('warning', message)
                    period = math.inf
                self.outputs.send_command(pipeline.command(None, period))
        self._repeat_until = math.inf
        while pipeline and pipeline.commander.parting_command:
            self._repeat_last_command(pipeline, _LINGER)
            time.sleep(_LONGEST_WAIT)

    def _repeat_last_command(self, pipeline: Pipeline, seconds: float) -> None:
        commander = pipeline.commander
        now = time.monotonic()
        if commander.parting_command is None or now > self._repeat_until:
            commander.parting_command = None
            self._repeat_until = math.inf
        else:
            self._repeat_until = min(self._repeat_until, now + seconds)
            self.outputs.send_command(commander.parting_command)

    def _run(self, priority: int) -> None:
        if refusal := scheduling.hurry(priority):
            self._reporter.log('warning', refusal)
        while self._is_running:
            try:
                self._lock.acquire()  # Right after a sleep, `with` costs 2 µs more.
                try:
                    self._cycle()
                    if self.after_cycle and self._pipeline:
                        self.after_cycle(self._pipeline)
                finally:
                    self._lock.release()
                self._wait()
            except Exception:
                self._reporter.log('error', f'the loop failed:\n{traceback.format_exc()}')
                with self._lock, contextlib.suppress(Exception):
                    self._fall_back()
                time.sleep(_LONGEST_WAIT)

    def _fall_back(self) -> None:
        """One step toward the stale policy's torque, outside the regular ticks."""
        if pipeline := self._pipeline:
            period = min(1.0 / pipeline.arm.settings.rate, _LONGEST_WAIT)
            pipeline.supervisor.end('the loop fell back to the stale policy')
            self.outputs.send_command(pipeline.command(None, period))
            self._announce_fallback(pipeline)

    def _cycle(self) -> None:
        inputs = self._inputs
        if inputs.clock:
            inputs.take_clock()
        pipeline = self._pipeline
        now = inputs.now()
        if now > 0.0:  # For good, because zero is also where a simulator that was reset stands.
            self._has_time = True
        if pipeline is None or not self._has_time:
            inputs.discard()
            monitor = pipeline.watch.monitor if pipeline else None
            self._contacts.publish_state(monitor, round(now * 1e9))
            return
        has_sample = self._take(pipeline, now)
        if time.monotonic() >= self._chores_due:
            self._do_chores(pipeline)
        settings = pipeline.arm.settings
        if self._is_idle:
            self.pacer.excuse(now, settings.rate)
        if settings.trigger == 'state' and (has_sample or pipeline.can_await_state()):
            is_due = self.pacer.on_event(now, settings.rate, has_sample)
        else:
            is_due = self.pacer.is_due(now, settings.rate)
        if is_due:
            self._tick(pipeline)
        commander = pipeline.commander
        if inputs.clock and commander.phase is Phase.STOPPING and self._is_paused():
            self._fall_back()
        if commander.parting_command or self._repeat_until != math.inf:
            self._repeat_last_command(pipeline, _REPEAT)
        self._awaits_state = settings.trigger == 'state' and pipeline.can_await_state()
        self._is_idle = not has_sample and _has_nothing_to_do(pipeline)
        if not has_sample:
            self._report_contact(pipeline)

    def _do_chores(self, pipeline: Pipeline) -> None:
        self._chores_due = time.monotonic() + _CHORES_PERIOD
        self.outputs.count_subscribers()
        self._contacts.count_subscribers()
        self._publish_contact(pipeline)

    def _tick(self, pipeline: Pipeline) -> None:
        output, command = pipeline.tick()
        self.outputs.send_command(command)
        if output:
            letters = self.outputs.write(output)
            letters += self._contacts.write_estimates(pipeline.watch.monitor, output.stamp)
            # Back to back, so that a process which takes several is woken only once.
            for outbox, data in letters:
                outbox.send(data)
        self._announce_fallback(pipeline)
        if self._inputs.clock and pipeline.now != self._tick_time:
            self._tick_time = pipeline.now
            self._last_progress = time.monotonic()

    def _is_paused(self) -> bool:
        return time.monotonic() - self._last_progress > _PAUSE

    def _report_contact(self, pipeline: Pipeline) -> None:
        """Publish ~/collision if its state has changed."""
        monitor = pipeline.watch.monitor
        state, latched = self._contacts.last_state
        if monitor.state is not state or monitor.latched is not latched:
            self._publish_contact(pipeline)

    def _publish_contact(self, pipeline: Pipeline) -> None:
        state = pipeline.reported_state()
        stamp = state.stamp if state and state.stamp else round(pipeline.now * 1e9)
        self._contacts.publish_state(pipeline.watch.monitor, stamp)

    def _take(self, pipeline: Pipeline, now: float) -> bool:
        """Return whether a new sample of the joints in use came."""
        pipeline.advance(now)
        has_sample = self._inputs.take_states(pipeline)
        self._inputs.take_references(pipeline)
        return has_sample

    def _announce_fallback(self, pipeline: Pipeline) -> None:
        if pipeline.commander.fallbacks_wanted != self._fallbacks_seen:
            self._fallbacks_seen = pipeline.commander.fallbacks_wanted
            self._on_fallback()

    def _wait(self) -> None:
        pipeline = self._pipeline
        clock = self._inputs.clock
        if pipeline is None:
            time.sleep(_LONGEST_WAIT)
            return
        if self._is_idle:
            self._inputs.states.wait(_LONGEST_WAIT if self.has_heartbeat else _IDLE_WAIT)
            # A simulator in lockstep sends its state and then its time, and expects one command.
            self._inputs.take_clock()
        remaining = _LONGEST_WAIT
        if not clock:
            remaining = self.pacer.deadline - time.time()
            if not 0.0 < remaining < _LONGEST_WAIT:
                remaining = _LONGEST_WAIT if remaining > 0.0 else 0.0
        if clock and not self._awaits_state:
            clock.wait(remaining)
        elif pipeline.arm.settings.trigger == 'state':
            self._inputs.states.wait(remaining)
        else:
            time.sleep(remaining)


def _has_nothing_to_do(pipeline: Pipeline) -> bool:
    """Whether a tick would publish nothing, until a joint state comes."""
    commander = pipeline.commander
    return not (pipeline.reported_state() or commander.is_sending or commander.parting_command)
