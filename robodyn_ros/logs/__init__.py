"""CSV files and bags in, arrays out."""

from robodyn_ros.logs.log import Log, LogError, LogOptions
from robodyn_ros.logs.reader import read_log

__all__ = ['Log', 'LogError', 'LogOptions', 'read_log']
