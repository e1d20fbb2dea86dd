"""Read a description's text, whichever language it is in."""

from robodyn_ros.model.formats.sdf import read_sdf
from robodyn_ros.model.formats.urdf import read_urdf
from robodyn_ros.model.formats.xml_document import root_tag
from robodyn_ros.model.model import Model
from robodyn_ros.model.source import description_text


def read_model(
    content: str | bytes, floating_base: bool = False, transmissions: bool = False
) -> Model:
    """Build a model from URDF or SDF. No file is opened, and nothing is run through xacro.

    Args:
        content: The XML. It is SDF if its root is <sdf>.
        floating_base: Hang the root link from `world` by a floating joint.
        transmissions: Couple the joints of a URDF that share an actuator.

    Returns:
        The model, with what was doubtful in its `file_problems`.

    Raises:
        DescriptionError: It cannot be read. The message names the element and the cause.
    """
    text = description_text(content)
    if root_tag(text) == 'sdf':
        return read_sdf(text, floating_base)
    return read_urdf(text, floating_base, transmissions)
