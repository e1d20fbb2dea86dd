"""`Robot`: one object for a robot's model, its dynamics and their kernels.

The mathematics is in dynamics/ and simulation/. Most methods only hand their arguments to `_call`,
which checks them: see calls.py. Those are listed in its `DELEGATING`, and must do nothing else,
because native code takes their place.
"""

# The method's name decides the type that `_call` returns.
# mypy: warn-return-any=False

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, finite_array, vector_or_rows
from robodyn_ros._util.files import PathLike
from robodyn_ros.codegen.compiled import Kernels
from robodyn_ros.dynamics import manifold, regressor
from robodyn_ros.errors import ArgumentError, Problem
from robodyn_ros.kernels.kernel import Backend, available
from robodyn_ros.kernels.switch import shorten_methods
from robodyn_ros.model.checks import physics_problems
from robodyn_ros.model.drive import DRIVE_TERMS
from robodyn_ros.model.formats.description import read_model
from robodyn_ros.model.formats.dh import read_dh
from robodyn_ros.model.formats.sdf import read_sdf
from robodyn_ros.model.formats.urdf import read_urdf
from robodyn_ros.model.model import EARTH_GRAVITY, Model
from robodyn_ros.model.poses import unit_vector
from robodyn_ros.model.source import Source, read_description
from robodyn_ros.model.tree import Span
from robodyn_ros.robot.arguments import CalibrationSource, Wrenches, calibrated
from robodyn_ros.robot.calls import DELEGATING, Energy, kernel_caller
from robodyn_ros.robot.inverse_kinematics import (
    RESTARTS,
    TOLERANCE,
    Axes,
    IkOptions,
    IkSolution,
    IkSolvers,
    Links,
    Tools,
)
from robodyn_ros.robot.workspace import Workspace, sample_workspace
from robodyn_ros.simulation.accuracy import with_error_estimate, within_tolerance
from robodyn_ros.simulation.actuation import Actuation
from robodyn_ros.simulation.actuators import Actuator
from robodyn_ros.simulation.results import Schedule, Simulation
from robodyn_ros.simulation.rollouts import Rollouts, rollouts
from robodyn_ros.simulation.simulator import Simulator
from robodyn_ros.simulation.stepping import TorqueFunction, torque_source

_SHAPES = ((4, 4), (3,))  # Of one target.
_Derivatives = tuple[Array, Array, Array]


class Robot:
    """The kinematics and dynamics of one robot.

    Load one with `from_urdf`, `from_sdf`, `from_description` or `from_dh`. It is immutable,
    picklable and safe to share between threads. Its equation of motion is

        tau = M(q) a + C(q, v) v + g(q) + f(v) + s(q) − Σ Jᵀ w

    with the mass matrix M (rotor inertia included), the Coriolis matrix C, the gravity torque g,
    the drives' damping and friction f, the springs' torque s, and a wrench w on each link whose
    local Jacobian is J.

    All methods share these conventions:

    - Units are SI: rad and N·m for a joint that turns, m and N for one that slides.
    - Vectors follow `joint_names`. q has `nq` entries; v, a and tau have `nv`. Lists are accepted.
    - An argument with N rows makes a batch, and the result gains a leading axis of length N.
      A single vector beside it stands for every row.
    - Six-vectors are linear, then angular.
    - The world frame is the root link's, unless the robot was loaded with a `base`.
    - Results are new arrays. A value that is not finite, a quaternion of zeros, or a result that
      overflows raises an `ArgumentError` that names the cause.
    - The first call of a method builds its kernel, which may take seconds. Make that call before
      a control loop starts, with the names that the loop will use, and with wrenches if it will
      give any.
    """

    __slots__ = ('_backend', '_call', '_kernels', '_model', '_solvers')

    def __init__(self, model: Model, backend: Backend = 'auto') -> None:
        self._model = model
        self._backend: Backend = available(backend)
        self._kernels = Kernels(model, self._backend)
        self._call = kernel_caller(model, self._kernels, self._backend)
        self._solvers = IkSolvers(model, self._kernels)
        if self._backend != 'python':
            shorten_methods(Robot, DELEGATING, '_call')

    def __reduce__(self) -> tuple[type[Robot], tuple[Model, Backend]]:
        return type(self), (self._model, self._backend)

    def __repr__(self) -> str:
        count = len(self._model.coordinates)
        return f'<Robot {self._model.name!r}: {count} joints, {self.backend} kernels>'

    @classmethod
    def from_urdf(
        cls,
        path_or_xml: Source,
        gravity: ArrayLike = EARTH_GRAVITY,
        base: ArrayLike | None = None,
        calibration: CalibrationSource = None,
        backend: Backend = 'auto',
        *,
        floating_base: bool = False,
        transmissions: bool = False,
        xacro_args: Mapping[str, str] | None = None,
        package_path: Sequence[PathLike] = (),
    ) -> Robot:
        """Load a robot from URDF.

        Args:
            path_or_xml: URDF text, or the path of a URDF file or of a .xacro file. Xacro can run
                code, so give it only files that you trust.
            gravity: The acceleration of free fall, shape (3,), in m/s² in the world frame.
            base: The root link's pose in the world, shape (4, 4), with its translation in m.
                None is the identity.
            calibration: A calibration file's path, or its content as a dictionary.
            backend: 'native' for kernels compiled from C, 'python' for slower ones that need no
                compiler, or 'auto' for native ones where a compiler works.
            floating_base: Free the root link by a floating joint, which is first in every vector.
            transmissions: Couple the joints that share an actuator in a URDF's SimpleTransmission.
            xacro_args: Values for a .xacro file's arguments, by name.
            package_path: Folders that hold packages for a .xacro file's `$(find ...)`, besides the
                installed ones and those around the file.

        Returns:
            The robot. Its `problems` list what is doubtful in the description.

        Raises:
            DescriptionError: The description cannot be read, or cannot be computed with.
            CalibrationError: The calibration cannot be read, or belongs to another robot.
            BackendError: The backend is 'native', and nothing can be compiled here.
            ArgumentError: Another argument has the wrong type, shape or value.
        """
        text = read_description(path_or_xml, xacro_args, package_path)
        model = read_urdf(text, floating_base, transmissions)
        return cls(calibrated(model.placed(gravity, base), calibration), backend)

    @classmethod
    def from_sdf(
        cls,
        path_or_xml: Source,
        gravity: ArrayLike = EARTH_GRAVITY,
        base: ArrayLike | None = None,
        calibration: CalibrationSource = None,
        backend: Backend = 'auto',
        *,
        floating_base: bool = False,
        xacro_args: Mapping[str, str] | None = None,
        package_path: Sequence[PathLike] = (),
    ) -> Robot:
        """Load a robot from SDF that holds one model. Its root link is fixed by default.

        Args:
            path_or_xml: SDF text, or the path of an SDF file or of a .xacro file. Xacro can run
                code, so give it only files that you trust.
            gravity: The acceleration of free fall, shape (3,), in m/s² in the world frame.
            base: The root link's pose in the world, shape (4, 4), with its translation in m.
                None is the identity.
            calibration: A calibration file's path, or its content as a dictionary.
            backend: 'native' for kernels compiled from C, 'python' for slower ones that need no
                compiler, or 'auto' for native ones where a compiler works.
            floating_base: Free the root link by a floating joint, which is first in every vector.
            xacro_args: Values for a .xacro file's arguments, by name.
            package_path: Folders that hold packages for a .xacro file's `$(find ...)`, besides the
                installed ones and those around the file.

        Returns:
            The robot. Its `problems` list what is doubtful in the description.

        Raises:
            DescriptionError: The description cannot be read, or cannot be computed with.
            CalibrationError: The calibration cannot be read, or belongs to another robot.
            BackendError: The backend is 'native', and nothing can be compiled here.
            ArgumentError: Another argument has the wrong type, shape or value.
        """
        text = read_description(path_or_xml, xacro_args, package_path)
        model = read_sdf(text, floating_base)
        return cls(calibrated(model.placed(gravity, base), calibration), backend)

    @classmethod
    def from_description(
        cls,
        text: str | bytes,
        gravity: ArrayLike = EARTH_GRAVITY,
        base: ArrayLike | None = None,
        calibration: CalibrationSource = None,
        backend: Backend = 'auto',
        *,
        floating_base: bool = False,
        transmissions: bool = False,
    ) -> Robot:
        """Load a robot from URDF or SDF text, such as a `robot_description` message holds.

        Args:
            text: The XML. It is never taken for a path, and never run through xacro.
            gravity: The acceleration of free fall, shape (3,), in m/s² in the world frame.
            base: The root link's pose in the world, shape (4, 4), with its translation in m.
                None is the identity.
            calibration: A calibration file's path, or its content as a dictionary.
            backend: 'native' for kernels compiled from C, 'python' for slower ones that need no
                compiler, or 'auto' for native ones where a compiler works.
            floating_base: Free the root link by a floating joint, which is first in every vector.
            transmissions: Couple the joints that share an actuator in a URDF's SimpleTransmission.

        Returns:
            The robot. Its `problems` list what is doubtful in the description.

        Raises:
            DescriptionError: The description cannot be read, or cannot be computed with.
            CalibrationError: The calibration cannot be read, or belongs to another robot.
            BackendError: The backend is 'native', and nothing can be compiled here.
            ArgumentError: Another argument has the wrong type, shape or value.
        """
        model = read_model(text, floating_base, transmissions)
        return cls(calibrated(model.placed(gravity, base), calibration), backend)

    @classmethod
    def from_dh(
        cls,
        rows: Sequence[Mapping[str, Any]],
        gravity: ArrayLike = EARTH_GRAVITY,
        base: ArrayLike | None = None,
        calibration: CalibrationSource = None,
        backend: Backend = 'auto',
        *,
        modified: bool = False,
    ) -> Robot:
        """Build a serial chain from a Denavit-Hartenberg table.

        A standard row is the transform Rz(theta) Tz(d) Tx(a) Rx(alpha), and a modified row is
        Tx(a) Rx(alpha) Rz(theta) Tz(d). The joint's position adds to theta, or to d.

        Args:
            rows: A dictionary for each joint, with `a` and `d` in m, `alpha` and `theta` in rad,
                and its link's `mass` in kg, `com` in m and `inertia` in kg·m², in the link's
                frame. Every key is optional. docs/model.md lists the others.
            gravity: The acceleration of free fall, shape (3,), in m/s² in the world frame.
            base: The root link's pose in the world, shape (4, 4), with its translation in m.
                None is the identity.
            calibration: A calibration file's path, or its content as a dictionary.
            backend: 'native' for kernels compiled from C, 'python' for slower ones that need no
                compiler, or 'auto' for native ones where a compiler works.
            modified: Whether the table follows Craig's convention.

        Returns:
            The robot. Its `problems` list what is doubtful in the description.

        Raises:
            DescriptionError: The description cannot be read, or cannot be computed with.
            CalibrationError: The calibration cannot be read, or belongs to another robot.
            BackendError: The backend is 'native', and nothing can be compiled here.
            ArgumentError: Another argument has the wrong type, shape or value.
        """
        return cls(calibrated(read_dh(rows, modified).placed(gravity, base), calibration), backend)

    def rigid(self) -> Robot:
        """Return the same robot without damping, friction, springs or rotor inertia."""
        return self._with(self._model.with_scaled_drives(**dict.fromkeys(DRIVE_TERMS, 0.0)))

    def with_gravity(self, gravity: ArrayLike) -> Robot:
        """Return the same robot under another gravity. This compiles nothing new.

        Args:
            gravity: The acceleration of free fall, shape (3,), in m/s² in the world frame.

        Raises:
            ArgumentError: It is not three finite numbers.
        """
        return self._with(replace(self._model, gravity=finite_array('gravity', gravity, (3,))))

    def with_payload(
        self, link: str, mass: float, com: ArrayLike = (0, 0, 0), inertia: ArrayLike | None = None
    ) -> Robot:
        """Return the same robot with a link's payload replaced. This compiles nothing new.

        Args:
            link: The link that carries the payload. Its own inertia stays.
            mass: In kg. Zero removes the payload.
            com: The payload's centre of mass, shape (3,), in m in the link's frame.
            inertia: Its tensor about `com`, shape (3, 3), in kg·m² in the link's axes. None
                makes it a point mass.

        Raises:
            ArgumentError: The link is unknown, or no real body has these values.
        """
        return self._with(self._model.with_payload(link, mass, com, inertia))

    def with_joints(self, joints: Sequence[str], held: Mapping[str, float] | None = None) -> Robot:
        """Return the same robot with its joints in another order, or with some held still.

        Args:
            joints: The new `joint_names`, such as a controller's list of joints.
            held: Where other joints stand, by name, in rad or m. One that is not named stands
                where it was held before, or else at zero clamped to its limits.

        Raises:
            ArgumentError: A name is unknown or repeated, or is that of a fixed or mimic joint;
                or a joint with several coordinates is held anywhere but at zero.
        """
        return self._with(self._model.with_coordinates(joints, held or {}))

    def with_spring(self, joint: str, stiffness: float, rest_position: float = 0.0) -> Robot:
        """Return the same robot with a joint's spring replaced. This compiles nothing new.

        Holding the spring takes the torque stiffness · (q − rest_position).

        Args:
            joint: The name of a moving joint.
            stiffness: In N·m/rad or N/m. Zero removes the spring.
            rest_position: Where the spring is relaxed, in rad or m.

        Raises:
            ArgumentError: There is no such moving joint, or the stiffness is negative.
        """
        return self._with(self._model.with_spring(joint, stiffness, rest_position))

    @property
    def model(self) -> Model:
        """The links and joints, for the package's own layers to read. Not a stable interface."""
        return self._model

    @property
    def joint_names(self) -> list[str]:
        """The independent moving joints, in the order of every vector. No mimic joint is one."""
        return list(self._model.coordinates)

    @property
    def joint_spans(self) -> dict[str, Span]:
        """Each joint's entries: the slice `.q` of a position, and `.v` of any other vector."""
        return dict(self._model.spans)

    @property
    def compound_joints(self) -> list[str]:
        """The joints with several coordinates: planar, universal, ball and floating ones."""
        return [joint.name for joint in self._model.coordinate_joints() if joint.is_compound]

    @property
    def position_names(self) -> list[str]:
        """A name for each entry of q. A joint with one coordinate gives its own name."""
        return [name for joint in self._model.coordinate_joints() for name in joint.position_names]

    @property
    def velocity_names(self) -> list[str]:
        """A name for each entry of v, a and tau. A joint with one coordinate gives its own name."""
        return [name for joint in self._model.coordinate_joints() for name in joint.velocity_names]

    @property
    def link_names(self) -> list[str]:
        """Every link, those behind fixed joints included. Any of them can be a `link` argument."""
        return list(self._model.links)

    @property
    def nq(self) -> int:
        """The length of q. It is `nv`, plus one for each quaternion."""
        return self._model.tree.nq

    @property
    def nv(self) -> int:
        """The number of degrees of freedom, which is the length of v, a and tau."""
        return self._model.tree.nv

    @property
    def mass(self) -> float:
        """The mass of all links and payloads in kg, those fixed to the world included."""
        return self._model.mass

    @property
    def backend(self) -> Literal['native', 'python']:
        """'native' if the kernels are compiled C, or 'python' once any of them runs as Python."""
        return 'native' if self._kernels.is_native else 'python'

    @property
    def problems(self) -> list[Problem]:
        """What is doubtful in the description, such as an inertia that no real body has."""
        return [*self._model.file_problems, *physics_problems(self._model)]

    def neutral(self) -> Array:
        """Return the position of shape (nq,) that is zero, with each quaternion (0, 0, 0, 1)."""
        return self._call('neutral')

    def integrate(self, q: ArrayLike, v: ArrayLike) -> Array:
        """Compute the position after one second at a constant velocity.

        That is q + v, except that ball and floating joints follow the exponential map. For
        another duration dt, pass v · dt.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            v: Joint velocities, shape (nv,) or (N, nv), in rad/s or m/s.

        Returns:
            Positions with unit quaternions, shape (nq,) or (N, nq), in rad or m.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite.
        """
        return self._call('integrate', q, v)

    def difference(self, q0: ArrayLike, q1: ArrayLike) -> Array:
        """Compute the constant velocity that leads from q0 to q1 in one second.

        It is the inverse of `integrate`: q1 − q0, except that ball and floating joints follow the
        logarithm map, and turn by at most half a turn.

        Args:
            q0: Joint positions, shape (nq,) or (N, nq), in rad or m.
            q1: Likewise.

        Returns:
            v with integrate(q0, v) = q1, shape (nv,) or (N, nv), in rad/s or m/s.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite.
        """
        return self._call('difference', q0, q1)

    def inverse_dynamics(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, wrenches: Wrenches | None = None
    ) -> Array:
        """Compute the joint torques that a motion takes.

            tau = M(q) a + C(q, v) v + g(q) + f(v) + s(q) − Σ Jᵀ w

        This includes rotor inertia, the drives' damping and friction f, and the springs s. For
        the links alone, use `rigid()`.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            v: Joint velocities, shape (nv,) or (N, nv), in rad/s or m/s.
            a: Joint accelerations, shape (nv,) or (N, nv), in rad/s² or m/s².
            wrenches: What the world applies to links, by link name. Each has shape (6,) or (N, 6):
                force in N, then moment in N·m, in that link's frame and at its origin.

        Returns:
            tau, shape (nv,) or (N, nv), in N·m or N.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite, or a link is unknown.
        """
        return self._call('inverse_dynamics', q, v, a, wrenches)

    def forward_dynamics(
        self, q: ArrayLike, v: ArrayLike, tau: ArrayLike, wrenches: Wrenches | None = None
    ) -> Array:
        """Compute the joint accelerations that torques cause: the inverse of `inverse_dynamics`.

            a = M(q)⁻¹ (tau + Σ Jᵀ w − C(q, v) v − g(q) − f(v) − s(q))

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            v: Joint velocities, shape (nv,) or (N, nv), in rad/s or m/s.
            tau: Joint torques, shape (nv,) or (N, nv), in N·m or N.
            wrenches: What the world applies to links, by link name. Each has shape (6,) or (N, 6):
                force in N, then moment in N·m, in that link's frame and at its origin.

        Returns:
            a, shape (nv,) or (N, nv), in rad/s² or m/s².

        Raises:
            ArgumentError: An array has the wrong shape or is not finite, or a link is unknown.
            SingularMassError: A joint moves no mass. The message names it.
        """
        return self._call('forward_dynamics', q, v, tau, wrenches)

    def hybrid_dynamics(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, tau: ArrayLike, prescribed: Sequence[str]
    ) -> tuple[Array, Array]:
        """Solve the equation of motion, given some joints' accelerations and the others' torques.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            v: Joint velocities, shape (nv,) or (N, nv), in rad/s or m/s.
            a: Joint accelerations, shape (nv,) or (N, nv), in rad/s² or m/s².
                Only the entries of the `prescribed` joints count.
            tau: Joint torques, shape (nv,) or (N, nv), in N·m or N.
                Only the entries of the other joints count.
            prescribed: The names of the joints whose acceleration is given. Each new set of
                names builds a kernel.

        Returns:
            The whole of a and of tau, shaped as above, with tau = inverse_dynamics(q, v, a).

        Raises:
            ArgumentError: An array has the wrong shape or is not finite, or a joint is unknown.
            SingularMassError: A joint that is not prescribed moves no mass.
        """
        return self._call('hybrid_dynamics', q, v, a, tau, prescribed)

    def predicted_effort(self, q: ArrayLike, v: ArrayLike, a: ArrayLike) -> Array:
        """Compute what the driver should report as `effort` in its joint states.

            effort = scale · inverse_dynamics(q, v, a) + offset

        Each joint's scale and offset come from the calibration. Without one they are 1 and 0.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            v: Joint velocities, shape (nv,) or (N, nv), in rad/s or m/s.
            a: Joint accelerations, shape (nv,) or (N, nv), in rad/s² or m/s².

        Returns:
            Shape (nv,) or (N, nv), in the driver's own unit, which may be a motor current.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite.
        """
        joints = self._model.velocity_joints()
        scaled = self.inverse_dynamics(q, v, a) * np.array([joint.scale for joint in joints])
        effort: Array = scaled + np.array([joint.offset for joint in joints])
        return effort

    def inverse_dynamics_derivatives(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike
    ) -> _Derivatives:
        """Compute the exact partial derivatives of `inverse_dynamics`.

        A derivative by q is by d in `integrate(q, d)`, so it has nv columns even with quaternions.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            v: Joint velocities, shape (nv,) or (N, nv), in rad/s or m/s.
            a: Joint accelerations, shape (nv,) or (N, nv), in rad/s² or m/s².

        Returns:
            ∂tau/∂q, ∂tau/∂v and ∂tau/∂a, which is M(q). Each has shape (nv, nv) or (N, nv, nv),
            with a row for each torque, in SI units.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite.
        """
        return self._call('inverse_dynamics_derivatives', q, v, a)

    def forward_dynamics_derivatives(
        self, q: ArrayLike, v: ArrayLike, tau: ArrayLike
    ) -> _Derivatives:
        """Compute the exact partial derivatives of `forward_dynamics`, to linearize the robot.

            ∂a/∂q = −M⁻¹ ∂tau/∂q,   ∂a/∂v = −M⁻¹ ∂tau/∂v,   ∂a/∂tau = M⁻¹

        A derivative by q is by d in `integrate(q, d)`, so it has nv columns even with quaternions.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            v: Joint velocities, shape (nv,) or (N, nv), in rad/s or m/s.
            tau: Joint torques, shape (nv,) or (N, nv), in N·m or N.

        Returns:
            ∂a/∂q, ∂a/∂v and ∂a/∂tau. Each has shape (nv, nv) or (N, nv, nv), with a row for each
            acceleration, in SI units.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite.
            SingularMassError: A joint moves no mass. The message names it.
        """
        return self._call('forward_dynamics_derivatives', q, v, tau)

    def torque_regressor(self, q: ArrayLike, v: ArrayLike, a: ArrayLike) -> Array:
        """Compute the matrix Y that makes the torques linear in the robot's parameters p.

            Y(q, v, a) p = inverse_dynamics(q, v, a) − s(q)

        p holds the values of `regressor_parameters()`. The springs' torque s is left out.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            v: Joint velocities, shape (nv,) or (N, nv), in rad/s or m/s.
            a: Joint accelerations, shape (nv,) or (N, nv), in rad/s² or m/s².

        Returns:
            Y, shape (nv, len(p)) or (N, nv, len(p)), in SI units.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite.
        """
        return self._call('torque_regressor', q, v, a)

    def regressor_parameters(self) -> dict[str, float]:
        """List this robot's value for each column of `torque_regressor`, in the columns' order.

        Returns:
            Values by '<joint>.<parameter>'. Each moving joint has the mass (kg), first moment
            (kg·m) and inertia tensor (kg·m²) of all that it carries rigidly, in its child link's
            frame and about that frame's origin. Its drive's coefficients follow.
        """
        return regressor.parameters(self._model)

    def mass_matrix(self, q: ArrayLike) -> Array:
        """Compute the joint-space inertia matrix M(q), with rotor inertia.

        The kinetic energy is ½ vᵀ M(q) v.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.

        Returns:
            M, exactly symmetric, shape (nv, nv) or (N, nv, nv), in kg·m² for turning joints.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite.
        """
        return self._call('mass_matrix', q)

    def inverse_mass_matrix(self, q: ArrayLike) -> Array:
        """Compute M(q)⁻¹, whose column j is the acceleration that a unit torque on joint j adds.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.

        Returns:
            M⁻¹, exactly symmetric, shape (nv, nv) or (N, nv, nv), in 1/(kg·m²) for turning joints.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite.
            SingularMassError: A joint moves no mass. The message names it.
        """
        return self._call('inverse_mass_matrix', q)

    def gravity_torque(self, q: ArrayLike) -> Array:
        """Compute g(q), the joint torques that hold the links and payloads against gravity.

        Springs are left out. To hold a robot that has them, use `inverse_dynamics` at rest.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.

        Returns:
            g, shape (nv,) or (N, nv), in N·m or N.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite.
        """
        return self._call('gravity_torque', q)

    def coriolis_matrix(self, q: ArrayLike, v: ArrayLike) -> Array:
        """Compute C(q, v), such that C v is the Coriolis and centrifugal torque.

        It is in Christoffel form, so dM/dt − 2 C is skew-symmetric.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            v: Joint velocities, shape (nv,) or (N, nv), in rad/s or m/s.

        Returns:
            C, shape (nv, nv) or (N, nv, nv), in N·m·s/rad for turning joints.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite.
        """
        return self._call('coriolis_matrix', q, v)

    def energy(self, q: ArrayLike, v: ArrayLike) -> Energy:
        """Compute the kinetic and potential energy, with rotors and springs.

            kinetic = ½ vᵀ M(q) v
            potential = −mass · gravity · center_of_mass(q) + the springs' energy

        So heights count from the world's origin, and links that are fixed to the world count too.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            v: Joint velocities, shape (nv,) or (N, nv), in rad/s or m/s.

        Returns:
            `kinetic`, `potential` and `total`, in J: floats, or shape (N,) for a batch.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite.
        """
        return self._call('energy', q, v)

    def pose(self, q: ArrayLike, link: str) -> Array:
        """Compute where a link is in the world: the forward kinematics.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            link: One of `link_names`.

        Returns:
            The homogeneous transform from the link's frame to the world frame, shape (4, 4) or
            (N, 4, 4), with its translation in m.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite, or a link is unknown.
        """
        return self._call('pose', q, link)

    def inverse_kinematics(
        self,
        target: ArrayLike | Sequence[ArrayLike],
        link: Links,
        q: ArrayLike | None = None,
        *,
        axes: Axes = None,
        tool: Tools = None,
        posture: ArrayLike | None = None,
        within_effort: bool = False,
        tolerance: float = TOLERANCE,
        restarts: int = RESTARTS,
    ) -> IkSolution:
        """Find joint positions, within their limits, that put a link at a pose or a point.

        The search descends from q, so a nearby q gives the nearby solution. Only if that fails does
        it restart from other positions. The same arguments always give the same result. Joints that
        do not move the link stay where q has them. It knows nothing of obstacles or self-collision.

        Args:
            target: In the world frame, in m: a pose of shape (4, 4), or a point of shape (3,). A
                leading N makes a batch. With several links, a list with a target for each.
            link: One of `link_names`, or a list of them.
            q: Where to start, shape (nq,) or (N, nq), in rad or m. None is `posture` if that is
                given, and otherwise the middle of the range of each joint that moves the link.
            axes: Which count: 'x', 'y' and 'z' of the world for the position, and 'rx', 'ry' and
                'rz' of the target for the orientation. Without 'rz', the link may spin about the
                target's z axis. None is all. A dictionary gives them by link.
            tool: What must reach the target in place of the link's frame: a point of shape (3,) in
                m, or a pose of shape (4, 4), in that frame. A dictionary gives them by link.
            posture: Positions shaped like q. A redundant arm moves toward them, still on target.
            within_effort: Accept only positions at which the robot, at rest and with its payloads,
                keeps every joint's effort limit. A redundant arm moves to ease the load.
            tolerance: The largest position error, in m, and orientation error, in rad.
            restarts: The most restarts. Zero keeps to the solution near q, as a path needs.

        Returns:
            `q`, `success`, `position_error` in m and `orientation_error` in rad. If the target is
            out of reach, `success` is false and `q` is the nearest position found.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite, a pose is not rigid, a
                link is unknown, or an option has a wrong value.
        """
        is_plain = axes is tool is posture is None and type(link) is str and type(restarts) is int
        if is_plain and type(target) is np.ndarray and target.shape in _SHAPES:
            try:  # The general way below takes longer than the search itself.
                solver = self._solvers[link, target.shape, tolerance, restarts, within_effort]
                return solver.solve(target.ravel(), q)
            except (ArgumentError, TypeError):
                pass  # The general way words the error in terms of what the caller gave.
        restarts = RESTARTS if restarts is True else restarts
        options = IkOptions(axes, tool, posture is not None, tolerance, restarts, within_effort)
        return self._solvers.solve(target, link, q, posture, options)

    def inverse_kinematics_solutions(
        self,
        target: ArrayLike | Sequence[ArrayLike],
        link: Links,
        q: ArrayLike | None = None,
        count: int = 8,
        *,
        axes: Axes = None,
        tool: Tools = None,
        posture: ArrayLike | None = None,
        within_effort: bool = False,
        tolerance: float = TOLERANCE,
    ) -> list[IkSolution]:
        """Find several distinct solutions of `inverse_kinematics`, such as elbow up and down.

        It descends from q, and from 300 or more other positions, so it may miss a solution. Two
        are distinct if a joint differs by over 0.01 rad or m, whole turns aside.

        Args:
            target: As for `inverse_kinematics`, but not a batch.
            link: One of `link_names`, or a list of them.
            q: As for `inverse_kinematics`, of shape (nq,).
            count: The most solutions to return, up to 1,000.
            axes: As for `inverse_kinematics`.
            tool: Likewise.
            posture: Likewise, of shape (nq,).
            within_effort: Likewise.
            tolerance: Likewise.

        Returns:
            The solutions, the nearest to the posture first, or else the nearest to q. The list is
            empty if none was found.

        Raises:
            ArgumentError: As for `inverse_kinematics`.
        """
        options = IkOptions(axes, tool, posture is not None, tolerance, 0, within_effort)
        return self._solvers.distinct_solutions(target, link, q, posture, options, count)

    def workspace(
        self,
        link: str,
        samples: int = 10_000,
        *,
        q: ArrayLike | None = None,
        tool: ArrayLike | None = None,
        motion: str = 'all',
        seed: int = 0,
    ) -> Workspace:
        """Sample the points that a link can reach, with its dexterity and strength at each.

        The joints that move the link are drawn evenly from their ranges. A floating joint stays
        where q has it. This knows nothing of obstacles or self-collision.

        Args:
            link: One of `link_names`.
            samples: The number of positions, up to 1,000,000.
            q: Where the other joints stand, shape (nq,), in rad or m. None is as near to
                `neutral()` as their limits allow.
            tool: The point to follow and to load, shape (3,), in m in the link's frame, or a 4x4
                pose at that point. None is the link's origin.
            motion: Which rows count for `manipulability`: 'all', 'linear' or 'angular'.
            seed: The same one gives the same samples.

        Returns:
            For each sample, its `q`, `position`, `manipulability` and largest `payload`.

        Raises:
            ArgumentError: The link is unknown, or another argument has a wrong shape or value.
        """
        return sample_workspace(self, link, samples, q, tool, motion, seed)

    def jacobian(self, q: ArrayLike, link: str, frame: str = 'world') -> Array:
        """Compute a link's geometric Jacobian J, such that J v is its `link_velocity`.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            link: One of `link_names`.
            frame: 'world' for the world's axes, or 'local' for the link's own. Either way, the
                reference point is the link's origin.

        Returns:
            J, shape (6, nv) or (N, 6, nv). Rows 0 to 2 give the velocity of the link's origin in
            m/s, and rows 3 to 5 its angular velocity in rad/s.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite, or the link or the frame
                is unknown.
        """
        return self._call('jacobian', q, link, frame)

    def jacobian_derivative(
        self, q: ArrayLike, v: ArrayLike, link: str, frame: str = 'world'
    ) -> Array:
        """Compute dJ/dt, the rate of change of `jacobian` while the joints move.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            v: Joint velocities, shape (nv,) or (N, nv), in rad/s or m/s.
            link: One of `link_names`.
            frame: 'world' for the world's axes, or 'local' for the link's own. Either way, the
                reference point is the link's origin.

        Returns:
            dJ/dt, shape (6, nv) or (N, 6, nv), in the Jacobian's units per second.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite, or the link or the frame
                is unknown.
        """
        return self._call('jacobian_derivative', q, v, link, frame)

    def link_velocity(self, q: ArrayLike, v: ArrayLike, link: str, frame: str = 'world') -> Array:
        """Compute a link's velocity relative to the world, J(q) v.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            v: Joint velocities, shape (nv,) or (N, nv), in rad/s or m/s.
            link: One of `link_names`.
            frame: 'world' for the world's axes, or 'local' for the link's own. Either way, the
                reference point is the link's origin.

        Returns:
            Shape (6,) or (N, 6): its origin's velocity in m/s, then its angular velocity in rad/s.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite, or the link or the frame
                is unknown.
        """
        return self._call('link_velocity', q, v, link, frame)

    def link_acceleration(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, link: str, frame: str = 'world'
    ) -> Array:
        """Compute a link's classical acceleration: in the world's axes, J a + dJ/dt v.

        'local' gives the same two vectors in the link's axes. Gravity is not included, so this is
        not what an accelerometer reads.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            v: Joint velocities, shape (nv,) or (N, nv), in rad/s or m/s.
            a: Joint accelerations, shape (nv,) or (N, nv), in rad/s² or m/s².
            link: One of `link_names`.
            frame: 'world' for the world's axes, or 'local' for the link's own. Either way, the
                reference point is the link's origin.

        Returns:
            Shape (6,) or (N, 6): its origin's acceleration in m/s², then its angular acceleration
            in rad/s².

        Raises:
            ArgumentError: An array has the wrong shape or is not finite, or the link or the frame
                is unknown.
        """
        return self._call('link_acceleration', q, v, a, link, frame)

    def joint_wrench(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, joint: str, wrenches: Wrenches | None = None
    ) -> Array:
        """Compute the wrench that a joint applies to its child link: the load on its bearing.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            v: Joint velocities, shape (nv,) or (N, nv), in rad/s or m/s.
            a: Joint accelerations, shape (nv,) or (N, nv), in rad/s² or m/s².
            joint: Any joint's name. It may be fixed, as at a force-torque sensor.
            wrenches: What the world applies to links, by link name. Each has shape (6,) or (N, 6):
                force in N, then moment in N·m, in that link's frame and at its origin.

        Returns:
            Shape (6,) or (N, 6): force in N, then moment in N·m, in the child link's frame and at
            its origin.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite, or a name is unknown.
        """
        return self._call('joint_wrench', q, v, a, joint, wrenches)

    def center_of_mass(self, q: ArrayLike) -> Array:
        """Compute the centre of mass of all links and payloads, those fixed to the world included.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.

        Returns:
            Shape (3,) or (N, 3), in m in the world frame.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite.
            SingularMassError: The robot has no mass.
        """
        return self._call('center_of_mass', q)

    def center_of_mass_jacobian(self, q: ArrayLike) -> Array:
        """Compute the matrix that, times v, gives the velocity of `center_of_mass`.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.

        Returns:
            Shape (3, nv) or (N, 3, nv), in the world's axes, in m/rad for turning joints.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite.
            SingularMassError: The robot has no mass.
        """
        return self._call('center_of_mass_jacobian', q)

    def momentum(self, q: ArrayLike, v: ArrayLike) -> Array:
        """Compute the centroidal momentum of the links and payloads. Rotors are left out.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            v: Joint velocities, shape (nv,) or (N, nv), in rad/s or m/s.

        Returns:
            Shape (6,) or (N, 6), in the world's axes: linear momentum in kg·m/s, then angular
            momentum about the centre of mass in kg·m²/s.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite.
            SingularMassError: The robot has no mass.
        """
        return self._call('momentum', q, v)

    def manipulability(self, q: ArrayLike, link: str, motion: str = 'all') -> Any:
        """Compute Yoshikawa's manipulability, which falls to zero at a singularity.

        It is the product of the singular values of the chosen rows J of the link's Jacobian:
        √det(J Jᵀ), or √det(Jᵀ J) where there are fewer joints than rows.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            link: One of `link_names`.
            motion: Which rows count: 'all', 'linear' or 'angular'.

        Returns:
            A float, or shape (N,), in SI units. It is zero for a robot without moving joints.

        Raises:
            ArgumentError: q has the wrong shape or is not finite, or a name is unknown.
        """
        return self._call('manipulability', q, link, motion)

    def effective_mass(self, q: ArrayLike, link: str, direction: ArrayLike) -> Any:
        """Compute the mass that is felt when a link's origin is pushed or struck.

            m = 1 / (uᵀ J M⁻¹ Jᵀ u)

        u is the unit direction, and J holds the linear rows of the link's Jacobian.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            link: One of `link_names`.
            direction: Shape (3,), in the world's axes, of any length but zero.

        Returns:
            A float, or shape (N,), in kg. It is infinite where the link cannot move that way.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite, or a link is unknown.
            SingularMassError: A joint moves no mass. The message names it.
        """
        along = unit_vector('direction', direction)
        with np.errstate(divide='ignore', over='ignore'):
            return 1.0 / abs(self._call('inverse_effective_mass', q, along, link))

    def velocity_jump(self, q: ArrayLike, impulses: Wrenches) -> Array:
        """Compute how an impact changes the joint velocities: Δv = M(q)⁻¹ Σ Jᵀ p.

        Args:
            q: Joint positions, shape (nq,) or (N, nq), in rad or m.
            impulses: Each impulse p by link name, shape (6,) or (N, 6): linear in N·s, then
                angular in N·m·s, in that link's frame and at its origin.

        Returns:
            Δv, shape (nv,) or (N, nv), in rad/s or m/s.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite, or a link is unknown.
            SingularMassError: A joint moves no mass. The message names it.
        """
        return self._call('velocity_jump', q, impulses)

    def simulate(
        self,
        q: ArrayLike,
        v: ArrayLike,
        duration: float = 1.0,
        step: float = 1e-3,
        torque: ArrayLike | TorqueFunction | None = None,
        every: int = 1,
        *,
        torque_times: ArrayLike | None = None,
        actuators: Mapping[str, Actuator] | None = None,
        gravity_compensation: bool = False,
        energy_balance: bool = False,
        estimate_error: bool = False,
        tolerance: float | None = None,
        max_steps: int | None = None,
        memory: ArrayLike | None = None,
    ) -> Simulation:
        """Integrate `forward_dynamics` over time by RK4, without contacts or joint stops.

        Where a drive, a spring or an actuator is too stiff for the step, each step is divided or
        taken implicitly. docs/simulation.md has examples. For a batch, use `rollouts`.

        Args:
            q: The starting position, shape (nq,), in rad or m.
            v: The starting velocity, shape (nv,), in rad/s or m/s.
            duration: In s. It is rounded up to whole steps.
            step: In s.
            torque: In N·m or N; zero by default. Give a constant of shape (nv,), a table of shape
                (K, nv) with `torque_times`, or a function of (t, q, v) that returns shape (nv,).
                A function may be asked about a time again, so it should keep no state.
            every: Keep one step in this many, and always the last.
            torque_times: When each row of `torque` starts, shape (K,), in s and increasing. A row
                holds until the next. Before the first, the torque is zero.
            actuators: By joint name, a `Passive`, `Locked`, `Velocity`, `Acceleration`, `Servo`
                or `Motor`. Other joints get `torque`.
            gravity_compensation: Add `gravity_torque` to `torque`.
            energy_balance: Fill the result's `balance` with the work and the losses.
            estimate_error: Fill the result's `error`, from a second run with half the step.
            tolerance: Halve the step until that changes no kept position (rad or m) or velocity
                (rad/s or m/s) by more than this. The rows keep their times.
            max_steps: A cap on the work: all parts of all steps, over all runs.
            memory: The states of the gears' friction: the last row of an earlier run's `memory`.
                None takes each gear as settled into the starting motion.

        Returns:
            The `time`, `position`, `velocity` and `energy` at each kept step. Divergence, or a
            joint that leaves its limits, raises nothing: it is reported in `problems`.

        Raises:
            ArgumentError: An argument has the wrong shape or value.
            StepLimitError: The work does not fit in `max_steps`. A `tolerance` that cannot be met
                within it only gives a warning.
            SingularMassError: A joint whose motion is not prescribed moves no mass.
        """
        q = finite_array('q', q, (self.nq,))
        v = finite_array('v', v, (self.nv,))
        manifold.require_rotations(self._model, q)
        schedule = Schedule.plan(duration, step, every)
        source = torque_source(torque, torque_times, self.nv)
        actuation = Actuation(self._model, actuators, gravity_compensation, energy_balance)
        # A motor's rotor adds inertia, which makes it another model.
        kernels = Kernels(actuation.model, self._backend) if actuation.motors else self._kernels
        start = actuation.start(q, v, memory)
        run = Simulator(kernels, actuation, source, schedule, start, max_steps).run
        if tolerance is not None:
            return within_tolerance(run, tolerance)
        return with_error_estimate(run) if estimate_error else run(1)

    def rollouts(
        self, q: ArrayLike, v: ArrayLike, torques: ArrayLike, step: float = 1e-3
    ) -> Rollouts:
        """Simulate many torque sequences at once, as a sampling controller needs.

        Each step is one of RK4. It is never divided, however stiff the drives are.

        Args:
            q: Starting positions, shape (nq,) or (runs, nq), in rad or m.
            v: Starting velocities, shape (nv,) or (runs, nv), in rad/s or m/s.
            torques: The torque during each step, shape (runs, steps, nv), in N·m or N.
            step: In s.

        Returns:
            The `position`, shape (runs, steps, nq), and the `velocity`, shape (runs, steps, nv),
            after each step. A run that diverges holds NaN, and leaves the others whole.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite, or the step is not
                positive.
            SingularMassError: A joint moves no mass. The message names it.
        """
        q = vector_or_rows('q', q, self.nq)
        v = vector_or_rows('v', v, self.nv)
        result = rollouts(self._model, self._kernels.bound('step'), q, v, torques, step)
        if not np.isfinite(result.velocity[:, :1]).all():
            self.forward_dynamics(q, v, np.zeros(self.nv))  # Raises if the robot is at fault.
        return result

    def _with(self, model: Model) -> Robot:
        return type(self)(model, self._backend)
