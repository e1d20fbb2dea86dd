"""Time the library beside its peers, after checking that their answers agree.

Rounds alternate between the libraries, and the best round of each counts.
"""

import os
import tempfile
import timeit
from pathlib import Path
from typing import Any

import numpy as np
import peers
from matplotlib.figure import Figure
from report import print_machine, print_table

ROWS = 100_000
ROUNDS = 15
ROUND_SECONDS = 0.02
THREADS = int(os.environ.setdefault('OMP_NUM_THREADS', str(os.cpu_count())))
UNITS = {'batch': ROWS, 'RK4': peers.STEPS}
TITLES = {'batch': f'inverse dynamics, a row of {ROWS:,}', 'RK4': 'a step of RK4'}
LIBRARIES = ('robodyn_ros', 'Pinocchio', 'dynibo', 'MuJoCo', 'DART')
PLOT = Path('robodyn_benchmark.png')


def measure(path: Path) -> dict[str, dict[str, float]]:
    """Time every library on the URDF at `path`.

    Returns:
        Microseconds for a call, a batch's row or a step, by kind of work and then by library.

    Raises:
        SystemExit: A library's answer differs from ours.
    """
    ours = peers.ours(path)
    names = ours.names['robot'].joint_names
    links = [joint.child for joint in ours.names['robot'].model.coordinate_joints()]
    everyone = [
        ours,
        peers.with_pinocchio(path, THREADS),
        peers.with_dynibo(path, links),
        peers.with_mujoco(path),
        peers.with_dart(path, names),
    ]
    batch = np.random.default_rng(0).uniform(-1, 1, (3, ROWS, len(names)))
    for peer in everyone:
        own = batch[..., peer.names['order']] if 'order' in peer.names else batch
        # The timed statements call the whole batch Q, V and A, and its first row q, v and a.
        peer.names |= dict(zip('QVA', own, strict=True))
        peer.names |= dict(zip('qva', own[:, 0].copy(), strict=True))
        peer.names['times'] = np.arange(peers.STEPS) * peers.STEP
    return {
        work: _race(work, [p for p in everyone if work in p.statements]) for work in ours.statements
    }


def _answer(peer: peers.Peer, work: str) -> Any:
    """Run a peer's statement once, and return its result in our joint order."""
    exec(peer.statements[work], peer.names)
    answer = np.array(peer.names['x'])
    if work == 'mass matrix':
        answer = answer.reshape(len(peer.names['q']), -1)
    if work == 'derivatives':  # Pinocchio fills only the upper triangle of the last.
        answer[2] = np.triu(answer[2])
    if 'order' in peer.names:
        answer = answer[np.ix_(*[np.argsort(peer.names['order'])] * answer.ndim)]
    return answer


def _race(work: str, runners: list[peers.Peer]) -> dict[str, float]:
    """Check each answer against the first, and return the best time of each, in µs."""
    expected = _answer(runners[0], work)
    timers = {}
    for peer in runners:
        error = np.abs(_answer(peer, work) - expected).max() / np.abs(expected).max()
        # MuJoCo stores a tensor by its principal axes, which it finds to about this accuracy.
        if not error < (1e-5 if peer.name == 'MuJoCo' else 1e-9):
            raise SystemExit(f'{work}: {peer.name} differs from ours by {error:.2g}')
        timer = timeit.Timer(peer.statements[work], globals=peer.names)
        timers[peer.name] = timer, max(1, int(ROUND_SECONDS / min(timer.repeat(3, 1))))
    rounds = [
        {n: t.timeit(calls) / calls for n, (t, calls) in timers.items()} for _ in range(ROUNDS)
    ]
    return {name: min(r[name] for r in rounds) * 1e6 / UNITS.get(work, 1) for name in timers}


def plot(results: dict[str, dict[str, dict[str, float]]]) -> None:
    """Save a bar chart in `PLOT`. `results` holds what `measure` returned for each robot."""
    works = list(next(iter(results.values())))
    figure = Figure(figsize=(11, 5.5), constrained_layout=True)
    for panel, work in zip(figure.subplots(2, 3).flat, works, strict=True):
        present = [name for name in LIBRARIES if name in results['UR5'][work]]
        for place, name in enumerate(present):
            times = [result[work][name] for result in results.values()]
            x = np.arange(len(results)) + 0.8 * ((place + 0.5) / len(present) - 0.5)
            panel.bar(x, times, 0.8 / len(present), label=name, color=f'C{LIBRARIES.index(name)}')
        panel.set(
            xticks=range(len(results)), xticklabels=list(results), ylabel='µs, less is better'
        )
        panel.set_title(TITLES.get(work, work), loc='left', fontsize=10)
    figure.axes[1].legend(frameon=False, fontsize=8)
    figure.savefig(PLOT, dpi=90)


def main() -> None:
    """Measure every robot, print the table, and save the chart in the current folder."""
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        results = {robot: measure(peers.rigid_urdf(robot, Path(folder))) for robot in peers.FILES}
    rows = []
    for work in results['UR5']:
        for robot, result in results.items():
            ours, *others = result[work].values()
            times = [result[work].get(name, '') for name in LIBRARIES]
            rows.append([TITLES.get(work, work), robot, *times, f'{min(others) / ours:.1f}×'])
    print_table(['µs', 'Robot', *LIBRARIES, 'Lead over the next'], rows)
    plot(results)
    print(f'\nBatches ran on {THREADS} threads. Saved {PLOT}')


if __name__ == '__main__':
    main()
