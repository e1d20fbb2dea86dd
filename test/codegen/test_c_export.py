"""Exported C, compiled as C and as C++ under the sanitizers, against the library."""

import subprocess
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.__main__ import main
from robodyn_ros.codegen.c_export import standalone_c
from robodyn_ros.codegen.compiled import kernel_for
from robodyn_ros.dynamics.mechanism import pack
from robodyn_ros.kernels.native import c_files
from support.gears import GEAR, gear_friction
from support.robots import ARM, assert_close, random_state, random_urdf

SANITIZERS = ['-O1', '-fsanitize=address,undefined', '-fno-sanitize-recover=all']
STRICT = ['-Wall', '-Wextra', '-Werror', '-pedantic']
HOSTILE = 'é"; */ ??/ \\\n#error real %s'


def braces(values):
    return '{' + ', '.join(map(repr, np.ravel(values).tolist())) + '}'


def output_of(folder, source, *command):
    (folder / 'main.c').write_text(source)
    subprocess.run([*command, *SANITIZERS, 'main.c', '-o', 'main', '-lm'], cwd=folder, check=True)
    # The leak check needs ptrace, which containers often forbid, and nothing here allocates.
    environment = {'ASAN_OPTIONS': 'detect_leaks=0'}
    return subprocess.check_output([folder / 'main'], env=environment).decode()


@pytest.mark.parametrize('compiler', [['cc', '-std=c99'], ['c++', '-std=c++11', '-x', 'c++']])
def test_exported_c_equals_the_calibrated_robot(tmp_path, compiler):
    text = random_urdf(3, mimic=True, losses=True).replace('"joint0"', quoteattr(HOSTILE))
    (tmp_path / 'robot.urdf').write_text(text)
    (tmp_path / 'other.urdf').write_text(ARM)
    calibration = tmp_path / 'calibration.yaml'
    calibration.write_text('payloads: {link4: {mass: 2}}\njoints: {joint6: {rotor_inertia: 0.3}}')
    options = ['--calibration', str(calibration), '-o', str(tmp_path / '7 Arm.c')]
    assert main(['export', str(tmp_path / 'robot.urdf'), *options]) == 0
    assert main(['export', str(tmp_path / 'other.urdf'), '-o', str(tmp_path / 'other.h')]) == 0
    robot = Robot.from_urdf(text, calibration=calibration, backend='python')
    q, v, a = random_state(robot)
    source = f"""
        #include <stdio.h>
        #include "7 Arm.c"
        #include "other.h"
        enum {{ N = ROBOT_7_ARM_NV }};
        int main(void) {{
          const double q[] = {braces(q)}, v[] = {braces(v)}, a[] = {braces(a)};
          double out[3 * N + N * N];
          robot_7_arm_inverse_dynamics(q, v, a, out);
          robot_7_arm_forward_dynamics(q, v, a, out + N);
          robot_7_arm_gravity_torque(q, out + 2 * N);
          robot_7_arm_mass_matrix(q, out + 3 * N);
          for (int i = 0; i < 3 * N + N * N; i++) printf("%.17g ", out[i]);
          for (int i = 0; i < N; i++) printf("|%s", robot_7_arm_joint_name(i));
          return 0;
        }}
    """
    numbers, *names = output_of(tmp_path, source, *compiler, *STRICT).split('|')
    expected = (robot.inverse_dynamics(q, v, a), robot.forward_dynamics(q, v, a))
    expected += (robot.gravity_torque(q), robot.mass_matrix(q).ravel())
    assert_close(np.array(numbers.split(), dtype=float), np.concatenate(expected), 1e-12)
    assert names == robot.joint_names
    assert HOSTILE in names


@pytest.mark.parametrize('is_wide', [False, True])
@pytest.mark.parametrize('name', ['inverse_dynamics', 'step', 'derivatives'])
def test_the_kernels_that_the_library_runs_are_clean_under_the_sanitizers(tmp_path, name, is_wide):
    robot = Robot.from_urdf(random_urdf(2, size=4, losses=True), backend='python')
    kernel = kernel_for(robot.model.tree, name)
    constants, size = kernel.constants(pack(robot.model)), kernel.program.output_count
    inputs = np.random.default_rng(0).uniform(0, 0.01, kernel.program.input_count)
    main_file, *early = c_files(kernel.program, is_wide)
    (tmp_path / 'early.c').write_text(''.join(early))
    source = f"""
        #include <stdio.h>
        {main_file}
        int main(void) {{
          const double c[] = {braces(constants)}, inputs[] = {braces(inputs)};
          real x[{len(inputs)}], y[{size}];
          for (int i = 0; i < {len(inputs)}; i++) x[i] = SPREAD(inputs[i]);
          kernel(c, x, y);
          for (int i = 0; i < {size}; i++) printf("%.17g ", ((double *)&y[i])[ROWS - 1]);
        }}
    """
    expected = np.empty((1, size))
    kernel.code('python').run(constants, [inputs[None]], expected)
    numbers = output_of(tmp_path, source, 'cc', '-w', 'early.c').split()
    assert_close(np.array(numbers, dtype=float), expected[0], 1e-12)


def test_exported_c_follows_the_memory_of_the_gears(tmp_path):
    robot = Robot.from_urdf(ARM, calibration={'joints': {'elbow': GEAR}}, backend='python')
    (tmp_path / 'arm.h').write_text(standalone_c(robot.model, 'arm', is_header=True))
    q, v, a = random_state(robot)
    source = f"""
        #include <stdio.h>
        #include "arm.h"
        int main(void) {{
          const double q[] = {braces(q)}, v[] = {braces(v)}, a[] = {braces(a)};
          const double rest[] = {{0, 0}}, travel[] = {{0, 1e-3}};
          double memory[4], tau[2], added[2];
          arm_settled_memory(rest, memory);
          arm_moved_memory(memory, travel, memory);
          arm_inverse_dynamics(q, v, a, tau);
          arm_memory_torque(memory, q, v, added);
          printf("%.17g", tau[1] + added[1]);
          return 0;
        }}
    """
    lost = gear_friction(v[1], robot.gravity_torque(q)[1], (1.0, 0.2))
    expected = robot.rigid().inverse_dynamics(q, v, a)[1] + lost
    assert_close(float(output_of(tmp_path, source, 'cc', '-std=c99', *STRICT)), expected)
