"""What there is to look at: the mode, the reference, the tool's pose and the markers."""

import numpy as np
import pytest
from geometry_msgs.msg import Inertia, PoseStamped, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from robodyn_interfaces.msg import Mode
from robodyn_interfaces.srv import SetPayload
from robodyn_ros import Robot
from support.bench import NAMES
from support.robots import ARM
from support.ros import until

Q = np.array([0.3, -0.8])
LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def xyz(point):
    return [point.x, point.y, point.z]


def test_the_mode_is_latched_and_the_reference_comes_with_its_error(start):
    bench = start(
        {'joints': NAMES, 'terms': ['gravity'], 'reference_source': 'trajectory'}
        | {'commands.enabled': True}
    )
    bench.stream_state(Q, (0.0, 0.0))
    until(lambda: bench.commands, 'commands')
    bench.ticks_pass(5)
    modes = []
    bench.node.create_subscription(Mode, 'robodyn/mode', modes.append, LATCHED)
    references = bench.listen(JointState, 'robodyn/reference')
    errors = bench.listen(JointState, 'robodyn/tracking_error')
    bench.reaches(references, 'position', Q, 1e-12)
    until(lambda: modes, 'the latched mode')
    assert [(m.mode, m.last_mode, m.last_cause) for m in modes] == [('hold', '', '')]

    bench.follow((0.2, Q + np.array([0.1, -0.2]), (0, 0)))
    bench.reaches(errors, 'position', [0.1, -0.2], 1e-12)
    bench.reaches(errors, 'velocity', [0.0, 0.0], 1e-12)
    assert max(error.velocity[0] for error in errors) > 0.1
    assert references[-1].name == errors[-1].name == NAMES

    bench.stop_state()
    until(lambda: modes[-1].mode == 'idle', lambda: modes)
    assert [(m.mode, m.last_mode, m.last_cause) for m in modes[1:]] == [
        ('trajectory', 'hold', 'trajectory took over'),
        ('idle', 'trajectory', 'the joint state is stale'),
    ]
    bench.falls_silent(references, 0.1)


def test_the_pose_and_the_markers_are_in_frames_that_tf_knows(start, tmp_path):
    """The base is mounted askew, which TF knows nothing of. MuJoCo gives the right answers."""
    mujoco = pytest.importorskip('mujoco')
    model = mujoco.MjModel.from_xml_string(ARM)
    data = mujoco.MjData(model)
    data.qpos = Q
    mujoco.mj_forward(model, data)
    (tmp_path / 'c.yaml').write_text('collision: {shoulder: {bump: 2}, elbow: {bump: 2}}')
    bench = start({'base': [1, 2, 3, 0, 0, 0.7], 'calibration': str(tmp_path / 'c.yaml')})
    gravity = Robot.from_urdf(ARM, backend='python').gravity_torque(Q)
    bench.stream_state(Q, effort=gravity)

    poses = bench.listen(PoseStamped, 'robodyn/tool_pose')
    pose = until(lambda: poses, 'a pose')[-1]
    assert pose.header.frame_id == 'base'
    assert pose.header.stamp.sec > 0
    fore = data.body('fore')
    np.testing.assert_allclose(xyz(pose.pose.position), fore.xpos, atol=1e-9)
    turn = Rotation.from_quat([*xyz(pose.pose.orientation), pose.pose.orientation.w])
    np.testing.assert_allclose(turn.as_matrix().ravel(), fore.xmat, atol=1e-9)

    arrays = bench.listen(MarkerArray, 'robodyn/markers')

    def shown(kind, label):
        """Wait for a sphere with this label."""

        def found():
            markers = [m for array in arrays[-1:] for m in array.markers if m.ns == kind]
            return len(markers) == 2 and markers[1].text == label and markers[0]

        sphere = until(found, lambda: f'{label} in {arrays[-1:]}')
        assert (sphere.type, sphere.action) == (Marker.SPHERE, Marker.ADD)
        assert sphere.frame_locked
        assert min(xyz(sphere.scale)) > 0.0
        return sphere

    centre = shown('centre_of_mass', '3.5 kg')
    assert centre.header.frame_id == 'base'
    np.testing.assert_allclose(xyz(centre.pose.position), data.subtree_com[0], atol=1e-9)
    assert len(arrays[-1].markers) == 2

    bench.status('collision', containing='clear')
    bench.stream_state(Q, effort=gravity + 8.0)
    assert shown('contact', 'contact').header.frame_id == 'fore'
    bench.stream_state(Q, effort=gravity)
    shown('contact', 'latched')
    assert bench.call(Trigger, 'robodyn/reset_collision').success
    until(
        lambda: any((m.ns, m.action) == ('contact', m.DELETE) for a in arrays for m in a.markers),
        'the contact to be deleted',
    )

    inertia = Inertia(m=1.5, com=Vector3(x=0.2))
    assert bench.call(SetPayload, 'robodyn/set_payload', link='fore', inertia=inertia).success
    payload = shown('payload', '1.50 kg')
    assert (payload.header.frame_id, xyz(payload.pose.position)) == ('fore', [0.2, 0.0, 0.0])
    shown('centre_of_mass', '5.0 kg')
    assert all(len({(m.ns, m.id) for m in a.markers}) == len(a.markers) for a in arrays)
