"""Run the dynamics node against a simulated arm over DDS, print the results, and save a plot."""

import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path

from ament_index_python.packages import get_package_share_directory

from robodyn_ros.demo.client import DemoClient
from robodyn_ros.demo.picture import save_plot
from robodyn_ros.demo.plan import DemoPlan
from robodyn_ros.demo.scenario import run_scenario
from robodyn_ros.errors import RobodynError
from robodyn_ros.model.source import read_description
from robodyn_ros.robot import Robot


def main() -> int:
    """Run the demo on localhost only. Return 0, or 1 after an error, or 130 after Ctrl-C."""
    own = Path(get_package_share_directory('robodyn_ros'), 'config', 'demo_arm.urdf')
    parser = argparse.ArgumentParser('scripts/demo', description=__doc__)
    parser.add_argument('urdf', nargs='?', type=Path, default=own, help='a URDF, xacro or SDF file')
    parser.add_argument('--plot', type=Path, default='robodyn_demo.png', help='where to save it')
    arguments = parser.parse_args()
    os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        description = read_description(arguments.urdf)
        plan = DemoPlan.for_robot(Robot.from_description(description))
        with tempfile.TemporaryDirectory() as folder, DemoClient(Path(folder)) as client:
            results = run_scenario(client, plan, description)
        save_plot(results, arguments.plot)
    except (RobodynError, OSError) as error:
        print(f'demo: {error}', file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print(f'\nSaved the plot: {arguments.plot.resolve()}')
    return 0


if __name__ == '__main__':
    sys.exit(main())
