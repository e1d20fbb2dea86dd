"""Build robodyn_controller's core without ROS, and drive it through ctypes."""

import ctypes
import fcntl
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from robodyn_ros.control.configuration import Configuration
from robodyn_ros.control.realtime import program_for
from support.data import CHECKOUT

SOURCE = CHECKOUT / 'robodyn_controller'
DEMO_TEXT = (CHECKOUT / 'config' / 'demo_arm.urdf').read_text()
_DEMO = yaml.safe_load((CHECKOUT / 'config' / 'demo.yaml').read_text())
_NODE = _DEMO['robodyn']['ros__parameters']
POSE = np.array(_DEMO['simulated_arm']['ros__parameters']['initial_position'])
JOINTS = _NODE['joints']
KP = np.array(_NODE['commands']['kp'])
KD = np.array(_NODE['commands']['kd'])
STEP = 1e-3
DIRECTIONS = np.array([1, 1, 1, -1, -1, 1, 1])
OPTIONS = (
    'drive_closes_loop',
    'hold_without_node',
    'period',
    'command_timeout',
    'heartbeat_timeout',
    'state_timeout',
    'blend_time',
    'deceleration',
)


def build(folder, flags, *targets):
    """Compile these targets of robodyn_controller/test/. The first worker builds for all."""
    folder.mkdir(exist_ok=True)
    with open(folder / 'lock', 'w') as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for arguments in (
            ['-S', SOURCE / 'test', '-B', folder, f'-DCMAKE_CXX_FLAGS={flags}'],
            ['--build', folder, '--parallel', '2', '--target', *targets],
        ):
            result = subprocess.run(['cmake', *arguments], capture_output=True, text=True)
            assert result.returncode == 0, result.stdout + result.stderr
    return folder


def demo_arm(payload=0.0, **parameters):
    """The node's `Arm` for the demo. In a parameter's name, `__` stands for the dot."""
    values = {'robot_description': DEMO_TEXT, 'joints': JOINTS, 'terms': _NODE['terms']}
    values |= {'rate': 1 / STEP, 'commands.kp': KP.tolist(), 'commands.kd': KD.tolist()}
    values |= {name.replace('__', '.'): value for name, value in parameters.items()}
    configuration = Configuration().with_parameters(values)
    if payload:
        link = list(configuration.model.links)[-1]
        configuration = configuration.with_payload(link, (payload, (0.0, 0.0, 0.05), None))
    return configuration.arm('python')


def demo_program(payload=0.0, law='', **parameters):
    arm = demo_arm(payload, **parameters)
    return program_for(arm, arm.robot.with_joints(arm.names).model, law)


def move(time):
    """Every joint goes 0.8 rad in a second, and passes the middle at 1.5 rad/s."""
    quintic = np.polynomial.Polynomial([0, 0, 0, 10, -15, 6]) * 0.8
    position, velocity, acceleration = (quintic.deriv(k)(min(time, 1.0)) for k in range(3))
    return POSE + DIRECTIONS * position, DIRECTIONS * velocity, DIRECTIONS * acceleration


class Plant:
    """The demo arm in MuJoCo."""

    def __init__(self, mass_error=0.0):
        mujoco = pytest.importorskip('mujoco')
        self._step = mujoco.mj_step
        self.model = mujoco.MjModel.from_xml_string(DEMO_TEXT)
        self.model.opt.timestep = STEP
        self.model.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
        self.model.body_mass *= 1 + mass_error
        self.data = mujoco.MjData(self.model)
        self.data.qpos = POSE

    @property
    def state(self):
        return self.data.qpos.copy(), self.data.qvel.copy()

    def step(self, effort):
        self.data.qfrc_applied = effort
        self._step(self.model, self.data)


def _rows(position, velocity=0.0, acceleration=0.0):
    return np.column_stack(np.broadcast_arrays(position, velocity, acceleration)).astype(float)


def _pointer(array):
    return ctypes.c_void_p(array.ctypes.data)


class Refused(Exception):
    pass


class Bridge:
    """The functions of robodyn_controller/test/bridge.cpp."""

    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))

    def call(self, name, *arguments, result=ctypes.c_char_p):
        converters = {np.ndarray: _pointer, str: str.encode, float: ctypes.c_double}
        function = getattr(self.library, name)
        function.restype = result
        return function(*(converters.get(type(x), lambda x: x)(x) for x in arguments))

    def require(self, name, *arguments):
        if refusal := self.call(name, *arguments):
            raise Refused(refusal.decode())

    def evaluate(self, program, measured, target, is_floating=False):
        """The feedforward, the feedback, kp and kd."""
        outputs = np.empty((len(measured[0]), 4))
        self.require('evaluate', program, _rows(*measured), _rows(*target), is_floating, outputs)
        return outputs.T


class Core:
    """One ControlLoop. A motion is given as (position[, velocity[, acceleration]])."""

    def __init__(self, bridge, joints, **options):
        self._bridge = bridge
        self._count = len(joints)
        self._handle = ctypes.c_void_p()
        values = np.empty(len(OPTIONS))
        bridge.call('default_options', values, result=None)
        for name, value in options.items():
            values[OPTIONS.index(name)] = value
        self.options = SimpleNamespace(**dict(zip(OPTIONS, values.tolist(), strict=True)))
        bridge.require('create', '\n'.join(joints), values, ctypes.byref(self._handle))

    def __del__(self):
        self._call('destroy', result=None)

    def _call(self, name, *arguments, result=ctypes.c_bool):
        return self._bridge.call(name, self._handle, *arguments, result=result)

    def offer_program(self, text, now=0.0):
        self._bridge.require('offer_program', self._handle, text, now)

    def offer_fallback(self, exists):
        self._call('offer_fallback', exists, result=None)

    def offer_command(self, efforts):
        return self._call('offer_command', np.array(efforts, float), ctypes.c_size_t(len(efforts)))

    def offer_heartbeat(self, text):
        return self._call('offer_heartbeat', text)

    def start(self, is_chained, measured, now=0.0):
        self._bridge.require('start', self._handle, is_chained, _rows(*measured), now)

    def update(self, measured, reference=None, elapsed=STEP):
        reference = reference or (np.full(self._count, np.nan),) * 3
        return self._call('update', elapsed, _rows(*measured), _rows(*reference))

    def stop(self, now=0.0):
        self._call('stop', now, result=None)

    @property
    def command(self):
        rows = np.empty((self._count, 5))
        self._call('commands', rows, result=None)
        names = ('effort', 'position', 'velocity', 'kp', 'kd')
        return SimpleNamespace(**dict(zip(names, rows.T, strict=True)))

    @property
    def status(self):
        *numbers, text = self._call('status', result=ctypes.c_char_p).decode().split(' ', 3)
        level, session, saturated = map(int, numbers)
        mode = text.partition(':')[0].partition(';')[0]
        return SimpleNamespace(
            level=level, stopped_session=session, saturated=saturated, mode=mode, text=text
        )
