"""Declare the settings as ROS parameters, and pass changes on."""

from array import array
from collections.abc import Callable, Mapping
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult

from robodyn_ros.control.settings import RULES
from robodyn_ros.errors import RobodynError, unknown

ParameterValues = Mapping[str, object]


def plain(value: object) -> object:
    """A parameter's value, with any kind of array as a list."""
    return list(value) if isinstance(value, array | tuple) else value


def declare(node: Any) -> ParameterValues:
    """Return the values that were given at start, and warn of names that mean nothing."""
    given = {}
    # Nothing public lists them: declaring overrides automatically fails on an empty list.
    for name, parameter in node._parameter_overrides.items():
        if name in RULES:
            # A parameter file's `[]` arrives with no value at all.
            given[name] = [] if parameter.value is None else plain(parameter.value)
        elif not name.startswith(('use_sim_time', 'qos_overrides.', 'start_type_description')):
            node.get_logger().warning(f'ignoring an {unknown("parameter", name, RULES)}')
    for name, rule in RULES.items():
        descriptor = ParameterDescriptor(
            description=rule.description,
            additional_constraints='; '.join(
                filter(None, [rule.constraint, f'set {rule.changes}'])
            ),
            # Static types would refuse a whole number where a float is meant.
            dynamic_typing=True,
        )
        value = given.get(name, plain(rule.default))
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return given


def watch(node: Any, apply: Callable[[ParameterValues], None]) -> None:
    """Have `apply` accept each change, or refuse it by raising RobodynError."""

    def on_set(parameters: list[Any]) -> Any:
        values = {parameter.name: plain(parameter.value) for parameter in parameters}
        try:
            uses_sim_time = node.get_parameter('use_sim_time').value
            if values.get('use_sim_time', uses_sim_time) != uses_sim_time:
                raise RobodynError('use_sim_time can only be set at start')
            apply({name: value for name, value in values.items() if name in RULES})
        except RobodynError as error:
            node.get_logger().warning(f'a change of parameters is refused: {error}')
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_set)
