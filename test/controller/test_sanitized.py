"""The core under the address and undefined-behaviour sanitizers, with warnings as errors."""

import subprocess

import pytest

from support.controller import build, demo_program

FLAGS = '-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS'


@pytest.fixture
def sanitized(run_folder, tmp_path):
    folder = build(run_folder / 'sanitized', FLAGS, 'fuzz', 'torture')

    def run(name, programs, *arguments):
        paths = [tmp_path / f'{number}.program' for number in range(len(programs))]
        for path, text in zip(paths, programs, strict=True):
            path.write_text(text)
        command = [folder / name, *paths, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert (result.returncode, result.stderr) == (0, '')
        return result.stdout.split()

    return run


def test_wild_inputs_pass_the_guards_and_no_update_allocates(sanitized, program):
    modes = sanitized('torture', [program, demo_program(3.0, 'guide', commands__kp=50.0)], 50_000)
    assert modes == [
        'braking',
        'commanded',
        'complying',
        'fault',
        'floating',
        'following',
        'holding',
    ]


def test_the_reader_survives_fuzzing(sanitized):
    small = demo_program(joints=['joint1', 'joint2'], commands__kp=9.0, commands__kd=1.0)
    accepted, refused = map(int, sanitized('fuzz', [small], 20_000, 0))
    assert accepted > 500
    assert refused > 500
    with_law = demo_program(law='guide', joints=['joint1'], commands__kp=9.0, commands__kd=1.0)
    assert min(map(int, sanitized('fuzz', [with_law], 2000, 0))) > 50
