"""One log, written as other tools write it. A table is a dictionary of columns by our headings."""

from datetime import datetime, timedelta, timezone

import numpy as np

from support.logs import QUANTITIES, csv_text, messages

EPOCH = 1_700_000_000


def joints_of(table):
    return [key.removesuffix('.position') for key in table if key.endswith('.position')]


def states(table):
    """(nanoseconds, names, position, velocity, effort), with the joints in alphabetical order."""
    for _, time, names, *arrays in messages(table, joints=sorted(joints_of(table))):
        yield EPOCH * 10**9 + round(time * 1e9), names, *([float(x) for x in a] for a in arrays)


def rostopic_echo(table):
    rows = list(states(table))
    arrays = zip(('name', *QUANTITIES), rows[0][1:], strict=True)
    fields = [f'field.{key}{i}' for key, values in arrays for i in range(len(values))]
    lines = [['%time', 'field.header.seq', 'field.header.stamp', 'field.header.frame_id', *fields]]
    for seq, (stamp, *arrays) in enumerate(rows):
        lines.append([stamp + 300_000, seq, stamp, '', *(x for values in arrays for x in values)])
    return ''.join(','.join(map(str, line)) + '\n' for line in lines)


def ros2_echo(table):
    return ''.join(
        '{},{},base_link,'.format(*divmod(stamp, 10**9))
        + ','.join(','.join(map(str, values)) for values in arrays)
        + '\n'
        for stamp, *arrays in states(table)
    )


def numbered(table, patterns=('q{}', 'dq{}', 'tau{}'), first=1, time='t'):
    columns = {
        pattern.format(number): table[f'{joint}.{quantity}']
        for pattern, quantity in zip(patterns, QUANTITIES, strict=True)
        for number, joint in enumerate(joints_of(table), first)
    }
    return {time: table['time'], **columns}


def rtde(table):
    """With the targets and the tool's pose, which must not be taken for the measurement."""
    actual = numbered(table, ('actual_q_{}', 'actual_qd_{}', 'actual_current_{}'), 0, 'timestamp')
    others = numbered(table, ('target_qd_{}', 'target_moment_{}', 'target_q_{}'), 0, 'timestamp')
    return csv_text({**others, **actual, 'actual_TCP_speed_0': table['time']}).replace(',', ' ')


def iso_times(table, separator='T', zone=timezone(timedelta(hours=2))):
    header, *rows = csv_text(table).splitlines()
    start = datetime.fromtimestamp(EPOCH, zone)
    for index, row in enumerate(rows):
        seconds, _, rest = row.partition(',')
        rows[index] = f'{(start + timedelta(seconds=float(seconds))).isoformat(separator)},{rest}'
    return '\n'.join([header, *rows]) + '\n'


def in_millinewton_metres(table):
    return csv_text(
        {
            f'{k} [mNm]' if 'effort' in k else k: x * 1e3 if 'effort' in k else x
            for k, x in table.items()
        }
    )


def write_ros1_bag(path, table):
    """Written and serialized by rosbags."""
    from rosbags.rosbag1 import Writer
    from rosbags.typesys import Stores, get_typestore

    store = get_typestore(Stores.ROS1_NOETIC)
    kind = 'sensor_msgs/msg/JointState'
    with Writer(path) as writer:
        connection = writer.add_connection('/joint_states', kind, typestore=store)
        for seq, (stamp, names, *arrays) in enumerate(states(table)):
            time = store.types['builtin_interfaces/msg/Time'](*divmod(stamp, 10**9))
            header = store.types['std_msgs/msg/Header'](seq, time, 'base')
            message = store.types[kind](header, names, *map(np.array, arrays))
            writer.write(connection, stamp + 300_000, store.serialize_ros1(message, kind))
    return path


LAYOUTS = {
    'rostopic echo': rostopic_echo,
    'ros2 topic echo': ros2_echo,
    'rtde': rtde,
    'numbered': lambda table: csv_text(numbered(table)),
    'brackets': lambda table: csv_text(numbered(table, ('q[{}]', 'qd[{}]', 'tau_J[{}]'), 0)),
    'joint first': lambda table: csv_text(numbered(table, ('J{}_pos', 'J{}_vel', 'J{}_torque'))),
    'iso': iso_times,
    'iso with a space': lambda table: iso_times(table, ' ', timezone.utc).replace('+00:00', ''),
    'mNm': in_millinewton_metres,
}
