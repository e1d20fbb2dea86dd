"""Which kernels a robot has, and how they are bound to its values or exported as C."""
