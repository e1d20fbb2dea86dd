"""When the loop ticks after it has slept."""

from robodyn_ros.control.pacer import Pacer


def test_deadlines_that_an_idle_loop_slept_through_count_as_held():
    pacer = Pacer()
    for now in (5.0, 5.55, 8.02):
        pacer.excuse(now, 10)
        assert pacer.is_due(now, 10)
    assert (pacer.ticks, pacer.overruns) == (31, 0)
    assert [now for now in (8.09, 8.1) if pacer.is_due(now, 10)] == [8.1]
