# Franka arms under franka_ros2.
# Derived from the driver's documents, and not tried on hardware.
#
# The robot compensates gravity and friction itself, and stops if a torque changes by more than
# 1000 N*m/s. Its effort is the torque on the link side of the gears.
# joint_states is a 30 Hz merge: remap it to franka/joint_states.
#
# Never run beside a position controller (reference_source: controller_state). With position and
# effort both claimed, the driver takes the effort alone and says nothing, so the arm floats.
# Claim effort alone: robodyn_controller with command_interfaces: [effort], or route 1.
/**:
  ros__parameters:
    # For an FR3. Other models have another prefix, such as fer_ or panda_.
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    rate: 1000.0
    terms: [inertia, coriolis]
    commands:
      # Half the robot's limit, because two of our steps can fall into one of its cycles.
      torque_rate_limit: 500.0
