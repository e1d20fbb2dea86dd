"""Find physics that can be computed but is probably not what the author meant."""

from collections.abc import Iterator
from itertools import product

from robodyn_ros.errors import Problem
from robodyn_ros.model.drive import coefficients_of
from robodyn_ros.model.model import Model
from robodyn_ros.model.payloads import why_out_of_reach
from robodyn_ros.model.plausibility import unit_problems


def physics_problems(model: Model) -> list[Problem]:
    """Warn of impossible inertias, joints that move no mass, negative friction, and unit slips."""
    messages = {
        'model.inertia': _unphysical_links(model),
        'model.massless': _massless_joints(model),
        'model.dissipation': _energy_sources(model),
        'model.payload': filter(None, (why_out_of_reach(model, link) for link in model.payloads)),
    }
    found = [Problem(code, 'warning', text) for code, texts in messages.items() for text in texts]
    return found + unit_problems(model)


def _unphysical_links(model: Model) -> Iterator[str]:
    for name, inertia in model.links.items():
        if defect := inertia.defect():
            yield f'the inertia of link {name!r} is not physical: {defect}; it is used as written'


def _massless_joints(model: Model) -> Iterator[str]:
    carries_mass = (model.body_inertias()[:, 0] != 0.0).tolist()
    for body in reversed(model.tree.bodies):
        carries_mass[body.parent] |= carries_mass[body.index]
    for body in model.tree.bodies:
        if not carries_mass[body.index] and body.part == 0:
            link = model.joints[body.joint].child
            yield f'joint {body.joint!r} moves no mass: link {link!r} and all beyond it have none'


def _energy_sources(model: Model) -> Iterator[str]:
    for joint, name in product(model.joints.values(), coefficients_of('damping', 'friction')):
        if (value := min(getattr(part, name) for part in joint.parts())) < 0.0:
            cause = f'the {name} of joint {joint.name!r} is negative ({value:g})'
            yield f'{cause}, which adds energy; it is used as written'
