"""One file for each thing that can be asked of the arm. `rows.py` says what a task gives the solver."""
