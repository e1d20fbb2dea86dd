# Build and test on the official ROS images, as a user would. This workflow has been linted with
# actionlint, but not run. `.ci/run` is the check that has.
name: ROS 2

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        distribution: [humble, jazzy, kilted, lyrical, rolling]
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container: ros:${{ matrix.distribution }}-ros-base
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/robodyn_ros
      - name: Install the dependencies
        run: |
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install -y --from-paths src --ignore-src
          # The package does not depend on these, and its ros2_control tests skip without them.
          apt-get install -y "ros-$ROS_DISTRO-"{ros2-control,ros2-controllers,robot-state-publisher}
      - name: Build, and test the node
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build
          colcon test --return-code-on-test-failure --event-handlers console_direct+ \
            --pytest-args test/controller test/node test/demo
