"""Simulation without contacts, behind `Robot.simulate` and `Robot.rollouts`.

From the caller's arguments to the result:

    actuators    what may drive a joint in place of a torque
    actuation    attaches them to a model's coordinates
    plant        the differential equations of the robot with its actuators
    integrators  one step of RK4, or of the implicit method
    stiffness    chooses between the two, and how finely to divide a step
    stepping     takes many steps, inside a kernel or around a torque function
    simulator    one run: keeps the wanted rows, and watches limits and divergence
    accuracy     repeats a run with shorter steps, for an error estimate or a tolerance
    results      the time grid, and what the caller gets back

`rollouts` skips the checks, and steps many runs side by side.
"""
