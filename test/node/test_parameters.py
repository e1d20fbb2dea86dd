import os

import numpy as np
import pytest
from rcl_interfaces.srv import DescribeParameters, GetParameters

from robodyn_ros import Robot
from robodyn_ros.control.settings import RULES
from support.robots import ARM
from support.ros import PATIENCE

ROBOT = Robot.from_urdf(ARM, backend='python')
Q = [0.3, -0.8]


@pytest.mark.parametrize(
    ('parameters', 'cause'),
    [
        ({'rate': 0}, 'rate has the value 0'),
        ({'joints': ['shoulder', 'knee']}, "unknown joint 'knee'"),
        ({'robot_description': ARM.replace('"2.0"', '"two"')}, "link 'upper'"),
        ({'calibration': '/no/such.yaml'}, 'cannot read calibration'),
    ],
)
def test_a_bad_parameter_at_start_ends_the_node_with_its_cause(start, parameters, cause):
    process = start(parameters).process
    assert process.popen.wait(PATIENCE) == 2
    assert cause in process.log
    assert 'Traceback' not in process.log


def test_parameters_are_described_and_a_misspelt_one_is_pointed_out(start):
    bench = start({'commands.effort_limit': [1.0, 1.0]})
    bench.process.says("'commands.effort_limit'", "did you mean 'commands.effort_limits'")
    reply = bench.call(DescribeParameters, 'robodyn/describe_parameters', names=list(RULES))
    assert [d.description for d in reply.descriptors] == [r.description for r in RULES.values()]


def test_a_bad_change_is_refused_and_the_old_value_stays(start):
    bench = start()
    bench.stream_state(Q)
    for values, cause in [
        ({'gravity': [0.0, 0.0]}, 'needs 3 numbers'),
        ({'gravity': [0.0, 0.0, np.nan]}, 'nan'),
        ({'rate': 'fast'}, 'takes numbers'),
        ({'rate': None}, 'takes numbers'),
        ({'terms': ['gravty']}, "did you mean 'gravity'"),
        ({'commands.kp': [1.0, 2.0, 3.0]}, '3 values'),
        ({'commands.kd': [-1.0, 2.0]}, 'outside'),
        ({'gravity': [0, 0, 0], 'joints': ['knee']}, "'knee'"),
        ({'robot_description': '<robot'}, 'XML is broken'),
        ({'commands.controller': 'other'}, 'only be set at start'),
        ({'use_sim_time': True}, 'only be set at start'),
    ]:
        result = bench.set_parameters(values)
        assert not result.successful
        assert cause in result.reason
    bench.feedforward_reaches(ROBOT.gravity_torque(Q))
    (value,) = bench.call(GetParameters, 'robodyn/get_parameters', names=['gravity']).values
    assert list(value.double_array_value) == [0, 0, -9.81]

    assert bench.set_parameters({'gravity': [0, 0, -1], 'rate': 200}).successful
    bench.feedforward_reaches(ROBOT.gravity_torque(Q) / 9.81)
    assert bench.set_parameters({'terms': []}).successful
    bench.feedforward_reaches([0, 0])


def test_an_empty_list_of_terms_in_a_file_means_none_and_not_the_default(start):
    bench = start({'terms': []})
    bench.stream_state(Q)
    bench.feedforward_reaches([0, 0])


def test_a_list_may_mix_whole_and_fractional_numbers(start, tmp_path):
    path = tmp_path / 'mixed.yaml'
    text = '# é\r\n/**:\r\n  ros__parameters:\r\n    gravity: [0, 0, 4.905]\r\n'
    path.write_text(text, encoding='utf-8-sig')
    bench = start(None, '--params-file', path, '-p', f'base:=[0, 0, 1, {np.pi}, 0, 0]')
    bench.stream_state(Q)
    bench.feedforward_reaches(ROBOT.gravity_torque(Q) / 2)


def test_priority_puts_one_thread_in_real_time_or_says_why_not(start):
    bench = start({'priority': 1})
    bench.stream_state([0.3, -0.8])
    bench.ticks_pass(3)
    threads = os.listdir(f'/proc/{bench.process.popen.pid}/task')
    in_real_time = [t for t in threads if os.sched_getscheduler(int(t)) == os.SCHED_FIFO]
    assert len(in_real_time) == ('is not allowed' not in bench.process.log)
