import sqlite3
from contextlib import closing

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.logs import LogError, LogOptions, read_log
from robodyn_ros.logs.joint_state import decode_block
from support.data import shared
from support.logs import JOINTS, QUANTITIES, arm, columns, messages, write_bag, write_csv

TABLE = columns(1.0)


def assert_same(log, tmp_path, epoch=0.0):
    expected = read_log(write_csv(tmp_path / 'clean.csv', TABLE), arm())
    assert log.joints == JOINTS
    np.testing.assert_allclose(log.time - epoch, expected.time, atol=1e-6)
    for quantity in QUANTITIES:
        np.testing.assert_array_equal(getattr(log, quantity), getattr(expected, quantity))


@pytest.mark.parametrize('storage', ['sqlite3', 'mcap'])
def test_a_folder_with_or_without_metadata_and_a_bare_file(tmp_path, storage):
    bag = write_bag(tmp_path / 'bag', messages(TABLE, epoch=1.7e9), storage)
    bag = bag.rename(tmp_path / 'run #1, 50%?')
    for path in (bag, bag / 'metadata.yaml'):
        assert_same(read_log(path, arm()), tmp_path, 1.7e9)
    (bag / 'metadata.yaml').unlink()
    assert_same(read_log(bag, arm()), tmp_path, 1.7e9)
    assert_same(read_log(next(bag.iterdir()).rename(tmp_path / 'bare'), arm()), tmp_path, 1.7e9)


@pytest.mark.parametrize(
    'how',
    [
        {'compression': 'file'},
        {'compression': 'message'},
        {'storage': 'mcap', 'compression': 'storage'},
        {'little_endian': False},
        {'stamped': False},
    ],
    ids=str,
)
def test_other_ways_to_record(tmp_path, how):
    assert_same(read_log(write_bag(tmp_path / 'bag', messages(TABLE), **how), arm()), tmp_path)


def test_a_split_bag_without_metadata(tmp_path):
    states = list(messages(TABLE))
    (tmp_path / 'split').mkdir()
    for name, part in (('a_9', states[:40]), ('a_10', states[40:])):
        next(write_bag(tmp_path / name, part).glob('*.db3')).rename(tmp_path / f'split/{name}.db3')
    assert_same(read_log(tmp_path / 'split', arm()), tmp_path)


def test_a_gripper_in_its_own_messages_and_names_in_any_order(tmp_path):
    states = list(messages(TABLE))
    states[::3] = list(messages(TABLE, joints=JOINTS[::-1]))[::3]
    states += [
        ('/joint_states', t, ['grip'], [0.1 + t / 10], [], [t]) for t in np.arange(300) / 301
    ]
    log = read_log(write_bag(tmp_path / 'bag', sorted(states, key=lambda s: s[1])), arm())
    assert_same(log, tmp_path)
    np.testing.assert_allclose(log.others['grip'][1:], 0.1 + log.time[1:] / 10, atol=4e-4)


def test_the_topic_is_chosen_or_asked_for(tmp_path):
    other = columns(1.0, seed=1)
    states = [*messages(TABLE), *messages(other, '/robodyn/feedforward')]
    states.append(('/cart/joint_states', 0.0, ['wheel'], [0.0], [0.0], [0.0]))
    assert_same(read_log(write_bag(tmp_path / 'one', states), arm()), tmp_path)
    two = write_bag(tmp_path / 'two', [*messages(other), *messages(TABLE, '/fast/joint_states')])
    with pytest.raises(LogError, match='--topic with one of /fast/joint_states, /joint_states'):
        read_log(two, arm())
    with pytest.raises(LogError, match="did you mean '/fast/joint_states'"):
        read_log(two, arm(), LogOptions(topic='/fast/joint_state'))
    assert_same(read_log(two, arm(), LogOptions(topic='fast/joint_states')), tmp_path)


def test_a_driver_without_effort(tmp_path):
    table = {key: x * np.nan if 'effort' in key else x for key, x in TABLE.items()}
    bag = write_bag(tmp_path / 'bag', messages(table))
    with pytest.raises(LogError, match='no effort for pan'):
        read_log(bag, arm())
    assert np.isnan(read_log(bag, arm(), LogOptions(need_effort=False)).effort).all()


@pytest.mark.parametrize('storage', ['sqlite3', 'mcap'])
def test_a_cut_off_bag_says_what_mends_it(tmp_path, storage):
    [file] = write_bag(tmp_path / 'bag', messages(TABLE), storage).glob('bag.*')
    file.write_bytes(file.read_bytes()[:9000])
    with pytest.raises(LogError, match=r'damaged.*reindex'):
        read_log(file, arm())


def first_message(tmp_path):
    [file] = write_bag(tmp_path / 'bag', messages(TABLE)).glob('*.db3')
    with closing(sqlite3.connect(file)) as database:
        return file, database.execute('SELECT data FROM messages').fetchone()[0]


@pytest.mark.parametrize(
    ('damage', 'cause'),
    [
        (lambda data: data[:-9], 'it is cut short'),
        (lambda data: b'\x28\xb5' + data[2:], 'not in CDR form .*need their metadata.yaml'),
        (lambda data: data.replace(b'pan', b'p\xe4n'), 'name is not UTF-8'),
    ],
)
def test_a_malformed_message_is_refused_with_its_cause(tmp_path, damage, cause):
    file, message = first_message(tmp_path)
    with closing(sqlite3.connect(file)) as database, database:
        database.execute('UPDATE messages SET data = ? WHERE id = 70', [damage(message)])
    with pytest.raises(LogError, match=f'the bag is damaged .*{cause}'):
        read_log(file, arm())


def test_a_message_may_be_padded_but_not_cut(tmp_path):
    _, message = first_message(tmp_path)
    [(_, _, values)] = decode_block([message + bytes(16)])
    assert values['wrist', 'effort'].tolist() == [TABLE['wrist.effort'][0]]
    for size in range(2, len(message)):
        with pytest.raises(ValueError, match=r'^it is cut short$'):
            list(decode_block([message[:size]]))


def test_a_joint_may_come_and_go_in_a_long_bag(tmp_path):
    table = columns(2.0, 0.001)
    states = list(messages(table))
    states.insert(1200, ('/joint_states', 1.1995, ['grip'], [0.1], [], [1.0, 2.0]))
    log = read_log(write_bag(tmp_path / 'bag', states), arm())
    np.testing.assert_array_equal(log.effort[:, 1], table['lift.effort'])
    assert log.others['grip'][[0, 1199, 1200, -1]].tolist() == [0.01, 0.01, 0.1, 0.1]


def test_the_time_unit_of_csv_files_leaves_a_bag_alone(tmp_path):
    bag = write_bag(tmp_path / 'bag', messages(TABLE))
    assert_same(read_log(bag, arm(), LogOptions(time_unit='ms')), tmp_path)


def test_two_joints_are_never_renamed_into_one(tmp_path):
    bag = write_bag(tmp_path / 'bag', messages(TABLE))
    with pytest.raises(LogError, match="'elbow' and 'wrist' are both read as 'elbow'"):
        read_log(bag, arm(), LogOptions(rename={'wrist': 'elbow'}))


@pytest.mark.parametrize('name', ['ur10', 'panda_bag'])
def test_a_real_bag_agrees_with_its_csv(name):
    folder = shared(f'logs/{name}')
    robot = Robot.from_urdf(folder / 'robot.urdf')
    bag, fit = read_log(next(folder.glob('*.db3')), robot), read_log(folder / 'fit.csv', robot)
    for quantity in ('time', *QUANTITIES):
        np.testing.assert_allclose(
            getattr(bag[: len(fit)], quantity), getattr(fit, quantity), atol=1e-4
        )


@pytest.mark.ros
def test_messages_as_rclpy_serializes_them():
    from rclpy.serialization import serialize_message
    from sensor_msgs.msg import JointState

    rng = np.random.default_rng(0)
    states = []
    for _ in range(100):
        state = JointState(
            name=['ü' * rng.integers(3) + 'j' * (i + 1) for i in range(rng.integers(4))]
        )
        state.header.frame_id = 'f' * rng.integers(9)
        state.header.stamp.sec, state.header.stamp.nanosec = 7, int(rng.integers(10**9))
        for quantity in QUANTITIES:
            setattr(state, quantity, rng.normal(size=len(state.name) * rng.integers(2)).tolist())
        states.append(state)
    seen = []
    for rows, stamps, values in decode_block([serialize_message(state) for state in states]):
        for i, state in enumerate(states[row] for row in rows):
            assert stamps[i] == 7 + state.header.stamp.nanosec / 1e9
            assert {key: column[i] for key, column in values.items()} == {
                (name, q): x
                for q in QUANTITIES
                for name, x in zip(state.name, getattr(state, q), strict=False)
            }
        seen += rows.tolist()
    assert sorted(seen) == list(range(100))
