"""When an arm may be let go of: the way into and out of hand-guiding and impedance."""

from robodyn_ros.control.arm import Arm
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.control.modes.compliant import Compliant
from robodyn_ros.control.modes.mode import Mode
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.errors import ArgumentError
from robodyn_ros.estimation.collision import State


def why_not_driven(pipeline: Pipeline, is_controller_active: bool) -> str | None:
    """Why a compliant law would not reach the arm, given whether robodyn_controller has it."""
    if is_controller_active:
        return None
    if pipeline.arm.source.has_controller:
        return 'the trajectory controller would keep pushing'
    if not pipeline.commander.is_active:
        return pipeline.commander.blocked or f'commands are {pipeline.commander.phase.value}'
    return None


def start_complying(pipeline: Pipeline, mode: Compliant, is_controller_active: bool) -> None:
    """Start a mode that was made for the pipeline's arm.

    Raises:
        RobodynError: It cannot start now, and the old mode goes on.
    """

    def checked(arm: Arm, state: ArmState) -> Mode:
        if cause := why_not_driven(pipeline, is_controller_active):
            raise ArgumentError(cause)
        is_in_contact = pipeline.watch.monitor.state is State.CONTACT
        if is_in_contact and not pipeline.reaction.expected_for(pipeline.now):
            raise ArgumentError(
                'something pushes on the arm, and would carry it away. If it is a load, call '
                '~/weigh or ~/set_payload. Otherwise call ~/expect_contact first'
            )
        try:
            mode.memory = mode.torque(arm, state, None, 0.0).memory
        except ArgumentError:
            raise ArgumentError('a joint moves no mass, so its gains cannot be derived') from None
        return mode

    pipeline.start(checked)


def stop_complying(pipeline: Pipeline, name: str) -> None:
    """Hold the arm where it is, if the mode of this name runs."""
    if pipeline.supervisor.mode.name == name:
        pipeline.stop('it was switched off')
