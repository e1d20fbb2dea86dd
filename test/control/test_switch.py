import pytest

from robodyn_ros.control.reporter import Reporter
from robodyn_ros.control.switch import ControllerState, FallbackSwitch

ACTIVE, INACTIVE = ControllerState(True, ['elbow/effort']), ControllerState(False)
BROADCASTER = {'broadcaster': ControllerState(True), 'hand': ControllerState(True, ['grip/effort'])}


@pytest.fixture
def switch():
    releases = []
    switch = FallbackSwitch('ours', 'hold', Reporter(lambda *_: None), lambda: releases.append(1))
    switch.releases = releases
    assert switch.next_request(0, True) is None
    switch.want()
    assert switch.next_request(0, True) == 'switch'
    return switch


def test_a_refused_switch_is_tried_again_until_it_works(switch):
    switch.take_outcome(False, 0)
    assert switch.next_request(0.1, True) == 'list'
    switch.take_list({'ours': ACTIVE, 'hold': INACTIVE}, ['elbow'])
    assert ('refused' in switch.failure, switch.releases) == (True, [])
    assert [switch.next_request(now, True) for now in (0.2, 1.1)] == [None, 'switch']
    switch.take_outcome(True, 1.2)
    assert (switch.failure, switch.releases, switch.next_request(9, True)) == ('', [1], None)


def test_it_is_tried_again_even_where_controllers_cannot_be_listed(switch):
    switch.take_outcome(None, 3)
    assert switch.next_request(4.1, False) == 'switch'


@pytest.mark.parametrize('is_withdrawn', [False, True])
@pytest.mark.parametrize('holder', ['hold', 'another'])
def test_the_outcome_of_a_lost_reply_is_found_out(switch, holder, is_withdrawn):
    if is_withdrawn:
        switch.withdraw()
    switch.take_outcome(None, 3)
    assert switch.next_request(3, True) == 'list'
    switch.take_list({'ours': INACTIVE, holder: ACTIVE}, ['elbow'])
    assert (switch.failure, switch.releases, switch.next_request(9, True)) == ('', [1], None)


def test_a_switch_that_stopped_ours_and_started_nothing_says_so_and_goes_on(switch):
    switch.take_outcome(False, 0)
    switch.take_list({'ours': INACTIVE, 'hold': INACTIVE} | BROADCASTER, ['elbow'])
    assert ('NO CONTROLLER IS ACTIVE' in switch.failure, switch.releases) == (True, [1])
    assert (switch.next_request(0.1, True), switch.to_deactivate) == ('switch', [])
    switch.take_outcome(False, 1.2)
    assert 'NO CONTROLLER IS ACTIVE' in switch.failure
    switch.take_outcome(True, 2.3)
    assert (switch.failure, switch.to_deactivate) == ('', ['ours'])
