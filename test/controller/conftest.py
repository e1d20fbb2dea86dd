import shutil

import pytest

from support.controller import JOINTS, POSE, Bridge, Core, build, demo_program


@pytest.fixture(scope='session', autouse=True)
def _compiler():
    if not (shutil.which('cmake') and shutil.which('c++')):
        pytest.skip("the controller's core needs CMake and a C++ compiler")


@pytest.fixture(scope='session')
def bridge(run_folder):
    return Bridge(build(run_folder / 'core', '-O2', 'bridge') / 'libbridge.so')


@pytest.fixture(scope='session')
def program():
    return demo_program()


@pytest.fixture
def started(bridge, program):
    """Make a core for the demo arm, and activate it at rest."""

    def start(is_chained=True, text=program, pose=POSE, **options):
        core = Core(bridge, JOINTS, **options)
        core.offer_program(text)
        core.start(is_chained, (pose,))
        return core

    return start
