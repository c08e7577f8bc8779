"""What the joint states say: how late the robot is, where it will be, and whether it does as told."""
