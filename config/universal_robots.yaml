# Universal Robots arms under ur_robot_driver.
# Derived from the driver's documents, and not tried on hardware.
#
# The robot compensates gravity and a scalable part of friction itself. Effort control excludes
# position control, so the node must own the effort interface, with gains that you choose
# and reference_source: trajectory.
# Its effort is motor current in amperes: `robodyn identify` finds the scale.
/**:
  ros__parameters:
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
             wrist_1_joint, wrist_2_joint, wrist_3_joint]
    rate: 500.0
    terms: [inertia, coriolis]
