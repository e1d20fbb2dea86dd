# The node owns the effort interface. See docs/ros2-control.md.
controller_manager:
  ros__parameters:
    update_rate: 500
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    effort_controller:
      type: forward_command_controller/ForwardCommandController
    hold_controller:
      type: joint_trajectory_controller/JointTrajectoryController

effort_controller:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    interface_name: effort

# The fallback. It is loaded but inactive, and holds the measured pose once it is switched on.
hold_controller:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    # Start from the measured pose. The default is whatever the position command interface was left
    # with: an old pose, or the zero that several drivers start with.
    set_last_command_interface_value_as_state_on_activation: false

robodyn:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    terms: [inertia, coriolis, gravity]
    reference_source: trajectory
    commands:
      kp: [200.0, 600.0, 100.0, 300.0, 10.0, 25.0, 2.0]
      kd: [8.0, 30.0, 4.0, 14.0, 0.4, 1.0, 0.08]
      controller: effort_controller
      fallback_controller: hold_controller
