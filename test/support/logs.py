"""A small arm, a motion of it with exact torques, and that motion as CSV files and bags."""

import json

import numpy as np

from robodyn_ros import Robot
from robodyn_ros.__main__ import main

QUANTITIES = ('position', 'velocity', 'effort')
JOINTS = ('pan', 'lift', 'elbow', 'wrist')


def _segment(joint, parent, child, kind, xyz, axis, mass, reach=3.0):
    return f"""
  <link name="{child}">
    <inertial>
      <origin xyz="{0.04 * mass:g} 0.01 0.02"/>
      <mass value="{mass}"/>
      <inertia ixx="{0.004 * mass:g}" iyy="{0.012 * mass:g}" izz="{0.011 * mass:g}"
               ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="{joint}" type="{kind}">
    <parent link="{parent}"/> <child link="{child}"/>
    <origin xyz="{xyz}"/> <axis xyz="{axis}"/>
    <limit lower="{0.01 if kind == 'prismatic' else -reach}" upper="{reach}" effort="90"/>
  </joint>"""


ARM = ''.join([
    '<robot name="arm">\n  <link name="base"/>',
    _segment('pan', 'base', 'turret', 'continuous', '0 0 0.2', '0 0 1', 3.0),
    _segment('lift', 'turret', 'upper_arm', 'revolute', '0 0 0.1', '0 1 0', 4.0),
    _segment('elbow', 'upper_arm', 'forearm', 'revolute', '0.4 0 0', '0 1 0', 2.0),
    _segment('wrist', 'forearm', 'hand', 'revolute', '0.35 0 0', '0 0 1', 1.0),
    _segment('grip', 'hand', 'finger', 'prismatic', '0.1 0 0', '1 0 0', 0.3, reach=0.2),
    '\n</robot>\n',
])  # fmt: skip


def arm(calibration=None):
    return Robot.from_urdf(ARM, calibration=calibration)


def sway(time, count=4, seed=0):
    """Position, velocity and acceleration of sines, with `pan` passing through π."""
    rng = np.random.default_rng(seed)
    rate, phase = rng.uniform(1.5, 3.0, count), rng.uniform(0.0, 6.0, count)
    angle = np.outer(time, rate) + phase
    centre = np.r_[3.0, np.full(count - 1, 0.3)]
    return centre + 0.8 * np.sin(angle), 0.8 * rate * np.cos(angle), -0.8 * rate**2 * np.sin(angle)


def columns(duration=3.0, step=0.01, robot=None, seed=0):
    """A log by heading, rounded as a file would be."""
    robot = robot or arm().with_joints(JOINTS)
    time = np.arange(round(duration / step)) * step
    q, v, a = sway(time, robot.nv, seed)
    table = {'time': time.round(6)}
    for quantity, values in zip(QUANTITIES, (q, v, robot.predicted_effort(q, v, a)), strict=True):
        table |= {f'{j}.{quantity}': values[:, i].round(7) for i, j in enumerate(robot.joint_names)}
    return table


def csv_text(table):
    rows = zip(*(np.asarray(column).tolist() for column in table.values()), strict=True)
    lines = (','.join(map(repr, row)).replace('nan', '') for row in rows)
    return '\n'.join([','.join(table), *lines]) + '\n'


def write_csv(path, table):
    path.write_text(csv_text(table))
    return path


def messages(table, topic='/joint_states', joints=JOINTS, epoch=0.0):
    """(topic, seconds, names, position, velocity, effort) for each row."""
    for row, time in enumerate(table['time']):
        values = (
            [table[f'{j}.{q}'][row] for j in joints if f'{j}.{q}' in table] for q in QUANTITIES
        )
        yield topic, epoch + time, list(joints), *values


def write_bag(path, states, storage='sqlite3', compression=None, stamped=True, little_endian=True):
    """Written and serialized by rosbags."""
    from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    store, kind = get_typestore(Stores.ROS2_HUMBLE), 'sensor_msgs/msg/JointState'
    writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, time, names, *values in states:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            nanoseconds = round(time * 1e9)
            stamp = store.types['builtin_interfaces/msg/Time'](
                *divmod(nanoseconds * stamped, 10**9)
            )
            header = store.types['std_msgs/msg/Header'](stamp, 'base')
            message = store.types[kind](header, names, *(np.array(x, dtype=float) for x in values))
            data = store.serialize_cdr(message, kind, little_endian=little_endian)
            writer.write(connections[topic], nanoseconds, data)
    return path


def run_json(capsys, *words, status=0):
    """Run a subcommand with --json, and parse all of its standard output."""
    assert main([*map(str, words), '--json']) == status, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


def run_error(capsys, *words):
    """Run a subcommand that must fail, and return its one line."""
    assert main(list(map(str, words))) == 1
    [line] = [line for line in capsys.readouterr().err.splitlines() if ': error: ' in line]
    return line
