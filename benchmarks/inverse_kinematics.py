"""Solve random reachable poses beside other solvers. Pinocchio judges every answer.

Each solver gets the same targets, the same start and one thread, and is called once for each
target. With a folder as the argument, every arm in its URDF files is solved instead, without peers.
"""

import math
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

os.environ['OMP_NUM_THREADS'] = os.environ['OPENBLAS_NUM_THREADS'] = '1'

import numpy as np
import pinocchio
from report import print_machine, print_table

from robodyn_ros import RobodynError, Robot

POSES = 10_000
POSES_OF_EACH_FILE = 200
ROUNDS = 10
TOLERANCE = 1e-6
CHAINS = {'UR5': ('base_link', 'ee_link'), 'Panda': ('panda_link0', 'panda_hand')}


class Solver(NamedTuple):
    """`solve` gives q or None. `prepare` puts a target in its form first, and is not timed."""

    solve: Callable[[Any], Any]
    prepare: Callable[[Any], Any] = np.ascontiguousarray


class Judge:
    """Pinocchio's forward kinematics for one link, with joints in the order of `robot`."""

    def __init__(self, path: Path, robot: Robot, link: str) -> None:
        self._model = model = pinocchio.buildModelFromUrdf(str(path))
        self._data = model.createData()
        self._frame = model.getFrameId(link, pinocchio.FrameType.BODY)
        self._places = [model.idx_vs[model.getJointId(name)] for name in robot.joint_names]
        limits = [joint.limits for joint in robot.model.coordinate_joints()]
        self.lower, self.upper = np.array([(x.lower, x.upper) for x in limits]).T

    def pose(self, q: Any) -> Any:
        """Return the link's 4x4 pose."""
        v = np.zeros(self._model.nv)
        v[self._places] = q
        own = pinocchio.integrate(self._model, pinocchio.neutral(self._model), v)
        pinocchio.framesForwardKinematics(self._model, self._data, own)
        return self._data.oMf[self._frame].homogeneous

    def targets(self, count: int) -> Any:
        """Return the poses of seeded, random positions within the limits."""
        ends = np.clip([self.lower, self.upper], -2.0 * math.pi, 2.0 * math.pi)
        drawn = np.random.default_rng(0).uniform(*ends, (count, len(self.lower)))
        return np.array([self.pose(q) for q in drawn])

    def accepts(self, q: Any, target: Any, slack: float = 0.0) -> bool:
        """Tell whether q is within the limits, give or take `slack`, and reaches the target."""
        pose = self.pose(q)
        angle = np.linalg.norm(pinocchio.log3(pose[:3, :3].T @ target[:3, :3]))
        error = max(np.linalg.norm(pose[:3, 3] - target[:3, 3]), angle)
        return bool(
            error <= TOLERANCE and np.abs(q - q.clip(self.lower, self.upper)).max() <= slack
        )


def solvers(name: str, path: Path, robot: Robot, start: Any) -> dict[str, Solver]:
    """Set each library up to stop at `TOLERANCE`, in its own measure of the error."""
    import optik
    import pytracik
    from roboticstoolbox.models.URDF.URDFRobot import URDFRobot
    from trac_ik.trac_ik import quaternion_from_matrix
    from ur_analytic_ik import ur5

    base, tip = CHAINS[name]
    chain = URDFRobot(path).ets(start=base, end=tip)
    optik_robot = optik.Robot.from_urdf_file(str(path), base, tip)
    optik_robot.set_parallelism(1)
    optik_config = optik.SolverConfig('speed', tol_f=TOLERANCE**2)
    listed = start.tolist()
    # Its tolerance bounds each of three components.
    epsilon = TOLERANCE / math.sqrt(3.0)
    trac = pytracik.TRAC_IK(base, tip, path.read_text(), 0.05, epsilon, pytracik.SolveType.Speed)

    def ours(target: Any) -> Any:
        found = robot.inverse_kinematics(target, tip, start)
        return found.q if found.success else None

    def toolbox(target: Any) -> Any:
        found = chain.ik_LM(target, start, tol=0.5 * TOLERANCE**2, k=0.1)
        return found.q if found.success else None

    def with_optik(target: Any) -> Any:
        found = optik_robot.ik(optik_config, target, listed)
        return found and found[0]

    def with_trac(target: Any) -> Any:
        found = pytracik.ik(trac, start, *target)
        return found[1:] if found[0] >= 0 else None

    found = {
        'robodyn_ros': Solver(ours),
        'roboticstoolbox `ik_LM`': Solver(toolbox, np.asfortranarray),
        'optik-py': Solver(with_optik, np.ndarray.tolist),
        'pytracik': Solver(
            with_trac, lambda x: [*x[:3, 3], *np.roll(quaternion_from_matrix(x), -1)]
        ),
    }
    if name == 'UR5':
        # It has its own frames: the base is turned by half a turn, and the tip is tool0.
        turned = np.diag([-1.0, -1.0, 1.0, 1.0])
        flange = np.linalg.inv(robot.pose(start, tip)) @ robot.pose(start, 'tool0')
        found['ur-analytic-ik (closed form)'] = Solver(
            lambda x: next(iter(ur5.inverse_kinematics_closest(x, *listed)), None),
            lambda x: turned @ x @ flange,
        )
    return found


def race(name: str, folder: Path) -> Iterator[list[Any]]:
    """Yield a row for each solver. They take turns, each time with a share of the targets."""
    import peers

    path = peers.rigid_urdf(name, folder)
    robot = Robot.from_urdf(path, backend='native')
    tip = CHAINS[name][1]
    judge = Judge(path, robot, tip)
    targets = judge.targets(POSES)
    start = 0.5 * (judge.lower + judge.upper)
    runners = solvers(name, path, robot, start)
    answers: dict[str, list[Any]] = {label: [] for label in runners}
    seconds: dict[str, list[float]] = {label: [] for label in runners}
    for part in np.array_split(targets, ROUNDS):
        for label, (solve, prepare) in runners.items():
            solve(prepare(part[0]))
            for target in list(map(prepare, part)):
                began = time.perf_counter()
                q = solve(target)
                seconds[label].append(time.perf_counter() - began)
                answers[label].append(q)
    for label in runners:
        claimed = [(q, x) for q, x in zip(answers[label], targets, strict=True) if q is not None]
        # pytracik rounds the limits to single precision.
        slack = 0.0 if label == 'robodyn_ros' else TOLERANCE
        solved = sum(judge.accepts(np.ravel(q), target, slack) for q, target in claimed)
        times = 1e6 * np.array(seconds[label])
        slower = times.mean() / (1e6 * np.mean(seconds['robodyn_ros']))
        spread = np.percentile(times, [50, 99])
        share = f'{100 * solved / POSES:.2f}%'
        yield [name, label, share, len(claimed) - solved, times.mean(), *spread, f'{slower:.1f}×']


def arms(folder: Path) -> Iterator[list[Any]]:
    """Yield a row for each URDF with a chain of at least four joints. No mimic joint is in that."""
    for path in sorted(folder.rglob('*.urdf')):
        try:
            robot = Robot.from_urdf(path, backend='native')
            lengths = _chain_lengths(robot)
            tip = max(reversed(lengths), key=lengths.__getitem__)
            if lengths[tip] < 4 or robot.compound_joints:
                continue
            judge = Judge(path, robot, tip)
        except (RobodynError, ValueError):  # Either library refuses the file.
            continue
        targets = judge.targets(POSES_OF_EACH_FILE)
        found = robot.inverse_kinematics(targets, tip)
        solved = sum(map(judge.accepts, found.q[found.success], targets[found.success]))
        yield [path.relative_to(folder), lengths[tip], solved, found.success.sum() - solved]


def _chain_lengths(robot: Robot) -> dict[str, int]:
    """By link name, the number of joints that move it, or zero if a mimic joint is one."""
    above = {joint.child: joint for joint in robot.model.joints.values()}
    lengths = {}
    for link in robot.link_names:
        chain = []
        while joint := above.get(chain[-1].parent if chain else link):
            chain.append(joint)
        lengths[link] = 0 if any(x.mimic for x in chain) else sum(x.moves for x in chain)
    return lengths


def main() -> None:
    """Print the table of the solvers, or that of the arms in a folder."""
    print_machine()
    if len(sys.argv) > 1:
        header = ['File', 'Joints', f'Solved of {POSES_OF_EACH_FILE}', 'False successes']
        print_table(header, arms(Path(sys.argv[1])))
        return
    header = ['Robot', 'Solver', 'Solved', 'Refused by the judge', 'Mean µs', 'Median µs']
    with tempfile.TemporaryDirectory() as folder:
        rows = (row for name in CHAINS for row in race(name, Path(folder)))
        print_table([*header, '99th percentile µs', 'Mean, against ours'], rows)


if __name__ == '__main__':
    main()
