"""`Robot`, the public face of the model, its dynamics and their kernels.

Here it is loaded and varied. What it computes is in the modules beside this one.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import finite_array
from robodyn_ros.kernels.kernel import Backend
from robodyn_ros.model.calibration import Calibration
from robodyn_ros.model.drive import DRIVE_TERMS
from robodyn_ros.model.formats.description import read_model
from robodyn_ros.model.formats.dh import read_dh
from robodyn_ros.model.formats.sdf import read_sdf
from robodyn_ros.model.formats.urdf import read_urdf
from robodyn_ros.model.model import EARTH_GRAVITY, Model
from robodyn_ros.model.source import Source, read_description
from robodyn_ros.robot.equations import Energy
from robodyn_ros.robot.quantities import Quantities
from robodyn_ros.robot.simulating import Simulating

__all__ = ['Energy', 'Robot']

CalibrationSource = str | os.PathLike[str] | Mapping[str, Any] | None


class Robot(Quantities, Simulating):
    """The dynamics of one robot. Immutable, picklable, and safe to share between threads.

    Units are SI. Vectors follow `joint_names`; arrays of shape (N, n) give batches. Six-vectors
    are linear, then angular. Results are new arrays, and finite: anything else is an error.
    """

    __slots__ = ()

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
    ) -> Robot:
        """Load URDF text, a URDF file or a .xacro file.

        `gravity` is in the world frame, and `base` is the root link's 4x4 pose there.
        `calibration` is the path of a calibration file, or its content as a dictionary.
        `backend` is 'native', 'python', or 'auto' for native where a C compiler works.
        `floating_base` puts a floating joint below the root link, first in every vector.
        `transmissions` couples the joints that share an actuator through SimpleTransmission.
        """
        model = read_urdf(read_description(path_or_xml, xacro_args), floating_base, transmissions)
        return cls._placed(model, gravity, base, calibration, backend)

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
    ) -> Robot:
        """Load SDF that holds one model. Its root link is fixed, unless `floating_base`."""
        model = read_sdf(read_description(path_or_xml, xacro_args), floating_base)
        return cls._placed(model, gravity, base, calibration, backend)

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
        """Load URDF or SDF text. It is never taken for a path, and never run through xacro."""
        model = read_model(text, floating_base, transmissions)
        return cls._placed(model, gravity, base, calibration, backend)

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
        """Build a chain from a Denavit-Hartenberg table, standard or `modified` (Craig's).

        A row has `a`, `alpha`, `d` and `theta`, and its link's `mass`, `com` and `inertia`.
        """
        return cls._placed(read_dh(rows, modified), gravity, base, calibration, backend)

    @classmethod
    def _placed(
        cls,
        model: Model,
        gravity: ArrayLike,
        base: ArrayLike | None,
        calibration: CalibrationSource,
        backend: Backend,
    ) -> Robot:
        model = model.placed(gravity, base)
        if isinstance(calibration, str | os.PathLike):
            model = Calibration.load(calibration).apply(model)
        elif calibration is not None:
            model = Calibration.from_mapping(calibration).apply(model)
        return cls(model, backend)

    def rigid(self) -> Robot:
        """The same robot without damping, friction, springs or rotor inertia."""
        zeros = dict.fromkeys(DRIVE_TERMS, 0.0)
        return self._with(self._model.with_scaled_drives(**zeros))

    def with_gravity(self, gravity: ArrayLike) -> Robot:
        return self._with(replace(self._model, gravity=finite_array('gravity', gravity, (3,))))

    def with_payload(
        self, link: str, mass: float, com: ArrayLike = (0, 0, 0), inertia: ArrayLike | None = None
    ) -> Robot:
        """Replace a link's payload; zero mass clears it.

        `com` is in the link's frame, and `inertia` is the 3x3 tensor about it.
        """
        return self._with(self._model.with_payload(link, mass, com, inertia))

    def with_joints(self, joints: Sequence[str], held: Mapping[str, float] | None = None) -> Robot:
        """A robot whose vectors follow `joints`.

        Other joints are held still: where `held` says, or else at zero clamped to their limits.
        """
        return self._with(self._model.with_coordinates(joints, held or {}))

    def with_spring(self, joint: str, stiffness: float, rest_position: float = 0.0) -> Robot:
        """Replace a joint's spring; zero stiffness clears it."""
        return self._with(self._model.with_spring(joint, stiffness, rest_position))
