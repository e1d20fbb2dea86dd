"""Each way to install, from outside the checkout, ends with a node that works."""

import json
import os
import shutil
import sys
import sysconfig

import numpy as np
import pytest
from ament_index_python.packages import get_packages_with_prefixes

from robodyn_interfaces.srv import MassMatrix, Simulate
from robodyn_ros import Robot
from support.data import CHECKOUT
from support.installs import CAN_BUILD, bare_environment, colcon, output, reuse_interfaces, sourced
from support.robots import ARM, assert_close

pytestmark = [
    pytest.mark.extra,
    pytest.mark.skipif(not CAN_BUILD, reason='these make installs of their own: use scripts/test'),
]

CPP_PACKAGE = {
    'package.xml': """<package format="3">
  <name>consumer</name>
  <version>0.0.0</version>
  <description>Uses the interfaces.</description>
  <maintainer email="test@robodyn-ros.invalid">The robodyn_ros project</maintainer>
  <license>Apache-2.0</license>
  <depend>robodyn_ros</depend>
  <export><build_type>ament_cmake</build_type></export>
</package>""",
    'CMakeLists.txt': """cmake_minimum_required(VERSION 3.16)
project(consumer)
find_package(ament_cmake REQUIRED)
find_package(robodyn_interfaces REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer ${robodyn_interfaces_TARGETS})
install(TARGETS consumer DESTINATION bin)
ament_package()""",
    'main.cpp': """#include <iostream>
#include <robodyn_interfaces/srv/simulate.hpp>
#include <rosidl_typesupport_cpp/service_type_support.hpp>
int main() {
  using robodyn_interfaces::srv::Simulate;
  std::cout << rosidl_generator_traits::name<Simulate>();
  return !rosidl_typesupport_cpp::get_service_type_support_handle<Simulate>();
}""",
}


def assert_it_works(start, installed, folder):
    """Torques, both services and the command line, with the programs where `ros2 run` looks."""
    robot, q = Robot.from_urdf(ARM, backend='python'), [0.3, -0.8]
    bench = start()
    bench.stream_state(q)
    bench.feedforward_reaches(robot.gravity_torque(q))
    reply = bench.call(MassMatrix, 'robodyn/mass_matrix')
    assert_close(reply.matrix, robot.mass_matrix(q).ravel())
    reply = bench.call(Simulate, 'robodyn/simulate', duration=0.1, step=0.01)
    assert_close(reply.position, np.ravel(robot.simulate(q, [0, 0], 0.1, 0.01).position))

    prefix, environment = installed
    urdf = prefix / 'share' / 'robodyn_ros' / 'config' / 'demo_arm.urdf'
    command = [prefix / 'lib' / 'robodyn_ros' / 'robodyn', 'check', urdf, '--json']
    assert 'problems' in json.loads(output(folder, *command, environment=environment))


class TestColcon:
    @pytest.fixture(params=[[], ['--symlink-install']], ids=['copied', 'linked'])
    def installed(self, request, tmp_path):
        if request.param:  # The other case compiles them from nothing.
            reuse_interfaces(tmp_path)
        package = tmp_path / 'src' / 'consumer'
        package.mkdir(parents=True)
        for name, text in CPP_PACKAGE.items():
            (package / name).write_text(text)
        python = f'-DPython3_EXECUTABLE={sys.executable}'
        colcon(tmp_path, 'build', *request.param, '--cmake-args', python)
        return tmp_path / 'install' / 'robodyn_ros', sourced(tmp_path)

    def test_the_node_a_cpp_package_and_colcon_test(self, start, installed, tmp_path):
        assert_it_works(start, installed, tmp_path)
        has_ros2_control = 'controller_interface' in get_packages_with_prefixes()
        assert (installed[0] / 'lib' / 'librobodyn_controller.so').exists() == has_ros2_control
        name = output(tmp_path, 'consumer', environment=installed[1])
        assert name == 'robodyn_interfaces/srv/Simulate'
        options = ['--packages-select', 'robodyn_ros', '--event-handlers', 'console_direct+']
        options += ['--pytest-args', 'test/node/test_services.py', '-k', 'bad_request']
        assert ' 1 passed' in colcon(tmp_path, 'test', *options)


class TestWheelFromTheSdist:
    @pytest.fixture
    def installed(self, tmp_path):
        source, prefix = tmp_path / 'source', tmp_path / 'prefix'
        generated = ('.*', '__pycache__', '*.egg-info', 'build', 'install', 'log')
        shutil.copytree(CHECKOUT, source, ignore=shutil.ignore_patterns(*generated))
        output(source, sys.executable, 'setup.py', 'sdist', '--dist-dir', tmp_path)
        pip, offline = [sys.executable, '-m', 'pip'], ['--no-deps', '--no-index']
        (sdist,) = tmp_path.glob('*.tar.gz')
        output(tmp_path, 'tar', 'xf', sdist)
        tree = tmp_path / sdist.name.removesuffix('.tar.gz')
        reuse_interfaces(tree, 'build')  # Unless the sdist lacks one of their files.
        output(tmp_path, *pip, 'wheel', *offline, '--no-build-isolation', '--no-cache-dir', tree)
        shutil.rmtree(tree)  # The wheel must stand alone.
        (wheel,) = tmp_path.glob('*.whl')
        assert not wheel.name.endswith('-any.whl')
        output(tmp_path, *pip, 'install', *offline, '--ignore-installed', '--prefix', prefix, wheel)

        environment = bare_environment()
        for name, path in {
            'PYTHONPATH': sysconfig.get_path('platlib', vars={'platbase': prefix}),
            'LD_LIBRARY_PATH': prefix / 'lib',
            'AMENT_PREFIX_PATH': prefix,
        }.items():
            environment[name] = f'{path}{os.pathsep}{environment[name]}'
        return prefix, environment

    def test_the_node_and_the_command(self, start, installed, tmp_path):
        assert_it_works(start, installed, tmp_path)
        prefix, environment = installed
        usage = output(tmp_path, prefix / 'bin' / 'robodyn', '--help', environment=environment)
        assert 'identify' in usage
