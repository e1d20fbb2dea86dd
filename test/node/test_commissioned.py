"""The node starts from the folder that `commission` writes, and sends no commands."""

import pytest

from support.logs import ARM, JOINTS, arm, columns, run_json, write_csv

pytestmark = pytest.mark.ros


def test_the_node_starts_from_the_folder(capsys, tmp_path, spawn):
    true = arm({'joints': {name: {'damping': 2.0} for name in JOINTS}}).with_joints(JOINTS)
    log = write_csv(tmp_path / 'run.csv', columns(12.0, 0.02, true))
    for path, text in ((log, log.read_text()), (tmp_path / 'arm.urdf', ARM + '<!-- a: b -->')):
        path.write_text(text.replace('pan', 'y'))  # Bare, this name is a boolean to ROS.
    folder = tmp_path / 'my arm: 1'
    run_json(capsys, 'commission', tmp_path / 'arm.urdf', log, '-o', folder, '--preset', 'bare_arm')
    node = spawn('dynamics_node', '/commissioned', {}, '--params-file', folder / 'robodyn.yaml')
    node.says('joints: y, lift, elbow, wrist')
    assert not node.lines_with('ERROR') + node.lines_with('ignoring')
