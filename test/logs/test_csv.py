import gzip
import re
import tracemalloc

import numpy as np
import pytest

from robodyn_ros.logs import LogError, LogOptions, read_log
from support.logs import JOINTS, QUANTITIES, arm, columns, csv_text, write_csv

TABLE = columns()
TEXT = csv_text(TABLE)
HEADER, *ROWS = TEXT.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        content = csv_text(content) if isinstance(content, dict) else content
        path = tmp_path / 'log.csv'
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_log(path, arm(), LogOptions(**options))

    return read


def assert_clean(log, tolerance=1e-9, epoch=0.0):
    assert log.joints == JOINTS
    np.testing.assert_allclose(log.time - epoch, TABLE['time'], atol=1e-6)
    for quantity in QUANTITIES:
        expected = np.column_stack([TABLE[f'{joint}.{quantity}'] for joint in JOINTS])
        np.testing.assert_allclose(getattr(log, quantity), expected, atol=tolerance, rtol=0)


def lines(*parts):
    return '\n'.join(parts) + '\n'


def scaled(factor, *endings):
    return {k: x * factor if k.endswith(endings) else x for k, x in TABLE.items()}


def without(*endings):
    return {k: x for k, x in TABLE.items() if not k.endswith(endings)}


def messages_of(log, code):
    return ' '.join(problem.message for problem in log.problems if problem.code == code)


SAME = {
    'plain': TEXT,
    'decimal commas': TEXT.replace(',', ';')
    .replace('.', ',')
    .replace(',p', '.p')
    .replace(',v', '.v')
    .replace(',e', '.e'),
    'quoted decimal commas': lines(
        HEADER, *('"' + r.replace(',', '","').replace('.', ',') + '"' for r in ROWS)
    ),
    'tabs': TEXT.replace(',', '\t'),
    'spaces': '# ' + TEXT.replace(',', '  '),
    'padded': TEXT.replace(',', ' , '),
    'bom and crlf': '\ufeff' + TEXT.replace('\n', '\r\n'),
    'cr': TEXT.replace('\n', '\r'),
    'utf-16': TEXT.encode('utf-16'),
    'windows title': ('Prüfstand 3, "Montag\n\n' + TEXT).encode('cp1252'),
    'title that names a quantity': 'Log of joint position, by the second\n' + TEXT,
    'gzip': gzip.compress(TEXT.encode()),
    'blank rows': lines(HEADER, '', *ROWS[:9], ',,,', '  ', *ROWS[9:], ''),
    'notes': lines(HEADER, *ROWS[:9], '# paused', HEADER, *ROWS[9:], 'End of export'),
    'upper case': TEXT.upper(),
    'column order': dict(reversed(TABLE.items())),
    'extra column': {'': np.arange(300), **TABLE, 'temperature': TABLE['time']},
    'trailing delimiter': TEXT.replace('\n', ',\n'),
    'duplicates': lines(HEADER, *np.repeat(ROWS, 2)),
    'whole log twice': lines(HEADER, *ROWS, *ROWS),
    'shuffled': lines(HEADER, *np.random.default_rng(0).permutation(ROWS)),
    'newest first': lines(HEADER, *ROWS[::-1]),
    'cut last line': TEXT + '3.0,1.2',
    'wrapped': {**TABLE, 'pan.position': (TABLE['pan.position'] + np.pi) % (2 * np.pi) - np.pi},
    'wrapped at zero': {**TABLE, 'lift.position': TABLE['lift.position'] % (2 * np.pi)},
    'unit in heading': {'Time (ms)': TABLE['time'] * 1e3, **without('time')},
    'minutes': {'time (min)': TABLE['time'] / 60, **without('time')},
    'microseconds': {'time [μs]': TABLE['time'] * 1e6, **without('time')},
    'milliradians and rpm': {
        **without('lift.position', 'lift.velocity'),
        'lift.position (mrad)': TABLE['lift.position'] * 1e3,
        'lift.velocity (RPM)': TABLE['lift.velocity'] * 30 / np.pi,
    },
    'row of units': csv_text(scaled(180 / np.pi, 'position')).replace(
        '\n', '\n\ns' + ',deg' * 4 + ',rad/s' * 4 + ',Nm' * 4 + '\n', 1
    ),
}


@pytest.mark.parametrize('content', SAME.values(), ids=SAME)
def test_a_variation_gives_the_clean_result(read, content):
    log = read(content)
    log.position[:, 0] += (
        2 * np.pi * np.round((TABLE['pan.position'][0] - log.position[0, 0]) / (2 * np.pi))
    )
    assert_clean(log)


IN_DEGREES = csv_text(
    {**without('lift.position'), 'lift.position [°]': np.degrees(TABLE['lift.position'])}
)


@pytest.mark.parametrize('pack', [bytes, gzip.compress])
@pytest.mark.parametrize(
    'content',
    [
        *(IN_DEGREES.encode(name) for name in ('utf-8', 'utf-8-sig', 'utf-16', 'latin-1')),
        ('\ufeff' + IN_DEGREES).encode('utf-16-be'),
        ('Cost: 3 €\n' + IN_DEGREES).encode('cp1252'),
        IN_DEGREES.encode() + b'# a stray \xff\n',
        IN_DEGREES.encode('utf-16') + b'\n',
        # One of these two has a character across the end of the bytes that tell the encoding.
        *((start + 'ü' * 5000 + '\n' + IN_DEGREES).encode() for start in ('', ' ')),
    ],
    ids=range(10),
)
def test_a_degree_sign_is_read_in_any_encoding(read, content, pack):
    log = read(pack(content))
    assert_clean(log)
    assert not messages_of(log, 'log.units')


def test_a_dash_in_the_row_of_units_leaves_the_unit_of_the_heading(read):
    assert_clean(read(IN_DEGREES.replace('\n', '\ns' + ',-' * 12 + '\n', 1)))


def with_cell(row, column, cell):
    cells = ROWS[row].split(',')
    cells[column] = cell
    return lines(HEADER, *ROWS[:row], ','.join(cells), *ROWS[row + 1 :])


REFUSED = {
    'empty': ('', 'no header'),
    'no header': (lines(*ROWS), 'no header'),
    'no rows': (HEADER, 'no samples'),
    'one row': (lines(HEADER, ROWS[0]), 'fewer than two'),
    'no time': (without('time'), "needs columns named 'time'"),
    'no effort': (without('effort'), 'no effort for pan'),
    'zero effort': (scaled(0.0, 'effort'), 'every effort is zero'),
    'text': (with_cell(5, 2, 'oops'), "line 7: lift.position is 'oops'"),
    'infinite': (with_cell(5, 2, 'inf'), 'line 7'),
    'overflow': (with_cell(5, 2, '1e999'), 'line 7'),
    'underscore': (with_cell(5, 2, '1_0'), 'line 7'),
    'ambiguous': (with_cell(5, 2, '"1,234"'), "line 7.*decimal mark is '.'"),
    'empty time': (with_cell(5, 0, ''), 'line 7 has no time'),
    'short line': (lines(HEADER, *ROWS[:5], '0.05,1', *ROWS[6:]), 'line 7 has 2 cells'),
    'long line': (with_cell(5, 2, '1,5'), 'line 7 has 14 cells'),
    'column twice': (TEXT.replace('lift.effort', 'PAN.effort'), 'columns 10 and 11'),
    'second header': (TEXT + csv_text(dict(reversed(TABLE.items()))), 'line 302: a second header'),
    'coarse time': ({**TABLE, 'time': TABLE['time'].round(1)}, 'more digits'),
    'inner joint': (without('lift.position'), 'lift, in the middle'),
    'frozen position': ({**TABLE, 'lift.position': np.ones(300)}, 'lift never changes'),
    'compressed bag file': (b'\x28\xb5\x2f\xfd', "the bag's folder"),
    'workbook': (b'PK\x03\x04', 'save it as CSV'),
}


@pytest.mark.parametrize(('content', 'cause'), REFUSED.values(), ids=REFUSED)
def test_a_broken_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(LogError, match=f'log.csv: .*{cause}'):
        read(content)


MENDED = {
    'degrees': (scaled(180 / np.pi, 'position', 'velocity'), '--degrees', {'degrees': True}),
    'milliseconds': (scaled(1e3, 'time'), '--time-unit ms', {'time_unit': 'ms'}),
    'nanoseconds': (scaled(1e9, 'time'), '--time-unit ns', {'time_unit': 'ns'}),
    'prefix': (
        re.sub(r',([a-z])', r',left_\1', TEXT),
        '--rename left_=',
        {'rename': {'left_': ''}},
    ),
    'misspelt': (TEXT.replace('lift', 'lyft'), '--rename lyft=lift', {'rename': {'lyft': 'lift'}}),
}


@pytest.mark.parametrize(('content', 'option', 'options'), MENDED.values(), ids=MENDED)
def test_a_slip_names_the_option_that_mends_it(read, content, option, options):
    with pytest.raises(LogError, match=option):
        read(content)
    assert_clean(read(content, **options))


def test_a_length_unit_is_obeyed_and_an_unknown_one_is_named(read):
    grip = np.full(300, 15.0)
    assert read({**TABLE, 'grip.position [mm]': grip}).others['grip'][0] == 0.015
    log = read({**TABLE, 'grip.position [ticks]': grip})
    assert "grip.position in 'ticks'" in messages_of(log, 'log.units')


def test_a_sliding_joint_in_millimetres_is_refused_until_its_heading_says_so(read):
    table, stroke = {**TABLE, 'grip.effort': np.sin(TABLE['time'])}, 100 + 20 * TABLE['time']
    with pytest.raises(LogError, match=r'grip reaches 159.8.*\[mm\]'):
        read({**table, 'grip.position': stroke})
    left_out = read({**table, 'grip.position': stroke}, joints=JOINTS)
    assert not left_out.others
    assert 'millimetres' in messages_of(left_out, 'log.limits')
    np.testing.assert_allclose(read({**table, 'grip.position [mm]': stroke}).velocity[:, -1], 0.02)


def test_degrees_beside_a_velocity_in_radians(read):
    log = read(scaled(180 / np.pi, 'position'), degrees=True)
    np.testing.assert_allclose(log.velocity[1:-1, 1], TABLE['lift.velocity'][1:-1], atol=1e-3)


def test_epoch_time_is_kept(read):
    assert_clean(read({**TABLE, 'time': TABLE['time'] + 1.7e9}), epoch=1.7e9)


@pytest.mark.parametrize(
    'table',
    [
        without('velocity'),
        scaled(0.0, 'velocity'),
        scaled(-1.0, 'velocity'),
        scaled(57.3, 'velocity'),
    ],
)
def test_an_absent_or_wrong_velocity_is_derived(read, table):
    log = read(table)
    np.testing.assert_allclose(log.velocity[1:-1, 1], TABLE['lift.velocity'][1:-1], atol=1e-3)
    assert 'lift' in messages_of(log, 'log.velocity')


def test_a_dead_effort_is_refused_unless_chosen(read):
    table = scaled(0.0, 'lift.effort')
    with pytest.raises(LogError, match=r'dead channel.*--joints pan,elbow,wrist'):
        read(table)
    assert 'lift' in messages_of(read(table, joints=JOINTS), 'log.dead')
    log = read(table, joints=['wrist', 'pan'])
    assert log.joints == ('wrist', 'pan')
    np.testing.assert_array_equal(log.others['lift'], TABLE['lift.position'])


def test_a_hole_is_interpolated_and_a_long_one_is_a_gap(read):
    effort = TABLE['lift.effort'].copy()
    effort[5] = effort[100:150] = np.nan
    log = read({**TABLE, 'lift.effort': effort})
    assert [len(segment) for segment in log.segments()] == [100, 150]
    assert log.effort[5, 1] == pytest.approx(TABLE['lift.effort'][5], abs=0.02)
    assert 'lift.effort at line 7' in messages_of(log, 'log.missing')


def test_a_long_move_during_a_gap_is_no_wrap(read):
    later = np.arange(300) >= 150
    lift = TABLE['lift.position'] + np.where(later, 1.8, -2.4)
    log = read({**TABLE, 'time': TABLE['time'] + 5.0 * later, 'lift.position': lift})
    np.testing.assert_allclose(log.position[:, 1], lift)
    assert not messages_of(log, 'log.limits')


def test_a_restart_of_the_clock_becomes_a_gap(read):
    log = read(TEXT + csv_text(columns(seed=1)))
    first, second = log.segments()
    assert_clean(first)
    np.testing.assert_allclose(second.effort[:, 1], columns(seed=1)['lift.effort'])
    assert 'line 303' in messages_of(log, 'log.restart')


def test_other_joints_are_at_their_last_known_position_or_at_home(read):
    assert read(TEXT).robot(arm()).model.held == {'grip': 0.01}
    grip = np.full(300, np.nan)
    grip[[10, 200]] = 0.1, 0.15
    log = read({**TABLE, 'grip.position': grip, 'grip.effort': grip * 0})
    assert_clean(log)
    assert log.others['grip'][[0, 10, 199, 299]].tolist() == [0.01, 0.1, 0.1, 0.15]


def test_labels_and_cropping(read):
    labelled = lines(
        HEADER + ',Contact', *(r + (',TRUE' if i == 60 else ',') for i, r in enumerate(ROWS))
    )
    log = read(labelled, start=0.5, end=1.0)
    assert (len(log), log.time[log.contact].tolist()) == (51, [0.6])


@pytest.mark.parametrize('split_stamp', [False, True])
def test_plotjuggler_export_with_other_topics(read, split_stamp):
    def spread(values, phase):
        return np.column_stack(np.roll([values, values * np.nan], phase, axis=0)).ravel()

    stamp = TABLE['time'] + 1.7e9
    table = {'__time': np.column_stack([stamp + 0.002, stamp + 0.005]).ravel()}
    if split_stamp:
        table['/joint_states/header/stamp/sec'] = spread(stamp // 1, 0)
        table['/joint_states/header/stamp/nanosec'] = spread((stamp % 1 * 1e9).round(), 0)
    else:
        table['/joint_states/header/stamp'] = spread(stamp, 0)
    for heading, values in without('time').items():
        table['/joint_states/' + heading.replace('.', '/')] = spread(values, 0)
        table['/robodyn/feedforward/' + heading.replace('.', '/')] = spread(values, 1)
    text = csv_text(table)
    assert_clean(read(text), epoch=1.7e9)
    assert_clean(read(text, topic='robodyn/feedforward'), epoch=1.7e9 + 0.005)


def test_damage_anywhere_gives_a_log_or_a_log_error(read):
    rng, short = np.random.default_rng(0), lines(HEADER, *ROWS[:30]).encode()
    outcomes = set()
    for _ in range(300):
        start = rng.integers(len(short))
        damage = bytes(rng.choice(list(b',;"\n\0 e-.9\xff'), rng.integers(4)).tolist())
        try:
            log = read(short[:start] + damage + short[start + rng.integers(30) :])
        except LogError:
            outcomes.add('refused')
        else:
            outcomes.add('read')
            assert (np.diff(log.time) > 0).all()
            assert np.isfinite([log.position, log.velocity, log.effort]).all()
    assert outcomes == {'read', 'refused'}


def test_memory_stays_near_the_arrays(tmp_path):
    path, robot = write_csv(tmp_path / 'long.csv', columns(40.0, 0.001)), arm()
    tracemalloc.start()
    log = read_log(path, robot)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.0 * (log.time.nbytes + 3 * log.position.nbytes)
