"""Fit a calibration to logs. docs/calibration.md describes the method."""

from robodyn_ros.estimation.identification.procedure import identify
from robodyn_ros.estimation.identification.results import Identification, Options

__all__ = ['Identification', 'Options', 'identify']
