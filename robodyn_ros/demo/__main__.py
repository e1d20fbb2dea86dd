"""Run the dynamics node against a simulated arm over DDS, print the results, and save a plot."""

import argparse
import os
import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from ament_index_python.packages import get_package_share_directory

from robodyn_ros.demo.picture import save_plot
from robodyn_ros.demo.plan import Plan
from robodyn_ros.demo.show import perform
from robodyn_ros.demo.stage import Stage
from robodyn_ros.errors import RobodynError
from robodyn_ros.model.source import read_description
from robodyn_ros.robot import Robot


def main() -> int:
    own = Path(get_package_share_directory('robodyn_ros'), 'config', 'demo_arm.urdf')
    parser = argparse.ArgumentParser('scripts/demo', description=__doc__)
    parser.add_argument('urdf', nargs='?', type=Path, default=own, help='a URDF, xacro or SDF file')
    parser.add_argument(
        '--plot', type=Path, default=Path('robodyn_demo.png'), help='where to save it'
    )
    arguments = parser.parse_args()
    os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        description = read_description(arguments.urdf)
        plan = Plan.for_robot(Robot.from_description(description))
        with tempfile.TemporaryDirectory() as folder, closing(Stage(Path(folder))) as stage:
            outcome = perform(stage, plan, description, Path(folder))
        save_plot(outcome, arguments.plot)
    except (RobodynError, OSError) as error:
        print(f'demo: {error}', file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print(f'\nSaved the plot: {arguments.plot.resolve()}')
    return 0


if __name__ == '__main__':
    sys.exit(main())
