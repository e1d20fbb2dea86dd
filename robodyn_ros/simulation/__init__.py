"""Contact-free simulation: the plant, its actuators, the integrators and step control."""
