# What the node is doing with the arm. Published on change, and latched.
std_msgs/Header header

# idle, hold, stream, trajectory, brake, stop, float, guide or impedance
string mode

# The last mode that ended, and why it did. Both are empty until one has.
string last_mode
string last_cause
