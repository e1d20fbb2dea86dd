"""Notice a payload that no robot of this size can be carrying."""

import numpy as np

from robodyn_ros.model.model import Model

# In m. A small arm may well hold a long, light rod.
_ALWAYS_IN_REACH = 3.0


def why_out_of_reach(model: Model, link: str) -> str | None:
    """Say so if the centre of the payload on `link` is farther away than the robot is long."""
    if link not in model.payloads:
        return None
    length = sum(float(np.linalg.norm(joint.origin[:3, 3])) for joint in model.joints.values())
    distance = float(np.linalg.norm(model.payloads[link].com))
    if distance <= max(length, _ALWAYS_IN_REACH):
        return None
    return (
        f'the centre of the payload on {link!r} is {distance:.4g} m from that link, far outside '
        'the robot: is it in millimetres, or a gravity vector?'
    )
