# Whether something touches the arm. Published on change, and at 10 Hz.
std_msgs/Header header

uint8 UNKNOWN=0  # there is no way to tell: see reason
uint8 CLEAR=1
uint8 CONTACT=2
uint8 state
string reason

# Set by a contact, and cleared by ~/reset_collision.
bool latched

# Of the present contact, or else of the last one since a reset.
string link      # the likely link
string[] joints  # those that passed their threshold
float64 peak     # the largest external torque among them, N*m or N
builtin_interfaces/Time start
