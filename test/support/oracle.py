"""Pinocchio, in our coordinates.

Its own mimic mode refuses many files, so its full model is projected: q_full = G q + offset.
"""

from xml.etree import ElementTree

import numpy as np
import pytest

pin = pytest.importorskip('pinocchio')


class Oracle:
    def __init__(self, text, joint_names):
        self.model = pin.buildModelFromXML(text)
        self.data = self.model.createData()
        mimics = {
            joint.get('name'): joint.find('mimic')
            for joint in ElementTree.fromstring(text.strip().encode()).findall('joint')
        }
        self.projection = np.zeros((self.model.nv, len(joint_names)))
        self.offset = np.zeros(self.model.nv)
        for row, name in enumerate(list(self.model.names)[1:]):
            multiplier = 1.0
            while (mimic := mimics[name]) is not None:
                self.offset[row] += multiplier * float(mimic.get('offset', 0))
                multiplier *= float(mimic.get('multiplier', 1))
                name = mimic.get('joint')
            if name in joint_names:
                self.projection[row, joint_names.index(name)] = multiplier

    def _full(self, q):
        return pin.integrate(self.model, pin.neutral(self.model), self.projection @ q + self.offset)

    def _frame(self, link):
        return self.model.getFrameId(link, pin.FrameType.BODY)

    def inverse_dynamics(self, q, v, a, wrenches=None):
        forces = pin.StdVec_Force()
        forces.extend([pin.Force.Zero() for _ in range(self.model.njoints)])
        for link, wrench in (wrenches or {}).items():
            frame = self.model.frames[self._frame(link)]
            forces[frame.parentJoint] += frame.placement.act(pin.Force(np.array(wrench)))
        v, a = self.projection @ v, self.projection @ a
        return self.projection.T @ pin.rnea(self.model, self.data, self._full(q), v, a, forces)

    def mass_matrix(self, q):
        return self.projection.T @ pin.crba(self.model, self.data, self._full(q)) @ self.projection

    def forward_dynamics(self, q, v, tau):
        return np.linalg.solve(self.mass_matrix(q), tau - self.inverse_dynamics(q, v, 0 * v))

    def coriolis_matrix(self, q, v):
        full = pin.computeCoriolisMatrix(self.model, self.data, self._full(q), self.projection @ v)
        return self.projection.T @ full @ self.projection

    def energy(self, q, v):
        kinetic = pin.computeKineticEnergy(
            self.model, self.data, self._full(q), self.projection @ v
        )
        # Pinocchio leaves out the links that are fixed to the world.
        fixed = self.model.inertias[0]
        potential = pin.computePotentialEnergy(self.model, self.data, self._full(q))
        potential -= fixed.mass * fixed.lever @ self.model.gravity.linear
        return kinetic, potential, kinetic + potential

    def pose(self, q, link):
        pin.framesForwardKinematics(self.model, self.data, self._full(q))
        return self.data.oMf[self._frame(link)].homogeneous

    def jacobian(self, q, link, frame):
        axes = pin.LOCAL if frame == 'local' else pin.LOCAL_WORLD_ALIGNED
        full = pin.computeFrameJacobian(
            self.model, self.data, self._full(q), self._frame(link), axes
        )
        return full.reshape(6, -1) @ self.projection
