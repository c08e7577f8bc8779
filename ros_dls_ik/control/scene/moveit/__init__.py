"""MoveIt's planning scene, with the meaning that its `planning_scene.cpp` gives to a message."""
