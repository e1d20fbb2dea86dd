"""Time long chains beside the peers, and time first calls with an empty kernel cache.

A chain is the worst case for a matrix: every joint acts on every other. Numbers as arguments
choose the chains' lengths, and words choose the rows whose title holds one of them.
"""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import library
import peers
from methods import OURS, Workload
from report import print_machine, print_table

SIZES = (30, 70, 250)
# A peer takes milliseconds for a step of a long chain, so the library's batches would take an hour.
WORKLOAD = Workload(rows=2000, steps=100, runs=32, run_steps=32, seconds=0.5)


def chain(size: int) -> str:
    """Write the URDF of a chain whose joints' axes are skew to each other."""
    parts = ['<robot name="chain"><link name="link0"/>']
    for index in range(1, size + 1):
        parts.append(
            f'<link name="link{index}"><inertial><origin xyz="0.02 0.01 0.05"/><mass value="1"/>'
            '<inertia ixx="0.02" ixy="0" ixz="0" iyy="0.03" iyz="0" izz="0.04"/></inertial></link>'
            f'<joint name="joint{index}" type="revolute"><parent link="link{index - 1}"/>'
            f'<child link="link{index}"/><origin xyz="0.03 0 0.1" rpy="0.3 0 0"/>'
            f'<axis xyz="{("0 0 1", "0 1 0")[index % 2]}"/>'
            '<limit lower="-9" upper="9" effort="1e6" velocity="1e6"/></joint>'
        )
    return ''.join(parts) + '</robot>'


def first_calls(ours: peers.Peer, works: Sequence[str]) -> dict[str, float]:
    """Return the seconds that each row's statement takes when it first runs."""
    seconds = {}
    for work in works:
        began = time.perf_counter()
        exec(ours.rows[work].statement, ours.names)
        seconds[work] = time.perf_counter() - began
    return seconds


def main(arguments: Sequence[str], folder: Path) -> None:
    """Print the tables. The URDF files and the kernel cache go in an empty folder."""
    print_machine()
    os.environ['ROBODYN_CACHE_DIR'] = str(folder / 'kernels')
    sizes = [int(word) for word in arguments if word.isdecimal()] or SIZES
    words = [word for word in arguments if not word.isdecimal()]
    works = [work for work in OURS if not words or any(word in work for word in words)]
    firsts = {'G1': first_calls(library.load(peers.rigid_urdf('G1', folder), WORKLOAD)[0], works)}
    results = []
    for size in sizes:
        path = folder / f'{size}.urdf'
        path.write_text(chain(size))
        everyone = library.load(path, WORKLOAD)
        firsts[f'{size} joints'] = first_calls(everyone[0], works)
        results.append({work: library.race(work, everyone, WORKLOAD) for work in works})
    library.print_leads(dict(zip([*firsts][1:], results, strict=True)))
    rows = ([work, *(seconds[work] for seconds in firsts.values())] for work in works)
    print_table(['First call, s', *firsts], rows)
    processes = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    peak = max(resource.getrusage(who).ru_maxrss for who in processes)
    print(f'\nPeak memory of one process, with every kernel and peer loaded: {peak / 1024:.0f} MB')


if __name__ == '__main__':
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1:], Path(scratch))
