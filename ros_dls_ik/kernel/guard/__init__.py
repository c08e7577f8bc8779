"""What must hold: rows for the solve, the stop that is checked against them all, and the limiter."""
