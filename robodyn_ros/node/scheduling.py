"""Ask Linux to run the calling thread as soon as it wakes."""

import ctypes
import os
import platform
import struct
import sys

# The C library has had no name for sched_setattr until lately.
_SET_ATTRIBUTES = {'x86_64': 314, 'aarch64': 274}
_SLICE_NANOSECONDS = 400_000


def hurry(priority: int) -> str | None:
    """Take short time slices, and SCHED_FIFO unless `priority` is zero. Returns why not, if not."""
    _use_short_slices()
    try:
        if priority:
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))
    except (OSError, AttributeError) as error:  # Some systems have no such call.
        return (
            f'real-time priority {priority} is not allowed ({error}), so the loop runs '
            'without it; raise `rtprio` for this user in /etc/security/limits.conf'
        )
    return None


def _use_short_slices() -> None:
    """Needs no privilege, and does nothing before Linux 6.12.

    A thread that wakes otherwise waits for a busy one's slice to end, which takes milliseconds.
    """
    number = _SET_ATTRIBUTES.get(platform.machine())
    if sys.platform != 'linux' or not number or os.sched_getscheduler(0) != os.SCHED_OTHER:
        return
    layout = struct.Struct('IIQiIQQQ')  # struct sched_attr
    niceness = os.getpriority(os.PRIO_PROCESS, 0)
    attributes = layout.pack(layout.size, os.SCHED_OTHER, 0, niceness, 0, _SLICE_NANOSECONDS, 0, 0)
    ctypes.CDLL(None).syscall(ctypes.c_long(number), ctypes.c_long(0), attributes, ctypes.c_long(0))
