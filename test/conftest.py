import gc
import importlib
import os
import platform
import signal
from pathlib import Path

import pytest

WORKER = os.environ.get('PYTEST_XDIST_WORKER')

# Before anything starts ROS: a test's torques must never reach a real robot.
os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
# No two workers share a domain, because /clock and /diagnostics have no namespace.
_number = os.getppid() + int(WORKER.removeprefix('gw')) if WORKER else os.getpid()
os.environ['ROS_DOMAIN_ID'] = str(20 + _number % 80)
os.environ.pop('ROS_STATIC_PEERS', None)
if os.environ.get('ROS_DISTRO') == 'humble':
    os.environ['ROS_LOCALHOST_ONLY'] = '1'
# Kilted renamed this variable.
for _name in ('FASTRTPS_DEFAULT_PROFILES_FILE', 'FASTDDS_DEFAULT_PROFILES_FILE'):
    os.environ[_name] = str(Path(__file__).parent / 'support' / 'patient_services.xml')

# A background job ignores Ctrl-C and `nohup` a hangup, and what the tests start would inherit that.
for number in (signal.SIGINT, signal.SIGHUP):
    signal.signal(number, signal.default_int_handler)

ROS_CAN_BE_HAD = (platform.system(), platform.machine()) == ('Linux', 'x86_64')
ROS_TESTS = [Path(__file__).parent / folder for folder in ('node', 'demo')]


@pytest.fixture(scope='session')
def run_folder(tmp_path_factory):
    """A temporary folder that all the workers share, and both runs of scripts/test."""
    if given := os.environ.get('ROBODYN_TEST_FOLDER'):
        return Path(given)
    own = tmp_path_factory.getbasetemp()
    return own.parent if WORKER else own


@pytest.fixture(scope='session', autouse=True)
def _private_folders(run_folder, tmp_path_factory):
    os.environ.setdefault('ROBODYN_CACHE_DIR', str(run_folder / 'kernels'))
    os.environ['ROS_LOG_DIR'] = str(tmp_path_factory.mktemp('ros_log'))


@pytest.hookimpl(trylast=True)
def pytest_generate_tests(metafunc):
    """Run a test that takes `backend` on both, unless it lists the values itself."""
    # Last, so that a robot's two backends run in a row, while its traces are still in memory.
    marks = metafunc.definition.iter_markers('parametrize')
    is_listed = any('backend' in mark.args[0] for mark in marks)
    if 'backend' in metafunc.fixturenames and not is_listed:
        metafunc.parametrize('backend', ['native', 'python'])


def pytest_collection_finish():
    # Otherwise a tenth of the time goes into walking the modules, the tests and the traces.
    gc.freeze()
    gc.set_threshold(50_000)


def _require_ros():
    try:
        importlib.import_module('rclpy')
        importlib.import_module('robodyn_interfaces.msg')
    except ImportError as error:
        reason = f'{error}: source ROS 2 and the built package, or use scripts/test'
        if ROS_CAN_BE_HAD:
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason, allow_module_level=True)


class _NodeModule(pytest.Module):
    """Its imports need ROS, and so do all its tests."""

    def collect(self):
        _require_ros()
        self.add_marker(pytest.mark.ros)
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    is_node_test = module_path.parent in ROS_TESTS
    return _NodeModule.from_parent(parent, path=module_path) if is_node_test else None


def pytest_runtest_setup(item):
    if item.get_closest_marker('ros'):
        _require_ros()


def pytest_runtest_teardown(nextitem):
    if nextitem and nextitem.get_closest_marker('filterwarnings'):
        gc.collect()  # The garbage of earlier tests must not warn in that one.


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    must_run = item.get_closest_marker('ros') and not item.get_closest_marker('extra')
    if report.skipped and must_run and ROS_CAN_BE_HAD:
        report.outcome = 'failed'
        report.longrepr = f'a node test may not skip where ROS can be had: {report.longrepr}'
