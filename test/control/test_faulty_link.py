"""On MuJoCo, spoiled joint states must do no more harm than missing ones."""

import numpy as np
import pytest

from support.faults import POSE, Fault, random_faults, run

DURATION = 3.0


@pytest.mark.parametrize('seed', range(12))
def test_no_mix_of_faults_moves_the_arm_farther_or_faster_than_missing_states(seed):
    faults, swing = random_faults(seed, DURATION), 0.4 * (seed % 2)

    def harm(are_missing):
        """How far the arm gets from its start, if that is farther than planned; its top speed."""
        q, v = run(faults, DURATION, are_missing, swing)
        return max(np.abs(q - POSE).max(), swing), np.abs(v).max()

    (distance, speed), (distance_without, speed_without) = harm(False), harm(True)
    # The two runs take up their states a tick apart, and so are never quite alike.
    assert distance <= 1.01 * distance_without + 1e-3
    assert speed <= 1.01 * speed_without + 1e-2


@pytest.mark.parametrize('kind', ['degrees', 'counts', 'zeros', 'glitches'])
def test_a_spoiled_position_is_exactly_a_missing_one(kind):
    faults = [Fault(kind, 0.3, 0.7)]
    np.testing.assert_array_equal(run(faults, 1, False, 0.1), run(faults, 1, True, 0.1))
