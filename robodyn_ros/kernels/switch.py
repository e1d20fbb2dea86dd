"""Lead from a method and the names among its arguments to a kernel, with no Python on the way."""

from collections.abc import Callable, Hashable, Iterable
from types import FunctionType
from typing import Any, TypeAlias

from robodyn_ros._util.arrays import Array
from robodyn_ros.kernels.kernel import Backend, available, like
from robodyn_ros.kernels.native import runtime

Function: TypeAlias = Callable[..., Any]


def by_name(place: int, choose: Callable[[Any], Function], backend: Backend) -> Function:
    """Make a function that takes a name from its arguments, and gives the rest to `choose(name)`.

    Args:
        place: Which argument the name is, from 0.
        choose: Builds the function for a name, or raises the reason why it is no name. Its answer
            for a text, or for a list or tuple of texts, is kept. Neither it nor that answer may
            refer to the result: such a cycle through native code would never be collected.
        backend: Unless it is 'python', kept answers are looked up in C.
    """
    cases: dict[Hashable, Function] = {}

    def call(*arguments: Any) -> Any:
        name = arguments[place]
        rest = arguments[:place] + arguments[place + 1 :]
        is_list = isinstance(name, list | tuple) and all(isinstance(x, str) for x in name)
        if not (is_list or isinstance(name, str)):
            return choose(name)(*rest)
        key = tuple(name) if is_list else name
        return (cases.get(key) or cases.setdefault(key, choose(name)))(*rest)

    return runtime().switch(cases, call, place, False) if _is_native(backend) else call


def by_presence(place: int, choose: Callable[[bool], Function], backend: Backend) -> Function:
    """Make a function whose last argument is optional. The arguments are like those of `by_name`.

    If that one is None, `choose(False)` gets the others. Otherwise `choose(True)` gets them all.
    """
    cases: dict[Hashable, Function] = {}

    def call(*arguments: Any) -> Any:
        is_given = arguments[place] is not None
        function = cases.get(is_given) or cases.setdefault(is_given, choose(is_given))
        return function(*arguments) if is_given else function(*arguments[:place])

    return runtime().switch(cases, call, place, True) if _is_native(backend) else call


def copier(vector: Array, backend: Backend) -> Function:
    """Return the fastest function without arguments that gives a new copy of a finite vector."""
    if _is_native(backend):
        copy: Function = runtime().bind(0, vector.copy(), (), vector.shape, vector.copy)
        return copy
    return vector.copy


def shorten_methods(owner: type, names: Iterable[str], slot: str) -> None:
    """Replace methods that only delegate by native ones that do the same.

    A call of a Python function takes as long as a small kernel runs. The replacements leave calls
    with keywords to the written methods, which is also all that `help` and `inspect` see.

    Args:
        owner: The class.
        names: Methods whose whole body is `return self.<slot>('<name>', <each argument>)`. One
            that something has replaced, such as this function or a test, is left alone.
        slot: One of the class's `__slots__`.

    Raises:
        BackendError: Nothing can be compiled here.
    """
    for name in names:
        function = vars(owner)[name]
        if type(function) is FunctionType and function.__code__.co_names == (slot,):
            signature = (function.__code__.co_argcount, function.__defaults__ or ())
            setattr(owner, name, runtime().method(function, name, *signature, vars(owner)[slot]))


def _is_native(backend: Backend) -> bool:
    return available(like(backend)) != 'python'
