"""Fit a calibration to logs. docs/calibration.md describes the method."""

from robodyn_ros.estimation.identification.results import Identification, Options
from robodyn_ros.estimation.identification.vetting import identify

__all__ = ['Identification', 'Options', 'identify']
