"""Choose a function by a name among its arguments, without a Python call on the way."""

from collections.abc import Callable
from typing import Any

from robodyn_ros.kernels.kernel import Backend, available, like
from robodyn_ros.kernels.native import runtime


def switch(choose: Callable[[Any], Callable[..., Any]], backend: Backend) -> Callable[..., Any]:
    """Make the function (name, *arguments) -> choose(name)(*arguments).

    Args:
        choose: Builds the function for a name, or raises the reason why it is no name. Its answer
            for a text, or for a list or tuple of texts, is kept. Neither it nor that answer may
            refer to the switch: such a cycle through native code would never be collected.
        backend: Unless it is 'python', kept answers are looked up in C.
    """
    cases: dict[str | tuple[str, ...], Callable[..., Any]] = {}

    def call(name: Any, *arguments: Any) -> Any:
        is_list = isinstance(name, list | tuple) and all(isinstance(x, str) for x in name)
        if not (is_list or isinstance(name, str)):
            return choose(name)(*arguments)
        key = tuple(name) if is_list else name
        return (cases.get(key) or cases.setdefault(key, choose(name)))(*arguments)

    return call if available(like(backend)) == 'python' else runtime().switch(cases, call)
