# The node's parameters, at their defaults. Copy this file, and pass it as params_file.
# A list of numbers for the joints takes one value for each, or one for all.
/**:
  ros__parameters:
    # The joints of every vector in and out, in order. Empty: all. Commands need it set
    # explicitly.
    # joints: []
    # Ticks a second, on the node's clock.
    rate: 500.0
    # Tick at the fixed rate, or on each arriving state for the least delay. (rate, state)
    trigger: rate
    # The loop's SCHED_FIFO priority. Zero: ordinary scheduling.
    priority: 0.0
    # In the world frame, m/s².
    gravity: [0.0, 0.0, -9.81]
    # The root link's x, y, z, roll, pitch and yaw in the world.
    base: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    # The frame of ~/imu, which then gives gravity. Empty: no IMU.
    imu_link: ''
    # The link that grasps, is weighed and complies. Empty: the last joint's child.
    tool: ''
    # The path of a calibration file. Setting it again reads the file again.
    calibration: ''
    # What the feedforward holds. Leave out what the arm compensates by itself. (inertia,
    # coriolis, gravity, damping, friction, spring) Commands need it set explicitly.
    # terms: [inertia, coriolis, gravity]
    # What the driver's effort includes. (inertia, coriolis, gravity, damping, friction, spring)
    measured_terms: [inertia, coriolis, gravity, damping, friction, spring]
    # The share of Coulomb friction that is fed forward. Below one is safer.
    friction_scale: 1.0
    # Where the desired motion comes from. (acceleration, trajectory, controller_state)
    reference_source: acceleration
    # The state at which the model is evaluated, if the source has one. (measured, reference)
    evaluate_at: measured
    # Seconds after its arrival at which a state is stale.
    state_timeout: 0.25
    # The same for a streamed reference.
    reference_timeout: 0.25

    trajectory:
      # How far from the arm a reference may start, in rad or m.
      start_tolerance: [0.1]
      # A later first point may be farther, by this much a second.
      approach_speed: [1.0]

    commands:
      # Publish on ~/commands. The service ~/enable sets this too.
      enabled: false
      # Position gains, N·m/rad or N/m. Empty: zeros.
      # kp: []
      # Velocity gains, N·m·s/rad or N·s/m. Empty: zeros.
      # kd: []
      # The PD term stops once the state is this many seconds old.
      feedback_timeout: 0.02
      # The largest command, N·m or N. Empty or zero: the URDF's.
      # effort_limits: []
      # The largest change of a command in a second.
      torque_rate_limit: [1000.0]
      # A larger error, in rad or m, discards the reference.
      max_tracking_error: [0.5]
      # A higher speed discards the reference. Empty or zero: 1.2 × the URDF's.
      # max_speeds: []
      # What is sent on a stale state, and last when commands stop. (gravity, zero, silent)
      stale_policy: gravity
      # ~/commands is this times the torque, for amperes or counts. Empty: ones.
      # scale: []
      # The robodyn_controller that gets the model, the gains and a heartbeat.
      realtime_controller: ''
      # The controller that takes ~/commands. Its `joints` must then equal ours.
      controller: ''
      # The controller to switch to on a stale state, and when commands stop.
      fallback_controller: ''
      # The node that is asked for that switch.
      controller_manager: controller_manager

    collision:
      # On a contact: only report it, or stop or float until ~/reset_collision. (report, stop,
      # float)
      reaction: report
      # While floating. Empty or zero: commands.kd, or else 10/s × the inertia.
      # damping: []
      # The link of ~/external_wrench. Empty: the tool.
      wrench_link: ''
      # More joules than this raise a diagnostic. Zero: no limit.
      max_kinetic_energy: 0.0

    compliance:
      # Of the joints, in rad/s or m/s, while guided and under impedance.
      max_speeds: [1.0]
      # Along and about the target's x, y and z, N/m and N·m/rad.
      stiffness: [500.0, 500.0, 500.0, 30.0, 30.0, 30.0]
      # Likewise, N·s/m and N·m·s/rad. Zero: by the inertia.
      damping: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
      # Beyond these m and rad on an axis, its spring pulls no harder.
      max_error: [0.1, 0.5]
      # Where the joints go, as far as the tool allows. Empty: where they began.
      # posture: []
