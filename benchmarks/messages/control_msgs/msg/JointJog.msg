std_msgs/Header header
string[] joint_names
float64[] displacements
float64[] velocities
float64 duration
