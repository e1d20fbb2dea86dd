import numpy as np
import pytest

from robodyn_ros.control.guard import CommandGuard

HOSTILE = [np.nan, np.inf, -np.inf, 1e308, -1e308, 5e-324, 0.0]


@pytest.mark.parametrize('seed', range(20))
def test_whatever_is_asked_the_command_is_finite_whole_limited_and_smooth(seed):
    random = np.random.default_rng(seed)
    size = int(random.integers(1, 9))
    efforts, rates = 10 ** random.uniform(-2, 3, size), 10 ** random.uniform(-1, 5, size)

    def target():
        values = random.normal(0, 10 ** random.uniform(-3, 4), size)
        if random.random() < 0.3:
            values[random.integers(size)] = random.choice(HOSTILE)
        return values.tolist()[: size if random.random() < 0.9 else -1]

    guard = CommandGuard(efforts.tolist(), rates.tolist(), target())
    for _ in range(300):
        last = np.array(guard.last)
        elapsed = random.choice([0.0, -1.0, np.nan, 1e-3, 1e-3, random.random() / 10])
        command = np.array(guard.step(target(), elapsed))
        assert command.shape == (size,)
        assert (np.abs(command) <= efforts).all()
        allowed = rates * (elapsed if elapsed > 0 else 0.0)
        assert (np.abs(command - last) <= allowed + 1e-12).all()


@pytest.mark.parametrize('seed', range(10))
def test_a_steady_target_is_reached_exactly_and_as_soon_as_the_rate_allows(seed):
    target = np.random.default_rng(seed).uniform(-20, 20, 3)
    guard = CommandGuard([10.0] * 3, [100.0] * 3, [0.0] * 3)
    reachable = np.clip(target, -10, 10)
    for _ in range(int(np.ceil(np.abs(reachable).max())) - 1):
        guard.step(target, 0.01)
        assert not guard.is_settled
    assert guard.step(target, 0.01) == reachable.tolist()
    assert guard.is_settled
    assert guard.is_saturated == (np.abs(target) > 10).any()


def test_a_lowered_effort_limit_holds_at_once():
    guard = CommandGuard([10.0], [1.0], [-9.0])
    guard.set_limits([2.0], [1.0])
    assert guard.step([0.0], 0.001) == [-2.0]


@pytest.mark.parametrize('efforts', [[np.inf], [0.0], [np.nan], [1.0, 1.0]])
def test_it_cannot_be_made_without_limits(efforts):
    with pytest.raises(ValueError, match='limit'):
        CommandGuard(efforts, [1.0], [0.0])
