# joint_trajectory_controller, chained into robodyn_controller. See docs/controller.md.
controller_manager:
  ros__parameters:
    update_rate: 500
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController
    dynamics_controller:
      type: robodyn_controller/RobodynController

arm_controller:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    command_joints:
      - dynamics_controller/joint1
      - dynamics_controller/joint2
      - dynamics_controller/joint3
      - dynamics_controller/joint4
      - dynamics_controller/joint5
      - dynamics_controller/joint6
      - dynamics_controller/joint7
    command_interfaces: [position, velocity, acceleration]
    state_interfaces: [position, velocity]
    set_last_command_interface_value_as_state_on_activation: false
    # MoveIt sends no tolerances. Without these, a goal succeeds even if a guard stopped the arm.
    constraints:
      goal_time: 0.4
      stopped_velocity_tolerance: 0.05
      joint1: {trajectory: 0.2, goal: 0.02}
      joint2: {trajectory: 0.2, goal: 0.02}
      joint3: {trajectory: 0.2, goal: 0.02}
      joint4: {trajectory: 0.2, goal: 0.02}
      joint5: {trajectory: 0.2, goal: 0.02}
      joint6: {trajectory: 0.2, goal: 0.02}
      joint7: {trajectory: 0.2, goal: 0.02}

dynamics_controller:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    # Mock hardware moves only by position. For drives that take torque alone, write [effort].
    # A Franka must have [effort]: it would ignore the position, and nothing would hold the arm.
    command_interfaces: [position, effort]

robodyn:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    terms: [inertia, coriolis, gravity]
    commands:
      realtime_controller: dynamics_controller
      kp: [600.0, 600.0, 200.0, 300.0, 20.0, 25.0, 2.0]
      kd: [20.0, 30.0, 5.0, 14.0, 0.6, 1.0, 0.08]
