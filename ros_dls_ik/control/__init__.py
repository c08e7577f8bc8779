"""The servo and the solvers: checks, settings and results around the compiled kernels."""
