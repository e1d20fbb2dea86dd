# Needs joint_trajectory_controller 4.22.0 or later. See docs/ros2-control.md.
controller_manager:
  ros__parameters:
    update_rate: 500
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController

arm_controller:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    command_interfaces: [position, effort]
    state_interfaces: [position, velocity]
    # Start from the measured pose. The default is whatever the position command interface was left
    # with: an old pose, or the zero that several drivers start with.
    set_last_command_interface_value_as_state_on_activation: false

robodyn:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    terms: [inertia, coriolis, gravity]
