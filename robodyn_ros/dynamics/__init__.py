"""The mathematics, one algorithm a file.

Each algorithm is written once, over any scalar type. On floats it is the reference; on the
symbols of `robodyn_ros.kernels` it leaves a straight-line program for one robot.
"""
