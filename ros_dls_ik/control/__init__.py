"""The public `Servo`, `Settings` and `solve_ik`, and the supervisor. Only this layer touches the kernel."""
