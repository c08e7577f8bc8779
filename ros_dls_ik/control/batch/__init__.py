"""`ServoBatch`: many servos of one robot, in shared memory, that one call steps."""
