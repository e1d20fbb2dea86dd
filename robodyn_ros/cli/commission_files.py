"""The parameter and launch files that `commission` writes, from the package's own presets."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from robodyn_ros._util.files import write_atomically
from robodyn_ros.cli import overwrite
from robodyn_ros.errors import ArgumentError, RobodynError
from robodyn_ros.estimation.gains import Gains

CALIBRATION = 'calibration.yaml'
PARAMETERS = 'robodyn.yaml'
CONTROLLERS = 'controllers.yaml'
LAUNCH = 'robot.launch.xml'
REPORT = 'report.html'
NAMES = (CALIBRATION, PARAMETERS, CONTROLLERS, LAUNCH, REPORT)
_CHECKSUMS = '.checksums.json'
# The presets in config/, each with the first joint's name on such an arm.
PRESETS = {
    'bare_arm': '(?!)',
    'franka': '.*(fr3|fr3v2|fp3|fer|panda)_joint1',
    'kuka_lbr': 'lbr_A1',
    'universal_robots': '.*shoulder_pan_joint',
}
_UR_JOINTS = ('shoulder_pan', 'shoulder_lift', 'elbow', 'wrist_1', 'wrist_2', 'wrist_3')
# It finds the other files beside itself, so it holds no text of the user's.
LAUNCH_TEXT = """\
<!-- Written by `robodyn commission`. It starts the node beside your driver, with commands off.
     The other arguments of robodyn.launch.py pass through, such as namespace and
     joint_states_topic. -->
<launch>
  <let name="folder" value="$(dirname)"/>
  <include file="$(find-pkg-share robodyn_ros)/launch/robodyn.launch.py">
    <arg name="params_file" value="$(var folder)/robodyn.yaml"/>
    <arg name="calibration" value="$(var folder)/calibration.yaml"/>
    <arg name="commands_topic" value="effort_controller/commands"/>
    <arg name="controller_state_topic" value="arm_controller/controller_state"/>
  </include>
</launch>
"""


class Preset(NamedTuple):
    """How an arm is commanded.

    Attributes:
        name: One of `PRESETS`, or None if nobody has said what the arm compensates.
        advice: The preset's own warnings, a paragraph each.
        parameters: Its node parameters, nested as in the file.
        route: The example of its route: the parameters of the controllers and the node, by node.
    """

    name: str | None
    advice: list[str]
    parameters: dict[str, Any]
    route: dict[str, Any]

    @property
    def has_feedback(self) -> bool:
        """Whether the node closes the position loop itself, and so needs gains."""
        return 'arm_controller' not in self.route

    def with_fitted_drives(self) -> 'Preset':
        """Return the preset for a model whose damping and friction have been fitted.

        A bare arm compensates neither, and they would keep it a millimetre or two from its poses.
        """
        if self.name != 'bare_arm':
            return self
        terms = [*self.parameters['terms'], 'damping', 'friction']
        return self._replace(parameters=self.parameters | {'terms': terms})


def guess_preset(joints: Sequence[str]) -> str | None:
    """Tell the maker from the joints' names. No guess sends gravity, so a wrong one only sags."""
    guess = next((name for name, first in PRESETS.items() if re.fullmatch(first, joints[0])), None)
    endings = [f'{part}_joint' for part in _UR_JOINTS]
    is_ur = len(joints) == len(endings) and all(map(str.endswith, joints, endings))
    return None if guess == 'universal_robots' and not is_ur else guess


def load_preset(name: str | None) -> Preset:
    """Read a preset and the example of its route from the package's config folder.

    Raises:
        RobodynError: That folder is not installed.
    """
    route = 'route_beside_jtc' if name == 'kuka_lbr' else 'route_own_effort'
    example = yaml.safe_load(_config_text(route))
    if name is None:
        return Preset(None, [], {}, example)
    text = _config_text(name)
    heading = re.sub('^# ?', '', text.partition('/**:')[0], flags=re.MULTILINE)
    parameters = yaml.safe_load(text)['/**']['ros__parameters']
    return Preset(name, heading.strip().split('\n\n'), parameters, example)


def _config_text(name: str) -> str:
    """The folder lies beside the package in a checkout, and under share/ once it is installed."""
    above = Path(__file__).resolve().parents[2:]
    for folder in (above[0] / 'config', *(x / 'share/robodyn_ros/config' for x in above)):
        if (folder / f'{name}.yaml').is_file():
            return (folder / f'{name}.yaml').read_text(encoding='utf-8')
    raise RobodynError(f'config/{name}.yaml is not installed with the package')


def node_parameters(
    preset: Preset, settings: Mapping[str, Any], gains: Gains | None, description: str
) -> str:
    """Write the node's parameter file. It never enables commands.

    Args:
        preset: Gives `terms`. Without one they stay unset, and the node refuses to be enabled.
        settings: Parameters to set, such as `joints`, `rate` and `calibration`.
        gains: Written only where the node closes the position loop.
        description: The XML that was fitted, which goes into `robot_description`.
    """
    example = preset.route['robodyn']['ros__parameters']
    values = {key: example[key] for key in ('reference_source', 'evaluate_at') if key in example}
    values = {**preset.parameters, **values, **settings}
    commands = {'enabled': False, 'controller': example['commands']['controller']}
    if gains and preset.has_feedback:
        commands |= {'kp': _rounded(gains.kp), 'kd': _rounded(gains.kd)}
    values['commands'] = values.pop('commands', {}) | commands
    values['robot_description'] = description
    heading = "the node's parameters. report.html says what to do before you enable commands."
    return _yaml(heading, {'/**': {'ros__parameters': values}})


def controller_parameters(preset: Preset, joints: Sequence[str], rate: float) -> str:
    """Write the parameters of the route's controllers for these joints, at `rate` in Hz."""
    own = {'joints': list(joints), 'update_rate': max(1, round(rate)), 'state_publish_rate': rate}
    nodes = {}
    for node, section in preset.route.items():
        values = {key: own.get(key, x) for key, x in section['ros__parameters'].items()}
        nodes[node] = {'ros__parameters': values}
    del nodes['robodyn']
    return _yaml("the controllers' parameters. Give this file to your controller_manager.", nodes)


def _rounded(values: Iterable[float]) -> list[float]:
    return [float(f'{value:.3g}') for value in values]


class _Dumper(yaml.SafeDumper):
    """Writes what ROS reads: no aliases, and quoted names, as it takes a bare `y` for true."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        node = self.represent_sequence('tag:yaml.org,2002:seq', data, flow_style=True)
        for item, value in zip(node.value, data, strict=True):
            item.style = "'" if isinstance(value, str) else None
        return node

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = '|' if '\n' in data else None
        return self.represent_scalar('tag:yaml.org,2002:str', data, style)


_Dumper.add_representer(list, _Dumper.represent_list)
_Dumper.add_representer(str, _Dumper.represent_str)


def _yaml(heading: str, content: Mapping[str, Any]) -> str:
    text = yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
    return f'# Written by `robodyn commission`: {heading}\n{text}'


def check_folder(folder: Path, carried: Collection[Path], force: bool) -> None:
    """Refuse a folder in which files would be lost: any that `commission` did not write as it is.

    Args:
        folder: The output. It need not exist, but its parent must.
        carried: Files whose content goes into the new ones.
        force: Allow the loss.

    Raises:
        ArgumentError: It is no folder or has no parent, or holds such a file.
    """
    if folder.exists() and not folder.is_dir():
        raise ArgumentError(f'cannot write to {folder}: it is no folder')
    if not folder.absolute().parent.is_dir():
        raise ArgumentError(f'cannot write to {folder}: there is no folder {folder.parent}')
    written = _checksums(folder)
    for name in NAMES:
        path = folder / name
        if force or not overwrite.holds_something(path) or any(map(path.samefile, carried)):
            continue
        if written.get(name) != _checksum(path):
            cause = 'was edited since' if name in written else 'was not written by'
            raise overwrite.refusal(path, f'{cause} `commission`')


def remember(folder: Path, names: Iterable[str]) -> None:
    """Note the checksums of files just written, so that a later run knows whether they changed."""
    written = _checksums(folder) | {name: _checksum(folder / name) for name in names}
    write_atomically(folder / _CHECKSUMS, json.dumps(written, indent=2) + '\n')


def _checksums(folder: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / _CHECKSUMS).read_bytes()))
    return {}


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
