# MoveIt's view of launch/route_chained.launch.xml. Use it in your MoveIt configuration package.
moveit_controller_manager: moveit_simple_controller_manager/MoveItSimpleControllerManager

moveit_simple_controller_manager:
  controller_names: [arm_controller]
  arm_controller:
    type: FollowJointTrajectory
    action_ns: follow_joint_trajectory
    default: true
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]

trajectory_execution:
  # The default of 0.01 rad is soon used up by an arm that sags on its PD term.
  allowed_start_tolerance: 0.02
