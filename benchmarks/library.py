"""Time the library beside its peers, after checking that their answers agree.

Rounds alternate between the libraries, and the best round of each counts. With words as arguments,
only the rows whose title holds one of them are run.
"""

import os
import sys
import tempfile
import time
import timeit
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import peers
from matplotlib.figure import Figure
from methods import OURS, STEP, UNTIMED, Workload
from report import print_machine, print_table

# How many rounds, and of how many seconds. Many short ones find a quiet moment. A batch needs a
# longer one, because the threads of the peer before it keep spinning for some milliseconds.
SINGLE_CALL_ROUNDS = 100, 0.001
LONG_CALL_ROUNDS = 15, 0.02
THREADS = int(os.environ.setdefault('OMP_NUM_THREADS', str(os.cpu_count())))
LIBRARIES = ('robodyn_ros', 'Pinocchio', 'dynibo', 'MuJoCo', 'DART')
PLOT = Path('robodyn_benchmark.png')

Times = dict[str, float]
"""By library, the µs for a call, a batch's row or a step. Ours is first."""


def measure(path: Path, works: Sequence[str]) -> dict[str, Times]:
    """Time every library on the URDF at `path`, for each of these keys of `OURS`."""
    workload = Workload()
    everyone = load(path, workload)
    return {work: race(work, everyone, workload) for work in works}


def load(path: Path, workload: Workload) -> list[peers.Peer]:
    """Load the URDF at `path` in every library, ours first, and give each the same states."""
    task = peers.Task(path)
    everyone = [
        peers.ours(task),
        peers.with_pinocchio(task, THREADS),
        peers.with_dynibo(task),
        peers.with_mujoco(task, THREADS),
        peers.with_dart(task),
    ]
    batch = np.random.default_rng(0).uniform(-1, 1, (3, workload.rows, task.robot.nv))
    for peer in everyone:
        own = batch[..., peer.names['order']] if 'order' in peer.names else batch
        peer.names |= dict(zip('QVA', own, strict=True))
        peer.names |= dict(zip('qva', own[:, 0].copy(), strict=True))
        peer.names |= {'q1': own[0, 1].copy(), 'np': np, 'U': own[2, : workload.steps]}
        peer.names |= {'times': np.arange(workload.steps) * STEP, 'duration': workload.steps * STEP}
        runs = own[2, : workload.runs * workload.run_steps]
        peer.names['T'] = runs.reshape(workload.runs, workload.run_steps, -1)
    return everyone


def _answer(peer: peers.Peer, work: str) -> np.ndarray:
    """Run a peer's statement once, and return its result laid out as ours is."""
    statement, reading = peer.rows[work]
    exec(statement, peer.names)
    return np.array(eval(reading, peer.names))


def race(work: str, everyone: list[peers.Peer], workload: Workload) -> Times:
    """Check each library's answer against the first, and return the best time of each.

    Raises:
        SystemExit: A library's answer differs from ours.
    """
    runners = [peer for peer in everyone if work in peer.rows]
    expected = _answer(runners[0], work)
    count, seconds = LONG_CALL_ROUNDS if work in workload.units else SINGLE_CALL_ROUNDS
    timers = {}
    for peer in runners:
        answer = _answer(peer, work)
        # MuJoCo stores a tensor by its principal axes, which it finds to about this accuracy.
        allowed = (1e-5 if peer.name == 'MuJoCo' else 1e-9) * np.abs(expected).max()
        if answer.shape != expected.shape or not np.abs(answer - expected).max() <= allowed:
            raise SystemExit(f'{work}: {peer.name} gives\n{answer}\nwhere we give\n{expected}')
        timer = timeit.Timer(peer.rows[work].statement, globals=peer.names)
        timers[peer.name] = timer, max(1, int(seconds / min(timer.repeat(3, 1))))
    rounds = []
    end = time.perf_counter() + workload.seconds
    for _ in range(count):
        rounds.append({name: timer.timeit(n) / n for name, (timer, n) in timers.items()})
        if len(rounds) >= 3 and time.perf_counter() > end:
            break
    units = workload.units.get(work, 1)
    return {name: min(r[name] for r in rounds) * 1e6 / units for name in timers}


def lead(times: Times) -> tuple[float, str]:
    """Return how many times as fast as the fastest peer we are, and that peer's name."""
    ours, *others = times
    rival = min(others, key=times.get)
    return times[rival] / times[ours], rival


def print_leads(results: dict[str, dict[str, Times]]) -> None:
    """Print our times and leads. `results` holds the times of each row, for each robot."""
    summary = []
    for work in next(iter(results.values())):
        times = [result[work] for result in results.values()]
        factors, rivals = zip(*map(lead, times), strict=True)
        ours = [each[LIBRARIES[0]] for each in times]
        summary.append(
            [work, *ours, *(f'{x:.1f}×' for x in factors), ', '.join(dict.fromkeys(rivals))]
        )
    header = [*(f'{robot}, µs' for robot in results), *(f'{robot}, lead' for robot in results)]
    print_table(['Method', *header, 'Fastest peer'], summary)


def plot(results: dict[str, dict[str, Times]]) -> None:
    """Save a chart of the leads in `PLOT`. `results` holds what `measure` gave for each robot."""
    works = list(results['UR5'])
    figure = Figure(figsize=(9, 1.5 + 0.22 * len(works)), constrained_layout=True)
    panel = figure.subplots()
    for (robot, result), marker in zip(results.items(), 'osD', strict=True):
        panel.plot([lead(result[work])[0] for work in works], works, marker, label=robot)
    panel.axvline(1.0, color='black')
    panel.set(xscale='log', xlabel='times as fast as the fastest peer', ylim=(len(works), -1))
    ticks = [1, 2, 3, 5, 10, 20, 50]
    panel.set_xticks(ticks, list(map(str, ticks)))
    panel.grid(alpha=0.3)
    panel.legend()
    figure.savefig(PLOT, dpi=90)


def main(words: Sequence[str]) -> None:
    """Measure every robot, print the tables, and save the chart in the current folder."""
    print_machine()
    works = [work for work in OURS if not words or any(word in work for word in words)]
    with tempfile.TemporaryDirectory() as folder:
        paths = {robot: peers.rigid_urdf(robot, Path(folder)) for robot in peers.FILES}
        results = {robot: measure(path, works) for robot, path in paths.items()}
    every_time = [
        [work, robot, *(result[work].get(name, '') for name in LIBRARIES)]
        for work in works
        for robot, result in results.items()
    ]
    print_table(['µs', 'Robot', *LIBRARIES], every_time)
    print_leads(results)
    print_table(['Not timed here', 'Reason'], UNTIMED.items())
    plot(results)
    print(f'\nBatches ran on {THREADS} threads. Saved {PLOT}')


if __name__ == '__main__':
    main(sys.argv[1:])
