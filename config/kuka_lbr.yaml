# KUKA LBR iiwa and Med under lbr_fri_ros2_stack.
# Derived from the driver's documents, and not tried on hardware.
#
# The robot is reported to compensate gravity itself. A torque is an overlay on its own impedance
# control, so run beside joint_trajectory_controller, with reference_source: controller_state.
# By default the driver low-passes its effort at 10 Hz: `robodyn tune --effort-cutoff 10`.
#
# Two defaults in the driver's lbr_system_config.yaml must change:
#   client_command_mode: torque   # In position mode, torques are ignored.
#   open_loop: false              # Otherwise joint_states holds the commanded positions.
# The driver's topics and controllers are under the robot's name: launch with namespace:=lbr.
/**:
  ros__parameters:
    joints: [lbr_A1, lbr_A2, lbr_A3, lbr_A4, lbr_A5, lbr_A6, lbr_A7]
    terms: [inertia, coriolis]
