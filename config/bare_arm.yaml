# An arm whose drives apply the commanded torque and compensate nothing.
# Derived from the driver's documents, and not tried on hardware.
#
# Make sure of that first: gravity, sent to an arm that compensates it, throws the arm upward.
/**:
  ros__parameters:
    # Set these, in the controller's order, before commands can be enabled.
    # joints: [joint1, joint2]

    # Add damping and friction once they are calibrated: a URDF's may be a simulator's.
    terms: [inertia, coriolis, gravity]
    friction_scale: 0.8
