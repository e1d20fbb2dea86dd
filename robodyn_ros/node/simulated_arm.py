"""The simulated arm: `ros2 run robodyn_ros simulated_arm`."""

import sys

from robodyn_ros.node.process import run


def main() -> int:
    """Run the node until Ctrl-C, and return the exit status."""
    return run('simulated_arm', 'robodyn_ros.node.arm_node:ArmNode')


if __name__ == '__main__':
    sys.exit(main())
