"""Tasks and rows in; out come a direction and a speed. It knows nothing of tips or commands."""
