"""The dynamics node: `python -m robodyn_ros.node`, or `ros2 run robodyn_ros dynamics_node`."""

import sys

from robodyn_ros.node.process import run


def main() -> int:
    """Run until a signal comes, and return the exit status."""
    return run('robodyn', 'robodyn_ros.node.dynamics_node:DynamicsNode')


if __name__ == '__main__':
    sys.exit(main())
