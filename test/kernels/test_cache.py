"""The cache keeps to its limit, and deletes nothing but its own files."""

import os

import pytest

from robodyn_ros.kernels import cache
from support.builds import SCRIPT, finish, start


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A cache with room for three of the libraries that `add` stores."""
    monkeypatch.setenv('ROBODYN_CACHE_DIR', str(tmp_path))
    monkeypatch.setattr(cache, 'MAX_BYTES', 3500)
    return tmp_path


def add(key, used_at=None, size=1000):
    with cache.adding(key, bytes(size)):
        pass
    path = cache.find(key)
    if used_at:
        os.utime(path, (used_at, used_at))
    return path


def test_the_least_recently_used_library_goes_first(folder):
    oldest, _, third = (add(key, time) for time, key in enumerate('abc', 1))
    cache.find('a')
    newest = add('d')
    assert set(folder.iterdir()) == {oldest, third, newest}


def test_a_library_larger_than_the_limit_stays_alone(folder):
    add('small', 1)
    assert [add('large', size=9000)] == list(folder.iterdir())


def test_only_our_files_are_deleted(folder):
    ours = add('ours', 1)
    others = [folder / name for name in ('notes.txt', 'libarm.so', 'a' * 32 + '.so', 'x.part')]
    for path in others:
        path.write_bytes(b'x' * 5000)
        os.utime(path, (1, 1))
    (folder / 'copy.so').write_bytes(ours.read_bytes())
    (folder / ('b' * 32 + '.so')).mkdir()
    (folder / ('c' * 32 + '.so')).symlink_to('copy.so')
    before = set(folder.iterdir())
    add('large', size=9000)
    assert before - set(folder.iterdir()) == {ours}


def test_what_a_killed_build_left_goes_after_a_day(folder):
    abandoned, under_way = folder / 'robodyn-1.part.so', folder / 'robodyn-2.part.so'
    abandoned.touch()
    under_way.touch()
    os.utime(abandoned, (1, 1))
    assert {add('new'), under_way} == set(folder.iterdir())


def test_a_library_that_goes_just_before_it_is_loaded_is_built_again(tmp_path):
    finish(start(tmp_path))
    script = """
from robodyn_ros.kernels import cache
def find(key, find=cache.find):
    (path := find(key)).unlink()
    return path
cache.find = find
"""
    assert finish(start(tmp_path, script=script + SCRIPT)) == ('native', [])


def test_processes_that_prune_each_others_libraries_all_work(tmp_path):
    script = f'from robodyn_ros.kernels import cache; cache.MAX_BYTES = 1\n{SCRIPT}'
    for process in [start(tmp_path, script=script) for _ in range(3)]:
        assert finish(process) == ('native', [])
    assert len(list(tmp_path.iterdir())) <= 1
