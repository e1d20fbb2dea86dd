"""The switch to the fallback, against a controller_manager that fails in each of its ways."""

import time

import pytest

from support.bench import NAMES
from support.ros import until

pytestmark = pytest.mark.extra
services = pytest.importorskip('controller_manager_msgs.srv')
messages = pytest.importorskip('controller_manager_msgs.msg')

SETTINGS = {'joints': NAMES, 'terms': ['gravity'], 'commands.enabled': True}
SETTINGS |= {'commands.controller': 'client', 'commands.fallback_controller': 'hold'}


class Manager:
    """`outcomes` say what becomes of each request: 'refused', 'halfway', 'lost' or 'done'."""

    def __init__(self, node, *outcomes):
        self.active, self.outcomes = {'client'}, list(outcomes)
        node.declare_parameter('joints', NAMES)
        for kind, name, answer in [
            (services.SwitchController, 'switch_controller', self._switch),
            (services.ListControllers, 'list_controllers', self._list),
        ]:
            node.create_service(kind, f'controller_manager/{name}', answer)

    def _switch(self, request, reply):
        if not self.outcomes or not self.active >= set(request.deactivate_controllers):
            return reply  # A strict switch refuses to stop what does not run.
        outcome = self.outcomes.pop(0)
        if outcome != 'refused':
            self.active = set() if outcome == 'halfway' else set(request.activate_controllers)
        time.sleep(4 * (outcome == 'lost'))
        reply.ok = outcome in ('lost', 'done')
        return reply

    def _list(self, _, reply):
        states = {
            name: 'active' if name in self.active else 'inactive' for name in ('client', 'hold')
        }
        reply.controller = [messages.ControllerState(name=n, state=s) for n, s in states.items()]
        return reply


@pytest.mark.parametrize(
    'outcomes', [('refused', 'refused', 'done'), ('halfway', 'refused', 'done'), ('lost',)]
)
def test_the_fallback_gets_the_arm_and_the_node_knows_it(start, outcomes):
    bench = start(SETTINGS)
    manager = Manager(bench.node, *outcomes)
    bench.stream_state([0.3, -0.8])
    until(lambda: bench.commands, 'a command')
    bench.stop_state()
    bench.process.says("switched to the fallback controller 'hold'")
    assert manager.active == {'hold'}
    assert bool(bench.process.lines_with('NO CONTROLLER IS ACTIVE')) == ('halfway' in outcomes)
    bench.status('commands', 0, 'disabled')


@pytest.mark.parametrize('outcomes', [('refused', 'done'), ('halfway', 'refused', 'done')])
def test_a_refused_switch_is_asked_for_again_at_shutdown(start, outcomes):
    bench = start(SETTINGS)
    manager = Manager(bench.node, *outcomes)
    bench.stream_state([0.3, -0.8])
    until(lambda: len(bench.commands) > 100, 'commands')
    assert bench.process.stop() == 0
    assert manager.active == {'hold'}
