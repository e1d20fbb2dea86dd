"""Score collision detection: on labelled contacts, and on pushes added to free motion."""

from dataclasses import replace

import numpy as np

from robodyn_ros import Robot
from robodyn_ros.estimation.collision import CollisionMonitor
from robodyn_ros.estimation.collision.replay import replay
from robodyn_ros.estimation.collision.tuning import tune
from robodyn_ros.estimation.filters import smooth
from robodyn_ros.estimation.identification import Options, identify


def tuned(robot, logs, identified=True):
    """As `robodyn identify` and then `robodyn tune` leave it, with default options."""
    if identified:
        robot = Robot(identify(robot, logs, Options()).calibration.apply(robot.model))
    return Robot(tune(robot, logs).calibration.apply(robot.model))


def events_in(robot, log):
    monitor = CollisionMonitor(log.robot(robot))
    for _ in replay(monitor, robot, log):
        pass
    return monitor.take_events()


def labelled_score(robot, logs):
    """Each contact's delay; the false alarms; the share of free time under events.

    The delay is infinite for a miss. It is NaN for a contact that began inside an open event, which
    counts as found, but not as found quickly.
    """
    delays, false_alarms, covered = [], 0, []
    for log in logs:
        events, edges = events_in(robot, log), np.diff(np.r_[0, log.contact, 0])
        spans = np.column_stack([log.time[edges[:-1] > 0], log.time[edges[1:] < 0]])

        def is_free(time, spans=spans, first=log.time[0]):
            near = (time > spans[:, :1] - 0.05) & (time < spans[:, 1:] + 0.25)
            return (time > first + 0.3) & ~near.any(axis=0)

        for start, end in spans:
            found = [
                event.declared for event in events if event.start <= end and event.end >= start
            ]
            delay = min(found, default=np.inf) - start
            delays.append(np.nan if delay < 0.0 else delay)
        false_alarms += int(is_free(np.array([event.start for event in events])).sum())
        covered += [any(e.start <= t <= e.end for e in events) for t in log.time[is_free(log.time)]]
    return np.array(delays), false_alarms, np.mean(covered)


def added_pushes_found(robot, log, times_the_residual, count):
    """The share found of 0.2 s steps of either sign, each on a joint faster than 0.1 rad/s."""
    [motion] = smooth(log)
    predicted = log.robot(robot).predicted_effort(
        motion.position, motion.velocity, motion.acceleration
    )
    sizes = times_the_residual * np.sqrt(np.mean((predicted - motion.effort) ** 2, axis=0))
    length, before = round(0.2 / log.step), round(0.5 / log.step)
    places = np.argwhere(np.abs(log.velocity[before : -length - 1]) > 0.1)
    rng, found = np.random.default_rng(0), 0
    for row, joint in rng.choice(places, count):
        part = log[row : row + before + length + 1]
        effort = part.effort.copy()
        effort[before : before + length, joint] += rng.choice([-1, 1]) * sizes[joint]
        found += any(
            e.start >= part.time[before] for e in events_in(robot, replace(part, effort=effort))
        )
    return found / count
