"""Xacro packages load as they were cloned, and what is missing is named."""

import pytest

from robodyn_ros import Robot
from robodyn_ros.errors import DescriptionError
from support.logs import run_json

pytest.importorskip('xacro')

ROOT = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="{}">{}</robot>'
TOP = ROOT.format(
    '$(arg name)',
    """<xacro:arg name="name" default="acme"/><xacro:arg name="size" default="none"/>
    <xacro:property name="values"
                    value="${xacro.load_yaml('$(find acme_arm)/config/a$(arg size)/mass.yaml')}"/>
    <xacro:include filename="$(find acme_parts)/link.xacro"/>""",
)
LINK = ROOT.format(
    '',
    """<link name="l"><inertial><mass value="${values['mass']}"/>
    <inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/></inertial></link>""",
)


def package(folder, name, **files):
    files['package.xml'] = f'<package format="3"><name>{name}</name></package>'
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def arm_package(folder):
    files = {
        'urdf/a.xacro': TOP,
        'config/a5/mass.yaml': 'mass: 5',
        'config/a9/mass.yaml': 'mass: 9',
    }
    return package(folder, 'acme_arm', **files) / 'urdf/a.xacro'


def parts_package(folder, text=LINK):
    return package(folder, 'acme_parts', **{'link.xacro': text})


def load(path, **options):
    return Robot.from_urdf(path, backend='python', **{'xacro_args': {'size': '5'}, **options})


@pytest.mark.parametrize(
    ('arm', 'parts', 'marker'),
    [
        ('a/Arm-main', 'a/Parts-main', 'a'),
        ('a/repo/configs/arm', 'a/repo/parts', 'a'),
        ('a/repo/arms/arm', 'a/other/parts', 'a/repo/.git'),
        ('ws/src/repo/arms/arm', 'ws/src/vendor/other/parts', 'ws'),
    ],
)
def test_packages_are_found_around_the_file(tmp_path, arm, parts, marker):
    parts_package(tmp_path / parts)
    (tmp_path / marker).mkdir(parents=True, exist_ok=True)
    robot = load(arm_package(tmp_path / arm))
    assert (robot.model.name, robot.model.links['l'].mass) == ('acme', 5.0)


def test_a_missing_package_is_named_and_found_by_the_path(tmp_path, capsys, monkeypatch):
    path = arm_package(tmp_path / 'a/b/arm')
    parts_package(tmp_path / 'elsewhere/x/parts')
    with pytest.raises(DescriptionError, match=r"package 'acme_parts'.*--package-path"):
        load(path)
    assert load(path, package_path=[tmp_path / 'elsewhere']).model.links['l'].mass == 5.0
    words = ['--xacro-arg', 'size:=9', '--package-path', tmp_path / 'elsewhere/x/parts']
    assert run_json(capsys, 'check', path, *words)['mass'] == 9.0
    monkeypatch.setenv('ROS_PACKAGE_PATH', str(tmp_path / 'elsewhere'))
    assert load(path).model.links['l'].mass == 5.0


def test_two_copies_need_a_choice(tmp_path):
    path = arm_package(tmp_path / 'a/arm')
    parts_package(tmp_path / 'a/old')
    new = parts_package(tmp_path / 'a/new', LINK.replace("']}", "'] + 1}"))
    with pytest.raises(DescriptionError, match=r'new, .*old: choose one'):
        load(path)
    assert load(path, package_path=[new]).model.links['l'].mass == 6.0


def test_an_installed_package_comes_first(tmp_path, monkeypatch):
    pytest.importorskip('ament_index_python')
    path = arm_package(tmp_path / 'a/arm')
    parts_package(tmp_path / 'a/parts')
    parts_package(tmp_path / 'prefix/share/acme_parts', LINK.replace("']}", "'] + 1}"))
    index = tmp_path / 'prefix/share/ament_index/resource_index/packages'
    index.mkdir(parents=True)
    (index / 'acme_parts').touch()
    monkeypatch.setenv('AMENT_PREFIX_PATH', str(tmp_path / 'prefix'))
    assert load(path).model.links['l'].mass == 6.0


def test_a_missing_argument_is_named_with_its_choices(tmp_path):
    path = arm_package(tmp_path / 'a/arm')
    parts_package(tmp_path / 'a/parts')
    with pytest.raises(DescriptionError, match='--xacro-arg size=VALUE, with one of 5, 9'):
        load(path, xacro_args={})
    path.write_text(TOP.replace('<xacro:arg name="size" default="none"/>', ''))
    with pytest.raises(DescriptionError, match='size has no default: give --xacro-arg size=VALUE'):
        load(path, xacro_args={})
