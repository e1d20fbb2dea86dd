# For launch/two_arms.launch.py: two arms in one description, with a node for each.
/**:
  ros__parameters:
    terms: [inertia, coriolis, gravity, damping]
    rate: 500.0
    reference_source: trajectory
    commands:
      enabled: true
      kp: [60.0, 15.0]
      kd: [5.0, 1.0]

/left/robodyn:
  ros__parameters:
    joints: [left_shoulder, left_elbow]

/right/robodyn:
  ros__parameters:
    joints: [right_shoulder, right_elbow]

# These two stand for the drivers.
/left/simulated_arm:
  ros__parameters:
    joints: [left_shoulder, left_elbow]
    initial_position: [0.6, 1.0]

/right/simulated_arm:
  ros__parameters:
    joints: [right_shoulder, right_elbow]
    initial_position: [0.6, 1.0]
