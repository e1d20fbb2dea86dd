# What a link is found to carry, in addition to the description's own mass.
# The header's frame is that link.
std_msgs/Header header

# If false, the numbers mean nothing, and reason says why.
bool is_known
string reason

# Each value has its standard deviation.
float64 mass  # kg
float64 mass_deviation
geometry_msgs/Point centre  # m
geometry_msgs/Vector3 centre_deviation
