"""One file for each thing that must hold. Each adds inequalities; `braking.py` has the law they share."""
