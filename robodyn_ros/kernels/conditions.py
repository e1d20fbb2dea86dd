"""Truth values for a traced function, so that rules with many cases read as rules.

is_fast = above(speed, limit) & ~holds(is_allowed)
state = choose(is_fast, state._replace(faults=state.faults + 1.0), state)
"""

from typing import Any, TypeVar, cast

from robodyn_ros.kernels.control_flow import select

_Value = TypeVar('_Value')


class Condition:
    """Something that holds or not. Combine conditions with `&`, `|` and `~`.

    Attributes:
        margin: A scalar that is above zero if it holds. It can be stored, and given to `holds`.
    """

    def __init__(self, margin: float) -> None:
        self.margin = margin

    def __and__(self, other: 'Condition') -> 'Condition':
        return Condition(select(self.margin, other.margin, 0.0))

    def __or__(self, other: 'Condition') -> 'Condition':
        return Condition(select(self.margin, 1.0, other.margin))

    def __invert__(self) -> 'Condition':
        return Condition(select(self.margin, 0.0, 1.0))

    def __bool__(self) -> bool:
        raise TypeError('a traced function cannot branch on a condition: use `choose`')


def holds(margin: float) -> Condition:
    """Return the condition margin > 0."""
    return Condition(margin)


def above(value: float, floor: float) -> Condition:
    """Return the condition value > floor."""
    return Condition(value - floor)


def below(value: float, ceiling: float) -> Condition:
    """Return the condition value < ceiling."""
    return Condition(ceiling - value)


def between(value: float, ends: tuple[float, float]) -> Condition:
    """Return the condition ends[0] < value < ends[1]."""
    return above(value, ends[0]) & below(value, ends[1])


def choose(condition: Condition, chosen: _Value, otherwise: _Value) -> _Value:
    """Return `chosen` if the condition holds, and else `otherwise`.

    Both are computed, so neither may divide by zero.

    Args:
        condition: Decides.
        chosen: A scalar, or a named tuple of scalars.
        otherwise: Of the same kind.
    """
    if chosen is otherwise:
        return chosen
    if isinstance(chosen, tuple):
        pairs = zip(chosen, cast(Any, otherwise), strict=True)
        return type(chosen)(*(choose(condition, *pair) for pair in pairs))
    return cast(_Value, select(condition.margin, chosen, otherwise))
