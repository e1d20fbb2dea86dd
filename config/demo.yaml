# For launch/demo.launch.py: the node holds the simulated arm, and follows trajectories.
/**:
  ros__parameters:
    # The arm publishes the clock, and waits for late commands: a busy machine only slows it.
    use_sim_time: true

simulated_arm:
  ros__parameters:
    initial_position: [0.0, 0.9, 0.0, 1.2, 0.0, 0.7, 0.0]
    effort_noise: [0.2, 0.2, 0.12, 0.12, 0.04, 0.04, 0.02]

robodyn:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    terms: [inertia, coriolis, gravity, damping]
    tool: tool
    rate: 1000.0
    reference_source: trajectory
    commands:
      enabled: true
      kp: [200.0, 600.0, 100.0, 300.0, 10.0, 25.0, 2.0]
      kd: [8.0, 30.0, 4.0, 14.0, 0.4, 1.0, 0.08]
