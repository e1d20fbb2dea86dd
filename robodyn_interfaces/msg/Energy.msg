# The robot's energy, stamped as the joint state that it comes from.
std_msgs/Header header

float64 kinetic    # J, with rotor inertia
float64 potential  # J, of every link from the world's origin, with springs
float64 total      # J
float64 power      # W, the feedforward torque times the measured velocity
