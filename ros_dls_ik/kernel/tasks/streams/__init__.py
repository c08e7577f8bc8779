"""Turns pose samples, as people send them, into a smooth reference with a velocity."""
