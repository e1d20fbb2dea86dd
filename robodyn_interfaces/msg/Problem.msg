# Something doubtful that did not stop the work.
string code      # stable, such as sim.limit
string severity  # info, warning or error
string message   # for people
