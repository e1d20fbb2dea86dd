"""What there is to draw of an arm: its tool, its payloads, its centre of mass and a contact."""

from typing import NamedTuple

from robodyn_ros._util.arrays import Array
from robodyn_ros.control.arm import Arm
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.estimation.collision import State
from robodyn_ros.model.poses import inverse

# Red, green, blue and opacity.
_YELLOW = (1.0, 0.85, 0.1, 0.9)
_BLUE = (0.2, 0.5, 1.0, 0.8)
_RED = (1.0, 0.1, 0.1, 0.6)
_AMBER = (1.0, 0.55, 0.0, 0.4)
# Diameters, in m. A payload of 1 kg has the last, and its volume grows with its mass.
_CENTRE_SIZE = 0.05
_CONTACT_SIZE = 0.22
_KILOGRAM_SIZE = 0.08


class Ball(NamedTuple):
    """A labelled sphere.

    Attributes:
        kind: 'centre_of_mass', 'payload' or 'contact'.
        link: The link that it moves with.
        centre: In m, shape (3,), in that link's frame.
        diameter: In m.
        colour: Red, green, blue and opacity, each from 0 to 1.
        label: The text beside it.
    """

    kind: str
    link: str
    centre: Array
    diameter: float
    colour: tuple[float, float, float, float]
    label: str


class Scene(NamedTuple):
    """One instant of the pipeline. It is taken under the loop's lock, and evaluated outside it.

    Attributes:
        arm: The model and the settings.
        state: The measured state, or None while it is incomplete or stale.
        touched_link: The likely link of a contact that goes on or is latched, or else empty.
        is_touched: Whether that contact goes on.
    """

    arm: Arm
    state: ArmState | None
    touched_link: str
    is_touched: bool

    @classmethod
    def of(cls, pipeline: Pipeline) -> 'Scene':
        """Take what `pipeline` knows now. This computes nothing."""
        monitor = pipeline.watch.monitor
        event = monitor.event
        is_touched = monitor.state is State.CONTACT
        return cls(pipeline.arm, pipeline.reported_state(), event.link if event else '', is_touched)

    def tool_pose(self) -> Array | None:
        """Return the tool's 4x4 pose in the root link's frame, in m, or None without a state."""
        if self.state is None:
            return None
        robot = self.arm.robot
        return inverse(robot.model.base) @ robot.pose(self.state.position, self.arm.tool)

    def balls(self) -> list[Ball]:
        """Return a ball for each payload, for a contact, and for the robot's centre of mass."""
        robot = self.arm.robot
        model = robot.model
        balls = []
        for link, load in model.payloads.items():
            size = _KILOGRAM_SIZE * load.mass ** (1.0 / 3.0)
            balls.append(Ball('payload', link, load.com, size, _BLUE, f'{load.mass:.2f} kg'))
        if link := self.touched_link:
            colour, label = (_RED, 'contact') if self.is_touched else (_AMBER, 'latched')
            balls.append(Ball('contact', link, model.links[link].com, _CONTACT_SIZE, colour, label))
        if self.state and robot.mass > 0.0:
            centre = inverse(model.base)[:3] @ (*robot.center_of_mass(self.state.position), 1.0)
            label = f'{robot.mass:.1f} kg'
            balls.append(
                Ball('centre_of_mass', model.root_link, centre, _CENTRE_SIZE, _YELLOW, label)
            )
        return balls
