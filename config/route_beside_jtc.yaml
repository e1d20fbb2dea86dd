# For hardware that takes position and effort at once, which Franka and Universal Robots arms do not.
# See docs/ros2-control.md.
controller_manager:
  ros__parameters:
    update_rate: 500
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController
    effort_controller:
      type: forward_command_controller/ForwardCommandController

arm_controller:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    # Start from the measured pose. The default is whatever the position command interface was left
    # with: an old pose, or the zero that several drivers start with.
    set_last_command_interface_value_as_state_on_activation: false
    # Humble publishes the reference at 50 Hz without this. Later ones do at every update.
    state_publish_rate: 500.0

effort_controller:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    interface_name: effort

robodyn:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    terms: [inertia, coriolis, gravity]
    reference_source: controller_state
    evaluate_at: reference
    commands:
      controller: effort_controller
