"""Read a description's text, whichever language it is in."""

from robodyn_ros.model.formats.sdf import read_sdf
from robodyn_ros.model.formats.urdf import read_urdf
from robodyn_ros.model.formats.xml_document import root_tag
from robodyn_ros.model.model import Model
from robodyn_ros.model.source import description_text


def read_model(
    content: str | bytes, floating_base: bool = False, transmissions: bool = False
) -> Model:
    """URDF or SDF. No file is opened, and nothing is run through xacro."""
    text = description_text(content)
    if root_tag(text) == 'sdf':
        return read_sdf(text, floating_base)
    return read_urdf(text, floating_base, transmissions)
