"""One gear's values, and its law written out without the package."""

import numpy as np

GEAR = {
    'damping': 0.5,
    'damping_exponent': 0.7,
    'friction': 0.3,
    'friction_speed': 0.02,
    'presliding': 0.6,
    'hysteresis': 0.4,
    'load_friction': 0.05,
}


def gear_friction(speed, load, memory=None):
    sign = np.tanh(speed / 0.02)
    z1, z2 = (sign, sign) if memory is None else memory
    viscous = 0.5 * speed * (speed**2 + 1e-4) ** -0.15
    return viscous + 0.3 * sign + 0.6 * z1 + 0.4 * z2 + 0.05 * np.abs(load) * (z1 + z2) / 2


def followed(travel, start=0.0):
    """z1 and z2 after each row of `travel`, along a new first axis."""
    z, rows = np.full((2, *travel.shape[1:]), start), []
    for moved in travel:
        rows.append(z := np.clip(z + np.array([moved / 2e-4, moved / 5e-3]), -1.0, 1.0))
    return np.swapaxes(rows, 0, 1)
