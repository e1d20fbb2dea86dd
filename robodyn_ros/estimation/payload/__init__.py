"""Weigh what a link carries, from the joint torques that the calibrated model does not explain."""

from robodyn_ros.estimation.payload.estimator import PayloadEstimator
from robodyn_ros.estimation.payload.margin import PayloadMargin
from robodyn_ros.estimation.payload.verdict import PayloadEstimate

__all__ = ['PayloadEstimate', 'PayloadEstimator', 'PayloadMargin']
