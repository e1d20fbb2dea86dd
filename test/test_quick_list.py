"""The list for `scripts/test --quick` follows when a test is renamed or moved."""

import shlex

from support.data import CHECKOUT


def test_every_entry_exists():
    for entry in shlex.split((CHECKOUT / 'test' / 'quick.txt').read_text(), comments=True):
        name, _, test = entry.removeprefix('--ignore=').partition('::')
        assert (CHECKOUT / name).exists(), entry
        assert not test or f'def {test.partition("[")[0]}(' in (CHECKOUT / name).read_text(), entry
