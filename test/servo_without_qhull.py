"""The real `dls_servo`, on a coal whose hull builders raise, as they do in ROS's build."""

import sys

import coal

from ros_dls_ik.executables import servo


def refuse(*_):
    raise RuntimeError("Library built without qhull")


coal.BVHModelBase.buildConvexHull = coal.ConvexBase.convexHull = coal.Convex.convexHull = refuse
sys.exit(servo())
