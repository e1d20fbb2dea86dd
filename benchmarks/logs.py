"""Time and memory of reading a 1 kHz log of seven joints, beside NumPy's and rosbags' readers.

Each reading runs in a fresh process. Memory is the growth of its peak resident size.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from report import print_machine, print_table
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / 'test'))

from robodyn_ros import Robot
from robodyn_ros.logs import read_log
from support.data import CHECKOUT
from support.logs import columns, messages, write_bag

ROBOT = Robot.from_urdf(CHECKOUT / 'config' / 'demo_arm.urdf')


def with_rosbags(path: Path) -> object:
    store = get_typestore(Stores.ROS2_HUMBLE)
    with Reader(path) as reader:
        states = (store.deserialize_cdr(data, c.msgtype) for c, _, data in reader.messages())
        return np.array([np.concatenate([s.position, s.velocity, s.effort]) for s in states])


READERS: dict[str, Callable[[Path], object]] = {
    'robodyn_ros': lambda path: read_log(path, ROBOT),
    'numpy.loadtxt': lambda path: np.loadtxt(path, delimiter=',', skiprows=1),
    'rosbags': with_rosbags,
}


def peak_megabytes() -> float:
    status = Path('/proc/self/status').read_text()
    return int(status.split('VmHWM:')[1].split()[0]) / 1e3


def measure(reader: str, path: Path) -> None:
    memory, start = peak_megabytes(), time.process_time()
    READERS[reader](path)
    print(time.process_time() - start, peak_megabytes() - memory)


def rows(minutes: float, folder: Path) -> Iterator[tuple[object, ...]]:
    table = columns(60.0 * minutes, 1e-3, ROBOT)
    values = np.column_stack(list(table.values()))
    files = {'CSV': folder / 'log.csv'}
    np.savetxt(files['CSV'], values, '%.7f', ',', header=','.join(table), comments='')
    for storage in ('sqlite3', 'mcap'):
        states = messages(table, joints=ROBOT.joint_names)
        files[storage] = write_bag(folder / storage, states, storage)
    for kind, path in files.items():
        for reader in ('robodyn_ros', 'numpy.loadtxt' if kind == 'CSV' else 'rosbags'):
            printed = subprocess.check_output([sys.executable, __file__, '--read', reader, path])
            yield kind, reader, *map(float, printed.split()), values.nbytes / 1e6


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--minutes', type=float, nargs='+', default=[1.0, 10.0])
    parser.add_argument('--read', nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.read:
        measure(arguments.read[0], Path(arguments.read[1]))
    else:
        print_machine()
        for minutes in arguments.minutes:
            with tempfile.TemporaryDirectory() as folder:
                header = (f'{minutes:g} min', 'reader', 'CPU (s)', 'memory (MB)', 'arrays (MB)')
                print_table(header, rows(minutes, Path(folder)))
