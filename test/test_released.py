"""What was released still works: its names, flags, parameters, interfaces and stored files."""

import subprocess
import sys

import pytest

from support.data import CHECKOUT

CHECK = CHECKOUT.parent / 'shared' / 'released' / 'check.py'


@pytest.mark.skipif(not CHECK.is_file(), reason='../shared/released is absent')
def test_the_release_check_passes():
    result = subprocess.run(
        [sys.executable, CHECK], cwd=CHECKOUT, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stdout + result.stderr
