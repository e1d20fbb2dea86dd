"""Other tools' layouts give the same log as ours, and faults of a recording are named."""

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.errors import ArgumentError
from robodyn_ros.logs import LogError, LogOptions, read_log
from support.data import shared
from support.layouts import EPOCH, LAYOUTS, numbered, ros2_echo, rostopic_echo, write_ros1_bag
from support.logs import ARM, JOINTS, QUANTITIES, arm, columns, csv_text

TABLE = columns()
TEXT = csv_text(TABLE)
BODY = TEXT.partition('\n')[2]
COLUMNS = 'time=1,position=2-5,velocity=6-9,effort=10-13'


@pytest.fixture
def read(tmp_path):
    def read(content, robot=None, **options):
        path = tmp_path / 'log.csv'
        path.write_text(csv_text(content) if isinstance(content, dict) else content)
        return read_log(path, robot or arm(), LogOptions(**options))

    return read


def assert_same(log, expected):
    assert log.joints == expected.joints
    np.testing.assert_allclose(log.time % EPOCH, expected.time, atol=1e-6)
    for quantity in QUANTITIES:
        np.testing.assert_allclose(getattr(log, quantity), getattr(expected, quantity), atol=1e-12)


def said(log, code):
    return ' '.join(problem.message for problem in log.problems if problem.code == code)


@pytest.mark.parametrize('write', LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout_gives_the_clean_result(read, write):
    assert_same(read(write(TABLE)), read(TEXT))


def test_each_layout_of_a_real_log_gives_the_clean_result(read, tmp_path):
    folder = shared('logs/ur10')
    robot = Robot.from_urdf(folder / 'robot.urdf', backend='python')
    header, *rows = (folder / 'test.csv').read_text().splitlines()
    table = dict(zip(header.split(','), np.loadtxt(rows, delimiter=',').T, strict=True))
    logs = [read(write(table), robot) for write in LAYOUTS.values()]
    for log in (*logs, read_log(write_ros1_bag(tmp_path / 'a.bag', table), robot)):
        assert_same(log, read_log(folder / 'test.csv', robot))
        assert {problem.severity for problem in log.problems} <= {'info'}


def test_a_ros_1_bag_whole_split_and_cut_off(read, tmp_path):
    bag = write_ros1_bag(tmp_path / 'run.bag', TABLE)
    assert_same(read_log(bag, arm()), read(TEXT))
    (tmp_path / 'parts').mkdir()
    for name, rows in (('a_9.bag', slice(100)), ('a_10.bag', slice(100, None))):
        write_ros1_bag(tmp_path / 'parts' / name, {key: x[rows] for key, x in TABLE.items()})
    assert_same(read_log(tmp_path / 'parts', arm()), read(TEXT))
    bag.write_bytes(bag.read_bytes()[:9000])
    with pytest.raises(LogError, match='`rosbag reindex`'):
        read_log(bag, arm())


def test_echoed_messages_may_differ_and_be_interrupted(read):
    lines = ros2_echo(TABLE).splitlines(keepends=True)
    lines.insert(50, f'{EPOCH},495000000,,grip,0.1,,\n')
    lines.insert(99, 'A message was lost!!!\n\ttotal count change:1\n---\n')
    log = read('WARNING: not published yet\n' + ''.join(lines) + lines[-1][:70])
    assert_same(log, read(TEXT))
    assert (log.others['grip'][-1], bool(said(log, 'log.cut'))) == (0.1, True)
    with pytest.raises(LogError, match='line 2 is no whole JointState'):
        read(''.join([lines[0], lines[1][:70] + '\n', *lines[2:]]))


@pytest.mark.parametrize('write', [rostopic_echo, ros2_echo])
def test_an_empty_array_in_an_echo_does_not_shift_the_next(read, write):
    table = {key: x for key, x in TABLE.items() if 'velocity' not in key}
    np.testing.assert_array_equal(read(write(table)).effort, read(TEXT).effort)


def test_an_echo_that_went_through_a_spreadsheet(read):
    rows = [line.split(',') for line in rostopic_echo(TABLE).splitlines()]
    assert_same(read(''.join(','.join(['note', *row[::-1]]) + '\n' for row in rows)), read(TEXT))
    mixed = ros2_echo(TABLE).replace(',', ';').replace('.', ',').replace(',', '.', 1)
    with pytest.raises(LogError, match=r"line 1: cell 8 .* decimal mark ','"):
        read(mixed)


@pytest.mark.parametrize(
    ('unit', 'torque'),
    [
        ('N·m', 1.0),
        ('m Nm', 1e-3),
        ('N-mm', 1e-3),
        ('kgf.cm', 0.0980665),
        ('in-lbf', 0.112985),
        ('A', 1.0),
        ('ticks', 1.0),
    ],
)
def test_the_unit_of_an_effort_is_obeyed_or_named(read, unit, torque):
    log = read(TEXT.replace('lift.effort', f'lift.effort [{unit}]'))
    np.testing.assert_allclose(log.effort[:, 1], torque * TABLE['lift.effort'], rtol=1e-5)
    assert bool(said(log, 'log.units')) == (unit == 'ticks')


def test_matching_by_order_is_said_and_follows_joints(read):
    table = numbered(TABLE)
    assert 'q1 = pan, q2 = lift' in said(read(table), 'log.order')
    turned = read(table, joints=['pan', 'wrist', 'elbow', 'lift'])
    np.testing.assert_array_equal(turned.effort[:, 1], TABLE['lift.effort'])
    assert 'q2 = wrist' in said(turned, 'log.order')
    with pytest.raises(LogError, match='columns for 6 joints'):
        read({**table, 'q6': table['q1']})


def test_a_numbered_heading_that_is_a_joints_name_goes_by_it(read):
    text = ARM
    for joint, number in zip(JOINTS, '2143', strict=True):
        text = text.replace(f'"{joint}"', f'"J{number}"')
    log = read(numbered(TABLE, ('J{}_pos', 'J{}_vel', 'J{}_torque')), Robot.from_urdf(text))
    np.testing.assert_array_equal(log.effort[:, log.joints.index('J1')], TABLE['pan.effort'])
    assert not said(log, 'log.order')


WORDS = {'W': 'rad', 'G': 'rad/s', 'M': 'Nm'}
ODD = 'Zeit;' + ';'.join(f'{word}-{i} [{unit}]' for word, unit in WORDS.items() for i in 'abcd')


@pytest.mark.parametrize(
    ('text', 'given'),
    [
        (BODY, COLUMNS),
        (BODY.replace(',', '  '), COLUMNS),
        ('Rig 3, run 7\n\n' + BODY.replace(',', ';').replace('.', ','), COLUMNS),
        (','.join(map(str, range(13))) + '\n' + BODY, COLUMNS),
        (TEXT, 'time=1,position=2,3,4-5,velocity=6-9,effort=10-13'),
        (
            f'{ODD}\n' + BODY.replace(',', ';'),
            'time=zeit,position=W-a-W-d,velocity=6-9,effort=M-a-13',
        ),
    ],
    ids=range(6),
)
def test_columns_cover_the_rest(read, text, given):
    assert_same(read(text, columns=given), read(TEXT))


def test_columns_obey_the_units_of_a_header(read):
    header = 'a' + ',b' * 12 + '\ns' + ',rad' * 4 + ',rad/s' * 4 + ',Ncm' * 4 + '\n'
    np.testing.assert_allclose(read(header + BODY, columns=COLUMNS).effort, read(TEXT).effort / 100)


@pytest.mark.parametrize(
    ('given', 'cause'),
    [
        (None, '--columns time=1,position=2-7'),
        ('1,2-5', 'KEY=COLUMNS'),
        ('time=1,torque=2', "unknown key 'torque'"),
        ('position=2-5', 'needs time'),
        ('time=0,position=2-5', "'0', which is not among its 13"),
        ('time=1,position=2-5,effort=10-99', "'10-99'"),
        ('time=1,position=2-5,effort=10-12', '3 columns for effort, which needs 4'),
        ('time=1,position=2-5,effort=5-8', 'column 5 twice'),
    ],
)
def test_wrong_columns_are_refused(read, given, cause):
    with pytest.raises((LogError, ArgumentError), match=cause):
        read(BODY, columns=given)


@pytest.mark.parametrize(
    ('last', 'end'), [(-1.2345678, '-1.2'), (1.5e-05, '1.5'), (1.5e-05, '1.5e')]
)
def test_a_number_that_is_cut_short_is_not_read_as_whole(read, last, end):
    effort = (
        np.sign(last) * np.resize([1.1, 1.2], 300) * 1e-5 if last > 0 else TABLE['wrist.effort']
    )
    text = csv_text({**TABLE, 'wrist.effort': np.r_[effort[:-1].round(7), last]})
    log = read(text[: text.rindex(',') + 1] + end)
    assert (len(log), 'line 301 is cut short' in said(log, 'log.cut')) == (299, True)


def test_a_whole_last_line_needs_no_line_end(read):
    assert_same(read(TEXT.rstrip()), read(TEXT))


def test_another_joints_velocity_is_replaced(read):
    log = read({**TABLE, 'lift.velocity': TABLE['pan.velocity']})
    np.testing.assert_allclose(log.velocity[1:-1, 1], TABLE['lift.velocity'][1:-1], atol=1e-3)
    assert 'lift (unrelated' in said(log, 'log.velocity')


@pytest.mark.parametrize('size', [1e-200, 1e-15])
def test_a_vanishing_effort_is_a_dead_channel(read, size):
    with pytest.raises(LogError, match='effort channel is dead'):
        read({key: x * size if 'effort' in key else x for key, x in TABLE.items()})


@pytest.mark.parametrize('frozen', ['effort', 'lift.effort', '.'])
def test_a_frozen_stretch_is_named_and_left_out(read, frozen):
    rows = np.r_[:100, [100] * 120, 220:300]
    log = read({key: x[rows] if frozen in key else x for key, x in TABLE.items()})
    assert [len(segment) for segment in log.segments()] == [101, 80]
    assert 'from 1.01 s (line 103)' in said(log, 'log.frozen')


def test_a_coarse_or_slow_sensor_is_not_frozen(read):
    for effort in (TABLE['lift.effort'].round(), TABLE['lift.effort'][::20].repeat(20)):
        assert not said(read({**TABLE, 'lift.effort': effort}), 'log.frozen')


@pytest.mark.parametrize('folder', ['panda_bag', 'staubli_tx40', 'ur10', 'ur10e'])
def test_a_real_log_draws_no_warning(folder):
    robot = Robot.from_urdf(shared(f'logs/{folder}/robot.urdf'), backend='python')
    for path in shared(f'logs/{folder}').glob('*.csv'):
        assert [p for p in read_log(path, robot).problems if p.severity != 'info'] == []


def test_headings_that_count_the_columns_are_no_sample(read):
    for first in (0, 1):
        header = ','.join(str(first + i) for i in range(13))
        assert_same(read(f'{header}\n{BODY}', columns=COLUMNS), read(TEXT))


def test_columns_that_contradict_their_headings_draw_a_warning(read):
    def warnings(**options):
        log = read(TEXT, columns=COLUMNS, **options)
        return [x.message for x in log.problems if (x.code, x.severity) == ('log.order', 'warning')]

    assert not warnings(joints=JOINTS)
    [message] = warnings(joints=(JOINTS[1], JOINTS[0], *JOINTS[2:]))
    assert f"headed '{JOINTS[0]}.position', but --columns gives it to {JOINTS[1]}" in message


def test_an_unknown_heading_of_effort_points_to_columns(read):
    with pytest.raises(LogError, match=r'no effort.*--columns'):
        read(TEXT.replace('.effort', '.moment'))


def test_a_time_of_day_counts_on_past_midnight(read):
    lines = [TEXT.partition('\n')[0]]
    for time, line in zip(TABLE['time'], BODY.splitlines(), strict=True):
        clock = f'23:59:{59.5 + time:09.6f}' if time < 0.5 else f'00:00:{time - 0.5:09.6f}'
        lines.append(f'{clock},{line.partition(",")[2]}')
    log = read('\n'.join(lines) + '\n')
    np.testing.assert_allclose(log.time - log.time[0], TABLE['time'], atol=1e-5)
    np.testing.assert_allclose(log.position, read(TEXT).position)
