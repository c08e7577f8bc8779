"""All that a node adds to a `Servo`, without ROS. `supervisor.py` is the way in; `watch.py` is the watchdog's."""
